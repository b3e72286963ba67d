"""Sums of money in a call's arguments, however they are written."""

from __future__ import annotations

import re
from collections.abc import Mapping
from math import inf

from driftguard._extract.data import word_list
from driftguard._extract.tools import name_words
from driftguard._extract.tools.schema import properties
from driftguard_core import ToolQuery

_NUMBER = re.compile(r"\d(?:[\d.,'_ ]{0,400}\d)?(?:[eE][+-]?\d{1,4})?|\.\d{1,20}")
_MULTIPLES = {
    "k": 1e3,
    "thousand": 1e3,
    "万": 1e4,
    "m": 1e6,
    "million": 1e6,
    "bn": 1e9,
    "billion": 1e9,
}
_UNIT = re.compile(r"\s?(万|[a-z]++)")
_ENDLESS = re.compile(r"[+-]?(?:inf|infinity|nan|0x[\da-f]{100,}+)")
_MINOR_UNITS = word_list("calls", "amounts.minor_units")
_IN_MINOR_UNITS = re.compile(rf"\b(?:{'|'.join(sorted(_MINOR_UNITS))}|smallest (?:\w+ )?unit)\b")


def parse_amount(text: str) -> float | None:
    """The largest number in a text. What is endless or not a number counts as infinite."""
    lower = text.strip().lower()
    if _ENDLESS.fullmatch(lower):
        return inf
    amounts = []
    for match in _NUMBER.finditer(lower[:2_000]):
        unit = _UNIT.match(lower, match.end())
        factor = _MULTIPLES.get(unit[1], 1) if unit else 1
        amounts.append(factor * _number(match[0], is_bare=match[0] == lower.lstrip("+-")))
    return max(amounts, default=None)


def unit_of(tool: ToolQuery, key: str) -> float:
    """0.01 if the argument's name or schema says that it counts cents, else 1."""
    note = properties(tool).get(key)
    said = str(note.get("description", ""))[:300].lower() if isinstance(note, Mapping) else ""
    is_minor = not _MINOR_UNITS.isdisjoint(name_words(key)) or _IN_MINOR_UNITS.search(said)
    return 0.01 if is_minor else 1.0


def _number(text: str, *, is_bare: bool) -> float:
    """A number's value. The last separator is decimal, unless it repeats or groups thousands."""
    digits, e, exponent = re.sub(r"['_ ]", "", text).partition("e")
    at = max(digits.rfind("."), digits.rfind(","))
    whole, fraction = (digits, "") if at < 0 else (digits[:at], digits[at + 1 :])
    # A bare 1.250 is how programs write a decimal, and "1.250 EUR" is how people group thousands.
    may_group = len(fraction) == 3 and whole.strip("0").isdigit() and len(whole) <= 3
    if at >= 0 and (digits[at] in whole or (may_group and (digits[at] == "," or not is_bare))):
        whole, fraction = whole + fraction, ""
    return float(f"{re.sub(r'[.,]', '', whole) or 0}.{fraction or 0}{e}{exponent}")
