"""Tells a session what an agent was asked, and by whom."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from crewai.agents.agent_builder.base_agent_executor import BaseAgentExecutor
from crewai.context import get_current_task_id
from crewai.execution import get_execution_uuid
from crewai.hooks import LLMCallHookContext, ToolCallHookContext
from crewai.tools.structured_tool import strip_composite_description_prefix
from crewai.utilities.i18n import I18N_DEFAULT
from crewai.utilities.string_utils import sanitize_tool_name

from driftguard import Session, StoreError
from driftguard.adapting import Conversation, Ran, Said, Speaker
from driftguard_crewai import _messages

_HELPERS = ("Guardrail Agent", "Task Execution Planner", "Task Execution Evaluator")
"""The roles of the agents that CrewAI makes for itself, and whose requests it writes."""


class Listener:
    """Follows all the crews and agents of one session."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._tasks: dict[int, object] = {}
        self._crews: dict[str | None, Any] = {}
        self._unplanned: dict[object, str] = {}
        """Each task's description before the crew's planner added to it."""
        self._executors: dict[int, Any] = {}
        self._heard: dict[int, Any] = {}
        """For each agent, the executor whose `Agent.kickoff` has been heard."""
        self._feedback: object = None
        self._used_ids: set[str] = set()
        self._lock = threading.Lock()

    def hear_start(self, crew: Any, flow: Any) -> None:
        """When a crew or a flow is kicked off, the executor of a lone agent among them."""
        if crew is not None:
            self._crews[get_execution_uuid()] = crew
        elif isinstance(flow, BaseAgentExecutor):
            # An agent that plans gets to its tools without a hook on its model.
            self._executors[id(flow.agent)] = flow

    def hear_turn(self, context: LLMCallHookContext, *, is_delegated: bool = False) -> None:
        """Before each call of the model."""
        agent, task, executor = context.agent, context.task, context.executor
        if getattr(agent, "role", "") in _HELPERS:
            crew = self._crews.pop(get_execution_uuid(), None)
            for planned in crew.tasks if crew else ():
                self._unplanned[planned.id] = self._written(planned)
            return
        messages: Sequence[Any] = context.messages
        conversation = self._conversation(task, is_delegated)
        is_new = self._executors.get(id(agent)) is not executor or context.iterations == 0
        self._executors[id(agent)] = executor
        if task is not None and task.human_input and messages[-1]["role"] == "user":
            if feedback := _messages.feedback(_messages.text(messages[-1])):
                if messages[-1] is not self._feedback:
                    self._feedback = messages[-1]
                    conversation.hear(Said(feedback, Speaker.PERSON))
                return
        if is_new:
            self._describe(conversation, agent, getattr(executor, "tools", ()))
            if task is None:
                self._hear_kickoff(conversation, agent, executor)
                return
            self._hear_task(conversation, agent, task, messages)
            # What a restored agent had already done.
            done = [message for message in messages if message["role"] != "user"]
            conversation.catch_up(self._history(done))

    def hear_reply(self, context: LLMCallHookContext) -> None:
        """After each call of a model that gives text."""
        task, crew = context.task, context.crew
        is_shown = context.executor is not None and context.agent.role not in _HELPERS
        if task is not None and crew is not None and not task.human_input:
            is_shown = is_shown and task is crew.tasks[-1]
        if answer := _messages.answer(context.response or ""):
            self._conversation(task).answered(answer, shown=is_shown)

    def hear_call(self, context: ToolCallHookContext) -> Conversation:
        """Before each tool call.

        An agent keeps the model hooks that it first ran with, so `hear_turn` may not have come.
        """
        agent, task = context.agent, context.task
        conversation = self._conversation(task)
        self._describe(conversation, agent, [context.tool] if context.tool else [])
        if task is not None and self._tasks.get(id(agent)) is not task:
            self._hear_task(conversation, agent, task, ())
        elif task is None and id(agent) in self._executors:
            self._hear_kickoff(conversation, agent, self._executors[id(agent)])
        return conversation

    def id_of(self, context: ToolCallHookContext) -> str:
        """The model's own id for the call if it can be found, so that a history counts once."""
        messages = getattr(self._executors.get(id(context.agent)), "messages", None) or [{}]
        latest: Any = next((m for m in reversed(messages) if m.get("role") != "tool"), {})
        with self._lock:
            for call_id, call in _messages.calls(latest):
                same = call == (context.tool_name, context.tool_input)
                if same and call_id not in self._used_ids:
                    self._used_ids.add(call_id)
                    return call_id
        return os.urandom(6).hex()

    def _conversation(self, task: object, is_delegated: bool = False) -> Conversation:
        """An agent that is kicked off while a task runs, as by its guardrail, works for it."""
        is_nested = task is None and get_current_task_id() is not None
        return Conversation(self.session, is_subagent=is_delegated or is_nested)

    def _describe(self, conversation: Conversation, agent: Any, tools: Iterable[Any]) -> None:
        # Not from the system message: in text mode it holds the tools' descriptions too.
        parts = (getattr(agent, name, "") for name in ("role", "backstory", "goal"))
        schemas = [_schema(tool.name, tool.description, tool.args_schema) for tool in tools]
        conversation.describe("\n\n".join(filter(None, parts)), schemas)

    def _hear_task(
        self, conversation: Conversation, agent: object, task: Any, messages: Sequence[Any]
    ) -> None:
        self._tasks[id(agent)] = task
        written = self._written(task)
        # A delegated task's expected output is CrewAI's own.
        wanted = "" if conversation.is_subagent else task.expected_output
        conversation.hear(Said("\n".join(filter(None, (written, wanted))), Speaker.OUTSIDE))
        # Earlier tasks' answers, memories and knowledge share a message with the task.
        texts = (_messages.text(message) for message in messages if message["role"] == "user")
        whole = next((text for text in texts if task.description in text), None)
        rest = task.prompt_context or ""
        if whole is not None:
            criteria = I18N_DEFAULT.slice("expected_output")
            criteria = criteria.format(expected_output=task.expected_output)
            rest = whole.partition(task.description)[2].replace(criteria, "", 1)
        for text in (task.description[len(written) :], _messages.without_templates(rest)):
            if text:
                conversation.hear(Ran("text from another agent", text))

    def _written(self, task: Any) -> str:
        """The description as the caller wrote it, without the plans and chats that CrewAI adds."""
        # Only later releases of CrewAI keep it themselves.
        kept = (getattr(task, "_input_description", None), self._unplanned.get(task.id))
        starts = (text for text in kept if text is not None and task.description.startswith(text))
        return next(starts, str(task.description)).partition("\n\nPlanning:\n")[0]

    def _hear_kickoff(self, conversation: Conversation, agent: object, executor: Any) -> None:
        """Hear `Agent.kickoff` once: its later user messages are CrewAI's nudges and guardrails."""
        with self._lock:
            if self._heard.get(id(agent)) is not executor:
                conversation.catch_up(self._history(executor.messages))
                self._heard[id(agent)] = executor

    def _history(self, messages: Sequence[Any]) -> Iterator[Said | Ran]:
        is_lost = False
        with suppress(StoreError):
            is_lost = self.session.summary()["total_calls"] == 0
        return _messages.history(messages, replay_steps=is_lost)


@lru_cache(maxsize=1024)
def _schema(name: str, description: str, model: Any) -> Mapping[str, Any]:
    try:
        parameters = model.model_json_schema()
    except Exception:  # CrewAI too goes on without a schema that cannot be written.
        parameters = {}
    return {
        "name": sanitize_tool_name(name),
        "description": strip_composite_description_prefix(description),
        "parameters": parameters,
    }
