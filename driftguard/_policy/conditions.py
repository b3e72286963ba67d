"""Turns a rule's condition into a test of a call. Every name is checked here, before any call.

A test takes the call as a `RuleFacts`, of `_engine/rule_facts.py`.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import isfinite
from operator import attrgetter
from typing import Any, NamedTuple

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
    parse,
)
from driftguard._policy import operands
from driftguard._policy.operands import FLAG, LIST, NUMBER, TEXT
from driftguard_core import DataExposure, Effect, Origin

_EXPOSURES = tuple(level.name.lower() for level in DataExposure)
_ORIGINS = tuple(each.name.lower() for each in Origin if each is not Origin.FIELD_AND_REQUEST)
_EFFECTS = tuple(map(str, Effect))
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_MEMBERSHIPS = (ast.In, ast.NotIn)
_WITH_FIELDS = ("args", "context")

# Each name's kind of value, if that is always the same, and the only values that it can have.
NAMES: dict[str, tuple[str | None, tuple[str, ...]]] = {
    "tool": (TEXT, ()),
    "effect": (TEXT, _EFFECTS),
    "effects": (LIST, _EFFECTS),
    "args": (None, ()),
    "context": (None, ()),
    "amount": (NUMBER, ()),
    "exposure": (NUMBER, _EXPOSURES),
    "carries": (NUMBER, _EXPOSURES),
    "sends_out": (FLAG, ()),
    "outside": (FLAG, ()),
    "public": (FLAG, ()),
    "vouched": (FLAG, ()),
    "destinations": (LIST, ()),
    "hosts": (LIST, ()),
    "origins": (LIST, _ORIGINS),
    "programs": (LIST, ()),
    "commands": (LIST, ()),
    "paths": (LIST, ()),
}
FUNCTIONS = {
    "count": "count()",
    "total": "total(args.amount)",
    "ran": "ran('verify_customer')",
    "origin": "origin(args.order_id)",
    "any_like": "any_like(paths, '*.env', 'secrets/*')",
    "all_like": "all_like(commands, 'git push', 'git status')",
}


class Condition(NamedTuple):
    holds: Test
    """Whether a call matches. Raises `Unevaluable` if that cannot be told."""
    totalled: tuple[tuple[Any, ...], ...]
    """The fields that it adds up over a session."""
    counts: bool
    """It asks how often a tool was called."""


class _Operand(NamedTuple):
    """A constant, a field or a function call, with what is known of it before any call."""

    text: str
    read: Test
    kind: str | None = None
    choices: tuple[str, ...] = ()
    value: Any = NOTHING
    """Its value, if it is a constant."""


@lru_cache(maxsize=4096)
def condition(when: str, name: str, allows: bool) -> Condition:
    """Compile the rule `name`, or raise a ValueError. With `allows`, a match loosens the guard."""
    where = f"the rule {name!r}"
    tree = parse(when, where)
    builder = _Builder({id(atom) for atom in _stricter_if_true(tree, not allows)})
    try:
        holds = connectives(tree, builder.atom)
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None
    return Condition(holds, tuple(builder.totalled), builder.counts)


def _stricter_if_true(node: ast.expr, is_so: bool) -> Iterator[ast.expr]:
    """The comparisons whose truth tightens the guard. `is_so` says whether that of `node` does."""
    match node:
        case ast.BoolOp(values=values):
            for value in values:
                yield from _stricter_if_true(value, is_so)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            yield from _stricter_if_true(operand, not is_so)
        case _ if is_so:
            yield node


class _Builder:
    """Builds what `and`, `or` and `not` join, and notes which counts and totals that needs."""

    def __init__(self, stricter_if_true: set[int]) -> None:
        self._stricter_if_true = stricter_if_true
        self.totalled: list[tuple[Any, ...]] = []
        self.counts = False

    def atom(self, node: ast.expr) -> Test:
        if not isinstance(node, ast.Compare):
            return _flag(self._operand(node))
        sides = [self._operand(side) for side in (node.left, *node.comparators)]
        tightens = id(node) in self._stricter_if_true
        links = [
            _link(op, left, right, tightens)
            for op, left, right in zip(node.ops, sides, sides[1:], strict=False)
        ]
        return all_of(links)

    def _operand(self, node: ast.expr) -> _Operand:
        text = ast.unparse(node)
        if (value := constant(node)) is not NOTHING:
            return _constant(text, value)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            return self._function(node.func.id, node, text)
        if (path := field_path(node)) is None:
            raise ValueError(f"{text!r} is not allowed; {GRAMMAR}")
        name, *keys = path
        if name in FUNCTIONS:
            raise ValueError(f"{name} is a function; write it as in {FUNCTIONS[name]}")
        if name not in NAMES:
            hint = advice(name, [*NAMES, *FUNCTIONS, "true", "false", "null"], "names")
            if not (keys or hint.endswith("?")):
                hint = f"text needs quotes, an argument is args.{name}, and {hint}"
            raise ValueError(f"unknown name {name!r}; {hint}")
        if keys and name not in _WITH_FIELDS:
            raise ValueError(f"{name} has no parts, so {text!r} means nothing")
        if not keys:
            return _Operand(text, attrgetter(name), *NAMES[name])
        return _Operand(text, _cached(text, lambda call: operands.field(call, path)))

    def _function(self, name: str, node: ast.Call, text: str) -> _Operand:
        if name not in FUNCTIONS:
            raise ValueError(f"unknown function {name!r}; {advice(name, FUNCTIONS, 'functions')}")
        given = [self._operand(argument) for argument in node.args]
        path = (field_path(node.args[0]) if given else None) or ("",)
        is_argument = path[0] == "args" and len(path) > 1
        match name, given:
            case _ if node.keywords:
                pass
            case "count", []:
                self.counts = True
                return _Operand(text, _cached(text, lambda call: call.count()), NUMBER)
            case "total", [summed] if is_argument or path == ("amount",):
                self.totalled.append(path)
                read = _cached(text, lambda call: call.total(path, summed.text))
                return _Operand(text, read, NUMBER)
            case "ran", [_Operand(value=str() as tool)]:
                self.counts = True
                return _Operand(text, lambda call: call.ran(tool), FLAG)
            case "origin", [traced] if is_argument:
                read = _cached(text, lambda call: call.origin(_texts(traced, call)))
                return _Operand(text, read, TEXT, _ORIGINS)
            case "any_like" | "all_like", [texts, *patterns] if texts.kind in (None, TEXT, LIST):
                if patterns and all(isinstance(pattern.value, str) for pattern in patterns):
                    return _Operand(text, _like(texts, patterns, every=name == "all_like"), FLAG)
        raise ValueError(f"cannot read {text!r}; write it as in {FUNCTIONS[name]}")


def _constant(text: str, value: Any) -> _Operand:
    kind = None if value is None else operands.kind_of(value, text)
    return _Operand(text, lambda _: value, kind, value=value)


def _cached(text: str, read: Test) -> Test:
    """Many rules ask for the same value, so a call keeps it."""

    def cached(call: Any) -> Any:
        if (value := call.known.get(text, NOTHING)) is NOTHING:
            value = call.known[text] = read(call)
        return value

    return cached


def _texts(operand: _Operand, call: Any) -> list[str]:
    if operand.kind == LIST and operand.value is NOTHING:  # The guard's own lists hold only text.
        texts: list[str] = operand.read(call)
        return texts
    return operands.texts(operand.read(call), operand.text)


def _like(operand: _Operand, patterns: Sequence[_Operand], *, every: bool) -> Test:
    checked = (each if "*" in each.value else _as_choice_of(operand, each) for each in patterns)
    pieces = [pattern.value.split("*") for pattern in checked]

    def holds(call: Any) -> bool:
        texts = _texts(operand, call)
        for text in texts:
            if operands.is_like_any(text, pieces) != every:
                return not every
        return every and bool(texts)

    return holds


def _flag(operand: _Operand) -> Test:
    if operand.kind in (TEXT, NUMBER) or operand.value is None:
        raise ValueError(f"{operand.text} is neither true nor false; compare it with something")
    if operand.kind:
        return operand.read
    return lambda call: operands.flag(operand.read(call), operand.text)


def _link(op: ast.cmpop, left: _Operand, right: _Operand, tightens: bool) -> Test:
    """One comparison of a chain such as `1 < args.n <= 3`."""
    if type(op) not in COMPARISONS:
        raise ValueError(f"write == or != in place of `is` after {left.text}")
    left, right = _as_choice_of(right, left), _as_choice_of(left, right)
    denies, is_membership = isinstance(op, ast.NotEq | ast.NotIn), isinstance(op, _MEMBERSHIPS)
    if left.value is None or right.value is None:
        if not isinstance(op, ast.Eq | ast.NotEq):
            raise ValueError("null can be compared only with == or !=")
        read = right.read if left.value is None else left.read
        return lambda call: (read(call) is None) != denies
    _check_kinds(op, left, right)
    if right.text == "tool" and isinstance(op, ast.Eq | ast.NotEq):
        left, right = right, left
    if left.text == "tool" and right.kind == (LIST if is_membership else TEXT):
        if right.value is not NOTHING and not isinstance(op, _ORDERINGS):
            names = frozenset(operands.texts(right.value if is_membership else [right.value], ""))
            # A look-alike name must get a tool's restrictions, and must not inherit its pass.
            loosely = tightens != denies
            return lambda call: call.is_tool(names, loosely) != denies
    return _comparison(op, left, right)


def _comparison(op: ast.cmpop, left: _Operand, right: _Operand) -> Test:
    """Compares two values. This runs for every call, so the usual forms skip needless checks."""
    compare, read_left, read_right = COMPARISONS[type(op)], left.read, right.read
    names, denies = (left.text, right.text), isinstance(op, ast.NotEq | ast.NotIn)
    if isinstance(op, _MEMBERSHIPS):
        if isinstance(part := left.value, str) and right.kind == LIST and right.text in NAMES:
            return lambda call: (part in read_right(call)) != denies
        return lambda call: operands.is_in(read_left(call), read_right(call), *names) != denies
    is_ordering, fixed = isinstance(op, _ORDERINGS), right.value
    check = operands.check_order if is_ordering else operands.same_kind
    plain = {NUMBER: (int, float), TEXT: () if is_ordering else (str,)}.get(right.kind or "", ())

    def holds(call: Any) -> Any:
        a, b = read_left(call), read_right(call) if fixed is NOTHING else fixed
        if fixed is NOTHING or type(a) not in plain or (type(a) is float and not isfinite(a)):
            check(a, b, *names)
        return compare(a, b)

    return holds


def _as_choice_of(other: _Operand, given: _Operand) -> _Operand:
    """A constant as the effect, level or origin that `other` is. Raises if it is no such thing."""
    if not other.choices or given.value is NOTHING or given.value is None:
        return given

    def chosen(value: Any) -> Any:
        if other.choices is _EXPOSURES and type(value) is int and 0 <= value < len(_EXPOSURES):
            return value
        if (name := str(value).lower()) not in other.choices:
            hint = advice(value, other.choices, "values")
            raise ValueError(f"{other.text} is never {value!r}; {hint}")
        return _EXPOSURES.index(name) if other.choices is _EXPOSURES else name

    value = given.value
    return _constant(given.text, [*map(chosen, value)] if given.kind == LIST else chosen(value))


def _check_kinds(op: ast.cmpop, left: _Operand, right: _Operand) -> None:
    """Refuse a comparison that no call could make sense of."""
    if isinstance(op, _MEMBERSHIPS):
        fits = right.kind not in (NUMBER, FLAG) and left.kind != LIST
    else:
        kinds = {left.kind, right.kind} - {None}
        is_ordered = kinds <= {NUMBER, TEXT} and all(
            side.choices in ((), _EXPOSURES) for side in (left, right)
        )
        fits = len(kinds) < 2 and (is_ordered or not isinstance(op, _ORDERINGS))
    if not fits:
        hint = "; for a list, write 'x' in it, or use any_like" if left.kind == LIST else ""
        raise ValueError(f"{left.text} cannot be compared with {right.text} in this way{hint}")
