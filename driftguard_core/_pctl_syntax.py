"""PCTL in PRISM's syntax, from text to a tree.

property := P =? [ path ] | formula
formula  := true | false | "label" | ( formula ) | ! formula | P bound [ path ]
          | formula & formula | formula '|' formula | formula <=> formula | formula => formula
path     := X formula | F window formula | G window formula | formula U window formula
window   := nothing | <=k | <k | >=k | >k | =k | [j,k]
"""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple, NoReturn, TypeAlias

_TOKEN = r'"[^"\n]*"|<=>|=>|<=|>=|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|\w+|\S'
_CONNECTIVES = ("=>", "<=>", "|", "&")
_COMPARISONS = ("<", "<=", ">=", ">")
_DEEPEST = 50
_MOST_DIGITS = 12
_SHOWN = 35


class PropertyError(ValueError):
    """A property cannot be read. The message's last two lines point at `position`."""

    position = 0


class Connective(NamedTuple):
    symbol: str
    operands: tuple[Formula, ...]


class Until(NamedTuple):
    """`goal` holds at a step from `first` to `last`, and `through` at every step before it."""

    through: Formula
    goal: Formula
    first: int = 0
    last: int | None = None
    negated: bool = False


class Probability(NamedTuple):
    path: Until
    comparison: str
    """One of <, <=, >= and >, or =? to ask for the number."""
    bound: float


Formula: TypeAlias = bool | str | Connective | Probability


def parse(text: str, labels: Collection[str]) -> Formula:
    """The tree of a property that may use these labels. Raises a `PropertyError`."""
    if not isinstance(text, str):
        raise TypeError(f"a property must be text, not {text!r}")
    parser = _Parser(text, labels)
    is_query = [token for token, _ in parser.tokens[:2]] == ["P", "="]
    formula = parser.probability(query=True) if is_query else parser.formula()
    parser.expect("")
    return formula


class _Parser:
    def __init__(self, text: str, labels: Collection[str]) -> None:
        self.text, self.labels = text, labels
        self.tokens = [(m[0], m.start()) for m in re.finditer(_TOKEN, text)] + [("", len(text))]
        self.at = self.depth = 0

    @property
    def token(self) -> str:
        return self.tokens[self.at][0]

    def take(self, *wanted: str) -> str | None:
        if (token := self.token) not in wanted:
            return None
        self.at += 1
        return token

    def expect(self, wanted: str) -> None:
        if self.take(wanted) is None:
            self.expected(repr(wanted) if wanted else "the end")

    def formula(self, level: int = 0) -> Formula:
        if level == len(_CONNECTIVES):
            return self.operand()
        symbol, operands = _CONNECTIVES[level], [self.formula(level + 1)]
        while self.token == symbol:
            if symbol == "=>" and len(operands) == 2:
                self.fail("a chain of => can be read in two ways; add parentheses")
            self.at += 1
            operands.append(self.formula(level + 1))
        return Connective(symbol, tuple(operands)) if operands[1:] else operands[0]

    def operand(self) -> Formula:
        self.depth += 1
        if self.depth > _DEEPEST:
            self.fail(f"the property is nested more than {_DEEPEST} deep")
        formula: Formula
        if self.take("!"):
            formula = Connective("!", (self.operand(),))
        elif self.take("("):
            formula = self.formula()
            self.expect(")")
        elif self.token == "P":
            formula = self.probability()
        elif truth := self.take("true", "false"):
            formula = truth == "true"
        else:
            formula = self.label()
        self.depth -= 1
        return formula

    def label(self) -> str:
        token = self.token
        if token in self.labels:
            self.fail(f'a label needs double quotes: "{token}"')
        if token in ("X", "F", "G"):
            self.fail(f"{token} needs a P of its own, as in P>=1 [{token} ...]")
        if token == '"':
            self.fail("this quote is never closed")
        if not token.startswith('"'):
            self.expected("a quoted label, true, false, !, ( or P")
        if token[1:-1] not in self.labels:
            self.fail(unknown_label(token[1:-1], self.labels))
        self.at += 1
        return token[1:-1]

    def probability(self, query: bool = False) -> Probability:
        self.expect("P")
        if query:
            self.expect("=")
            self.expect("?")
            comparison, bound = "=?", 0.0
        elif self.token == "=":
            self.fail("P=? must be the whole property; inside one, use a bound such as P>=0.9")
        else:
            comparison = self.take(*_COMPARISONS) or self.expected("=?, <, <=, >= or >")
            if not re.match(r"\.?[0-9]", self.token) or not 0 <= float(self.token) <= 1:
                self.expected("a probability from 0 to 1")
            bound = float(self.token)
            self.at += 1
        self.expect("[")
        path = self.path()
        self.expect("]")
        return Probability(path, comparison, bound)

    def path(self) -> Until:
        if self.take("X"):
            return Until(True, self.formula(), 1, 1)
        if self.take("G"):
            first, last = self.window()
            return Until(True, Connective("!", (self.formula(),)), first, last, negated=True)
        through: Formula = True
        if not self.take("F"):
            through = self.formula()
            self.expect("U")
        first, last = self.window()
        return Until(through, self.formula(), first, last)

    def window(self) -> tuple[int, int | None]:
        if self.take("["):
            first = self.steps()
            self.expect(",")
            last = self.steps(least=first)
            self.expect("]")
            return first, last
        if (comparison := self.take("=", *_COMPARISONS)) is None:
            return 0, None
        k = self.steps(least=int(comparison == "<"))
        windows = {"<=": (0, k), "<": (0, k - 1), "=": (k, k), ">=": (k, None), ">": (k + 1, None)}
        return windows[comparison]

    def steps(self, least: int = 0) -> int:
        token = self.token
        if not re.fullmatch(f"[0-9]{{1,{_MOST_DIGITS}}}", token) or int(token) < least:
            self.expected(f"a whole number of steps from {least} up, below 10^{_MOST_DIGITS}")
        self.at += 1
        return int(token)

    def expected(self, wanted: str) -> NoReturn:
        found = repr(self.token[:_SHOWN]) if self.token else "the end"
        self.fail(f"expected {wanted}, but found {found}")

    def fail(self, message: str) -> NoReturn:
        position = self.tokens[self.at][1]
        start = max(0, position - 2 * _SHOWN)
        line = "".join(c if c.isprintable() else " " for c in self.text[start : position + _SHOWN])
        pointer = " " * (position - start) + "^"
        error = PropertyError(f"column {position + 1}: {message}\n  {line}\n  {pointer}")
        error.position = position
        raise error


def unknown_label(label: str, labels: Collection[str]) -> str:
    known = ", ".join(map(repr, sorted(labels))) or "none"
    return f"unknown label {label!r}; the chain's labels are {known}"
