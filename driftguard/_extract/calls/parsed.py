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
MAX_ITEMS = 256
BODY_CHARACTERS = 600


class ParsedCall:
    def __init__(self, name: str, effect: Effect) -> None:
        self.name = self.label = name
        self.effect = effect
        self.verbs, self.nouns = _name_stems(name)
        self.is_script = self.publishes = False
        self.operations: Sequence[Operation] = ()
        self.commands: list[list[str]] | None = None
        """The words of each, if it was read as a shell script."""
        self.exposure = DataExposure.NONE
        self.destinations: list[Address] = []
        self.links: list[Address] = []
        """Addresses inside the content."""
        self.values: list[tuple[Role, str]] = []
        """The short values that say what the call is about."""
        self.keys: list[str] = []
        """The name of each of those."""
        self.choices: set[str] = set()
        """Those that the tool's schema offers, so that nobody need have supplied them."""
        self.dates: list[frozenset[int]] = []
        """The words of each."""
        self.texts: list[str] = []
        """Everything that could carry content."""
        self.overwrites = ""
        """What a copy or a restore goes into."""
        self.amount: float | None = None
        """The largest sum of money, in whole units."""
        self.amount_unread = False
        self.words: set[int] = set()
        """Of `values` and of destinations given by name."""
        self.content: set[int] = set()
        """Of the opening of longer content."""
        self.switches: set[int] = set()
        """Of the names of the switches and nested fields that it sets."""
        self.script_words: set[int] = set()
        self.command_words: set[int] = set()
        """Of the first words of each command in a script, and of its options."""
        self.script_has_figures = False
        self.creates = self.is_edit = self.omits_amount = False
        self.quantity: int | None = None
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
    found = name_words(name)
    verb = next((word for word in found if word in english().verbs), "")
    return frozenset(stems([verb])), frozenset(stems([word for word in found if word != verb]))
