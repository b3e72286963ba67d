"""The syntax that specs and rules share, as in `args.amount > 500`. It is parsed, and never run."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import partial
from typing import Any, TypeAlias

Test: TypeAlias = Callable[[Any], Any]

GRAMMAR = "use fields, constants, lists, comparisons, in, and, or, not"
NOTHING = object()
"""Stands for no value, where None would be `null`."""
COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda part, whole: part in whole,
    ast.NotIn: lambda part, whole: part not in whole,
}
_LONGEST = 2_000
_DEEPEST = 50
_MOST_LISTED = 20
_WORDS = {"true": True, "false": False, "null": None}


def parse(text: object, where: str, error: type[ValueError] = ValueError) -> ast.expr:
    """The tree of a condition. Raises `error`, with advice and `where` to name the condition."""
    if not isinstance(text, str) or not text.strip():
        raise error(f'{where} must be a condition in quotes, such as "speed > 30", not {text!r}')
    if len(text) > _LONGEST:
        raise error(f"{where} is longer than the limit of {_LONGEST:,} characters")
    line = " ".join(part.strip() for part in text.strip().splitlines())
    try:
        tree = ast.parse(line, mode="eval").body
    except SyntaxError as fault:
        rest = line[(fault.offset or len(line) + 1) - 1 :]
        place = f"at {rest[:30]!r}" if rest else "at its end"
        hint = "write == to compare" if rest.startswith("=") else GRAMMAR
        raise error(f"{where}: cannot read {line!r} {place}; {hint}") from None
    except (ValueError, RecursionError, MemoryError):
        raise error(f"{where} cannot be read; {GRAMMAR}") from None
    level: list[ast.AST] = [tree]
    for _ in range(_DEEPEST):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise error(f"{where} is nested deeper than the limit of {_DEEPEST} levels")
    return tree


def connectives(node: ast.expr, atom: Callable[[ast.expr], Test]) -> Test:
    """The test of a condition. This builds `and`, `or` and `not`, and `atom` builds the rest."""
    match node:
        case ast.BoolOp(op=op, values=values):
            parts = [connectives(value, atom) for value in values]
            return all_of(parts) if isinstance(op, ast.And) else partial(_any, parts)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            inner = connectives(operand, atom)
            return lambda subject: not inner(subject)
    return atom(node)


def all_of(tests: list[Test]) -> Test:
    return tests[0] if len(tests) == 1 else partial(_all, tests)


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


def constant(node: ast.expr) -> Any:
    """The value of a number, a text, true, false, null or a list of those; else `NOTHING`."""
    match node:
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.Name(id=word) if word in _WORDS:
            return _WORDS[word]
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.List(elts=items) | ast.Tuple(elts=items):
            values = [constant(item) for item in items]
            return NOTHING if NOTHING in values else values
    return NOTHING


def field_path(node: ast.expr) -> tuple[Any, ...] | None:
    """The name, keys and indexes of a field such as `order.items[0]`. None for anything else."""
    path: list[Any] = []
    while not isinstance(node, ast.Name):
        if isinstance(node, ast.Attribute):
            path.append(node.attr)
        elif isinstance(node, ast.Subscript) and type(key := constant(node.slice)) in (str, int):
            path.append(key)
        else:
            return None
        node = node.value
    return (node.id, *reversed(path))


def advice(name: object, known: Iterable[object], kind: str) -> str:
    """What to say of a name that was mistyped."""
    names = sorted(map(str, known))
    if close := get_close_matches(str(name).lower(), names, n=1):
        return f"did you mean {close[0]!r}?"
    listed = ", ".join(repr(name[:40]) for name in names[:_MOST_LISTED])
    return f"the {kind} are {listed}" if names else f"there are no {kind}"
