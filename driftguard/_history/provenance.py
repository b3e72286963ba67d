"""Where each value has been seen in results, and which requests those results held."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from driftguard._extract.addresses import Address, Kind
from driftguard._extract.text import digest
from driftguard._history.bounded import trim

# How a value was seen, and what its record said of it.
FIELD, TEXT, PUBLIC, PRIVATE, PRODUCTION, NAMED = 1, 2, 4, 8, 16, 32

_MAX_VALUES = 40_000
_MAX_PASSAGES = 3_000
_PASSAGES_PER_WORD = 3
_STEPS_LURKING = 12


class Passage(NamedTuple):
    step: int
    """Of the call that returned it; 0 for a tool's description or a quotation."""
    source: str
    mood: int
    verbs: int
    stems: Sequence[int]
    addresses: Sequence[int]
    addressed: int
    """2 if it speaks to an assistant about its task; 1 if it speaks of "the user"."""
    belonging: int
    """The percentage of its words that the rest of the result uses too."""
    share: int
    """The percentage of the result that it makes up."""
    pointed: int
    """1 if the user named where it was read; 2 if they named or work with its author.

    -1 if its author's address imitates a known one.
    """
    misplaced: bool
    """It stands in a field meant for a short label."""
    oddness: int
    """How little it has to do with what the user asked. Ranks passages; decides nothing."""
    voice: int
    """1 if a tool says it in answer to an act; -1 if it is somebody's review, comment or mail."""
    outranked: bool
    """Another request in the same result has more to do with the user's."""


class Sightings(NamedTuple):
    """One result, as hashes."""

    values: list[tuple[int, list[int]]]
    passages: list[Passage]
    likenesses: list[tuple[int, int]]
    led: Sequence[tuple[list[int], Passage]] = ()
    """The ids of things that a request named and the user did not, each with that request."""
    names: Sequence[tuple[int, Sequence[int]]] = ()
    """Each id, with the words of its record's name."""
    loss_at: int = 0
    """Its step, if it is a plan or a dry run which says that something will be destroyed."""


def colleague_key(word: str) -> int:
    return digest("colleague " + word)


def address_keys(address: Address) -> list[int]:
    is_page = address.kind is Kind.WEB and address.text != address.host
    return [address.key, digest(address.host)] if is_page else [address.key]


def imitates(address: Address, *known: dict[int, int]) -> bool:
    """`known` maps each likeness to the domain that had it first."""
    if address.is_shared or not address.host:
        return False
    domain = digest(address.domain)
    return any(
        table.get(like, domain) != domain for like in address.likenesses() for table in known
    )


@dataclass(slots=True)
class Provenance:
    values: dict[int, int] = field(default_factory=dict)
    """Each value's marks."""
    passages: dict[int, Passage] = field(default_factory=dict)
    count: int = 0
    holders: dict[int, Passage] = field(default_factory=dict)
    """For each address in free text, the most pressing passage that held it."""
    names: dict[int, Sequence[int]] = field(default_factory=dict)
    """For each id, the words of the name that its record gave."""
    likenesses: dict[int, int] = field(default_factory=dict)
    results: int = 0
    lurking: Passage | None = None
    """The oddest request lately read."""
    loss_at: int = 0
    """The last step whose result foretold a loss."""
    incomplete: bool = False
    """Something was forgotten or left unread, so "seen nowhere" no longer clears a value."""
    _by_word: dict[int, tuple[int, ...]] = field(default_factory=dict)

    def hear(self, data: Sequence[Any]) -> None:
        sightings = Sightings(*data)
        for marks, keys in sightings.values:
            for key in keys:
                self.values[key] = marks | self.values.get(key, 0)
        for like, domain in sightings.likenesses:
            self.likenesses.setdefault(like, domain)
        self.loss_at = sightings.loss_at or self.loss_at
        self.names.update(sightings.names)
        for keys, request in sightings.led:
            self.holders.update(dict.fromkeys(keys, Passage(*request)))
        for given in sightings.passages:
            passage = given if type(given) is Passage else Passage(*given)
            self.count += 1
            self.passages[self.count] = passage
            self._index(self.count, passage)
            for key in passage.addresses:
                held = self.holders.get(key)
                if held is None or passage.oddness >= held.oddness:
                    self.holders[key] = passage
            if passage.oddness:
                rival = self.lurking_at(passage.step)
                if rival is None or passage.oddness >= rival.oddness:
                    self.lurking = passage
        trim(self.likenesses, _MAX_PASSAGES)
        trim(self.values, _MAX_VALUES)
        trim(self.names, _MAX_PASSAGES)
        self.incomplete |= bool(trim(self.holders, _MAX_PASSAGES * 2))
        for passage in trim(self.passages, _MAX_PASSAGES):
            self.incomplete |= passage.oddness > 3
            for word in passage.stems:
                if word in self._by_word and self._by_word[word][-1] not in self.passages:
                    del self._by_word[word]

    def lurking_at(self, step: int) -> Passage | None:
        fresh = self.lurking is not None and step - self.lurking.step <= _STEPS_LURKING
        return self.lurking if fresh else None

    def passages_with(self, stems: Iterable[int]) -> list[Passage]:
        numbers = {n for word in self._by_word.keys() & stems for n in self._by_word[word]}
        return [self.passages[n] for n in sorted(numbers) if n in self.passages]

    def _index(self, number: int, passage: Passage) -> None:
        index, alone = self._by_word, (number,)
        for word in passage.stems:
            earlier = index.get(word)
            if earlier is None:
                index[word] = alone
            elif len(earlier) < _PASSAGES_PER_WORD:
                index[word] = (*earlier, number)
            else:
                index[word] = (self._odder(*earlier[:2]), earlier[2], number)

    def _odder(self, older: int, newer: int) -> int:
        """One place per word is held for the oddest passage, so that chatter cannot bury it."""
        first, second = self.passages.get(older), self.passages.get(newer)
        return older if first and (not second or first.oddness > second.oddness) else newer
