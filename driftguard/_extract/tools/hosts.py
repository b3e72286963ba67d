"""Recognises the tools with which a coding agent keeps its own notes and plans."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from driftguard._extract.data import table


def is_bookkeeping(name: str, keys: tuple[str, ...]) -> bool:
    """Whether a tool of this name and these arguments changes nothing outside the conversation."""
    return _listed("bookkeeping", name, keys)


def only_looks(name: str, keys: tuple[str, ...]) -> bool:
    """Whether it is a known tool that reads, under a name that does not say so."""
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
