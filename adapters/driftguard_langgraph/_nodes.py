"""The two nodes: the gate with the tools behind it, and the gate alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    InvalidToolCall,
    message_chunk_to_message,
)
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda, ensure_config
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode

from driftguard import Guard
from driftguard.adapting import ContextOption, cleared, off_loop
from driftguard_langgraph import _messages
from driftguard_langgraph._conversation import Conversations
from driftguard_langgraph._handover import hand_to_next_step
from driftguard_langgraph._running import AsyncHandler, Batch, Handler, JudgedCall, Result, body_of
from driftguard_langgraph._task import conversation_in

_judged_calls: ContextVar[dict[int, JudgedCall]] = ContextVar("driftguard_judged_calls")


def guarded_tool_node(
    tools: Sequence[BaseTool | Callable[..., Any]],
    guard: Guard | None = None,
    system_prompt: str | None = None,
    *,
    context: ContextOption = None,
    **options: Any,
) -> ToolNode:
    """A `ToolNode` that gates a whole batch of calls, and pauses once, before any of them runs.

    Give `system_prompt` if the model's node adds one that is not in the graph's messages.
    `context` says whom a run is for: a dictionary, or a function of the run's `context`. The
    `options` are those of `ToolNode`, except for its wrappers.
    """
    if taken := {"wrap_tool_call", "awrap_tool_call"}.intersection(options):
        raise TypeError(f"the guard needs {min(taken)}: put gate_node before your own ToolNode")
    return _GuardedToolNode(tools, Conversations(guard, context), system_prompt, options)


def gate_node(
    tools: Sequence[BaseTool | Callable[..., Any]] = (),
    guard: Guard | None = None,
    system_prompt: str | None = None,
    *,
    messages_key: str = "messages",
    context: ContextOption = None,
) -> Runnable[Any, Any]:
    """The gate alone, for a plain edge into a tool node of your own. `tools` are only described.

    It answers each refused call and moves it to the reply's `invalid_tool_calls`, so the next node
    must run the `tool_calls` of the latest `AIMessage`, as `ToolNode` does.
    """
    conversations = Conversations(guard, context)
    described = ToolNode(tools).tools_by_name

    def prepare(state: object) -> tuple[AIMessage, Batch]:
        messages = _messages.messages_in(state, messages_key)
        if (reply := _messages.latest_reply(messages)) is None:
            raise ValueError(f"gate_node found no AIMessage under the state's {messages_key!r}")
        conversation = conversation_in(conversations)
        conversation.introduce(_messages.system_text(messages, system_prompt), described.values())
        return reply, Batch(conversation, messages, reply.tool_calls)

    def update(
        state: object, reply: AIMessage, judged_calls: list[JudgedCall], *, is_async: bool
    ) -> object:
        verdicts = [judged.ruling.verdict for judged in judged_calls if judged.claim()]
        hand_to_next_step(
            [
                cleared(verdict, function=body_of(described.get(verdict.tool_call.name), is_async))
                for verdict in verdicts
            ]
        )
        messages = _enforced(reply, judged_calls)
        return messages if isinstance(state, list) else {messages_key: messages} if messages else {}

    def gate(state: object) -> object:
        reply, batch = prepare(state)
        return update(state, reply, batch.gate(), is_async=False)

    async def agate(state: object) -> object:
        reply, batch = await off_loop(prepare, state)
        return await off_loop(update, state, reply, await batch.agate(), is_async=True)

    return RunnableLambda(gate, agate, name="gate")


def _enforced(reply: AIMessage, judged_calls: list[JudgedCall]) -> list[BaseMessage]:
    """The reply with only the calls that may run, then the refusals. Nothing if all may."""
    allowed = [c for c in judged_calls if c.ruling.verdict.allowed]
    refused = [c.ruling for c in judged_calls if not c.ruling.verdict.allowed]
    calls = [judged.ruling.call for judged in allowed]
    for judged in allowed:
        judged.conversation.expect(judged.ruling.call_id, judged.ruling.call)
    if calls == reply.tool_calls:
        return []
    # Providers want a call for each result. They are sent the invalid calls too; no node runs one.
    invalid = [
        InvalidToolCall(
            type="invalid_tool_call",
            id=ruling.call["id"],
            name=ruling.call["name"],
            args=_messages.as_json(ruling.call["args"]),
            error=ruling.verdict.refusal,
        )
        for ruling in refused
    ]
    changes = {"tool_calls": calls, "invalid_tool_calls": [*reply.invalid_tool_calls, *invalid]}
    # A streamed reply would rebuild its calls from its chunks.
    whole = message_chunk_to_message(reply).model_copy(update=changes)
    return [whole, *(ruling.refusal() for ruling in refused)]


class _GuardedToolNode(ToolNode):
    def __init__(
        self,
        tools: Sequence[BaseTool | Callable[..., Any]],
        conversations: Conversations,
        system_prompt: str | None,
        options: dict[str, Any],
    ) -> None:
        # Both wrappers: with only the async one, `invoke` runs the tools unguarded.
        super().__init__(tools, wrap_tool_call=_run, awrap_tool_call=_arun, **options)
        self._conversations = conversations
        self._system_prompt = system_prompt

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        batch = self._batch(input, config)
        token = _judged_calls.set(dict(zip(map(id, batch.calls), batch.gate(), strict=True)))
        try:
            return super().invoke(input, config, **kwargs)
        finally:
            _judged_calls.reset(token)
            batch.finish()

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        batch = await off_loop(self._batch, input, config)
        judged_calls = await batch.agate()
        token = _judged_calls.set(dict(zip(map(id, batch.calls), judged_calls, strict=True)))
        try:
            return await super().ainvoke(input, config, **kwargs)
        finally:
            _judged_calls.reset(token)
            await off_loop(batch.finish)

    def _batch(self, input: Any, config: RunnableConfig | None) -> Batch:
        calls, _ = self._parse_input(input)
        state = self._extract_state(input, config or ensure_config())
        messages = _messages.messages_in(state, self._messages_key)
        conversation = conversation_in(self._conversations)
        prompt = _messages.system_text(messages, self._system_prompt)
        conversation.introduce(prompt, self.tools_by_name.values())
        return Batch(conversation, messages, calls)


def _run(request: ToolCallRequest, handler: Handler) -> Result:
    return _judged(request).run(request, handler)


async def _arun(request: ToolCallRequest, handler: AsyncHandler) -> Result:
    return await _judged(request).arun(request, handler)


def _judged(request: ToolCallRequest) -> JudgedCall:
    if (judged := _judged_calls.get({}).get(id(request.tool_call))) is None:
        raise RuntimeError(f"{request.tool_call['name']} reached the tools without being gated")
    return judged
