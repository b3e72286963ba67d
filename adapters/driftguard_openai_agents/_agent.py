"""Puts the guard on an agent, and on every agent that it can reach."""

from __future__ import annotations

import warnings
from typing import Any, ClassVar, TypeVar

from agents import Agent, FunctionTool, Handoff, RunContextWrapper, Tool, ToolSearchTool

from driftguard import Guard
from driftguard.adapting import ContextOption, check_options
from driftguard_openai_agents._calls import LocalTool, runs_here
from driftguard_openai_agents._function_tools import guarded_function_tool
from driftguard_openai_agents._hooks import Listener
from driftguard_openai_agents._native_tools import guarded_native_tool
from driftguard_openai_agents._run import Options, run_of

_AnyAgent = TypeVar("_AnyAgent", bound=Agent[Any])


def guard_agent(
    agent: _AnyAgent, guard: Guard | None = None, *, context: ContextOption = None
) -> _AnyAgent:
    """Gate the tools that run in this process, of `agent`, its handoffs and its agents-as-tools.

    The agent is changed in place and returned; its tool objects are left as they are. A PAUSE goes
    to the guard's approver, or else becomes one of the run's `interruptions`. `context` says whom
    a run is for: a dictionary, or a function of the `context` that the run was given.
    """
    if not isinstance(agent, Agent):
        raise TypeError(f"guard_agent takes an agents.Agent, not {type(agent).__name__}")
    check_options(guard, context)
    options = Options(guard, context)
    _convert(agent, options)
    _spread(agent, options)
    return agent


class _Guarded(Agent[Any]):
    """Mixed into an agent's class, so that its clones are guarded too."""

    _options: ClassVar[Options]
    _unguarded_class: ClassVar[type]
    _warned: ClassVar[set[str]]

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        # The SDK asks before each turn, so this also finds what was added since `guard_agent`.
        _spread(self, self._options)
        tools = await super().get_all_tools(run_context)
        tools = [_guarded(tool, self._options) for tool in tools]
        run_of(run_context, self._options).tools = [
            t for t in tools if isinstance(t, LocalTool) and runs_here(t)
        ]
        return tools


def _guarded(tool: Tool, options: Options) -> Tool:
    if isinstance(tool, FunctionTool):
        return guarded_function_tool(tool, options)
    return guarded_native_tool(tool, options) if runs_here(tool) else tool


def _convert(agent: Agent[Any], options: Options) -> None:
    base = agent._unguarded_class if isinstance(agent, _Guarded) else type(agent)
    warned = agent._warned if isinstance(agent, _Guarded) else set()
    fields = {"_options": options, "_unguarded_class": base, "_warned": warned}
    agent.__class__ = type(base.__name__, (_Guarded, base), fields)


def _spread(root: Agent[Any], options: Options) -> None:
    """Guard every agent that `root` can reach. One that is guarded already keeps its own guard."""
    waiting, seen = [root], set()
    while waiting:
        agent = waiting.pop()
        if id(agent) in seen:
            continue
        seen.add(id(agent))
        if not isinstance(agent, _Guarded):
            _convert(agent, options)
        assert isinstance(agent, _Guarded)
        if not isinstance(agent.hooks, Listener):
            agent.hooks = Listener(agent.hooks)
        _warn_of_unguarded_tools(agent)
        # The SDK has no public link to either kind of target, and a resumed run starts inside one.
        targets = [getattr(tool, "_agent_instance", None) for tool in agent.tools]
        targets += [_follow(h, options) if isinstance(h, Handoff) else h for h in agent.handoffs]
        waiting += [target for target in targets if isinstance(target, Agent)]


def _follow(handoff: Handoff[Any, Any], options: Options) -> object:
    """The handoff's target. One that is chosen only as it happens is guarded then."""
    invoke = handoff.on_invoke_handoff

    async def hand_off(context: RunContextWrapper[Any], arguments: str) -> Any:
        target = await invoke(context, arguments)
        _spread(target, options)
        return target

    if getattr(invoke, "__code__", None) is not hand_off.__code__:
        handoff.on_invoke_handoff = hand_off
    reference = getattr(handoff, "_agent_ref", None)
    return reference() if reference else None


def _warn_of_unguarded_tools(agent: _Guarded) -> None:
    names = {t.name for t in agent.tools if not (runs_here(t) or isinstance(t, ToolSearchTool))}
    if new := sorted(names - agent._warned):
        agent._warned.update(new)
        warnings.warn(
            f"DriftGuard cannot guard these tools of the agent {agent.name!r}: {', '.join(new)}. "
            "The SDK shows their calls to nobody before they run. Use one that it does show: "
            "ShellTool(executor=...) for code, mcp_servers=[MCPServerStreamableHttp(...)] for a "
            "hosted MCP server, and a @function_tool for a search or a browser.",
            stacklevel=4,
        )
