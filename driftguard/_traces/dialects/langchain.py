"""LangChain messages, from `dumpd`, `messages_to_dict` or `model_dump`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from driftguard._traces.events import Unreadable, kind_of, objects

_KINDS = frozenset({"ai", "chat", "function", "human", "system", "tool"})


def recognises(message: Mapping[str, Any]) -> bool:
    return "role" not in message and _kind(message) in _KINDS and "content" in _fields(message)


def as_chat(message: Mapping[str, Any]) -> dict[str, Any]:
    fields, kind = _fields(message), _kind(message)
    extra = fields.get("additional_kwargs") or {}
    if not isinstance(extra, Mapping):
        raise Unreadable("additional_kwargs must be an object")
    calls = [
        *objects(fields.get("tool_calls"), "tool_calls"),
        *objects(fields.get("invalid_tool_calls"), "invalid_tool_calls"),
    ]
    return {
        **fields,
        "role": fields.get("role") if kind == "chat" else kind,
        "tool_calls": calls or extra.get("tool_calls"),
        "function_call": None if calls else extra.get("function_call"),
    }


def _kind(message: Mapping[str, Any]) -> str:
    name, path = kind_of(message), message.get("id")
    if name == "constructor" and isinstance(path, list) and path:
        name = str(path[-1])
    return name.removesuffix("Chunk").removesuffix("Message").lower()


def _fields(message: Mapping[str, Any]) -> Mapping[str, Any]:
    inner = message.get("kwargs") or message.get("data")
    return inner if isinstance(inner, Mapping) else message
