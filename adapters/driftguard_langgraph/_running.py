"""Takes a call from LangGraph's tool wrapper through the gate, and its result to the session."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

from langchain_core.messages import BaseMessage, ToolCall, ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from driftguard.adapting import off_loop
from driftguard_langgraph import _messages
from driftguard_langgraph._callbacks import RefusedInside, gating_subagents
from driftguard_langgraph._conversation import GraphConversation
from driftguard_langgraph._gating import Ruling, agate_calls, gate_calls

Result: TypeAlias = ToolMessage | Command[Any]
Handler: TypeAlias = Callable[[ToolCallRequest], Result]
AsyncHandler: TypeAlias = Callable[[ToolCallRequest], Awaitable[Result]]


class Batch:
    """Some or all of the calls in the model's latest reply."""

    def __init__(
        self,
        conversation: GraphConversation,
        messages: Sequence[BaseMessage],
        calls: Sequence[ToolCall],
    ) -> None:
        reply = _messages.latest_reply(messages)
        self.conversation = conversation
        self.calls = calls
        self._written = reply.tool_calls if reply else []
        self._positions = self._place(calls)
        written_ids = _messages.distinct_ids(self._written)
        self._ids = [
            own if position is None else written_ids[position]
            for position, own in zip(self._positions, _messages.distinct_ids(calls), strict=True)
        ]
        self._messages = messages
        conversation.follow(messages)

    def gate(self) -> list[JudgedCall]:
        return self._judged(gate_calls(self.conversation, self.calls, self._ids))

    async def agate(self) -> list[JudgedCall]:
        return self._judged(await agate_calls(self.conversation, self.calls, self._ids))

    def finish(self) -> None:
        """Hear the results that were held, unless some of the reply's calls are still to come."""
        if len(self.calls) >= len(self._written):
            self.conversation.release()

    def _place(self, calls: Sequence[ToolCall]) -> list[int | None]:
        """Where each call stands in the reply. Other middleware may have changed its arguments."""
        free = dict(enumerate(self._written))
        positions: list[int | None] = []
        for call in calls:
            alike = [n for n, written in free.items() if written["id"] == call["id"]]
            position = min(alike, key=lambda n: free[n] != call, default=None)
            positions.append(position)
            if position is not None:
                del free[position]
        return positions

    def _judged(self, rulings: list[Ruling]) -> list[JudgedCall]:
        has_siblings = len(self._written) > 1
        return [
            JudgedCall(
                self.conversation,
                ruling,
                self._messages,
                written=None if n is None else self._written[n],
                position=n if has_siblings else None,
            )
            for ruling, n in zip(rulings, self._positions, strict=True)
        ]


@dataclass
class JudgedCall:
    """Runs the very call that was ruled on, or refuses it."""

    conversation: GraphConversation
    ruling: Ruling
    messages: Sequence[BaseMessage]
    written: ToolCall | None
    """The call as the history shows it."""
    position: int | None
    """Its place among its siblings, if it has any."""

    def claim(self) -> bool:
        """Whether the call may run, in which case any approval of it is used up."""
        self.ruling.verdict = self.conversation.claim(self.ruling.verdict)
        return self.ruling.verdict.allowed

    def run(self, request: ToolCallRequest, handler: Handler) -> Result:
        if not self.claim():
            return self.ruling.refusal()
        request = self._request(request)
        try:
            with self._calling(body_of(request.tool, is_async=False)):
                result = handler(request)
        except RefusedInside as refused:
            result = self._stopped(refused)
        except Exception:  # An interrupt is replayed, and an error may be retried.
            self.conversation.give_back(self.ruling.verdict)
            raise
        return self._heard(result)

    async def arun(self, request: ToolCallRequest, handler: AsyncHandler) -> Result:
        if not await off_loop(self.claim):
            return self.ruling.refusal()
        request = self._request(request)
        try:
            with self._calling(body_of(request.tool, is_async=True)):
                result = await handler(request)
        except RefusedInside as refused:
            result = self._stopped(refused)
        except Exception:
            await off_loop(self.conversation.give_back, self.ruling.verdict)
            raise
        return await off_loop(self._heard, result)

    @contextmanager
    def _calling(self, function: Callable[..., object] | None) -> Iterator[None]:
        call, verdict = self.ruling.call, self.ruling.verdict
        with self.conversation.calling(call, verdict, function), gating_subagents(call):
            yield

    def _stopped(self, refused: RefusedInside) -> ToolMessage:
        """The result of a call whose subagent was stopped. It did run, as far as that got."""
        call, verdict = self.ruling.call, refused.verdict
        text = f"The subagent ended at its call to {verdict.tool_call.name}. {verdict.refusal}"
        return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status="error")

    def _request(self, request: ToolCallRequest) -> ToolCallRequest:
        call = self.ruling.call
        if call is request.tool_call:
            return request
        if call["name"] == request.tool_call["name"]:
            return request.override(tool_call=call)
        tool = next((tool for tool in request.runtime.tools if tool.name == call["name"]), None)
        return ToolCallRequest(call, tool, request.state, request.runtime)

    def _heard(self, result: Result) -> Result:
        call, call_id = self.ruling.call, self.ruling.call_id
        if not isinstance(result, ToolMessage):
            _messages.sign_messages_in(result, {message.id for message in self.messages})
        message = next((m for m in _tool_messages(result) if m.tool_call_id == call["id"]), None)
        if message is not None and _messages.is_marked_refused(message):
            return result
        output = "" if message is None else _messages.output_of(message)
        if self.position is None:
            self.conversation.observe(call_id, output)
        else:
            self.conversation.hold(self.position, call_id, output)
        written = self.written or call
        replaced = (written["name"], written["args"]) != (call["name"], call["args"])
        if message is not None and replaced:
            _messages.note_replacement(message, call, tell_model=self.ruling.edited)
        return result


def body_of(tool: object, is_async: bool) -> Callable[..., object] | None:
    """The function that the tool will call, if it has one."""
    coroutine = getattr(tool, "coroutine", None) if is_async else None
    return coroutine or getattr(tool, "func", None)


def _tool_messages(result: object) -> Iterator[ToolMessage]:
    """A tool may return its message inside a `Command`, or a list of both."""
    if isinstance(result, ToolMessage):
        yield result
    elif isinstance(result, Command):
        yield from _tool_messages(result.update)
    elif isinstance(result, list | dict):
        for item in result.values() if isinstance(result, dict) else result:
            yield from _tool_messages(item)
