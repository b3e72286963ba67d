"""What an object holds, whatever it prints. No library is imported to recognise its types."""

from __future__ import annotations

import struct
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, MappingView
from dataclasses import fields, is_dataclass
from itertools import islice
from types import BuiltinFunctionType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

from driftguard._extract.data import entry

MAX_VALUES = 100_000

_POINTER = struct.calcsize("P")
_CODE = (type, FunctionType, BuiltinFunctionType, MethodType, ModuleType)
_LAZY_METHODS = frozenset(("__getattr__", "__getitem__", "__iter__", "__aiter__"))

Plain = str | dict[Any, Any] | list[Any] | tuple[Any, ...]


class Contents(NamedTuple):
    """One level of an object. The values inside may be objects in turn."""

    plain: Plain
    whole: bool = True
    """The object holds no other data."""
    identifies: bool = True
    """An object of the same type with the same `plain` is the same value."""


def contents(item: Any) -> Contents:
    """Open an object. This runs the object's own code, so it may raise anything."""
    if isinstance(item, dict | list | tuple):
        return Contents(item)
    if isinstance(item, float):
        return Contents(str(int(item)) if item.is_integer() else str(item))
    if isinstance(item, int | str):
        return Contents(scalar_text(item))
    if isinstance(item, bytes | bytearray | memoryview):
        return Contents(bytes(item).decode(errors="backslashreplace"))
    if isinstance(item, Mapping):
        return _bounded(dict(islice(item.items(), MAX_VALUES + 1)))
    if isinstance(item, set | frozenset):
        return Contents(sorted(item, key=scalar_text))
    if isinstance(item, Iterator | AsyncIterator):
        raise TypeError("reading a stream would use it up")
    if isinstance(item, _CODE):
        return Contents(str(getattr(item, "__name__", "")), identifies=False)
    if isinstance(item, deque | range | MappingView):
        return _first_items(item)  # type: ignore[arg-type]
    kind = type(item)
    if _prints_in_full(kind):
        return Contents(str(item))
    if hasattr(kind, "get_secret_value"):  # Unwrapped, it could end up in a reason or a log.
        return _partly(str(item))
    if is_dataclass(item):
        named = {field.name: getattr(item, field.name, None) for field in fields(item)}
        return Contents(named | getattr(item, "__dict__", {}))
    if hasattr(kind, "model_fields"):
        extra = getattr(item, "model_extra", None) or {}
        return Contents(vars(item) | extra | (getattr(item, "__pydantic_private__", None) or {}))
    return _table(item, kind) or _document(item, kind) or _attributes(item, kind)


def scalar_text(item: object) -> str:
    """`str`, but safe for a subclass of `str` and for a huge integer."""
    if isinstance(item, str):
        return str.__str__(item)
    # Decimal digits take quadratic time to work out, and Python refuses past a limit.
    return hex(item) if isinstance(item, int) and item.bit_length() > 2_000 else str(item)


def _partly(plain: Plain) -> Contents:
    return Contents(plain, whole=False, identifies=False)


def _bounded(plain: dict[Any, Any] | list[Any]) -> Contents:
    return _partly(plain) if len(plain) > MAX_VALUES else Contents(plain)


def _first_items(items: Iterable[Any]) -> Contents:
    return _bounded(list(islice(items, MAX_VALUES + 1)))


def _prints_in_full(kind: type) -> bool:
    names = entry("structure", "objects.printed_in_full").split()
    return any(
        f"{base.__module__.partition('.')[0]}.{base.__name__}" in names for base in kind.__mro__
    )


def _has(kind: type, *names: str) -> bool:
    return all(hasattr(kind, name) for name in names)


def _row(names: Iterable[Any], values: Iterable[Any]) -> Plain:
    pairs = list(zip(names, values, strict=True))
    row = dict(pairs)
    # A join may give two columns one name.
    return row if len(row) == len(pairs) else [{name: value} for name, value in pairs]


def _table(item: Any, kind: type) -> Contents | None:
    """Database rows, data frames and arrays."""
    if kind.__module__ == "sqlite3" and _has(kind, "keys"):
        return Contents(_row(item.keys(), item))
    if _has(kind, "_mapping", "_fields"):  # SQLAlchemy
        return Contents(_row(item._fields, item))
    if _has(kind, "itertuples", "columns"):  # pandas
        names = ("", *item.columns)
        rows = item.head(MAX_VALUES // len(names)).itertuples(name=None)
        found = [_row(names, row) for row in rows]
        return Contents(found or list(names)) if len(found) == len(item) else _partly(found)
    if _has(kind, "tolist", "items", "index"):  # One column of a pandas frame.
        return _first_items([label, {item.name or "": value}] for label, value in item.items())
    if _has(kind, "tolist", "dtype", "size") and isinstance(item.size, int):
        if item.size > MAX_VALUES:
            return _partly(item.ravel()[:MAX_VALUES].tolist())
        values = item.tolist()
        return Contents(values if isinstance(values, list) else [values])
    return _first_items(item) if _has(kind, "tolist", "typecode") else None


def _document(item: Any, kind: type) -> Contents | None:
    """XML elements, HTTP responses and errors."""
    if _has(kind, "tag", "attrib", "text", "tail"):
        children = list(islice(item, MAX_VALUES + 1))
        element = [{scalar_text(item.tag): [dict(item.attrib), item.text, *children]}, item.tail]
        return Contents(element) if len(children) <= MAX_VALUES else _partly(element)
    state = getattr(item, "__dict__", {})
    if "status_code" in state and _has(kind, "raise_for_status"):  # requests and httpx
        # The public `content` would use up a body that is still streaming.
        body = state.get("_content")
        response = {"status": item.status_code, "headers": item.headers, "content": body}
        return Contents(response) if isinstance(body, bytes) else _partly(response)
    if isinstance(item, BaseException):
        return Contents([str(item), item.args, state])
    return None


def _attributes(item: Any, kind: type) -> Contents:
    """Any other object: its attributes, and what it prints if its class has a say in that."""
    state: dict[str, Any] = {}
    slots, computes = 0, False
    for base in reversed(kind.__mro__[:-1]):
        for name, member in vars(base).items():
            if isinstance(member, MemberDescriptorType) and "__slots__" in vars(base):
                slots += 1
                state[name] = getattr(item, name, None)
            elif isinstance(member, str | bytes | list | tuple | dict) and name[:1] != "_":
                state[name] = member
            elif isinstance(member, property) or name in _LAZY_METHODS:
                computes = True
    own = getattr(item, "__dict__", {})
    state.update(own)
    prints: Any = kind
    silent = prints.__repr__ is object.__repr__ and prints.__str__ is object.__str__
    plain: Plain = state if silent else [str(item), state]
    if _has_native_state(kind, slots) or (computes and not (own or slots)):
        return _partly(plain)
    return Contents(plain, identifies=bool(own or slots))


def _has_native_state(kind: type, slots: int) -> bool:
    """Whether instances are larger than their attributes explain, which is how pickle tells."""
    pointers = slots + (kind.__dictoffset__ > 0) + (kind.__weakrefoffset__ > 0)
    return (
        bool(kind.__itemsize__) or kind.__basicsize__ > object.__basicsize__ + pointers * _POINTER
    )
