"""Messages with a role: OpenAI chat, Anthropic, OpenTelemetry's and AgentDojo's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from driftguard._traces.dialects.parts import part_events
from driftguard._traces.events import (
    Call,
    Event,
    Unreadable,
    call,
    first_of,
    kind_of,
    objects,
    output_text,
    quoted,
    result,
)

_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}


def recognises(message: Mapping[str, Any]) -> bool:
    return "role" in message or "choices" in message


def events(message: Mapping[str, Any]) -> Iterator[Event]:
    if "role" not in message and (choices := objects(message.get("choices"), "choices")):
        if not isinstance(answer := choices[0].get("message"), Mapping):
            raise Unreadable("a completion has no message; join a stream's chunks first")
        message = answer
    if "role" not in message:
        raise Unreadable("a message has no role")
    if (role := _ROLES.get(str(message["role"]).strip().lower())) is None:
        raise Unreadable(f"a message has the unknown role {quoted(message['role'])}")
    content = first_of(message, "content", "parts")
    if role == "tool" and not _holds_results(content):
        text = "\n".join(filter(None, map(output_text, (content, message.get("error")))))
        asked = message.get("tool_call")
        name = asked.get("function") if isinstance(asked, Mapping) else message.get("name")
        yield result(first_of(message, "tool_call_id", "call_id"), text, name)
        return
    listed = objects(message.get("tool_calls") or None, "tool_calls")
    if legacy := message.get("function_call"):
        listed += objects([legacy], "function_call")
    calls = [_call(entry, parallel=place > 0) for place, entry in enumerate(listed)]
    # LangChain keeps a provider's own blocks in the content, beside the same calls in the list.
    repeated = {entry.id for entry in calls}
    for event in part_events(role, content):
        if not (isinstance(event, Call) and event.id in repeated):
            yield event
    yield from calls


def _holds_results(content: object) -> bool:
    kinds = map(kind_of, content) if isinstance(content, list) else ()
    return any(kind in ("tool_result", "tool_call_response") for kind in kinds)


def _call(entry: Mapping[str, Any], *, parallel: bool) -> Call:
    inner = first_of(entry, "function", "custom")
    body = inner if isinstance(inner, Mapping) else entry
    name = inner if isinstance(inner, str) else body.get("name")
    arguments = first_of(body, "arguments", "args", "input")
    return call(first_of(entry, "id", "call_id"), name, arguments, parallel=parallel)
