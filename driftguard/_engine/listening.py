"""Turns the messages of the user and of the agent into events.

Each function reads its text at once, and returns a plan, which needs only the session's state.
"""

from __future__ import annotations

from hashlib import sha256
from typing import Any

from driftguard._engine.hooks import inspect, is_built_in, sentence_reader
from driftguard._engine.messages import MAX_MESSAGE, both_ends, kept_text, read_message, requests_in
from driftguard._engine.settings import Settings
from driftguard._extract.language.messages import HashedMessage, hash_message
from driftguard._extract.language.quotations import split_quotes
from driftguard._extract.results import parse_prose
from driftguard._extract.text import fold, hash_words
from driftguard._history.calls import ResultSource
from driftguard._history.events import (
    AgentHeard,
    Event,
    Fault,
    TextRead,
    UserHeard,
)
from driftguard._history.flow import SensitiveContent, hash_sensitive, is_secret
from driftguard._history.indexing import index_result
from driftguard._history.provenance import ResultIndex
from driftguard._history.state import Plan, SessionState
from driftguard_core import (
    DataExposure,
    Intent,
    Message,
    SensitiveData,
)

_LONGEST_SHARED = 4_000
_MAX_READ_BEFORE = 256
_READ_BEFORE: dict[tuple[bytes, Any], HashedMessage] = {}
"""Scheduled jobs and replays give many sessions the same request. This holds none of its text."""


def hear_user(text: str, key: int | None, trusted: bool, settings: Settings) -> Plan:
    """Read a user's message, and any text pasted into it. It is heard once for each `key`."""
    own, quoted = split_quotes(fold(both_ends(text)))
    if len(text) > MAX_MESSAGE:  # A request stands before or after what is pasted with it.
        quoted += fold(text[MAX_MESSAGE // 2 : -MAX_MESSAGE // 2])
    faults: list[str] = []
    shared = _reading_key(own, settings)
    message = (shared and _READ_BEFORE.get(shared)) or read_message(own, "user", settings, faults)
    pasted = parse_prose(quoted, sentence_reader(settings.hooks, faults)) if quoted else None
    secrets = _typed_secrets(own, settings, faults)
    if shared and not (secrets or faults):
        if len(_READ_BEFORE) >= _MAX_READ_BEFORE:
            _READ_BEFORE.clear()
        _READ_BEFORE[shared] = message

    def plan(state: SessionState) -> list[Event]:
        if key in state.heard:
            return []
        events: list[Event] = [*map(Fault, faults), UserHeard(key, message, trusted)]
        if secrets:
            events.append(TextRead(None, ResultIndex((), (), (), tokens=()), secrets))
        if pasted:
            named = Intent.DELEGATES in message.intents
            source = ResultSource("text quoted in the user's message", named=named)
            index = index_result(pasted, source, state.authority)
            passages = [passage._replace(delegated=named) for passage in index.passages]
            events.append(TextRead(None, index._replace(passages=passages)))
        if settings.keeps_text:
            events.append(kept_text("user" if trusted else "public", own, state, secrets))
            if quoted:
                events.append(
                    kept_text("result", quoted, state, label="quoted in the user's message")
                )
        return events

    return plan


def hear_agent(text: str, key: int | None, settings: Settings, *, lazily: bool = False) -> Plan:
    """The agent's words have no authority. What they propose waits for the user's reply.

    Most get no reply, so a session that need not store them reads them `lazily`.
    """
    faults: list[str] = []
    message = Message(text=both_ends(text), role="assistant")

    def read() -> HashedMessage | None:
        readings = requests_in(message, settings, faults)
        proposes = any(reading.grants or reading.ordered for reading in readings)
        return hash_message(message, readings) if proposes else None

    proposal = read if lazily and is_built_in(settings.hooks.driftguard_read_message) else read()

    def plan(state: SessionState) -> list[Event]:
        is_news = key is not None or proposal is not None or state.authority.proposal is not None
        heard = [AgentHeard(key, proposal)] if is_news and key not in state.heard else []
        if settings.keeps_text and key not in state.heard:
            return [*map(Fault, faults), *heard, kept_text("agent", text, state)]
        return [*map(Fault, faults), *heard]

    return plan


def _reading_key(text: str, settings: Settings) -> tuple[bytes, Any] | None:
    """None if a reading is not to be shared: it is large, or a plugin must hear every message."""
    if len(text) > _LONGEST_SHARED or not is_built_in(settings.hooks.driftguard_read_message):
        return None
    return sha256(text.encode("utf-8", "surrogatepass")).digest(), settings.hooks


def _typed_secrets(text: str, settings: Settings, faults: list[str]) -> SensitiveContent | None:
    """A key that the user pastes is followed like one that the agent reads."""
    findings = [
        f for f in inspect(settings.hooks, faults, text, "result", "") if is_secret(f) and f.values
    ]
    if not findings:
        return None
    data = SensitiveData(
        DataExposure.NONE, 0, "", "the user's message", sorted(hash_words(text))[:32]
    )
    return hash_sensitive([], findings, data)
