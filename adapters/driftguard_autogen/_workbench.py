"""AutoGen has no tool hook, so each of an agent's workbenches is wrapped."""

from __future__ import annotations

import asyncio
import copy
import functools
import inspect
import logging
from collections.abc import AsyncGenerator, Callable, Collection, Mapping
from typing import Any, NoReturn, TypeVar

from autogen_agentchat.agents import AssistantAgent
from autogen_core import CancellationToken
from autogen_core.tools import (
    FunctionTool,
    StaticStreamWorkbench,
    StaticWorkbench,
    TextResultContent,
    ToolResult,
    ToolSchema,
    Workbench,
)

from driftguard import Guard
from driftguard.adapting import cleared
from driftguard_autogen._conversation import Conversation

_AnyAgent = TypeVar("_AnyAgent", bound=AssistantAgent)
_FAILED = "DriftGuard refused this call, and it did not run: the guard failed. Tell the user."


def guard_agent(
    agent: _AnyAgent, guard: Guard | None = None, *, users: Collection[str] = ("user",)
) -> _AnyAgent:
    """Gate every tool call of an `AssistantAgent`, which is changed in place and returned.

    `users` are the message sources that speak for the user, such as a `UserProxyAgent`'s name. A
    PAUSE goes to the guard's approver, and is refused if there is none.
    """
    if not isinstance(agent, AssistantAgent):
        raise TypeError(f"guard_agent takes an AssistantAgent, not {type(agent).__name__}")
    if not isinstance(guard, Guard | None):
        raise TypeError(f"guard must be a driftguard.Guard or None, not {type(guard).__name__}")
    if isinstance(users, str):
        raise TypeError(f"users must be a list of names, such as [{users!r}]")
    conversation = Conversation(agent, guard or Guard.default(), users)
    # The agent has no public way to reach its workbenches once it is built.
    inner = [w.inner if isinstance(w, _GuardedWorkbench) else w for w in agent._workbench]
    agent._workbench = [_GuardedWorkbench(workbench, conversation) for workbench in inner]
    return agent


class _GuardedWorkbench(StaticStreamWorkbench):
    """The agent streams from this class alone, and then skips `call_tool`: both ways are gated."""

    def __init__(self, inner: Workbench, conversation: Conversation) -> None:
        super().__init__([])
        self.inner, self._conversation = _keeping_context(inner), conversation

    async def list_tools(self) -> list[ToolSchema]:
        tools = await self.inner.list_tools()
        self._conversation.tools.update({tool["name"]: tool for tool in tools})
        return tools

    async def call_tool(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        cancellation_token: CancellationToken | None = None,
        call_id: str | None = None,
    ) -> ToolResult:
        stream = self.call_tool_stream(name, arguments, cancellation_token, call_id)
        return [event async for event in stream if isinstance(event, ToolResult)][-1]

    async def call_tool_stream(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        cancellation_token: CancellationToken | None = None,
        call_id: str | None = None,
    ) -> AsyncGenerator[Any | ToolResult, None]:
        call = name, arguments, cancellation_token, call_id
        try:
            verdict = await self._conversation.authorize(name, arguments, call_id)
        except Exception:
            # The agent would wait forever for a workbench that raised.
            logging.getLogger("driftguard").exception("DriftGuard failed to judge a call")
            in_shadow = self._conversation.is_shadow
            yield await self.inner.call_tool(*call) if in_shadow else _error(name, _FAILED)
            return
        if not verdict.allowed:
            yield _error(name, verdict.refusal)
            return
        result, clearance = None, cleared(verdict, function=self._function(name))
        with self._conversation.calling(verdict) as session, clearance:
            if isinstance(self.inner, StaticStreamWorkbench):
                async for event in self.inner.call_tool_stream(*call):
                    if isinstance(event, ToolResult):
                        result = event
                    else:
                        yield event
            else:
                result = await self.inner.call_tool(*call)
        if result is not None:
            session.observe(verdict.call_id, result.to_text(replace_image=""))
            yield result

    async def start(self) -> None:
        await self.inner.start()

    async def stop(self) -> None:
        await self.inner.stop()

    async def reset(self) -> None:
        await self.inner.reset()

    async def save_state(self) -> Mapping[str, Any]:
        return await self.inner.save_state()

    async def load_state(self, state: Mapping[str, Any]) -> None:
        await self.inner.load_state(state)

    def _function(self, name: str) -> Callable[..., object] | None:
        tools = self.inner._tools if isinstance(self.inner, StaticWorkbench) else []
        return next(
            (t._func for t in tools if isinstance(t, FunctionTool) and t.name == name), None
        )

    def _to_config(self) -> NoReturn:
        raise TypeError(
            "a guarded agent cannot be dumped as a component, since it would load without its "
            "guard: dump it first, and call guard_agent after loading"
        )


def _error(name: str, text: str) -> ToolResult:
    return ToolResult(name=name, result=[TextResultContent(content=text)], is_error=True)


def _keeping_context(workbench: Workbench) -> Workbench:
    """AutoGen runs a plain function in a bare thread, where `@guarded` would find no session."""
    if not isinstance(workbench, StaticWorkbench):
        return workbench
    workbench = copy.copy(workbench)
    workbench._tools = [_awaitable(t) if type(t) is FunctionTool else t for t in workbench._tools]
    return workbench


def _awaitable(tool: FunctionTool) -> FunctionTool:
    function = tool._func
    if inspect.iscoroutinefunction(function):
        return tool

    @functools.wraps(function)
    async def in_a_thread(**arguments: Any) -> Any:
        return await asyncio.to_thread(function, **arguments)

    tool = copy.copy(tool)
    tool._func = in_a_thread
    return tool
