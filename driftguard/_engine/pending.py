"""A call as it was handed to the guard, and by what the same call is known again."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from driftguard._digest import digest
from driftguard._extract.structure.leaves import Leaf, leaves_and_fingerprint
from driftguard_core import ToolCall, ToolQuery


class Pending(NamedTuple):
    """A call that is about to be judged."""

    tool: ToolQuery
    arguments: tuple[list[Leaf], bool]
    call_id: str
    fingerprint: int
    """The hash of the name and the arguments."""
    key: int
    """The hash of those and the id."""
    time: float
    declared: ToolCall | None = None
    """The levels that the caller gave, as `pre_classified`."""


def read_pending(
    name: str,
    arguments: object,
    tools: Mapping[str, ToolQuery],
    call_id: object = None,
    declared: ToolCall | None = None,
) -> Pending:
    """Check and hash a call. `tools` holds the schemas that the session was told."""
    if not isinstance(name, str) or not name:
        raise ValueError(f"a tool's name must be text that is not empty, not {name!r}")
    levels = None
    if declared is not None:
        if not isinstance(declared, ToolCall):
            raise TypeError(f"pre_classified must be a ToolCall, not {type(declared).__name__}")
        levels = declared.to_dict()
        arguments = declared.arguments if arguments is None else arguments
    given = as_arguments(arguments)
    known = tools.get(name)
    tool = replace(known, arguments=given) if known else ToolQuery(name=name, arguments=given)
    call_id = os.urandom(6).hex() if call_id is None else str(call_id)
    found, fingerprint = leaves_and_fingerprint(given, name)
    key = digest(f"{call_id} {fingerprint} {levels}")
    return Pending(tool, found, call_id, fingerprint, key, time.time(), declared)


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
