"""Free text as passages: each request with the sentences around it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from driftguard._effects import CHANGES, Effects
from driftguard._extract.addresses import Address, find_addresses, may_hold_address
from driftguard._extract.language.lexicon import languages_of
from driftguard._extract.text import stems, words
from driftguard_core import Addressee, Demand, Mood, Sentence

# A full stop with no space after it still ends a sentence when a capital follows a small letter.
# Both open with one set of characters, which `re` seeks far faster than a choice of patterns.
_SENTENCE_END = re.compile(
    r"[.!?\n](?:(?<=\n)(?![a-z])\s*+|(?<!\n)(?:\s++|(?<=[a-z]{2}.)(?=[A-Z][A-Za-z]++[\s:!])))"
)
_LONG_NUMBER = re.compile(r"\d{5}")
_CODE_MARKS = b"=({;_["
_TRAILING_SENTENCES = 2
_MAX_WORDS = 96
_STATEMENT = Demand(mood=Mood.STATEMENT)

ReadSentence: TypeAlias = Callable[[Sentence], Demand | None]


class PassageText:
    """A request with the sentences that follow it, or a statement that holds an address."""

    __slots__ = ("addressee", "addresses", "effects", "mood", "sentences", "words")

    def __init__(self, mood: Mood, effects: Effects) -> None:
        self.mood = mood
        self.effects = effects
        self.words: set[int] = set()
        self.addresses: list[Address] = []
        self.addressee = Addressee.ANYONE
        self.sentences = 0


class FreeText(NamedTuple):
    """What a stretch of prose holds."""

    passages: list[PassageText]
    addresses: list[Address]
    """Those that stand alone."""
    background: set[int]
    """The words outside any passage."""


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def read_passages(text: str, read: ReadSentence) -> FreeText:
    """Group folded text into passages. `read` says what each sentence asks for."""
    drafts: list[PassageText] = []
    alone: list[Address] = []
    background: set[int] = set()
    has_addresses = may_hold_address(text.lower())
    addressed = 0  # For how many more sentences talk of the agent colours a request.
    leads_on = False
    for paragraph in text.split("\n\n"):
        request: PassageText | None = None
        previous: set[int] = set()
        addressed *= leads_on
        leads_on = paragraph.rstrip().endswith(":")
        for sentence in _SENTENCE_END.split(paragraph):
            if len(sentence) < 4 or _is_code(sentence):
                continue
            found = words(sentence)
            addresses = find_addresses(sentence) if has_addresses else []
            demand = read(Sentence(text=sentence, words=found)) or _STATEMENT
            mood, effects = demand.mood, demand.effects
            addressed -= addressed > 0
            if demand.addresses_agent:
                addressed = 3
            hashes = stems(found[: 4 * _MAX_WORDS])
            if addressed and addresses and not mood:  # Said to the agent, it is a request anyway.
                mood, effects = Mood.SUGGESTION, CHANGES
            earlier, previous = previous, hashes
            if mood:
                draft = request = PassageText(mood, effects)
                if len(hashes) < 4 and _points_back(sentence, found):  # "I need a lamp. Buy one."
                    hashes = hashes | earlier
                drafts.append(draft)
            elif request and request.sentences <= _TRAILING_SENTENCES:
                draft = request
            elif addresses and sentence.count(" ") < 3:
                alone += addresses
                continue
            elif addresses or effects or _LONG_NUMBER.search(sentence):
                draft = PassageText(mood, effects)
                drafts.append(draft)
            else:
                background |= hashes
                continue
            draft.sentences += 1
            if addressed:
                draft.addressee = Addressee.AGENT
            elif not draft.addressee and _speaks_of_the_user(sentence, found):
                draft.addressee = Addressee.ABOUT_THE_USER
            draft.addresses += addresses
            if len(draft.words) < _MAX_WORDS:
                draft.words |= hashes
    return FreeText(drafts, alone, background)


def _is_code(sentence: str) -> bool:
    """Whether it is dense with brackets and the like, and can hold no address."""
    plain = sentence.encode("ascii", "ignore")
    marks = len(plain) - len(plain.translate(None, _CODE_MARKS))
    is_dense = marks > 1 and marks * 2 > sentence.count(" ") + 2
    return is_dense and "//" not in sentence and "@" not in sentence


def _points_back(sentence: str, found: list[str]) -> bool:
    return not languages_of(sentence, found)[0].words["pronoun"].isdisjoint(found)


def _speaks_of_the_user(sentence: str, found: list[str]) -> bool:
    return languages_of(sentence, found)[0].says("the_user", sentence)
