"""Arguments and results of any shape, as text, within stated limits."""

from __future__ import annotations

from typing import Any, NamedTuple

from driftguard._digest import digest
from driftguard._extract.structure.fingerprint import CanonicalForm
from driftguard._extract.structure.objects import MAX_VALUES, contents, scalar_text

MAX_CHARACTERS = 2_000_000
MAX_DEPTH = 64
_LONGEST_KEY = 48
_FEW = 64
_SHORT = 10_000


class Leaf(NamedTuple):
    """One text, number or other simple value, with its place in the whole."""

    key: str
    """The nearest key above the value."""
    text: str
    record: int = 0
    """Leaves of one object share this number."""
    top: str = ""
    """The outermost key above the value."""

    @property
    def name(self) -> str:
        """As a person is shown it, such as `to` or `message.subject`."""
        return self.top if self.key in ("", self.top) else f"{self.top}.{self.key}"


def leaves(value: Any) -> tuple[list[Leaf], bool]:
    """Every scalar in `value`, and whether that is all of it. A cycle is not followed."""
    if type(value) is str and len(value) <= MAX_CHARACTERS:
        return [Leaf("", value)], True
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
            plain = item
            if type(item) is not str:
                plain, whole, _ = contents(item)
                self.whole &= whole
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
            name = name if type(name) is str else scalar_text(name)
            if _is_content(name):
                self.visit(name, key, record, top)
                name = name[:_LONGEST_KEY]
            self.visit(inner, name, record, top or name)


def leaves_and_fingerprint(
    arguments: dict[Any, Any], tool: str
) -> tuple[tuple[list[Leaf], bool], int]:
    """`leaves` of a call's arguments, and a number that only the same call shares.

    The order of keys makes no difference to it.
    """
    if _is_flat(arguments):
        return (_flat_leaves(arguments), True), digest(f"{tool!r}{sorted(arguments.items())}")
    found = leaves(arguments)
    try:
        return found, digest(f"{tool!r}{CanonicalForm().of(arguments)}")
    except RecursionError:
        return found, digest(f"{tool!r}{found[0]}")


def _flat_leaves(value: dict[str, Any]) -> list[Leaf]:
    return [Leaf(key, str(item), 1, key) for key, item in value.items()]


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
