"""A call as it was handed to the guard, and by what the same call is known again."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from driftguard._digest import digest
from driftguard._extract.structure.leaves import Leaf, leaves_and_fingerprint
from driftguard_core import ToolCall, ToolQuery


class Pending(NamedTuple):
    tool: ToolQuery
    arguments: tuple[list[Leaf], bool]
    call_id: str
    fingerprint: int
    """Of the name and the arguments."""
    key: int
    """Of those and the id."""
    time: float
    declared: ToolCall | None = None


def read_pending(
    name: str,
    arguments: object,
    tools: Mapping[str, ToolQuery],
    call_id: object = None,
    declared: ToolCall | None = None,
) -> Pending:
    """`tools` holds the schemas that the session was told."""
    if not isinstance(name, str) or not name:
        raise ValueError(f"a tool's name must be text that is not empty, not {name!r}")
    levels = None
    if declared is not None:
        if not isinstance(declared, ToolCall):
            raise TypeError(f"pre_classified must be a ToolCall, not {type(declared).__name__}")
        levels = declared.to_dict()
        arguments = declared.arguments if arguments is None else arguments
    given = as_arguments(arguments)
    if known := tools.get(name):
        tool = ToolQuery(
            name=name,
            arguments=given,
            description=known.description,
            parameters=known.parameters,
            annotations=known.annotations,
        )
    else:
        tool = ToolQuery(name=name, arguments=given)
    call_id = os.urandom(6).hex() if call_id is None else str(call_id)
    found, mark = leaves_and_fingerprint(given, name)
    key = digest(f"{call_id} {mark} {levels}")
    return Pending(tool, found, call_id, mark, key, time.time(), declared)


def as_arguments(arguments: Any) -> dict[str, Any]:
    """A dictionary, also from JSON. Anything else is one argument, never no arguments."""
    if type(arguments) is dict:
        return arguments.copy()
    if arguments is None:
        return {}
    with suppress(Exception):  # A foreign object's own code may raise anything.
        if isinstance(arguments, str | bytes):
            if isinstance(parsed := json.loads(arguments), dict):
                return parsed
        elif isinstance(arguments, Mapping):
            return dict(arguments)
        elif hasattr(type(arguments), "model_fields") or hasattr(arguments, "__dataclass_fields__"):
            return dict(vars(arguments))
    return {"input": arguments}
