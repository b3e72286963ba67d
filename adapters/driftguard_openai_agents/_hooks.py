"""Agent hooks that tell the session what goes on, and then call the user's own."""

from __future__ import annotations

from typing import Any

from agents import (
    Agent,
    AgentHookContext,
    AgentHooks,
    FunctionTool,
    ModelResponse,
    RunContextWrapper,
    Tool,
    TResponseInputItem,
)
from agents.tool_context import ToolContext

from driftguard.adapting import off_loop
from driftguard_openai_agents._history import catch_up
from driftguard_openai_agents._run import Options, Run, run_of


def _run(context: RunContextWrapper[Any], agent: Agent[Any]) -> Run:
    return run_of(context, getattr(agent, "_options", Options(None, None)))


class Listener(AgentHooks[Any]):
    def __init__(self, own: AgentHooks[Any] | None) -> None:
        self._own = AgentHooks[Any]() if own is None else own

    def __getattr__(self, name: str) -> Any:
        """So that `agent.hooks` still shows the attributes of the user's hooks."""
        return getattr(object.__getattribute__(self, "_own"), name)

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[TResponseInputItem],
    ) -> None:
        await off_loop(catch_up, _run(context, agent), context, system_prompt, input_items)
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        await self._own.on_llm_end(context, agent, response)
        run = _run(context, agent)
        run.issued.update(getattr(item, "call_id", "") for item in response.output)
        await _check_calls_without_arguments(run, context, response)

    async def on_tool_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool, result: object
    ) -> None:
        if isinstance(tool, FunctionTool) and isinstance(context, ToolContext):
            run = _run(context, agent)
            if context.tool_call_id in run.running:
                run.running.remove(context.tool_call_id)
                key = run.conversation.call_id(context.tool_call_id)
                await off_loop(run.conversation.observe, key, result)
        await self._own.on_tool_end(context, agent, tool, result)

    async def on_start(self, context: AgentHookContext[Any], agent: Agent[Any]) -> None:
        await self._own.on_start(context, agent)

    async def on_end(self, context: AgentHookContext[Any], agent: Agent[Any], output: Any) -> None:
        run = _run(context, agent)
        # The next input may hold no history. An output guardrail may yet withhold this answer.
        is_shown = isinstance(output, str) and not agent.output_guardrails
        await off_loop(run.conversation.answered, str(output), shown=is_shown)
        await self._own.on_end(context, agent, output)

    async def on_handoff(
        self, context: RunContextWrapper[Any], agent: Agent[Any], source: Agent[Any]
    ) -> None:
        await self._own.on_handoff(context, agent, source)

    async def on_tool_start(
        self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool
    ) -> None:
        await self._own.on_tool_start(context, agent, tool)


async def _check_calls_without_arguments(
    run: Run, context: RunContextWrapper[Any], response: ModelResponse
) -> None:
    """A tool reads "" as no arguments, but the SDK would pause on it without asking the check."""
    calls = [item for item in response.output if item.type == "function_call"]
    empty = {c.name for c in calls if not c.arguments} - {c.name for c in calls if c.arguments}
    for tool in (tool for tool in run.tools if tool.name in empty):
        if isinstance(tool, FunctionTool) and callable(check := tool.needs_approval):
            ids = [call.call_id for call in calls if call.name == tool.name]
            answers = [await check(context, {}, call_id) for call_id in ids]
            tool.needs_approval = any(answers)
