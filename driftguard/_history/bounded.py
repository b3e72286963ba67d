"""Keeps a session's tables from growing without end."""

from __future__ import annotations

from itertools import islice
from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def trim(table: dict[_Key, _Value], limit: int) -> list[_Value]:
    """Past `limit`, drop the oldest quarter at once, which keeps the cost per entry flat."""
    if len(table) <= limit:
        return []
    return [table.pop(key) for key in list(islice(table, len(table) - limit * 3 // 4))]
