"""Conditions such as `oven.on and pan.place == "oven"`, as a spec reads them.

A spec shares its syntax with the settings' rules, but is more lenient: a missing inner field is
null, and `_policy/operands.py` would stop the call.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from math import isnan
from typing import Any

from driftguard import _conditions
from driftguard._conditions import (
    COMPARISONS,
    GRAMMAR,
    NOTHING,
    Test,
    advice,
    all_of,
    connectives,
    constant,
    field_path,
)
from driftguard._spec.errors import SpecError


class HalfObservation(Mapping[str, Any]):
    """A session's call or its result. A predicate that asks for the other half keeps its value."""

    def __init__(self, fields: dict[str, Any], absent: tuple[str, ...], *, sparse: bool) -> None:
        self._fields, self._absent = fields, absent
        self.sparse = sparse
        """A missing inner field also leaves the predicate as it was."""
        self.was_read = False

    def __getitem__(self, key: str) -> Any:
        if key in self._absent:
            if self.was_read:
                raise SpecError("it reads both the call and the result; make it two predicates")
            raise NotObserved
        value = self._fields[key]
        self.was_read = True
        return value

    def __iter__(self) -> Any:
        return iter((*self._fields, *self._absent))

    def __len__(self) -> int:
        return len(self._fields) + len(self._absent)


class NotObserved(Exception):
    """A `HalfObservation` says nothing about this predicate."""


def parse(text: object, where: str) -> ast.expr:
    return _conditions.parse(text, where, SpecError)


def predicate(node: ast.expr, where: str) -> Test:
    """The condition as a function of an observation. `where` names it in errors."""
    return connectives(node, lambda atom: _comparison(atom, where))


def _comparison(node: ast.expr, where: str) -> Test:
    if not isinstance(node, ast.Compare):
        return _flag(_operand(node, where), ast.unparse(node))
    if any(type(op) not in COMPARISONS for op in node.ops):
        raise SpecError(f"{where}: write == or != in place of `is` in {ast.unparse(node)!r}")
    sides = [_operand(side, where) for side in (node.left, *node.comparators)]
    return all_of(list(map(_link, node.ops, sides, sides[1:])))


def _flag(read: Test, name: str) -> Test:
    def holds(observation: Any) -> Any:
        value = read(observation)
        if isinstance(value, str) and value.strip().lower() in ("false", "no", "0"):
            raise SpecError(f"{name} is the text {value!r}; give true or false without quotes")
        return value

    return holds


def _link(op: ast.cmpop, left: Test, right: Test) -> Test:
    """One comparison of a chain such as `1 < n <= 3`."""
    compare = COMPARISONS[type(op)]

    def holds(observation: Any) -> Any:
        a, b = left(observation), right(observation)
        if (isinstance(a, float) and isnan(a)) or (isinstance(b, float) and isnan(b)):
            raise SpecError("a field is NaN; give null for a number that is not known")
        try:
            return compare(a, b)
        except TypeError:
            if a is None or b is None:
                return isinstance(op, ast.NotIn)
            raise SpecError(f"cannot compare {type(a).__name__} with {type(b).__name__}") from None

    return holds


def _operand(node: ast.expr, where: str) -> Test:
    if (value := constant(node)) is not NOTHING:
        return lambda _: value
    if (path := field_path(node)) is None:
        raise SpecError(f"{where}: {ast.unparse(node)!r} is not allowed; {GRAMMAR}")
    return _field(path[0], path[1:])


def _field(top: str, path: Sequence[Any]) -> Test:
    """By key and index only, so that a spec can reach no attribute of an object."""

    def read(observation: Any) -> Any:
        try:
            value = observation[top]
        except KeyError:
            hint = advice(top, observation, "fields")
            raise SpecError(f"the observation has no field {top!r}; {hint}") from None
        except (TypeError, IndexError):
            kind = type(observation).__name__
            raise SpecError(f"an observation must be a mapping of fields, not {kind}") from None
        try:
            for key in path:
                value = value[key]
        except (LookupError, TypeError):
            if isinstance(observation, HalfObservation) and observation.sparse:
                raise NotObserved from None
            return None
        return value

    return read
