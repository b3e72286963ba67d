"""A message's content: text, or a list of parts in any provider's spelling."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from driftguard._traces import speakers, unread
from driftguard._traces.dialects import keyed_parts, vercel_parts
from driftguard._traces.events import (
    MEDIA,
    TEXT,
    Event,
    Said,
    Shown,
    Skipped,
    Unreadable,
    call,
    first_of,
    kind_of,
    output_text,
    quoted,
    result,
    text_in,
)

_CALLS = frozenset(
    "custom_tool_call function_call invalid_tool_call mcp_tool_use server_tool_call "
    "server_tool_use tool_call tool_use".split()
)
_OWN_WORDS = frozenset({"compaction", "reasoning", "redacted_thinking", "refusal", "thinking"})
_LAYOUT = frozenset({"source-document", "source-url", "step-start"})
_DOCUMENTS = frozenset({"document", "search_result", "text-plain"})


def part_events(role: str, content: object) -> Iterator[Event]:
    """The events of a message's content, with texts that stand together joined into one."""
    if content is None or content == "":
        return
    if role == "assistant" and isinstance(content, str):
        yield from unread.in_text(content)
        yield Said(role, content)
        return
    parts = content if isinstance(content, list | tuple) else [content]
    found: Iterator[Event] = (event for part in parts for event in _events(role, part))
    if role == "tool":  # Text beside a result.
        found = (Shown(event.text) if isinstance(event, Said) else event for event in found)
    elif role != "assistant":
        found = speakers.attributed(found)
    for is_text, events in groupby(found, lambda event: isinstance(event, Said)):
        if not is_text:
            yield from events
            continue
        text = "\n".join(e.text for e in events if isinstance(e, Said))
        if role == "assistant":
            yield from unread.in_text(text)
        yield Said(role, text)


def unknown_part(kind: str, part: Mapping[str, Any]) -> list[Event]:
    """Note that a part is passed over, or refuse it if it may be a call or a result."""
    # To pass over a call would make the run look safer than it was.
    if kind.lower().endswith(("call", "calls", "use", "result", "invocation")):
        raise Unreadable(f"a content part is of no known kind: {quoted(kind)}")
    return [Skipped(f"content parts of the type {quoted(kind)}"), *unread.within(part, kind)]


def _events(role: str, part: Any) -> list[Event]:
    if isinstance(part, str):
        return [Said(role, part)]
    if not isinstance(part, Mapping):
        raise Unreadable(f"content must be text or a list of parts, not {type(part).__name__}")
    if not (kind := kind_of(part)):
        return keyed_parts.events(role, part)
    if kind in TEXT:
        return [] if part.get("thought") is True else [Said(role, text_in(part) or "")]
    if kind in _CALLS:
        arguments = first_of(part, "input", "arguments", "args", "parameters", "server_tool_call")
        return [call(first_of(part, "call_id", "id"), part.get("name"), arguments)]
    if kind.endswith(("tool_result", "tool_call_response")):
        keys = ("content", "response", "result", "output", "server_tool_call_response")
        return [result(first_of(part, "tool_use_id", "tool_call_id", "id"), first_of(part, *keys))]
    if kind.startswith("tool-") or kind == "dynamic-tool":
        return vercel_parts.events(part)
    if kind in _DOCUMENTS:
        return [Shown(_document_text(part))]
    if kind in MEDIA or kind in _OWN_WORDS or kind in _LAYOUT:
        return []
    return unknown_part(kind, part)


def _document_text(part: Mapping[str, Any]) -> str:
    source = part.get("source")
    if isinstance(source, Mapping):
        return output_text(source.get("data" if kind_of(source) == "text" else "content"))
    return output_text(first_of(part, "content", "text"))
