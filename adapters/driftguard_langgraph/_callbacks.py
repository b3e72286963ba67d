"""Gating through callbacks, for the public handler and for subagents. It needs no LangGraph."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tracers.context import register_configure_hook

from driftguard import DriftAssessment, Refused
from driftguard.adapting import add_clearance_finder, cleared
from driftguard_langgraph import _messages
from driftguard_langgraph._conversation import Conversations, GraphConversation, Run

_MAX_OPEN_RUNS = 10_000


class _Tree:
    """Stands for an outermost run and all that it starts."""

    def __init__(self) -> None:
        self.message_ids: set[str | None] = set()


@dataclass
class _OpenRun:
    """A chain, model or tool that has started and not ended. LangChain calls each a run."""

    tree: _Tree = field(default_factory=_Tree)
    in_tool: bool = False
    conversation: GraphConversation | None = None
    verdict: DriftAssessment | None = None
    clearance: cleared | None = None


class GatingHandler(BaseCallbackHandler):
    """Gates each tool that starts, and stops a refused one by raising."""

    # Without this LangChain logs the error and runs the tool. It does the same for an async
    # handler around a plain tool, so this one is plain, and async runs call it in a thread.
    raise_error = True
    _refused: type[Refused] = Refused

    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations
        self._runs: dict[UUID, _OpenRun] = {}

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
        # Middleware signs its own uses of a model, such as to summarise, which no user wrote.
        if "lc_source" in (details.get("metadata") or {}):
            return
        tools = (details.get("invocation_params") or {}).get("tools") or ()
        for history in messages:
            # A tool that asks a model may put anything that it has read into the prompt.
            prompt = None if conversation.is_subagent else _messages.system_text(history)
            conversation.introduce(prompt, tools)
            conversation.follow(history)
            run.tree.message_ids.update(message.id for message in history)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **details: Any) -> None:
        run = self._runs.pop(run_id, None)
        replies = [getattr(g, "message", None) for group in response.generations for g in group]
        calls = [c for reply in replies if isinstance(reply, AIMessage) for c in reply.tool_calls]
        if run and run.conversation and calls:
            run.conversation.note_reply(calls)
        elif run and run.conversation:
            texts = (g.text for group in response.generations for g in group)
            run.conversation.answered("\n".join(texts), shown=False)

    def on_tool_start(
        self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **details: Any
    ) -> None:
        run = self._start(run_id, details)
        try:
            conversation = self._find(run, details)
            name, inputs = serialized["name"], details.get("inputs")
            call = ToolCall(
                name=name,
                args={"input": input_str} if inputs is None else inputs,
                id=details.get("tool_call_id"),
            )
            run.in_tool = True
            if conversation.is_gated_already(call) or self._is_left_to_others(call):
                return
            conversation.mention(name, serialized.get("description") or "")
            given = conversation.call_id(call["id"] or str(run_id))
            call_id = conversation.id_in_history(call) or given
            verdict = conversation.session.authorize(name, call["args"], call_id=call_id)
            if not (verdict := conversation.claim(verdict)).allowed:
                raise self._refused(verdict)
        except BaseException as error:
            self._runs.pop(run_id, None)
            if isinstance(error, NotImplementedError):  # LangChain swallows this one regardless.
                raise RuntimeError("the guard failed") from error
            raise
        run.conversation, run.verdict = conversation, verdict
        # The session is not made current: if this run never ended, the next would inherit it.
        run.clearance = cleared(verdict).__enter__()

    def on_tool_end(self, output: Any, *, run_id: UUID, **details: Any) -> None:
        if (run := self._end(run_id)) and run.conversation and run.verdict:
            _messages.sign_messages_in(output, run.tree.message_ids)
            is_message = isinstance(output, ToolMessage)
            if not (is_message and _messages.is_marked_refused(output)):
                shown = _messages.output_of(output) if is_message else output
                run.conversation.observe(run.verdict.call_id, shown)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        if (run := self._end(run_id)) and run.conversation and run.verdict:
            run.conversation.give_back(run.verdict)

    def on_retriever_end(self, documents: Any, *, run_id: UUID, **details: Any) -> None:
        self._end(run_id)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        self._end(run_id)

    on_chain_error = on_llm_error = on_retriever_error = on_tool_error

    def _is_left_to_others(self, call: ToolCall) -> bool:
        return False

    def _start(self, run_id: UUID, details: dict[str, Any]) -> _OpenRun:
        parent = self._runs.get(details.get("parent_run_id") or run_id)
        run = self._runs[run_id] = _OpenRun(parent.tree, parent.in_tool) if parent else _OpenRun()
        if len(self._runs) > _MAX_OPEN_RUNS:  # A stream that is abandoned never ends.
            self._runs.pop(next(iter(self._runs)), None)
        return run

    def _end(self, run_id: UUID) -> _OpenRun | None:
        run = self._runs.pop(run_id, None)
        if run and run.clearance:
            run.clearance.__exit__()
        return run

    def _find(self, run: _OpenRun, details: dict[str, Any]) -> GraphConversation:
        metadata = details.get("metadata") or {}
        found = Run(metadata.get("thread_id"), run.tree, metadata or None, run.in_tool)
        return self._conversations.find(found)


class RefusedInside(Refused):
    """A call of a subagent that has no guard of its own, which only an exception can stop."""


class _SubagentGate(GatingHandler):
    """Gates the calls of any agent that runs inside a guarded tool, in that tool's session."""

    ignore_chat_model = ignore_llm = ignore_chain = ignore_retriever = True
    _refused = RefusedInside

    def __init__(self, outer: ToolCall) -> None:
        super().__init__(Conversations(None))
        self._outer: ToolCall | None = outer

    def _is_left_to_others(self, call: ToolCall) -> bool:
        # A tool that a tool's own code invokes has no call id.
        return call["id"] is None

    def on_tool_start(
        self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **details: Any
    ) -> None:
        outer, self._outer = self._outer, None
        # The first to start is the guarded tool itself, whose arguments LangChain may have changed.
        if outer and (outer["id"], outer["name"]) == (
            details.get("tool_call_id"),
            serialized["name"],
        ):
            return
        manager = (var_child_runnable_config.get() or {}).get("callbacks")
        handlers = getattr(manager, "handlers", ())
        if not any(isinstance(h, GatingHandler) and h is not self for h in handlers):
            super().on_tool_start(serialized, input_str, run_id=run_id, **details)


_subagent_gate: ContextVar[Any] = ContextVar("driftguard_subagent_gate", default=None)
register_configure_hook(_subagent_gate, inheritable=True)


@contextmanager
def gating_subagents(call: ToolCall) -> Iterator[None]:
    """Gate the agents in a guarded tool's body, unless a gate further out does so already."""
    token = _subagent_gate.set(_subagent_gate.get() or _SubagentGate(call))
    try:
        yield
    finally:
        _subagent_gate.reset(token)


def _clearances_of_this_run() -> Iterator[cleared]:
    """The running tool's clearance. An async run enters it in a context that no tool sees."""
    manager = (var_child_runnable_config.get() or {}).get("callbacks")
    if isinstance(manager, BaseCallbackManager) and manager.parent_run_id:
        for handler in manager.handlers:
            if isinstance(handler, GatingHandler):
                run = handler._runs.get(manager.parent_run_id)
                if run and run.clearance:
                    yield run.clearance


add_clearance_finder(_clearances_of_this_run)
