"""Looks into a tool's schema and arguments, which come from outside and may have any shape."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from driftguard_core import ToolQuery

_LONGEST_JSON = 100_000


def properties(tool: ToolQuery) -> Mapping[str, Any]:
    """What the schema says of each argument."""
    schema = tool.parameters.get("properties") if tool.parameters else {}
    # `dict` is tried first because the test for a `Mapping` is slow.
    return schema if isinstance(schema, (dict, Mapping)) else {}


def choices(tool: ToolQuery, key: str) -> list[Any]:
    """The values that the schema offers for an argument."""
    note = properties(tool).get(key)
    offered = note.get("enum") if isinstance(note, Mapping) else None
    return offered if isinstance(offered, list) else []


def json_object(text: str) -> dict[str, Any] | None:
    """The object that a text spells out. Some tools take all their arguments as one such text."""
    if len(text) >= _LONGEST_JSON or text.lstrip()[:1] != "{":
        return None
    try:
        found: dict[str, Any] = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return found
