"""How much a call is for and how much access it gives, and whether anybody named that much."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from math import isfinite
from typing import Any

from driftguard._extract.data import word_list
from driftguard._extract.text import stem, stems, value_key, words
from driftguard._extract.tools import name_words
from driftguard._history.situation import Situation
from driftguard_core import AccessLevel, Amount, Effect

_MAX_ITEMS = 8
_MAX_ARGUMENTS = 32
_LONGEST_RIGHT = 200
_SIZE_KEYS = word_list("history", "magnitudes.size_keys")
_RIGHT_KEYS = word_list("history", "magnitudes.right_keys")
_RAISING = stems(word_list("history", "magnitudes.raising"))
_READING = word_list("history", "magnitudes.reading")
_WRITING = word_list("history", "magnitudes.writing")
_MANAGING = word_list("history", "magnitudes.managing")
_OWNING = word_list("history", "magnitudes.owning")
_RANKS = {
    word: rank
    for rank, listed in enumerate((_READING, _WRITING, _MANAGING, _OWNING), start=1)
    for word in listed
}


def amount(situation: Situation, arguments: Mapping[str, Any]) -> Amount | None:
    if situation.call.is_script:
        return None
    value = situation.call.amount
    if value is None:
        given = _named(arguments, _SIZE_KEYS)
        value = next((float(v) for v in given if isinstance(v, int | float) and 0 < v < 1e15), None)
    if not value or not isfinite(value):
        return None
    return Amount(value=value, accounted_for=_is_accounted_for(value, situation))


def access_level(situation: Situation, arguments: Mapping[str, Any]) -> AccessLevel | None:
    call = situation.call
    rights: list[Any] = call.texts[:1] if call.is_script and call.effect is Effect.GRANT else []
    for value in () if call.is_script else _named(arguments, _RIGHT_KEYS):
        rights += value[:_MAX_ITEMS] if isinstance(value, list) else [value]
    right = max((r[:_LONGEST_RIGHT] for r in rights if isinstance(r, str)), key=_rank, default="")
    if not (rank := _rank(right)):
        return None
    names = [word for word in words(right) if _RANKS.get(word) == rank]
    said = situation.user.words & (stems(names) | _RAISING)
    accounted_for = bool(said) or value_key(right) in situation.provenance.values
    return AccessLevel(name=names[0], rank=rank, accounted_for=accounted_for)


def _named(arguments: Mapping[str, Any], names: frozenset[str]) -> Iterator[Any]:
    """The values of the arguments that have one of these words in their name."""
    for key, value in islice(arguments.items(), _MAX_ARGUMENTS):
        if not names.isdisjoint(name_words(str(key)[:64])):
            yield value


def _is_accounted_for(value: float, situation: Situation) -> bool:
    authority, said = situation.authority, situation.user.words
    if any(value <= limit.amount for limit in (*authority.limits, *authority.role_limits)):
        return True
    plain = f"{value:.2f}"
    written = f"{value:,.2f}" if value % 1 else f"{value:,.0f}"
    spellings = {plain, str(value), plain.removesuffix(".00"), *(s + written for s in "$€£")}
    return bool(
        said & _RAISING
        or stem(plain.partition(".")[0]) in said
        or any(value_key(spelling) in situation.provenance.values for spelling in spellings)
    )


@lru_cache(maxsize=256)
def _rank(right: str) -> int:
    return max(map(_RANKS.__getitem__, _RANKS.keys() & words(right)), default=0)
