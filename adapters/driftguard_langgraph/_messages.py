"""Reads LangChain's messages and tools, and writes the messages that the guard adds."""

from __future__ import annotations

import json
import weakref
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    ToolCall,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from driftguard.adapting import Ran, Said, Speaker

# What became of a call is kept in its result's metadata, which outlives the guard's own state and
# is not sent to the model.
_MARK = "driftguard"
_MARK_VERSION = 1
_schemas: dict[int, dict[str, Any]] = {}


def messages_in(state: object, key: str = "messages") -> Sequence[BaseMessage]:
    """The messages in a graph's state, which is a list, a dictionary or an object."""
    if not isinstance(state, list):
        state = state.get(key) if isinstance(state, Mapping) else getattr(state, key, None)
    found = state if isinstance(state, list | tuple) else ()
    # Asked of each type and not of each message, as `isinstance` is slow on a pydantic model.
    are_messages = all(issubclass(kind, BaseMessage) for kind in set(map(type, found)))
    return found if are_messages else convert_to_messages(found)


def text_of(message: BaseMessage) -> str:
    return message.content if isinstance(message.content, str) else str(message.text)


def system_text(messages: Iterable[BaseMessage], first: str | None = None) -> str:
    texts = [first, *(text_of(m) for m in messages if m.type == "system")]
    return "\n".join(text for text in texts if text)


def latest_reply(messages: Sequence[BaseMessage]) -> AIMessage | None:
    return next((m for m in reversed(messages) if isinstance(m, AIMessage)), None)


def history(messages: Iterable[BaseMessage]) -> Iterator[Said | Ran]:
    waiting: dict[str | None, list[tuple[str, ToolCall]]] = {}
    for message in messages:
        # By `type` and not by class, as `isinstance` is slow on a pydantic model.
        kind, given = message.type, cast(Any, message)
        if kind in ("ai", "AIMessageChunk"):
            calls = given.tool_calls
            waiting.update({call["id"]: [] for call in calls})
            for call_id, call in zip(distinct_ids(calls), calls, strict=True):
                waiting[call["id"]].append((call_id, call))
            if not calls:
                yield Said(text_of(message), Speaker.AGENT)
        elif kind in ("tool", "ToolMessageChunk"):
            candidates = waiting.get(given.tool_call_id)
            known = candidates.pop(0) if candidates else None
            if is_marked_refused(given):
                continue
            if known is None:
                yield Ran(given.tool_call_id, output_of(given))
            else:
                call, output = _what_ran(known[1], given)
                yield Ran(known[0], output, call["name"], call["args"])
        elif kind in ("human", "HumanMessageChunk"):
            # Middleware signs what it writes, and graphs pass on an agent's words by name.
            is_inside = "lc_source" in message.additional_kwargs
            speaker = Speaker.INSIDE if is_inside else Speaker.OUTSIDE
            yield Said(text_of(message), speaker, message.id, message.name)


def sign_messages_in(result: object, passed_along: Container[str | None]) -> None:
    """Mark the human messages that a tool writes in a `Command`, so that none passes for a user's.

    `passed_along` are the ids of the messages that the tool was given, which a handoff repeats.
    """
    for command in result if isinstance(result, list) else [result]:
        for target in (command, *_listed(getattr(command, "goto", ()))):
            update = getattr(target, "update", None) or getattr(target, "arg", None)
            if isinstance(update, dict):
                update.update(
                    {key: _signed(value, key, passed_along) for key, value in update.items()}
                )
            elif isinstance(update, list):
                update[:] = _signed(update, "messages", passed_along)


def _signed(value: Any, key: str, passed_along: Container[str | None]) -> Any:
    if isinstance(value, list):
        return [_signed(item, key, passed_along) for item in value]
    message = value
    if key == "messages" and isinstance(value, str | tuple | dict):
        with suppress(ValueError, NotImplementedError):
            [message] = convert_to_messages([value])
    if not isinstance(message, HumanMessage) or (message.id and message.id in passed_along):
        return value
    signature = {"lc_source": "tool", **message.additional_kwargs}
    return message.model_copy(update={"additional_kwargs": signature})


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def distinct_ids(calls: Iterable[ToolCall]) -> list[str]:
    """An id for each call of one reply, though some models give them all the same."""
    seen: dict[str, int] = {}
    ids = []
    for call in calls:
        given = call.get("id") or ""
        seen[given] = seen.get(given, 0) + 1
        ids.append(given if given and seen[given] == 1 else f"{given}#{seen[given]}")
    return ids


def schema_of(tool: BaseTool) -> dict[str, Any]:
    if (schema := _schemas.get(id(tool))) is None:
        try:
            schema = dict(convert_to_openai_tool(tool)["function"])
        except Exception:  # Arguments that JSON cannot describe do not stop a tool from running.
            schema = {"description": tool.description}
        # Where LangChain's MCP adapters put a tool's annotations.
        hints = {key: value for key, value in (tool.metadata or {}).items() if key.endswith("Hint")}
        schema = _schemas[id(tool)] = {**schema, "name": tool.name, "annotations": hints}
        weakref.finalize(tool, _schemas.pop, id(tool), None)
    return schema


def refusal_message(call: ToolCall, text: str) -> ToolMessage:
    return ToolMessage(
        text,
        tool_call_id=call["id"],
        name=call["name"],
        status="error",
        response_metadata={_MARK: {"version": _MARK_VERSION, "refused": True}},
    )


def is_marked_refused(message: ToolMessage) -> bool:
    """Whether the guard, or a person in LangChain's middleware, kept the call from running."""
    return (
        message.response_metadata.get(_MARK, {}).get("refused") is True
        or message.additional_kwargs.get("lc_source") == "hitl_interrupt_decision"
    )


def note_replacement(message: ToolMessage, ran: ToolCall, *, tell_model: bool) -> None:
    """Record that `ran` took the place of the call that the history shows."""
    mark = {"version": _MARK_VERSION, "ran": {"name": ran["name"], "args": ran["args"]}}
    message.response_metadata = {**message.response_metadata, _MARK: mark}
    if tell_model and isinstance(message.content, str):
        message.content = _notice(ran) + message.content
    elif tell_model:
        message.content = [{"type": "text", "text": _notice(ran)}, *message.content]


def _what_ran(call: ToolCall, message: ToolMessage) -> tuple[ToolCall, object]:
    """The call behind a result in the history, and its output."""
    if not (ran := message.response_metadata.get(_MARK, {}).get("ran")):
        return call, output_of(message)
    call = ToolCall(name=ran["name"], args=ran["args"], id=call["id"])
    output = output_of(message)
    return call, output.removeprefix(_notice(call)) if isinstance(output, str) else output


def output_of(message: ToolMessage) -> object:
    """What the model is shown: plain text where that is all there is."""
    content = message.content
    if isinstance(content, str):
        return content
    blocks = [
        b.get("text") if isinstance(b, dict) and b.get("type") == "text" else b for b in content
    ]
    texts = [block for block in blocks if isinstance(block, str)]
    return "\n".join(texts) if len(texts) == len(blocks) else blocks


def same_call(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    return bool(one["name"] == other["name"]) and as_json(one["args"]) == as_json(other["args"])


def _notice(ran: ToolCall) -> str:
    """Stored checkpoints hold these words, and `_what_ran` strips them, so they must not change."""
    return f"A reviewer edited this call. What ran: {ran['name']} with {as_json(ran['args'])}\n\n"


def as_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=str, ensure_ascii=False)
