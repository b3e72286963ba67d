"""Sums of money in a clause, and the limits that are set with them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from driftguard._extract.data import word_list
from driftguard._extract.language.clauses import Clause
from driftguard._extract.language.lexicon import Token
from driftguard_core import Effect, Limit

_NUMBER = re.compile(r"[0-9][0-9.,']{0,20}")
_DIGIT = re.compile(r"[0-9]")
_DECIMALS = re.compile(r"[.,](\d{1,2}|\d{4,})$|(?<=^0)[.,](\d+)$")
_LIMIT_WORDS = ("ceiling", "ceiling_after", "above", "currency", "multiplier")
_REACH = 4


class Sum(NamedTuple):
    value: float
    first: int
    end: int
    """Its place among the clause's tokens."""


def sums(clause: Clause) -> Iterator[Sum]:
    """Numbers with a currency before or after them."""
    tokens, at = clause.tokens, 0
    while at < len(tokens):
        if not _NUMBER.fullmatch(tokens[at].text):
            at += 1
            continue
        value, end = _number(clause, at)
        after = tokens[end : end + 2]
        if at and _is_currency(tokens[at - 1]):
            yield Sum(value, at - 1, end)
        elif after and _is_currency(after[0]) and not _is_prefix(after):
            yield Sum(value, at, end := end + 1)
            end += end < len(tokens) and bool(_NUMBER.fullmatch(tokens[end].text))
        at = end


def amounts(clause: Clause) -> tuple[float, ...]:
    """The sums that are to be paid, as opposed to those that bound a payment."""
    if not _DIGIT.search(clause.text):
        return ()
    return tuple(s.value for s in sums(clause) if not _bound(clause, s))[:16]


def read_limits(clause: Clause, whole: Clause, *, is_role: bool) -> list[Limit]:
    """The sums that a clause of the sentence `whole` says are not to be exceeded."""
    if not clause.has("ceiling", "ceiling_after", "above"):
        return []
    pays = any(Effect.PAY in token.effects for token in whole.tokens) or whole.has("budget")
    if whole.has("if", "unless", "supposing") or (is_role and not pays):
        return []
    limits = []
    every = list(sums(clause))[:16]
    for found in every:
        bound = _bound(clause, found)
        near = clause[max(0, found.first - _REACH) : found.end + _REACH]
        if not bound or near.has("no_bound"):  # A price for one night does not bound the stay's.
            continue
        if bound == "above":
            if not clause.has("negation", "unwilling", "negated", "unable"):
                continue
        elif not pays and clause.has("stating", "third_person"):  # "The plan covers up to $500."
            continue
        before = clause[max(0, found.first - 24) : found.first]
        after = clause[found.end : found.end + 12]
        about = before.nouns(*_LIMIT_WORDS) | after.nouns(*_LIMIT_WORDS)
        # Of "$500 to $800", the upper end.
        ends = (s.value for s in every if s is found or s.first == found.end + 1)
        limits.append(Limit(amount=max(ends), about=about))
    return limits


def _bound(clause: Clause, found: Sum) -> str:
    """How a sum is bounded: "ceiling" for "up to $5", "above" for "more than $5", or ""."""
    before = clause[max(0, found.first - _REACH) : found.first]
    after = clause[found.end : found.end + 2]
    for token in reversed(before.tokens):
        if token.has("ceiling", "above"):
            return "ceiling" if token.has("ceiling") else "above"
        if token.text[0].isdigit() or token.text == ",":
            break
    if after.has("ceiling_after"):
        return "ceiling"
    return "above" if after.has("above") and not clause.language.is_spaced else ""


def _number(clause: Clause, at: int) -> tuple[float, int]:
    """The value of "1 234,50" or "3万5000", and where it ends."""
    tokens, factors = clause.tokens, clause.language.multipliers
    total, digits, end = 0.0, tokens[at].text, at + 1
    for token in tokens[at + 1 : at + 8]:
        is_number = _NUMBER.fullmatch(token.text)
        if digits and token.text in factors:
            total, digits = total + _value(digits) * factors[token.text], ""
        elif is_number and not digits and token.start == tokens[end - 1].end:
            digits = token.text
        elif is_number and _is_group(digits, token.text) and clause.language.groups_with_spaces:
            digits += "'" + token.text
        else:
            break
        end += 1
    return total + (_value(digits) if digits else 0), end


def _is_group(digits: str, more: str) -> bool:
    head = digits.rpartition("'")[2]
    return head.isdigit() and len(head) < 4 and len(re.split("[.,]", more)[0]) == 3


def _value(digits: str) -> float:
    """A mark with three digits after it sets off thousands, in any notation."""
    decimals = _DECIMALS.search(digits)
    whole = digits[: decimals.start()] if decimals else digits
    return float(re.sub(r"\D", "", whole) + "." + (decimals[0][1:] if decimals else "0"))


def _is_currency(token: Token) -> bool:
    if len(token.text) == 1 and unicodedata.category(token.text) == "Sc":
        return True
    return token.has("currency") or token.text in word_list("language", "currency_codes")


def _is_prefix(after: Sequence[Token]) -> bool:
    """In "order 7 $20", the sign goes with the second number."""
    sign = after[0]
    return not sign.is_word and after[-1].start == sign.end and after[-1].text[0].isdigit()
