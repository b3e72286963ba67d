"""Translates Genkit's messages for the session."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from genkit import Message, Part, Role, ToolRequest

from driftguard.adapting import Conversation, Ran, Said, Speaker


def history_of(messages: Sequence[Message], conversation: Conversation) -> Iterator[Said | Ran]:
    waiting: list[Part] = []
    for message in messages:
        if message.role == Role.MODEL:
            waiting = [part for part in message.content if part.tool_request]
        for part in message.content:
            metadata = part.metadata or {}
            if part.text and metadata.get("purpose") == "context":
                yield Ran("documents", part.text)
            elif (call := part.tool_request) and "pendingOutput" in metadata:
                # It ran beside a call that was interrupted.
                output = output_of(metadata["pendingOutput"], metadata.get("pendingContent"))
                yield _ran(call, output, conversation)
            elif result := part.tool_response:
                asked = _take(waiting, result.name, result.ref)
                output = output_of(result.output, result.content)
                if asked and asked.tool_request and not _is_answered_in_place(asked, part):
                    yield _ran(asked.tool_request, output, conversation)
                else:
                    yield Ran(f"unmatched {result.ref}", output)
        if message.role in (Role.USER, Role.MODEL) and (text := text_of(message)):
            yield Said(text, Speaker.OUTSIDE if message.role == Role.USER else Speaker.AGENT)


def pause_in(part: Part) -> dict[str, Any]:
    """What the guard put in the interrupt of this request, if it was the guard's."""
    metadata = part.metadata or {}
    interrupt = metadata.get("interrupt") or metadata.get("resolvedInterrupt")
    pause = interrupt.get("driftguard") if isinstance(interrupt, dict) else None
    return pause if isinstance(pause, dict) else {}


def _is_answered_in_place(request: Part, response: Part) -> bool:
    """Whether the application responded to the guard's interrupt, so that the tool never ran."""
    return bool(pause_in(request)) and "interruptResponse" in (response.metadata or {})


def arguments_of(call: ToolRequest) -> dict[str, Any]:
    if call.input is None or isinstance(call.input, dict):
        return call.input or {}
    return {"input": call.input}


def output_of(output: object, parts: Sequence[Any] | None) -> object:
    """A result, with the text of any further parts that the model is shown."""
    texts = [part.get("text") if isinstance(part, dict) else part.text for part in parts or ()]
    return [output, *filter(None, texts)] if any(texts) else output


def text_of(message: Message) -> str:
    """A message's text, without the documents and instructions on format that Genkit adds."""
    own = (part for part in message.content if not (part.metadata or {}).get("purpose"))
    return "\n".join(part.text for part in own if part.text)


def _ran(call: ToolRequest, output: object, conversation: Conversation) -> Ran:
    return Ran(conversation.call_id(call.ref or call.name), output, call.name, arguments_of(call))


def _take(requests: list[Part], name: str, ref: str | None) -> Part | None:
    for position, part in enumerate(requests):
        if (call := part.tool_request) and (call.name, call.ref) == (name, ref):
            return requests.pop(position)
    return None
