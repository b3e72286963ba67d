"""Finds an agent's session, and translates its model context."""

from __future__ import annotations

import json
import threading
from collections.abc import Collection, Iterator, Sequence

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams._group_chat._magentic_one._prompts import (
    ORCHESTRATOR_TASK_LEDGER_FULL_PROMPT,
)
from autogen_core import FunctionCall
from autogen_core.models import (
    AssistantMessage,
    FunctionExecutionResult,
    FunctionExecutionResultMessage,
    LLMMessage,
    UserMessage,
)
from autogen_core.tools import ToolSchema

from driftguard import Guard, Session, current_session
from driftguard.adapting import ContextOption, Conversation, Ran, Said, Speaker

_ORCHESTRATOR = "MagenticOneOrchestrator"
_LEDGER_OPENING, _, _AFTER_THE_TASK = ORCHESTRATOR_TASK_LEDGER_FULL_PROMPT.partition("{task}")
_LEDGER_TEAM = _AFTER_THE_TASK.partition("{team}")[0]


class Listener:
    """Follows one agent, which holds one conversation until it is reset or loads another."""

    def __init__(
        self, agent: AssistantAgent, guard: Guard, users: Collection[str], context: ContextOption
    ) -> None:
        self.tools: dict[str, ToolSchema] = {}
        self.gated: set[tuple[str, str]] = set()
        """The id and tool of each call that came through the workbench."""
        self._agent, self._guard, self._context = agent, guard, context
        self._users = frozenset(users)
        self._lock = threading.Lock()
        self._own_session: Session | None = None
        self._last_session: Session | None = None
        self._first: LLMMessage | None = None
        """The first message of the model context, which changes with the conversation."""

    @property
    def stops_nothing(self) -> bool:
        return (current_session() or self._guard).config.stops_nothing

    def catch_up(self) -> Conversation:
        # `get_messages` may give only a window, and what has left it was still read.
        messages = list(self._agent.model_context._messages)
        with self._lock:
            first = messages[0] if messages else None
            if first is not self._first:
                # Magentic-One resets its agents whenever it plans anew for the same task.
                if not (task := _task_in(first)) or task != _task_in(self._first):
                    self._own_session = None
                self._first, self.gated = first, set()
            if (session := current_session() or self._own_session) is None:
                session = self._own_session = self._guard.session()
            if session is not self._last_session:
                self._last_session, self.gated = session, set()
        conversation = Conversation(session)
        prompt = "\n\n".join(message.content for message in self._agent._system_messages)
        conversation.describe(
            prompt, list(self.tools.values()), context=self._context, run=self._agent
        )
        conversation.catch_up(self._translated(conversation, messages))
        return conversation

    def _translated(
        self, conversation: Conversation, messages: Sequence[LLMMessage]
    ) -> Iterator[Said | Ran]:
        calls: dict[str, FunctionCall] = {}
        for position, message in enumerate(messages):
            if isinstance(message, FunctionExecutionResultMessage):
                for result in message.content:
                    call_id = conversation.call_id(result.call_id or f"message {position}")
                    yield from self._result(call_id, result, calls)
            elif isinstance(message, AssistantMessage):
                if isinstance(message.content, str):
                    yield Said(message.content, Speaker.AGENT)
                else:
                    calls.update({call.id or call.name: call for call in message.content})
            else:
                parts = [message.content] if isinstance(message.content, str) else message.content
                text = "\n".join(part for part in parts if isinstance(part, str))
                if not isinstance(message, UserMessage):
                    yield Ran("memory", text)
                elif message.source in self._users:
                    yield Said(text, Speaker.OUTSIDE)
                elif position == 0 and "user" in self._users and (task := _task_in(message)):
                    yield Said(task, Speaker.OUTSIDE)
                    yield Ran("plan", text[len(_LEDGER_OPENING) + len(task) :])
                else:  # A team shows the user what each of its agents says.
                    yield from (Said(text, Speaker.INSIDE), Said(text, Speaker.AGENT))

    def _result(
        self, call_id: str, result: FunctionExecutionResult, calls: dict[str, FunctionCall]
    ) -> Iterator[Ran]:
        if (result.call_id, result.name) in self.gated or result.name in self._agent._handoffs:
            return
        call = calls.get(result.call_id or result.name)
        if call is None:
            yield Ran(call_id, result.content)
            return
        try:
            arguments = json.loads(call.arguments)
        except ValueError:
            return  # The agent runs no such call.
        yield Ran(call_id, result.content, call.name, arguments)


def _task_in(message: LLMMessage | None) -> str:
    """Magentic-One shows its agents the user's task only in the ledger that opens their context."""
    if not isinstance(message, UserMessage) or message.source != _ORCHESTRATOR:
        return ""
    text = message.content if isinstance(message.content, str) else ""
    task, team, _ = text.removeprefix(_LEDGER_OPENING).partition(_LEDGER_TEAM)
    return task if team and text.startswith(_LEDGER_OPENING) else ""
