"""How a rule reads and compares values. What a spec would take for false is an error here.

Each function is also given the names of its values, for the error. No error quotes a value.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal
from enum import Enum
from math import isfinite
from typing import Any
from uuid import UUID

FLAG, NUMBER, TEXT, LIST, TABLE = "true or false", "a number", "text", "a list", "a table"
_KINDS = {bool: FLAG, int: NUMBER, float: NUMBER, str: TEXT, list: LIST, dict: TABLE}
_CONVERSIONS: tuple[tuple[Any, Any], ...] = (
    (str | UUID, str),
    (int, int),
    (float, float),
    (Mapping, dict),
    (list | tuple | set | frozenset, list),
)
_NO = ("false", "no", "off", "0")


class Unevaluable(ValueError):
    """A rule cannot tell whether it matches a call."""


def field(call: Any, path: Sequence[Any]) -> Any:
    """The value at `path`, or None. It goes by key and index only, so a rule reaches no code."""
    value = getattr(call, path[0])
    for key in path[1:]:
        if isinstance(value, dict):
            value = _plain(value.get(key))
        elif isinstance(value, list) and isinstance(key, int):
            value = _plain(value[key]) if -len(value) <= key < len(value) else None
        elif value is not None:
            raise Unevaluable(f"{path[0]} holds {kind_of(value, path[0])} where {key!r} is sought")
    return value


def _plain(value: Any) -> Any:
    """What a Python caller may pass, as the JSON data that it stands for."""
    if value is None or type(value) in _KINDS:
        return value
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, Decimal):
        return float("nan") if value.is_nan() else float(value)
    for kinds, convert in _CONVERSIONS:
        if isinstance(value, kinds):
            return convert(value)
    is_model = hasattr(type(value), "model_fields") or hasattr(type(value), "__dataclass_fields__")
    return dict(vars(value)) if is_model and hasattr(value, "__dict__") else value


def kind_of(value: Any, name: str) -> str:
    """FLAG, NUMBER, TEXT, LIST or TABLE. Any other value cannot be evaluated."""
    if value is None:
        raise Unevaluable(f"{name} is missing")
    if (kind := _KINDS.get(type(value))) is None:
        raise Unevaluable(f"{name} is a {type(value).__name__[:40]}, which rules cannot read")
    if isinstance(value, float) and not isfinite(value):
        raise Unevaluable(f"{name} is NaN or infinite")
    return kind


def flag(value: Any, name: str) -> bool:
    if kind_of(value, name) == TEXT and value.strip().lower() in _NO:
        raise Unevaluable(f"{name} is text, where true or false is needed")
    return bool(value)


def same_kind(a: Any, b: Any, left: str, right: str) -> str:
    if (kind := kind_of(a, left)) != (other := kind_of(b, right)):
        raise Unevaluable(f"{left} is {kind}, and {right} is {other}")
    return kind


def check_order(a: Any, b: Any, left: str, right: str) -> str:
    """The kind of two values that have an order: two numbers, or two texts such as dates."""
    kind = same_kind(a, b, left, right)
    if kind == TEXT and (as_number(a) is not None or as_number(b) is not None):
        raise Unevaluable(f"{left} and {right} are text, in which 9 comes after 10")
    if kind not in (NUMBER, TEXT):
        raise Unevaluable(f"{left} is {kind}, which has no order")
    return kind


def is_in(part: Any, whole: Any, left: str, right: str) -> bool:
    """Whether `part` is an item of a list, a key of a table or a piece of a text."""
    # The usual case needs none of the checks below.
    if type(part) is str and type(whole) is list and (not whole or type(whole[0]) is str):
        if (found := part in whole) or all(type(item) is str for item in whole):
            return found
    if (held := kind_of(whole, right)) in (FLAG, NUMBER):
        raise Unevaluable(f"{right} is {held}, which holds nothing")
    if held != LIST:
        if (kind := kind_of(part, left)) != TEXT:
            raise Unevaluable(f"{left} is {kind}, where text is needed")
        return part in whole
    items = [_plain(item) for item in whole]
    if part is None and None in items:
        return True
    kind = kind_of(part, left)
    alike = [item for item in items if _KINDS.get(type(item)) == kind]
    if not alike and any(item is not None for item in items):
        raise Unevaluable(f"{left} is {kind}, and nothing in {right} is")
    return part in alike


def texts(value: Any, name: str) -> list[str]:
    """A text or a whole number, or each one in a list."""
    items = [_plain(item) for item in value] if isinstance(value, list) else [value]
    for item in items:
        if (kind := kind_of(item, name)) != TEXT and type(item) is not int:
            raise Unevaluable(f"{name or 'a tool'} is {kind}, where text is needed")
    return list(map(str, items))


def is_like_any(text: str, patterns: Sequence[Sequence[str]]) -> bool:
    """Whether the text fits a pattern. Each is given as the pieces between its stars."""
    for pieces in patterns:  # noqa: SIM110 (a generator costs more than the match)
        if text.startswith(pieces[0]) and _is_like(text, pieces):
            return True
    return False


def _is_like(text: str, pieces: Sequence[str]) -> bool:
    if len(pieces) == 1:
        return text == pieces[0]
    at, end = len(pieces[0]), len(text) - len(pieces[-1])
    if at > end or not text.endswith(pieces[-1]):
        return False
    for piece in pieces[1:-1]:
        if (found := text.find(piece, at, end)) < 0:
            return False
        at = found + len(piece)
    return True


def as_number(value: Any) -> float | None:
    """A finite number, also from text that is nothing else."""
    try:
        number = float(value) if type(value) in (int, float, str) else None
    except (ValueError, OverflowError):
        return None
    return number if number is not None and isfinite(number) else None
