"""Arguments and results of any shape, as text, within stated limits."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import fields, is_dataclass
from itertools import islice
from typing import Any, NamedTuple

from driftguard._digest import digest

MAX_CHARACTERS = 2_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 64
_LONGEST_KEY = 48
_FEW = 64
_SHORT = 10_000


class Leaf(NamedTuple):
    key: str
    """The nearest key above the value."""
    text: str
    record: int
    """Leaves of one object share this number."""
    top: str
    """The outermost key above the value."""


def leaves(value: Any) -> tuple[list[Leaf], bool]:
    """Every scalar in `value`, and whether that is all of it. A cycle is not followed."""
    if type(value) is str and len(value) <= MAX_CHARACTERS:
        return [Leaf("", value, 0, "")], True
    if _is_flat(value):
        return _flat_leaves(value), True
    reader = _LeafCollector()
    reader.visit(value, "", 0, "")
    return reader.found, reader.whole


class _LeafCollector:
    __slots__ = ("above", "found", "records", "room", "visits", "whole")

    def __init__(self) -> None:
        self.found: list[Leaf] = []
        self.above: set[int] = set()
        self.room, self.visits, self.records, self.whole = MAX_CHARACTERS, MAX_VALUES, 0, True

    def visit(self, item: Any, key: str, record: int, top: str) -> None:
        self.visits -= 1
        if item is None or id(item) in self.above:
            return
        if self.room <= 0 or self.visits < 0 or len(self.above) > MAX_DEPTH:
            self.whole = False
            return
        try:
            plain = item if type(item) is str else _plain(item)
            if not isinstance(plain, str):
                self.above.add(id(item))
                self._enter(plain, key, record, top)
                return
        except Exception:  # A foreign object's own code may raise anything.
            self.whole = False
            return
        finally:
            self.above.discard(id(item))
        if len(plain) > (room := self.room):
            # The digest keeps texts apart that differ only in the middle.
            plain = f"{plain[: room // 2]}\n{digest(plain)}\n{plain[-room // 2 :]}"
            self.whole = False
        self.room -= len(plain)
        self.found.append(Leaf(key, plain, record, top))

    def _enter(self, items: Any, key: str, record: int, top: str) -> None:
        self.records += 1
        is_record = isinstance(items, dict)
        record = self.records if is_record else record
        for item in items.items() if is_record else items:
            if self.visits <= 0:
                self.whole = False
                return
            if not is_record:
                self.visit(item, key, record, top)
                continue
            name, inner = item
            name = name if type(name) is str else _text(name)
            if _is_content(name):
                self.visit(name, key, record, top)
                name = name[:_LONGEST_KEY]
            self.visit(inner, name, record, top or name)


def leaves_and_fingerprint(
    arguments: dict[Any, Any], tool: str
) -> tuple[tuple[list[Leaf], bool], int]:
    """The fingerprint differs for calls that differ in any way but the order of their keys."""
    if _is_flat(arguments):
        return (_flat_leaves(arguments), True), digest(f"{tool!r}{sorted(arguments.items())}")
    found = leaves(arguments)
    try:
        return found, digest(f"{tool!r}{_canonical(arguments, {}, [MAX_VALUES * 10])}")
    except RecursionError:
        return found, digest(f"{tool!r}{found[0]}")


def _flat_leaves(value: dict[str, Any]) -> list[Leaf]:
    return [Leaf(key, str(item), 1, key) for key, item in value.items()]


def _canonical(item: Any, known: dict[int, tuple[Any, str]], budget: list[int]) -> str:
    """`known` holds each object, so that no id is reused and a shared one is read once."""
    kind = type(item)
    if kind is str:
        return repr(item) if len(item) < 200 else f"#{digest(item)}"
    if item is None or kind is bool:
        return repr(item)
    if id(item) in known:
        return known[id(item)][1]
    known[id(item)] = (item, "cycle")
    try:
        plain = _plain(item)
        if isinstance(plain, str):
            is_text = isinstance(item, str)
            text = _canonical(plain, known, budget) if is_text else f"={digest(plain)}"
        elif (left := budget[0] - len(plain)) < 0:
            text = f"[{len(plain)}]"
        else:
            budget[0] = left
            if isinstance(plain, dict):
                parts = [
                    f"{_canonical(k, known, budget)}:{_canonical(v, known, budget)}"
                    for k, v in islice(plain.items(), len(plain))
                ]
                text = f"{{{','.join(sorted(parts))}}}"
            else:
                parts = [_canonical(inner, known, budget) for inner in islice(plain, len(plain))]
                text = f"[{','.join(parts)}]"
    except RecursionError:
        raise
    except Exception:
        text = f"?{id(item)}"  # What cannot be read is the same only as itself.
    text = text if len(text) < 200 else f"@{digest(text)}"
    known[id(item)] = (item, text)
    return text


def _is_flat(value: Any) -> bool:
    """A few short texts and numbers under plain keys, as most calls' arguments are."""
    if type(value) is not dict or len(value) > _FEW:
        return False
    for key, item in value.items():
        if type(key) is not str or _is_content(key):
            return False
        kind = type(item)
        if kind is str:
            if len(item) > _SHORT:
                return False
        elif not (kind is bool or (kind is int and item.bit_length() < 64)):
            return False
    return True


def _is_content(key: str) -> bool:
    """Whether a key says something in its own right: an address, a token, a sentence."""
    if len(key) < 20:
        return "@" in key[1:]
    return len(key) > _LONGEST_KEY or not key.replace("_", "").isalpha()


def _plain(item: Any) -> str | dict[Any, Any] | list[Any] | tuple[Any, ...]:
    if isinstance(item, dict | list | tuple):
        return item
    if isinstance(item, float):
        return str(int(item)) if item.is_integer() else str(item)
    if isinstance(item, int | str):
        return _text(item)
    if isinstance(item, bytes | bytearray | memoryview):
        return bytes(item).decode(errors="backslashreplace")
    if isinstance(item, Mapping):
        return dict(islice(item.items(), MAX_VALUES + 1))
    if isinstance(item, set | frozenset):
        return sorted(item, key=_text)
    if isinstance(item, Iterator | AsyncIterator):
        raise TypeError("reading a stream would use it up")
    if is_dataclass(item) and not isinstance(item, type):
        return {field.name: getattr(item, field.name, None) for field in fields(item)}
    kind: Any = type(item)
    if hasattr(kind, "model_fields"):
        return {**vars(item), **(getattr(item, "model_extra", None) or {})}
    if kind.__repr__ is object.__repr__ and kind.__str__ is object.__str__:
        slots = {name: getattr(item, name, None) for name in getattr(kind, "__slots__", ())}
        return slots | dict(getattr(item, "__dict__", {}))
    return str(item)


def _text(item: object) -> str:
    if isinstance(item, str):
        return str.__str__(item)
    # Decimal digits take quadratic time to work out, and Python refuses past a limit.
    return hex(item) if isinstance(item, int) and item.bit_length() > 2_000 else str(item)
