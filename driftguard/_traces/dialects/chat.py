"""Messages with a role: OpenAI chat, Anthropic, Gemini, Bedrock, Vercel and their like."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from driftguard._traces import speakers, unread
from driftguard._traces.dialects import vercel_parts
from driftguard._traces.dialects.parts import part_events
from driftguard._traces.events import (
    OBJECT,
    Called,
    Event,
    Unread,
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
_CALL_LISTS = ("tool_calls", "toolCalls", "invalid_tool_calls")
_ARGUMENTS = ("arguments", "args", "input", "parameters")
_COMMON = frozenset({"role", "content", "tool_calls", "tool_call_id", "name"})
_KNOWN = _COMMON | {
    *_CALL_LISTS,
    *("parts", "function_call", "functionCall", "toolInvocations", "additional_kwargs"),
    # LangChain's raw copies of the same calls, and what a tool kept from the model.
    *("tool_call_chunks", "response_metadata", "artifact"),
}
_RESULT_PARTS = ("tool_result", "tool_call_response", "tool-result", "tool-approval-response")
_RESULT_KEYS = ("functionResponse", "function_response", "toolResult", "toolResponse")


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
        text = output_text(content)
        if error := message.get("error"):
            text = "\n".join(filter(None, (text, output_text(error))))
        asked = message.get("tool_call")
        name = asked.get("function") if isinstance(asked, OBJECT) else message.get("name")
        yield result(first_of(message, "tool_call_id", "call_id", "toolCallId"), text, name)
    elif message.keys() <= _COMMON:
        yield from _with_calls(
            role, content, objects(message.get("tool_calls") or None, "tool_calls")
        )
    else:
        yield from _uncommon_events(role, message)


def _uncommon_events(role: str, message: Mapping[str, Any]) -> Iterator[Event]:
    extra = message.get("additional_kwargs") or {}
    if not isinstance(extra, Mapping):
        raise Unreadable("additional_kwargs must be an object")
    # Where a message has both, its content is only the text of its parts.
    content = message.get("parts") or message.get("content")
    found = _with_calls(role, content, _listed(message) or _listed(extra))
    # LangChain's middleware signs the messages that it writes, such as summaries.
    yield from speakers.untrusted(found) if extra.get("lc_source") else found
    if not message.get("parts"):
        for part in objects(message.get("toolInvocations"), "toolInvocations"):
            yield from vercel_parts.events(part)
    if message.get("message_type") == "action":  # SWE-agent, which may write a command as text.
        yield Unread("the assistant's text", None)
    yield from unread.beside(message, _KNOWN)
    yield from unread.beside(extra, _KNOWN)


def _listed(message: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    listed = [entry for key in _CALL_LISTS for entry in objects(message.get(key) or None, key)]
    if legacy := first_of(message, "function_call", "functionCall"):
        listed += objects([legacy], "function_call")
    return listed


def _with_calls(role: str, content: object, listed: list[Mapping[str, Any]]) -> Iterator[Event]:
    calls = [_call(entry, parallel=place > 0) for place, entry in enumerate(listed)]
    # LangChain keeps a provider's own blocks in the content, beside the same calls in the list.
    has_blocks = isinstance(content, list | tuple | dict)
    repeated = {key for entry in calls for key in (entry.id, entry.signature)} if has_blocks else ()
    for event in part_events(role, content):
        if not (isinstance(event, Called) and (event.id or event.signature) in repeated):
            yield event
    yield from calls


def _holds_results(content: object) -> bool:
    return isinstance(content, list) and any(
        kind_of(part) in _RESULT_PARTS
        or (isinstance(part, Mapping) and first_of(part, *_RESULT_KEYS))
        for part in content
    )


def _call(entry: Mapping[str, Any], *, parallel: bool) -> Called:
    inner = first_of(entry, "function", "custom")
    body = inner if isinstance(inner, OBJECT) else entry
    name = inner if isinstance(inner, str) else first_of(body, "name", "toolName")
    arguments = first_of(body, *_ARGUMENTS)
    if arguments is None:
        arguments = first_of(entry, *_ARGUMENTS)
    if arguments is None and (other := [k for k in body if isinstance(body[k], dict) and body[k]]):
        raise Unreadable(f"a tool call has no `arguments`, but has {quoted(other)}")
    return call(first_of(entry, "id", "call_id", "toolCallId"), name, arguments, parallel=parallel)
