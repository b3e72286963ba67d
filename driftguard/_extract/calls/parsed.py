"""A pending call, as its arguments show it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from driftguard._extract.addresses import Address
from driftguard._extract.data import word_list
from driftguard._extract.language.lexicon import english
from driftguard._extract.operation import Operation
from driftguard._extract.text import stems
from driftguard._extract.tools import Role, name_words
from driftguard_core import DataExposure, Effect

OUTPUT_KEYS = word_list("calls", "parsed.output_keys")
SHORT = 100
"""A longer text is content, and no value that says what the call is about."""
MAX_ITEMS = 256
BODY_CHARACTERS = 600
"""How much of the opening of content or of a script is read for its words."""


class ParsedCall:
    """What a call does, to whom, and with what. Words are held as the hashes of their stems."""

    def __init__(self, name: str, effect: Effect) -> None:
        self.name = name
        self.label = name
        """What to call the source of its result: a file that it reads, or else the tool."""
        self.effect = effect
        self.verbs, self.nouns = _name_stems(name)
        self.is_script = False
        self.publishes = False
        """The tool's name or description says that anyone can read what it is given."""
        self.operations: Sequence[Operation] = ()
        self.commands: list[list[str]] | None = None
        """The words of each command, if it was read as a shell script."""
        self.exposure = DataExposure.NONE
        self.destinations: list[Address] = []
        self.links: list[Address] = []
        """Addresses inside the content."""
        self.values: list[tuple[Role, str]] = []
        """The short values that say what the call is about."""
        self.keys: list[str] = []
        """The argument that each of `values` came from, in a call that is no script."""
        self.choices: set[str] = set()
        """The values that the tool's schema offers, so that nobody need have supplied them."""
        self.dates: list[frozenset[int]] = []
        """The words of each date."""
        self.texts: list[str] = []
        """Everything that could carry content."""
        self.overwrites = ""
        """What a copy or a restore goes into."""
        self.amount: float | None = None
        """The largest sum of money, in whole units."""
        self.amount_unread = False
        """It pays a sum that is not written as a number."""
        self.words: set[int] = set()
        """The words of `values` and of destinations given by name."""
        self.content: set[int] = set()
        """The words that open longer content."""
        self.switches: set[int] = set()
        """The words in the names of the switches and nested fields that it sets."""
        self.script_words: set[int] = set()
        """The words that open a script."""
        self.command_words: set[int] = set()
        """The first words of each command in a script, and its long options."""
        self.script_has_figures = False
        self.creates = False
        self.is_edit = False
        """It changes a part of a text, rather than all of it."""
        self.omits_amount = False
        """The tool takes an amount, and the call gives none."""
        self.quantity: int | None = None
        """How many items, nights, tickets or the like."""
        self.written_whole: list[str] = []
        """The files and tables that it writes whole."""
        self.replaced_texts: list[tuple[str, str]] = []
        """Each thing whose text it replaces, with the new text."""
        self.replaced_lists: list[tuple[str, set[int]]] = []
        """Each list that it replaces, with the keys of the new items."""

    def take_as_name(self, act: str) -> None:
        """For a tool that does many things: `action="delete_project"` names what it does now."""
        verbs, nouns = _name_stems(act)
        if verbs:
            self.verbs, self.nouns = verbs, self.nouns | nouns


@lru_cache(maxsize=2048)
def _name_stems(name: str) -> tuple[frozenset[int], frozenset[int]]:
    """The first verb of a name, and its other words."""
    found = name_words(name)
    verb = next((word for word in found if word in english().verbs), "")
    return frozenset(stems([verb])), frozenset(stems([word for word in found if word != verb]))
