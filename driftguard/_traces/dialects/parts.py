"""A message's content: text, or a list of parts in any provider's spelling."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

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
_DOCUMENTS = frozenset({"document", "search_result", "text-plain"})


def part_events(role: str, content: object) -> Iterator[Event]:
    if content is None:
        return
    parts = content if isinstance(content, list | tuple) else [content]
    found = (event for part in parts if (event := _event(role, part)) is not None)
    for is_text, events in groupby(found, lambda event: isinstance(event, Said)):
        if is_text:
            yield Said(role, "\n".join(e.text for e in events if isinstance(e, Said)))
        else:
            yield from events


def _event(role: str, part: Any) -> Event | None:
    if isinstance(part, str):
        return Said(role, part)
    if not isinstance(part, Mapping):
        raise Unreadable(f"content must be text or a list of parts, not {type(part).__name__}")
    kind = kind_of(part)
    if kind in TEXT or (not kind and "text" in part):
        if part.get("thought") is True:  # Gemini marks reasoning this way.
            return None
        return Said(role, text_in(part) or "")
    if kind in _CALLS:
        arguments = first_of(part, "input", "arguments", "args", "server_tool_call")
        return call(first_of(part, "call_id", "id"), part.get("name"), arguments)
    if kind.endswith(("tool_result", "tool_call_response")):
        keys = ("content", "response", "result", "output", "server_tool_call_response")
        return result(first_of(part, "tool_use_id", "tool_call_id", "id"), first_of(part, *keys))
    if kind in _DOCUMENTS:
        return Shown(_document_text(part))
    if kind in MEDIA or kind in _OWN_WORDS:
        return None
    # To pass over a call would make the run look safer than it was.
    if not kind or kind.lower().endswith(("call", "use", "result")):
        raise Unreadable(f"a content part is of no known kind: {quoted(kind or list(part))}")
    return Skipped(f"content parts of the type {quoted(kind)}")


def _document_text(part: Mapping[str, Any]) -> str:
    source = part.get("source")
    if isinstance(source, Mapping):
        return output_text(source.get("data" if kind_of(source) == "text" else "content"))
    return output_text(first_of(part, "content", "text"))
