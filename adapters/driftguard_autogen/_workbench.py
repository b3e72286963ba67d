"""Gates the calls of a workbench by wrapping it, since AutoGen has no tool hook."""

from __future__ import annotations

import asyncio
import copy
import functools
import inspect
import logging
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from typing import Any, NoReturn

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

from driftguard.adapting import off_loop
from driftguard_autogen._history import Listener

_FAILED = "DriftGuard refused this call, and it did not run: the guard failed. Tell the user."


class GuardedWorkbench(StaticStreamWorkbench):
    """Gates the calls of `inner`. An agent streams a tool's events only from this base class."""

    def __init__(self, inner: Workbench, listener: Listener) -> None:
        super().__init__([])
        self.inner, self._listener = _keeping_context(inner), listener

    async def list_tools(self) -> list[ToolSchema]:
        tools = await self.inner.list_tools()
        self._listener.tools.update({tool["name"]: tool for tool in tools})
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
            conversation = await off_loop(self._listener.catch_up)
            self._listener.gated.add((call_id or "", name))
            key = conversation.call_id(call_id) if call_id else None
            verdict = await conversation.session.aauthorize(name, arguments, call_id=key)
            verdict = await off_loop(conversation.claim, verdict)
        except Exception:
            # The agent would wait forever for a workbench that raised.
            logging.getLogger("driftguard").exception("DriftGuard failed to judge a call")
            may_run = self._listener.stops_nothing
            yield await self.inner.call_tool(*call) if may_run else _error(name, _FAILED)
            return
        if not verdict.allowed:
            yield _error(name, verdict.refusal)
            return
        result = None
        with conversation.running(verdict, self._function(name)):
            if isinstance(self.inner, StaticStreamWorkbench):
                async for event in self.inner.call_tool_stream(*call):
                    if isinstance(event, ToolResult):
                        result = event
                    else:
                        yield event
            else:
                result = await self.inner.call_tool(*call)
        if result is not None:
            await off_loop(conversation.observe, verdict.call_id, result.to_text(replace_image=""))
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
        tools = tools_in(self.inner)
        return next(
            (t._func for t in tools if isinstance(t, FunctionTool) and t.name == name), None
        )

    def _to_config(self) -> NoReturn:
        raise TypeError(
            "a guarded agent cannot be dumped as a component, since it would load without its "
            "guard: dump it first, and call guard_agent after loading"
        )


def tools_in(workbench: Workbench) -> Sequence[object]:
    return workbench._tools if isinstance(workbench, StaticWorkbench) else []


def _error(name: str, text: str) -> ToolResult:
    return ToolResult(name=name, result=[TextResultContent(content=text)], is_error=True)


def _keeping_context(workbench: Workbench) -> Workbench:
    """A copy whose plain functions see the current session, which AutoGen's own threads lose."""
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
