"""The middleware for `create_agent`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langgraph.prebuilt.tool_node import ToolCallRequest

from driftguard import Guard
from driftguard.adapting import ContextOption, off_loop
from driftguard_langgraph._conversation import Conversations, GraphConversation
from driftguard_langgraph._messages import latest_reply, messages_in, system_text, text_of
from driftguard_langgraph._running import AsyncHandler, Batch, Handler, Result
from driftguard_langgraph._task import conversation_in


class DriftGuardMiddleware(AgentMiddleware[Any, Any, Any]):
    """Gates each of an agent's tool calls. List it last, so that it sees what will really run.

    A PAUSE goes to the guard's approver if it has one, else to LangGraph's `interrupt()` in the
    form that `HumanInTheLoopMiddleware` uses. A refused call's result is `verdict.refusal`.

    `context` says whom a run is for: a dictionary, or a function of the run's `context`.
    """

    def __init__(self, guard: Guard | None = None, *, context: ContextOption = None) -> None:
        super().__init__()
        self._conversations = Conversations(guard, context)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        conversation = self._listen(request)
        response = handler(request)
        if answer := _answer_in(response):
            conversation.answered(answer, shown=False)
        return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        conversation = await off_loop(self._listen, request)
        response = await handler(request)
        if answer := _answer_in(response):
            await off_loop(conversation.answered, answer, shown=False)
        return response

    def wrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Result:
        [judged] = self._batch(request).gate()
        return judged.run(request, handler)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: AsyncHandler) -> Result:
        [judged] = await (await off_loop(self._batch, request)).agate()
        return await judged.arun(request, handler)

    def _listen(self, request: ModelRequest[Any]) -> GraphConversation:
        # From the state, since what other middleware adds to a request is not the user's.
        messages = messages_in(request.state)
        conversation = conversation_in(self._conversations)
        conversation.introduce(system_text(messages, request.system_prompt), request.tools)
        conversation.release()
        conversation.follow(messages)
        return conversation

    def _batch(self, request: ToolCallRequest) -> Batch:
        """A resumed run starts here, perhaps in a process that has heard nothing of it."""
        conversation = conversation_in(self._conversations)
        conversation.introduce(None, [request.tool])
        return Batch(conversation, messages_in(request.state), [request.tool_call])


def _answer_in(response: ModelResponse[Any]) -> str:
    """It may yet be changed or hidden, so only the history makes a proposal of it."""
    reply = latest_reply(response.result)
    return text_of(reply) if reply and not reply.tool_calls else ""
