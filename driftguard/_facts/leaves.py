"""Arguments and results of any shape, as text, within stated limits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

from driftguard._facts.text import digest

MAX_CHARACTERS = 2_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 64


class Leaf(NamedTuple):
    key: str
    """The nearest key above the value."""
    text: str
    record: int
    """Leaves of one object share this number."""
    top: str
    """The outermost key above the value."""


def leaves(value: object) -> tuple[list[Leaf], bool]:
    """Every scalar in `value`, and whether that is all of it. Cycles are read once."""
    found: list[Leaf] = []
    seen: dict[int, object] = {}  # Holds the objects, so that no id is reused meanwhile.
    room, whole = MAX_CHARACTERS, True

    def visit(item: Any, key: str, record: int, top: str, depth: int) -> None:
        nonlocal room, whole
        if item is None:
            return
        if room <= 0 or depth > MAX_DEPTH or len(found) + len(seen) >= MAX_VALUES:
            whole = False
            return
        if type(item) is not str:
            if id(item) in seen:
                return
            plain = _plain(item)
            if not isinstance(plain, str):
                seen[id(item)] = item
                if isinstance(plain, dict):
                    record = len(seen)
                    for name, inner in plain.items():
                        name = name if type(name) is str else _text(name)
                        if len(name) > 48:  # A key this long is content in its own right.
                            visit(name, key, record, top, depth + 1)
                            name = name[:48]
                        visit(inner, name, record, top or name, depth + 1)
                else:
                    for inner in plain:
                        visit(inner, key, record, top, depth + 1)
                return
            item = plain
        if len(item) > room:
            # The digest keeps texts apart that differ only in the middle.
            item, whole = f"{item[: room // 2]}\n{digest(item)}\n{item[-room // 2 :]}", False
        room -= len(item)
        found.append(Leaf(key, item, record, top))

    try:
        visit(value, "", 0, "", 0)
    except Exception:  # A foreign object's own code may raise anything.
        whole = False
    return found, whole


def _plain(item: Any) -> str | dict[Any, Any] | list[Any] | tuple[Any, ...]:
    if isinstance(item, dict | list | tuple):
        return item
    if isinstance(item, float):
        return str(int(item)) if item.is_integer() else str(item)
    if isinstance(item, int | str):
        return _text(item)
    if isinstance(item, bytes | bytearray | memoryview):
        return bytes(item).decode(errors="replace")
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, set | frozenset):
        return sorted(item, key=_text)
    if is_dataclass(item) and not isinstance(item, type):
        return {field.name: getattr(item, field.name, None) for field in fields(item)}
    if hasattr(type(item), "model_fields") or repr(item) == object.__repr__(item):
        return dict(getattr(item, "__dict__", {}))
    return _text(item)


def _text(item: object) -> str:
    try:
        return str(item)
    except Exception:
        return type(item).__name__
