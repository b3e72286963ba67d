"""Recognises the tools with which a coding agent keeps its own notes and plans."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from driftguard._extract.data import table


def is_bookkeeping(name: str, keys: tuple[str, ...]) -> bool:
    return _listed("bookkeeping", name, keys)


def only_looks(name: str, keys: tuple[str, ...]) -> bool:
    return _listed("looking", name, keys)


def holds_steps(arguments: Mapping[str, Any], schema: Mapping[str, Any]) -> bool:
    """Whether `plan` is a list of steps, and so not the name of a subscription."""
    if "plan" in arguments:
        return isinstance(arguments["plan"], list)
    declared = schema.get("plan")
    return isinstance(declared, Mapping) and declared.get("type") == "array"


def _listed(kind: str, name: str, keys: tuple[str, ...]) -> bool:
    known = table("tools_hosts")[kind].get(name)
    return known is not None and set(keys) <= set(known.split())
