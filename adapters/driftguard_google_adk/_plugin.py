"""The plugin that gates the tools of every agent of a runner."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from contextvars import ContextVar
from typing import Any, NamedTuple

from google.adk.agents import BaseAgent, InvocationContext
from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.models.llm_request import LlmRequest
from google.adk.plugins import BasePlugin
from google.adk.sessions import Session
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext

from driftguard import DriftAssessment, Guard, current_session
from driftguard.adapting import (
    ContextOption,
    Conversation,
    check_options,
    describe_pause,
    is_waiting,
    off_loop,
)
from driftguard_google_adk import _history, _unguarded

_STEP_KEY = "driftguard_step"
_WAITING = {"error": "This call waits for a person's approval, and has not run."}


class _Running(NamedTuple):
    """A call, between the callbacks before and after it."""

    context: ToolContext
    conversation: Conversation
    verdict: DriftAssessment
    body: ExitStack


_running: ContextVar[_Running | None] = ContextVar("driftguard_adk_call", default=None)


def _full_id(session: Session) -> str:
    return f"{session.app_name}/{session.user_id}/{session.id}"


class DriftGuardPlugin(BasePlugin):
    """Gates every tool call of an app's agents.

    A PAUSE goes to the guard's approver, or else becomes an `adk_request_confirmation` call.
    `context` says whom a run is for: a dictionary, or a function of the run's `ReadonlyContext`.
    `session_id` names the guard's session for one of ADK's, by default as "app/user/id".
    """

    def __init__(
        self,
        guard: Guard | None = None,
        *,
        context: ContextOption = None,
        session_id: Callable[[Session], str] = _full_id,
    ) -> None:
        check_options(guard, context)
        if not callable(session_id):
            raise TypeError(f"session_id must be a function of ADK's session, not {session_id!r}")
        super().__init__("driftguard")
        self._guard, self._context, self._session_id = guard, context, session_id

    async def before_agent_callback(
        self, *, agent: BaseAgent, callback_context: CallbackContext
    ) -> None:
        _unguarded.check_agent(agent)

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> None:
        _unguarded.check_request(llm_request)
        tools = llm_request.tools_dict.values()
        await self._catch_up(callback_context.get_invocation_context(), tools)

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        conversation = await self._catch_up(invocation_context)
        spoken = (event for event in reversed(invocation_context.session.events) if event.content)
        last = next(spoken, None)
        if last and last.author != "user" and (text := _history.text_of(last.content)):
            await off_loop(conversation.answered, text)

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> dict[str, Any] | None:
        conversation = await self._catch_up(tool_context.get_invocation_context(), [tool])
        answer, step = _answer_in(tool_context)
        verdict = await conversation.admit(
            tool.name,
            tool_args,
            tool_context.function_call_id or "",
            # ADK throws away the session of an `AgentTool`'s agent, and asks about a call once.
            can_pause=not conversation.is_subagent and tool_context.tool_confirmation is None,
            answer=answer,
            step=step,
        )
        if is_waiting(verdict):
            payload = {_STEP_KEY: verdict.step}
            tool_context.request_confirmation(hint=describe_pause(verdict), payload=payload)
            tool_context.actions.skip_summarization = True
            return dict(_WAITING)
        if not verdict.allowed:
            return {"error": verdict.refusal}
        body = ExitStack()
        body.enter_context(conversation.running(verdict, getattr(tool, "func", None)))
        body.callback(_running.set, _running.get())
        _running.set(_Running(tool_context, conversation, verdict, body))
        # Each call has its own task. An error or an earlier plugin may skip the next callback.
        if task := asyncio.current_task():
            task.add_done_callback(lambda _: body.close())
        return None

    async def after_tool_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: ToolContext,
        result: dict[str, Any],
    ) -> None:
        if (call := _running.get()) is None or call.context is not tool_context:
            return
        call.body.close()
        if _history.is_held(tool_context, tool_context.function_call_id):
            await off_loop(call.conversation.give_back, call.verdict)
        elif result != _history.REJECTED:
            output = _history.output_of(result)
            await off_loop(call.conversation.observe, call.verdict.call_id, output)

    async def _catch_up(
        self, invocation: InvocationContext, tools: Iterable[BaseTool] = ()
    ) -> Conversation:
        prompt, name = await _history.instructions_of(invocation), _full_id(invocation.session)
        is_whole = not (invocation.run_config and invocation.run_config.get_session_config)

        def catch_up() -> Conversation:
            conversation = self._conversation(invocation.session)
            is_top = not conversation.is_subagent
            run = ReadonlyContext(invocation) if is_top else None
            schemas = map(_history.schema_of, tools)
            conversation.describe(prompt, schemas, context=self._context, run=run)
            history = _history.history_of(invocation, conversation)
            conversation.catch_up(history, thread=name if is_top and is_whole else None)
            return conversation

        return await off_loop(catch_up)

    def _conversation(self, session: Session) -> Conversation:
        # A subagent that shares its caller's events shares its caller's view of them.
        if (outer := _running.get()) and _full_id(outer.context.session) == _full_id(session):
            return outer.conversation
        guard = self._guard or Guard.default()
        return Conversation(current_session() or guard.session(self._session_id(session)))


def _answer_in(context: ToolContext) -> tuple[bool | None, int | None]:
    """A person's answer to this call, and the step of the verdict that was asked about."""
    if (confirmation := context.tool_confirmation) is None:
        return None, None
    questions = (event.actions.requested_tool_confirmations for event in context.session.events)
    call_id = context.function_call_id or ""
    payloads = [asked[call_id].payload for asked in questions if call_id in asked]
    if payloads and isinstance(payloads[-1], dict) and _STEP_KEY in payloads[-1]:
        return confirmation.confirmed is True, payloads[-1][_STEP_KEY]
    # A no to the tool's own question is the tool's to deal with.
    return confirmation.confirmed is True or None, None
