"""Message formats. Each message is recognised by itself, so a run may mix them."""

from __future__ import annotations

from collections.abc import Mapping

from driftguard._traces.dialects import chat, langchain, responses
from driftguard._traces.events import Event, Unreadable


def is_message(value: object) -> bool:
    return isinstance(value, Mapping) and any(
        dialect.recognises(value) for dialect in (langchain, responses, chat)
    )


def events_of(message: object) -> list[Event]:
    if isinstance(message, Event):
        return [message]
    if hasattr(message, "model_dump"):
        message = message.model_dump(exclude_none=True)
    if not isinstance(message, Mapping):
        raise Unreadable(f"a message must be an object, not {type(message).__name__}")
    if langchain.recognises(message):
        return list(chat.events(langchain.as_chat(message)))
    if responses.recognises(message):
        return list(responses.events(message))
    return list(chat.events(message))
