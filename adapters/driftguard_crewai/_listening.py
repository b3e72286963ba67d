"""Tells a session what an agent was asked, and by whom."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from crewai.hooks import LLMCallHookContext, ToolCallHookContext
from crewai.tools.structured_tool import strip_composite_description_prefix
from crewai.utilities.i18n import I18N_DEFAULT
from crewai.utilities.string_utils import sanitize_tool_name

from driftguard import Session
from driftguard.adapting import is_refusal
from driftguard_crewai import _messages

_NO_PROPOSAL = "..."
"""Words that take the place of a proposal, and propose nothing."""


class Listener:
    """`outer_prompt` is None for the user's own task, and otherwise the delegating agent's."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._tasks: dict[int, object] = {}
        self._executors: dict[int, Any] = {}
        self._used_ids: set[str] = set()
        self._lock = threading.Lock()

    def hear_turn(self, context: LLMCallHookContext, outer_prompt: str | None) -> None:
        """Before each call of the model."""
        agent, task, executor = context.agent, context.task, context.executor
        messages: Sequence[Any] = context.messages
        is_new = self._executors.get(id(agent)) is not executor or context.iterations == 0
        self._executors[id(agent)] = executor
        if is_new:
            self._describe(agent, getattr(executor, "tools", ()), outer_prompt)
            if task is not None:
                self._hear_task(agent, task, outer_prompt, messages)
            self._hear_history(messages, task is None, outer_prompt)
        if task is not None and task.human_input and messages[-1]["role"] == "user":
            if feedback := _messages.feedback(_messages.text(messages[-1])):
                self._hear_user(feedback, None, _messages.answer_in(messages[:-1]))

    def hear_call(self, context: ToolCallHookContext, outer_prompt: str | None) -> str:
        """Before each tool call. Returns the prompt of the agent that makes it.

        An agent keeps the model hooks that it first ran with, so `hear_turn` may not have come.
        """
        agent, task = context.agent, context.task
        if task is not None and self._tasks.get(id(agent)) is not task:
            self._hear_task(agent, task, outer_prompt, ())
        return self._describe(agent, [context.tool] if context.tool else [], outer_prompt)

    def id_of(self, context: ToolCallHookContext) -> str:
        """The model's own id for the call if it can be found, so that a history counts once."""
        messages = getattr(self._executors.get(id(context.agent)), "messages", None) or [{}]
        latest: Any = next((m for m in reversed(messages) if m.get("role") != "tool"), {})
        with self._lock:
            for call_id, name, arguments in _messages.calls(latest):
                same = (name, arguments) == (context.tool_name, context.tool_input)
                if same and call_id not in self._used_ids:
                    self._used_ids.add(call_id)
                    return call_id
        return os.urandom(6).hex()

    def _describe(self, agent: Any, tools: Iterable[Any], outer_prompt: str | None) -> str:
        """Not from the system message: in text mode it holds the tools' descriptions too."""
        parts = [
            outer_prompt,
            *(getattr(agent, name, "") for name in ("role", "backstory", "goal")),
        ]
        prompt = "\n\n".join(filter(None, parts))
        schemas = [_schema(tool.name, tool.description, tool.args_schema) for tool in tools]
        self.session.describe(system_prompt=prompt, tools=schemas)
        return prompt

    def _hear_task(
        self, agent: object, task: Any, outer_prompt: str | None, messages: Sequence[Any]
    ) -> None:
        self._tasks[id(agent)] = task
        request = "\n".join(filter(None, (task.description, task.expected_output)))
        if outer_prompt is None:
            self.session.user_message(request)
        else:
            self._show(task.description)
        # Earlier tasks' answers, memories and knowledge share a message with the task.
        texts = (_messages.text(message) for message in messages if message["role"] == "user")
        whole = next((text for text in texts if task.description in text), None)
        if whole is None:
            self._show(task.prompt_context or "")
        else:
            criteria = I18N_DEFAULT.slice("expected_output")
            criteria = criteria.format(expected_output=task.expected_output)
            rest = whole.partition(task.description)[2].replace(criteria, "", 1)
            self._show(_messages.without_templates(rest))

    def _hear_history(
        self, messages: Sequence[Any], has_requests: bool, outer_prompt: str | None
    ) -> None:
        """What `Agent.kickoff` was given, or what a restored agent had already done."""
        is_lost = self.session.summary()["total_calls"] == 0
        calls: dict[str, tuple[str, dict[str, Any]]] = {}
        said: list[str] = []
        for position, message in enumerate(messages):
            text, role = _messages.text(message), message["role"]
            calls.update({id: (name, given) for id, name, given in _messages.calls(message)})
            if role == "user" and has_requests:
                request, recalled = _messages.request(text)
                said.append(request)
                if outer_prompt is not None:
                    self._show(request)
                elif request:
                    # With no history around it, it is new even if the same was said before.
                    key = f"{_digest(request)} {said.count(request)}"
                    is_new = not is_lost and len(messages) <= 2
                    answer = _messages.answer_in(messages[:position])
                    self._hear_user(request, None if is_new else key, answer)
                self._show(recalled)
            elif role == "tool":
                call_id = str(message.get("tool_call_id"))
                self._recall(calls.get(call_id), text, call_id)
            elif role == "assistant" and (step := _messages.text_step(text)):
                # Text mode has no ids by which to tell a known call from an unknown one.
                call, result = step
                self._recall(call if is_lost else None, result, f"step {position}")

    def _hear_user(self, text: str, key: str | None, answer: str) -> None:
        """`answer` is what the agent said just before."""
        self.session.assistant_message(answer, key and f"before {key}")
        self.session.user_message(text, key)
        if answer and key:
            # If the reply was known already, the proposal must not wait for a later one.
            self.session.assistant_message(_NO_PROPOSAL, f"after {key}")

    def _recall(self, call: tuple[str, dict[str, Any]] | None, result: str, call_id: str) -> None:
        if is_refusal(result, exactly=True):
            return
        # A longer refusal, or a result that poses as one, is read but proves no call.
        if call is None or is_refusal(result) or result.startswith(_messages.BLOCKED_BY_A_HOOK):
            self._show(result)
        else:
            self.session.recall(*call, result, call_id=call_id)

    def _show(self, text: str) -> None:
        """Text with no authority."""
        if text:
            self.session.observe("text from another agent", text)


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


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
