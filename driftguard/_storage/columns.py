"""Packs values by their type annotations, a column at a time, so that loading is a few bulk steps.

A column is JSON data. Long runs of whole numbers go to a block of bytes beside it. Fields are kept
by name, and one that stored data lacks takes its default.
"""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from enum import Enum
from functools import cache
from itertools import accumulate, chain, repeat
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

_SHORTEST_BLOCK = 16
_COLLECTIONS: dict[Any, Any] = {
    Sequence: list, list: list, tuple: tuple, set: set, frozenset: frozenset
}  # fmt: skip


def pack(values: list[Any], hint: Any, block: bytearray) -> Any:
    if not values:
        return []
    kind, parts = _shape(hint)
    match kind:
        case "int":
            return _pack_ints(values, block)
        case "optional":
            present = [value for value in values if value is not None]
            return [[value is not None for value in values], pack(present, parts, block)]
        case "record":
            # Thousands of entries may share one record, which is written once.
            distinct = dict(zip(map(id, values), values, strict=True))
            places = dict(zip(distinct, range(len(distinct)), strict=True))
            rows = list(distinct.values())
            columns = {
                name: pack([getattr(row, name) for row in rows], part, block)
                for name, part in parts.items()
            }
            shared = [places[id(value)] for value in values] if len(rows) < len(values) else []
            return [len(rows), columns, _pack_ints(shared, block)]
        case "row":
            return [pack([row[i] for row in values], part, block) for i, part in enumerate(parts)]
        case "table":
            keys = pack(list(chain.from_iterable(values)), parts[0], block)
            items = pack([item for table in values for item in table.values()], parts[1], block)
            return [_pack_ints(list(map(len, values)), block), keys, items]
        case "collection":
            items = pack(list(chain.from_iterable(values)), parts[1], block)
            return [_pack_ints(list(map(len, values)), block), items]
        case "enum":
            return [hint(value).value for value in values]
    return values


def unpack(column: Any, hint: Any, block: memoryview) -> Sequence[Any]:
    if not column:
        return ()
    kind, parts = _shape(hint)
    match kind:
        case "int":
            return _unpack_ints(column, block)
        case "optional":
            present = iter(unpack(column[1], parts, block))
            return [next(present) if is_there else None for is_there in column[0]]
        case "record":
            count, columns, shared = column
            found = {
                n: unpack(columns[n], part, block) for n, part in parts.items() if n in columns
            }
            rows = _records(hint, found, count)
            return list(map(rows.__getitem__, _unpack_ints(shared, block))) if shared else rows
        case "row":
            return list(zip(*map(unpack, column, parts, repeat(block)), strict=True))
        case "table":
            keys, items = unpack(column[1], parts[0], block), unpack(column[2], parts[1], block)
            cuts = _cuts(column[0], block)
            return [dict(zip(keys[cut], items[cut], strict=True)) for cut in cuts]
        case "collection":
            items = (tuple if parts[0] is tuple else list)(unpack(column[1], parts[1], block))
            pieces = map(items.__getitem__, _cuts(column[0], block))
            return list(pieces if parts[0] in (list, tuple) else map(parts[0], pieces))
        case "enum":
            return list(map(hint, column))
    values: list[Any] = column
    return values


@cache
def _shape(hint: Any) -> tuple[str, Any]:
    origin, parts = get_origin(hint), get_args(hint)
    if hint is int:
        return "int", None
    if origin in (Union, UnionType) and len(parts) == 2 and parts[1] is NoneType:
        return "optional", parts[0]
    if origin is tuple and parts[-1] is not Ellipsis:
        return "row", parts
    if origin in (dict, Mapping):
        return "table", parts
    if origin in _COLLECTIONS:
        return "collection", (_COLLECTIONS[origin], parts[0])
    if isinstance(hint, type) and issubclass(hint, Enum):
        return "enum", None
    if is_dataclass(hint) or hasattr(hint, "_fields"):
        return "record", get_type_hints(hint)
    return "json", None


def _records(kind: Any, columns: dict[str, Sequence[Any]], count: int) -> list[Any]:
    if tuple(columns) == getattr(kind, "_fields", None):
        return list(map(tuple.__new__, repeat(kind), zip(*columns.values(), strict=True)))
    return [kind(**{name: values[i] for name, values in columns.items()}) for i in range(count)]


def _cuts(lengths: Any, block: memoryview) -> map[slice]:
    ends = list(accumulate(_unpack_ints(lengths, block), initial=0))
    return map(slice, ends, ends[1:])


def _pack_ints(values: list[Any], block: bytearray) -> Any:
    if len(values) >= _SHORTEST_BLOCK:
        for code in "BHIq":
            try:
                packed = struct.pack(layout := f"<{len(values)}{code}", *values)
            except struct.error:
                continue
            block += packed
            return {"layout": layout, "at": len(block) - len(packed)}
    return values


def _unpack_ints(column: Any, block: memoryview) -> Sequence[int]:
    if isinstance(column, list):
        return column
    return struct.unpack_from(column["layout"], block, column["at"])
