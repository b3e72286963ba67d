"""The shapes from which the stored schema is built.

Each writes its values in two ways. An event is written by `store`, as JSON data. A snapshot is
written by `pack`, a column at a time, so that loading is a few bulk steps; long runs of whole
numbers go to a block of bytes beside the JSON.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from itertools import accumulate, chain, repeat
from typing import Any

_SHORTEST_BLOCK = 16


class Shape:
    """JSON data, stored as it is."""

    is_plain = True
    """Whether `store` and `load` change nothing."""

    def store(self, value: Any) -> Any:
        return value

    def load(self, stored: Any) -> Any:
        return stored

    def pack(self, values: list[Any], block: bytearray) -> Any:
        return self._pack(values, block) if values else []

    def unpack(self, column: Any, block: memoryview) -> Sequence[Any]:
        return self._unpack(column, block) if column else ()

    def _pack(self, values: list[Any], block: bytearray) -> Any:
        return values

    def _unpack(self, column: Any, block: memoryview) -> Sequence[Any]:
        return list(column)


class _Int(Shape):
    def _pack(self, values: list[Any], block: bytearray) -> Any:
        for code in "BHIq" if len(values) >= _SHORTEST_BLOCK else "":
            try:
                packed = struct.pack(layout := f"<{len(values)}{code}", *values)
            except struct.error:
                continue
            block += packed
            return {"layout": layout, "at": len(block) - len(packed)}
        return values

    def _unpack(self, column: Any, block: memoryview) -> Sequence[Any]:
        if isinstance(column, list):
            return column
        return struct.unpack_from(column["layout"], block, column["at"])


JSON, INT = Shape(), _Int()


class Converted(Shape):
    """A value that is stored as another, such as a set of effects as bits."""

    is_plain = False

    def __init__(
        self, inner: Shape, store: Callable[[Any], Any], load: Callable[[Any], Any]
    ) -> None:
        self._inner, self._store, self._load = inner, store, load

    def store(self, value: Any) -> Any:
        return self._inner.store(self._store(value))

    def load(self, stored: Any) -> Any:
        return self._load(self._inner.load(stored))

    def _pack(self, values: list[Any], block: bytearray) -> Any:
        return self._inner.pack(list(map(self._store, values)), block)

    def _unpack(self, column: Any, block: memoryview) -> Sequence[Any]:
        return list(map(self._load, self._inner.unpack(column, block)))


class Maybe(Shape):
    """A value or None."""

    def __init__(self, inner: Shape) -> None:
        self._inner, self.is_plain = inner, inner.is_plain

    def store(self, value: Any) -> Any:
        return None if value is None else self._inner.store(value)

    def load(self, stored: Any) -> Any:
        return None if stored is None else self._inner.load(stored)

    def _pack(self, values: list[Any], block: bytearray) -> Any:
        present = [value for value in values if value is not None]
        return [[value is not None for value in values], self._inner.pack(present, block)]

    def _unpack(self, column: Any, block: memoryview) -> Sequence[Any]:
        present = iter(self._inner.unpack(column[1], block))
        return [next(present) if is_there else None for is_there in column[0]]


class Row(Shape):
    """A tuple with a shape for each place."""

    is_plain = False

    def __init__(self, *parts: Shape) -> None:
        self._parts = parts

    def store(self, value: Any) -> Any:
        return [part.store(item) for part, item in zip(self._parts, value, strict=True)]

    def load(self, stored: Any) -> Any:
        return tuple(part.load(item) for part, item in zip(self._parts, stored, strict=True))

    def _pack(self, values: list[Any], block: bytearray) -> Any:
        return [part.pack([row[i] for row in values], block) for i, part in enumerate(self._parts)]

    def _unpack(self, column: Any, block: memoryview) -> Sequence[Any]:
        columns = (part.unpack(own, block) for part, own in zip(self._parts, column, strict=True))
        return list(zip(*columns, strict=True))


class Many(Shape):
    """A list, a tuple or a set of like values. A set is stored in order."""

    is_plain = False

    def __init__(self, item: Shape, kind: Callable[[Any], Any] = list) -> None:
        self._item, self._kind = item, kind
        self._in_order: Callable[[Any], list[Any]] = sorted if kind is frozenset else list

    def store(self, value: Any) -> Any:
        items = self._in_order(value)
        return items if self._item.is_plain else list(map(self._item.store, items))

    def load(self, stored: Any) -> Any:
        return self._kind(stored if self._item.is_plain else map(self._item.load, stored))

    def _pack(self, values: list[Any], block: bytearray) -> Any:
        items = self._item.pack(list(chain.from_iterable(map(self._in_order, values))), block)
        return [INT.pack(list(map(len, values)), block), items]

    def _unpack(self, column: Any, block: memoryview) -> Sequence[Any]:
        items = tuple(self._item.unpack(column[1], block))
        return list(map(self._kind, map(items.__getitem__, _cuts(column[0], block))))


class Table(Shape):
    """A dictionary. In an event, its keys are text and its values JSON data."""

    def __init__(self, key: Shape, item: Shape) -> None:
        self._key, self._item = key, item

    def _pack(self, values: list[Any], block: bytearray) -> Any:
        keys = self._key.pack(list(chain.from_iterable(values)), block)
        items = self._item.pack([item for table in values for item in table.values()], block)
        return [INT.pack(list(map(len, values)), block), keys, items]

    def _unpack(self, column: Any, block: memoryview) -> Sequence[Any]:
        keys, items = self._key.unpack(column[1], block), self._item.unpack(column[2], block)
        return [dict(zip(keys[cut], items[cut], strict=True)) for cut in _cuts(column[0], block)]


class Record(Shape):
    """A named tuple or a dataclass, with each stored field's attribute and shape.

    A field is given as its shape, if the attribute has the stored name, or else as (attribute,
    shape). An event holds the fields in this order, and a snapshot by name. Only the `added` ones,
    which come last, may be missing from stored data; each is then worked out from the rest by
    its function, or with None takes the class's default.
    """

    is_plain = False

    def __init__(
        self,
        kind: Any,
        added: Mapping[str, Callable[[Any], Any] | None] = {},
        /,
        **stored: Shape | tuple[str, Shape],
    ) -> None:
        self.kind, self._required, self._added = kind, len(stored) - len(added), added
        self._fields = {
            name: (name, given) if isinstance(given, Shape) else given
            for name, given in stored.items()
        }
        own = [f.name for f in fields(kind) if f.init] if is_dataclass(kind) else kind._fields
        if odd := set(own).symmetric_difference(name for name, _ in self._fields.values()):
            raise TypeError(f"{kind} and the stored schema differ in {', '.join(sorted(odd))}")

    def store(self, value: Any) -> Any:
        return [shape.store(getattr(value, name)) for name, shape in self._fields.values()]

    def load(self, stored: Any) -> Any:
        if not self._required <= len(stored) <= len(self._fields):
            raise ValueError(f"a stored {self.kind.__name__} has {len(stored)} fields")
        pairs = zip(self._fields.values(), stored, strict=False)
        return self._completed({name: shape.load(item) for (name, shape), item in pairs})

    def _completed(self, given: dict[str, Any]) -> Any:
        record = self.kind(**given)
        missing = {n: work(record) for n, work in self._added.items() if work and n not in given}
        return self.kind(**given, **missing) if missing else record

    def _pack(self, values: list[Any], block: bytearray) -> Any:
        # Thousands of entries may share one record, which is written once.
        distinct = dict(zip(map(id, values), values, strict=True))
        places = dict(zip(distinct, range(len(distinct)), strict=True))
        rows = list(distinct.values())
        columns = {
            stored: shape.pack([getattr(row, name) for row in rows], block)
            for stored, (name, shape) in self._fields.items()
        }
        shared = [places[id(value)] for value in values] if len(rows) < len(values) else []
        return [len(rows), columns, INT.pack(shared, block)]

    def _unpack(self, column: Any, block: memoryview) -> Sequence[Any]:
        count, columns, shared = column
        found = {
            name: shape.unpack(columns[stored], block)
            for place, (stored, (name, shape)) in enumerate(self._fields.items())
            if place < self._required or stored in columns
        }
        if tuple(found) == getattr(self.kind, "_fields", None):
            rows = list(map(tuple.__new__, repeat(self.kind), zip(*found.values(), strict=True)))
        else:
            rows = [self._completed({n: own[i] for n, own in found.items()}) for i in range(count)]
        return list(map(rows.__getitem__, INT.unpack(shared, block))) if shared else rows


def _cuts(lengths: Any, block: memoryview) -> map[slice]:
    ends = list(accumulate(INT.unpack(lengths, block), initial=0))
    return map(slice, ends, ends[1:])
