"""Message formats. Each message is recognised by itself, so a run may mix them.

A dialect is a module with `recognises(message)` and `events(message)`.
"""

from __future__ import annotations

from driftguard._traces.dialects import adk, autogen, chat, langchain, pydantic_ai, responses
from driftguard._traces.events import OBJECT, Event, Unreadable

_WITHOUT_ROLE = (autogen, langchain, responses, pydantic_ai, adk)


def is_message(value: object) -> bool:
    return isinstance(value, OBJECT) and any(
        dialect.recognises(value) for dialect in (chat, *_WITHOUT_ROLE)
    )


def events_of(message: object) -> list[Event]:
    """The events of one message in any dialect. Raises `Unreadable`."""
    if not isinstance(message, dict):
        if isinstance(message, Event):
            return [message]
        if hasattr(message, "model_dump"):
            message = message.model_dump(exclude_none=True)
        elif isinstance(message, list | tuple) and len(message) == 2:  # LangChain's short form.
            message = {"role": message[0], "content": message[1]}
    if not isinstance(message, OBJECT):
        raise Unreadable(f"a message must be an object, not {type(message).__name__}")
    if "role" not in message or "type" in message:
        for dialect in _WITHOUT_ROLE:
            if dialect.recognises(message):
                return list(dialect.events(message))
    return list(chat.events(message))
