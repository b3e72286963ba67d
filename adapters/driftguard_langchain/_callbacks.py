"""The callback handler, which needs only langchain-core."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables.config import var_child_runnable_config

from driftguard import Guard, Refused
from driftguard.adapting import add_clearance_finder, cleared
from driftguard_langgraph import _messages
from driftguard_langgraph._conversation import Conversation, Conversations

_MAX_OPEN_RUNS = 10_000


class _Tree:
    """Stands for an outermost run and all that it starts."""


@dataclass
class _Run:
    tree: _Tree = field(default_factory=_Tree)
    in_tool: bool = False
    conversation: Conversation | None = None
    call_id: str = ""
    clearance: cleared | None = None


class DriftGuardCallbackHandler(BaseCallbackHandler):
    """Guards any runnable or tool that is given it in `config={"callbacks": [...]}`.

    A callback can stop a tool only by raising, so a refused call raises `driftguard.Refused`. A
    PAUSE goes to the guard's approver, and is refused if there is none.
    """

    # Without this LangChain logs the error and runs the tool. It does the same for an async
    # handler around a plain tool, so this one is plain, and async runs call it in a thread.
    raise_error = True

    def __init__(self, guard: Guard | None = None) -> None:
        self._conversations = Conversations(guard)
        self._runs: dict[UUID, _Run] = {}

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **details: Any) -> None:
        self._start(run_id, details)

    def on_retriever_start(
        self, serialized: Any, query: str, *, run_id: UUID, **details: Any
    ) -> None:
        self._start(run_id, details)

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **details: Any
    ) -> None:
        run = self._start(run_id, details)
        conversation = run.conversation = self._find(run, details)
        tools = (details.get("invocation_params") or {}).get("tools") or ()
        for history in messages:
            # A tool that asks a model may put anything that it has read into the prompt.
            prompt = None if conversation.in_tool else _messages.system_text(history)
            conversation.describe(prompt, tools)
            conversation.catch_up(history)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **details: Any) -> None:
        run = self._runs.pop(run_id, None)
        replies = [getattr(g, "message", None) for group in response.generations for g in group]
        calls = [c for reply in replies if isinstance(reply, AIMessage) for c in reply.tool_calls]
        if run and run.conversation and calls:
            run.conversation.propose(calls)

    def on_tool_start(
        self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **details: Any
    ) -> None:
        run = self._start(run_id, details)
        try:
            conversation = self._find(run, details)
            name, inputs = serialized["name"], details.get("inputs")
            conversation.introduce(name, serialized.get("description") or "")
            call = ToolCall(
                name=name,
                args={"input": input_str} if inputs is None else inputs,
                id=details.get("tool_call_id"),
            )
            run.call_id = conversation.claim(call) or call["id"] or str(run_id)
            verdict = conversation.session.authorize(name, call["args"], call_id=run.call_id)
            if not verdict.allowed:
                raise Refused(verdict)
        except BaseException as error:
            self._runs.pop(run_id, None)
            if isinstance(error, NotImplementedError):  # LangChain swallows this one regardless.
                raise RuntimeError("the guard failed") from error
            raise
        run.conversation, run.in_tool = conversation, True
        # The session is not made current: if this run never ended, the next would inherit it.
        run.clearance = cleared(verdict).__enter__()

    def on_tool_end(self, output: Any, *, run_id: UUID, **details: Any) -> None:
        if (run := self._end(run_id)) and run.conversation:
            is_message = isinstance(output, ToolMessage)
            if not (is_message and _messages.is_marked_refused(output)):
                shown = _messages.output_of(output) if is_message else output
                run.conversation.observe(run.call_id, shown)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        self._end(run_id)

    def on_retriever_end(self, documents: Any, *, run_id: UUID, **details: Any) -> None:
        self._end(run_id)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        self._end(run_id)

    on_chain_error = on_llm_error = on_retriever_error = on_tool_error

    def _start(self, run_id: UUID, details: dict[str, Any]) -> _Run:
        parent = self._runs.get(details.get("parent_run_id") or run_id)
        run = self._runs[run_id] = _Run(parent.tree, parent.in_tool) if parent else _Run()
        if len(self._runs) > _MAX_OPEN_RUNS:  # A stream that is abandoned never ends.
            self._runs.pop(next(iter(self._runs)), None)
        return run

    def _end(self, run_id: UUID) -> _Run | None:
        run = self._runs.pop(run_id, None)
        if run and run.clearance:
            run.clearance.__exit__()
        return run

    def _find(self, run: _Run, details: dict[str, Any]) -> Conversation:
        thread_id = (details.get("metadata") or {}).get("thread_id")
        return self._conversations.find(thread_id, run.tree, in_tool=run.in_tool)


def _clearances_of_this_run() -> Iterator[cleared]:
    """An async run calls the handler in a copy of its context, which the tool never sees."""
    manager = (var_child_runnable_config.get() or {}).get("callbacks")
    if isinstance(manager, BaseCallbackManager) and manager.parent_run_id:
        for handler in manager.handlers:
            if isinstance(handler, DriftGuardCallbackHandler):
                run = handler._runs.get(manager.parent_run_id)
                if run and run.clearance:
                    yield run.clearance


add_clearance_finder(_clearances_of_this_run)
