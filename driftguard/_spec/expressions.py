"""Conditions such as `oven.on and pan.place == "oven"`. They are parsed, and never executed."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from functools import partial
from math import isnan
from typing import Any, TypeAlias

from driftguard._spec.errors import SpecError, advice

Test: TypeAlias = Callable[[Any], Any]

_LONGEST = 2_000
_DEEPEST = 50
_WORDS = {"true": True, "false": False, "null": None}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda part, whole: part in whole,
    ast.NotIn: lambda part, whole: part not in whole,
}
_GRAMMAR = "use fields, constants, lists, comparisons, in, and, or, not"
_NOTHING = object()


class Partial(Mapping[str, Any]):
    """Half of an observation. A predicate that asks for the other half keeps its value."""

    def __init__(self, fields: dict[str, Any], absent: tuple[str, ...], *, sparse: bool) -> None:
        self._fields, self._absent = fields, absent
        self.sparse = sparse
        """A missing inner field also leaves the predicate as it was."""
        self.was_read = False

    def __getitem__(self, key: str) -> Any:
        if key in self._absent:
            if self.was_read:
                raise SpecError("it reads both the call and the result; make it two predicates")
            raise Absent
        value = self._fields[key]
        self.was_read = True
        return value

    def __iter__(self) -> Any:
        return iter((*self._fields, *self._absent))

    def __len__(self) -> int:
        return len(self._fields) + len(self._absent)


class Absent(Exception):
    """A `Partial` says nothing about this predicate."""


def parse(text: object, where: str) -> ast.expr:
    if not isinstance(text, str) or not text.strip():
        raise SpecError(
            f'{where} must be a condition in quotes, such as "speed > 30", not {text!r}'
        )
    if len(text) > _LONGEST:
        raise SpecError(f"{where} is longer than the limit of {_LONGEST:,} characters")
    line = " ".join(part.strip() for part in text.strip().splitlines())
    try:
        tree = ast.parse(line, mode="eval").body
    except SyntaxError as error:
        rest = line[(error.offset or len(line) + 1) - 1 :]
        place = f"at {rest[:30]!r}" if rest else "at its end"
        hint = "write == to compare" if rest.startswith("=") else _GRAMMAR
        raise SpecError(f"{where}: cannot read {line!r} {place}; {hint}") from None
    except (ValueError, RecursionError, MemoryError):
        raise SpecError(f"{where} cannot be read; {_GRAMMAR}") from None
    level: list[ast.AST] = [tree]
    for _ in range(_DEEPEST):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise SpecError(f"{where} is nested deeper than the limit of {_DEEPEST} levels")
    return tree


def connectives(node: ast.expr, atom: Callable[[ast.expr], Test]) -> Test:
    """Builds and, or and not, and leaves what they join to `atom`."""
    match node:
        case ast.BoolOp(op=op, values=values):
            parts = [connectives(value, atom) for value in values]
            return partial(_all if isinstance(op, ast.And) else _any, parts)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            inner = connectives(operand, atom)
            return lambda subject: not inner(subject)
    return atom(node)


# Plain loops, which are faster than generators on every step.
def _all(parts: list[Test], subject: Any) -> bool:
    for part in parts:  # noqa: SIM110
        if not part(subject):
            return False
    return True


def _any(parts: list[Test], subject: Any) -> bool:
    for part in parts:  # noqa: SIM110
        if part(subject):
            return True
    return False


def predicate(node: ast.expr, where: str) -> Test:
    """A function of an observation."""
    return connectives(node, lambda atom: _comparison(atom, where))


def _comparison(node: ast.expr, where: str) -> Test:
    if not isinstance(node, ast.Compare):
        return _flag(_operand(node, where), ast.unparse(node))
    if any(type(op) not in _COMPARISONS for op in node.ops):
        raise SpecError(f"{where}: write == or != in place of `is` in {ast.unparse(node)!r}")
    sides = [_operand(side, where) for side in (node.left, *node.comparators)]
    links = list(map(_link, node.ops, sides, sides[1:]))
    return links[0] if len(links) == 1 else lambda seen: all(link(seen) for link in links)


def _flag(read: Test, name: str) -> Test:
    def holds(observation: Any) -> Any:
        value = read(observation)
        if isinstance(value, str) and value.strip().lower() in ("false", "no", "0"):
            raise SpecError(f"{name} is the text {value!r}; give true or false without quotes")
        return value

    return holds


def _link(op: ast.cmpop, left: Test, right: Test) -> Test:
    compare = _COMPARISONS[type(op)]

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
    if (value := _constant(node)) is not _NOTHING:
        return lambda _: value
    path: list[Any] = []
    part = node
    while not isinstance(part, ast.Name):
        if isinstance(part, ast.Attribute):
            path.append(part.attr)
        elif isinstance(part, ast.Subscript) and type(key := _constant(part.slice)) in (str, int):
            path.append(key)
        else:
            raise SpecError(f"{where}: {ast.unparse(node)!r} is not allowed; {_GRAMMAR}")
        part = part.value
    return _field(part.id, path[::-1])


def _constant(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.Name(id=word) if word in _WORDS:
            return _WORDS[word]
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.List(elts=items) | ast.Tuple(elts=items):
            values = [_constant(item) for item in items]
            return _NOTHING if _NOTHING in values else values
    return _NOTHING


def _field(top: str, path: list[Any]) -> Test:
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
            if isinstance(observation, Partial) and observation.sparse:
                raise Absent from None
            return None
        return value

    return read
