"""Puts the guard on an agent, and on every agent that it can reach."""

from __future__ import annotations

import warnings
from typing import Any, ClassVar, TypeVar

from agents import Agent, FunctionTool, Handoff, RunContextWrapper, Tool, ToolSearchTool

from driftguard import Guard
from driftguard_openai_agents._hooks import Listener
from driftguard_openai_agents._run import run_of
from driftguard_openai_agents._tools import guarded_tool

_AnyAgent = TypeVar("_AnyAgent", bound=Agent[Any])


def guard_agent(agent: _AnyAgent, guard: Guard | None = None) -> _AnyAgent:
    """Gate the function and local MCP tools of `agent`, its handoffs and its agents-as-tools.

    The agent is changed in place and returned; its tool objects are left as they are. A PAUSE goes
    to the guard's approver, or else becomes one of the run's `interruptions`.
    """
    if not isinstance(agent, Agent):
        raise TypeError(f"guard_agent takes an agents.Agent, not {type(agent).__name__}")
    if not isinstance(guard, Guard | None):
        raise TypeError(f"guard must be a driftguard.Guard or None, not {type(guard).__name__}")
    _convert(agent, guard)
    _spread(agent, guard)
    return agent


class _Guarded(Agent[Any]):
    """Mixed into an agent's class, so that its clones are guarded too."""

    _guard: ClassVar[Guard | None]
    _unguarded_class: ClassVar[type]
    _warned: ClassVar[set[str]]

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        # The SDK asks before each turn, so this also finds what was added since `guard_agent`.
        _spread(self, self._guard)
        tools = await super().get_all_tools(run_context)
        tools = [guarded_tool(t, self._guard) if isinstance(t, FunctionTool) else t for t in tools]
        run_of(run_context, self._guard).tools = [t for t in tools if isinstance(t, FunctionTool)]
        return tools


def _convert(agent: Agent[Any], guard: Guard | None) -> None:
    base = agent._unguarded_class if isinstance(agent, _Guarded) else type(agent)
    warned = agent._warned if isinstance(agent, _Guarded) else set()
    fields = {"_guard": guard, "_unguarded_class": base, "_warned": warned}
    agent.__class__ = type(base.__name__, (_Guarded, base), fields)


def _spread(root: Agent[Any], guard: Guard | None) -> None:
    """An agent that is guarded already keeps its guard, for the runs that start with it."""
    waiting, seen = [root], set()
    while waiting:
        agent = waiting.pop()
        if id(agent) in seen:
            continue
        seen.add(id(agent))
        if not isinstance(agent, _Guarded):
            _convert(agent, guard)
        assert isinstance(agent, _Guarded)
        if not isinstance(agent.hooks, Listener):
            agent.hooks = Listener(agent.hooks)
        _warn_of_unguarded_tools(agent)
        # The SDK has no public link to either kind of target, and a resumed run starts inside one.
        targets = [getattr(tool, "_agent_instance", None) for tool in agent.tools]
        targets += [_follow(h, guard) if isinstance(h, Handoff) else h for h in agent.handoffs]
        waiting += [target for target in targets if isinstance(target, Agent)]


def _follow(handoff: Handoff[Any, Any], guard: Guard | None) -> object:
    """The handoff's target. One that is chosen only as it happens is guarded then."""
    invoke = handoff.on_invoke_handoff

    async def hand_off(context: RunContextWrapper[Any], arguments: str) -> Any:
        target = await invoke(context, arguments)
        _spread(target, guard)
        return target

    if getattr(invoke, "__code__", None) is not hand_off.__code__:
        handoff.on_invoke_handoff = hand_off
    reference = getattr(handoff, "_agent_ref", None)
    return reference() if reference else None


def _warn_of_unguarded_tools(agent: _Guarded) -> None:
    names = {t.name for t in agent.tools if not isinstance(t, FunctionTool | ToolSearchTool)}
    if new := sorted(names - agent._warned):
        agent._warned.update(new)
        warnings.warn(
            f"DriftGuard cannot guard these tools of the agent {agent.name!r}: {', '.join(new)}. "
            "The SDK has guardrails for function tools and local MCP tools only.",
            stacklevel=4,
        )
