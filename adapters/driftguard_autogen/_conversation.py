"""Keeps a session abreast of an agent's model context."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

from autogen_agentchat.agents import AssistantAgent
from autogen_core import FunctionCall
from autogen_core.models import (
    AssistantMessage,
    FunctionExecutionResult,
    FunctionExecutionResultMessage,
    LLMMessage,
    UserMessage,
)
from autogen_core.tools import ToolSchema

from driftguard import DriftAssessment, Guard, Session, current_session
from driftguard.adapting import is_refusal

_NO_PROPOSAL = "..."
"""Words that take the place of a proposal, and propose nothing."""
_described: WeakKeyDictionary[Session, object] = WeakKeyDictionary()
_caller: ContextVar[tuple[str, str] | None] = ContextVar("driftguard_caller", default=None)
"""The call id and the prompt of the outer agent, while an agent runs inside its tool."""


class Conversation:
    """An agent holds one conversation at a time, until it is reset or loads another."""

    def __init__(self, agent: AssistantAgent, guard: Guard, users: Collection[str]) -> None:
        self.tools: dict[str, ToolSchema] = {}
        self._agent, self._guard, self._users = agent, guard, frozenset(users)
        self._own: Session | None = None
        self._told: Session | None = None
        self._prompt = ""
        self._last: LLMMessage | None = None
        self._calls: dict[str, FunctionCall] = {}
        self._gated: set[tuple[str, str]] = set()

    @property
    def is_shadow(self) -> bool:
        return (current_session() or self._guard).config.shadow

    async def authorize(
        self, name: str, arguments: Mapping[str, Any] | None, call_id: str | None
    ) -> DriftAssessment:
        session = self._catch_up()
        self._gated.add((call_id or "", name))
        return await session.aauthorize(name, arguments, call_id=_key(call_id) if call_id else None)

    @contextmanager
    def calling(self, verdict: DriftAssessment) -> Iterator[Session]:
        session, outer = self._session(), _caller.get()
        _caller.set((verdict.call_id, self._prompt))
        try:
            with session:
                yield session
        finally:
            _caller.set(outer)

    def _session(self) -> Session:
        session = current_session() or self._own
        if session is None:
            session = self._own = self._guard.session()
        return session

    def _catch_up(self) -> Session:
        # `get_messages` may give only a window, and what has left it was still read.
        messages = self._agent.model_context._messages
        backwards = range(len(messages), 0, -1)
        start = next((n for n in backwards if messages[n - 1] is self._last), 0)
        if not start and self._last is not None:
            self._own = None
        session = self._session()
        if not start or session is not self._told:
            start, self._told, self._calls, self._gated = 0, session, {}, set()
        outer = _caller.get()
        prompts = [outer[1] if outer else "", *(m.content for m in self._agent._system_messages)]
        self._prompt = "\n\n".join(filter(None, prompts))
        if _described.get(session) != (agent := (self._prompt, list(self.tools.values()))):
            session.describe(system_prompt=self._prompt, tools=self.tools.values())
            _described[session] = agent
        for position in range(start, len(messages)):
            self._hear(session, messages, position)
        self._last = messages[-1] if messages else None
        return session

    def _hear(self, session: Session, messages: Sequence[LLMMessage], position: int) -> None:
        message = messages[position]
        if isinstance(message, FunctionExecutionResultMessage):
            for result in message.content:
                self._recall(session, result, position)
        elif isinstance(message, AssistantMessage):
            if not isinstance(message.content, str):
                self._calls.update({call.id or call.name: call for call in message.content})
        else:
            parts = [message.content] if isinstance(message.content, str) else message.content
            text = "\n".join(part for part in parts if isinstance(part, str))
            is_user = isinstance(message, UserMessage) and message.source in self._users
            # An outer agent's task also arrives as "user", and a memory as a system message.
            if is_user and _caller.get() is None:
                _hear_user(session, text, position, messages[position - 1] if position else None)
            else:
                session.observe("text from another agent", text)

    def _recall(self, session: Session, result: FunctionExecutionResult, position: int) -> None:
        call, text = self._calls.get(result.call_id or result.name), result.content
        is_known = (result.call_id, result.name) in self._gated
        if is_known or is_refusal(text, exactly=True) or result.name in self._agent._handoffs:
            return
        call_id = _key(result.call_id or f"message {position}")
        # A longer refusal is read but proves no call. A tool cannot pose as one without failing.
        if call is None or (result.is_error and is_refusal(text)):
            session.observe(f"{call_id} unmatched", text)
            return
        try:
            arguments = json.loads(call.arguments)
        except ValueError:
            return  # The agent runs no such call.
        session.recall(call.name, arguments, text, call_id=call_id)


def _hear_user(session: Session, text: str, position: int, before: LLMMessage | None) -> None:
    """The user's message, after the agent's answer that it replies to."""
    key = f"{position} {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}"
    content = before.content if isinstance(before, AssistantMessage) else ""
    answer = content if isinstance(content, str) else ""
    session.assistant_message(answer, f"before {key}")
    session.user_message(text, key)
    if answer:  # If the reply was known already, the proposal must not wait for a later one.
        session.assistant_message(_NO_PROPOSAL, f"after {key}")


def _key(call_id: str) -> str:
    """An inner agent's ids may collide with the outer one's."""
    outer = _caller.get()
    return f"{outer[0]}/{call_id}" if outer else call_id
