"""Has the plugins read a message, whoever it is from."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal

from driftguard._engine.checking import checked_request
from driftguard._engine.hooks import answers, is_built_in
from driftguard._engine.settings import Settings
from driftguard._extract.language.messages import HashedMessage, hash_message
from driftguard._history.events import (
    TextKept,
)
from driftguard._history.excerpts import Kind, excerpt
from driftguard._history.flow import SensitiveContent
from driftguard._history.state import SessionState
from driftguard_core import (
    Message,
    Request,
)

MAX_MESSAGE = 200_000
"""Of a longer one, both ends are read as the speaker's own."""


def read_message(
    text: str, role: Literal["system", "user"], settings: Settings, faults: list[str]
) -> HashedMessage:
    """What a folded text asks for and rules out. The errors of plugins are added to `faults`."""
    message = Message(text=text, role=role)
    readings = requests_in(message, settings, faults)
    return _hash_role(message, readings) if role == "system" else hash_message(message, readings)


def requests_in(message: Message, settings: Settings, faults: list[str]) -> tuple[Request, ...]:
    hook = settings.hooks.driftguard_read_message
    check = None if is_built_in(hook) else checked_request
    return tuple(answers(hook, faults, check, message=message))


# Many sessions share one system prompt.
_hash_role = lru_cache(maxsize=64)(hash_message)


def both_ends(text: str) -> str:
    edge = MAX_MESSAGE // 2
    return text if len(text) <= MAX_MESSAGE else f"{text[:edge]}\n{text[-edge:]}"


def kept_text(
    kind: Kind,
    text: str,
    state: SessionState,
    found: SensitiveContent | None = None,
    label: str = "",
) -> TextKept:
    return TextKept(excerpt(kind, 0, label, text, state.flow, found))
