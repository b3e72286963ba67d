"""Puts the guard on an agent, and on the agents inside its tools."""

from __future__ import annotations

import warnings
from collections.abc import AsyncGenerator, Collection, Sequence
from typing import Any, TypeVar

from autogen_agentchat.agents import AssistantAgent, SocietyOfMindAgent, UserProxyAgent
from autogen_agentchat.base import Response
from autogen_agentchat.teams import BaseGroupChat
from autogen_agentchat.tools import AgentTool, TeamTool

from driftguard import Guard
from driftguard.adapting import ContextOption, check_options, off_loop
from driftguard_autogen._history import Listener
from driftguard_autogen._workbench import GuardedWorkbench, tools_in

_AnyAgent = TypeVar("_AnyAgent", bound=AssistantAgent)


def guard_agent(
    agent: _AnyAgent,
    guard: Guard | None = None,
    *,
    users: Collection[str] = ("user",),
    context: ContextOption = None,
) -> _AnyAgent:
    """Gate every tool call of an `AssistantAgent`, which is changed in place and returned.

    `users` are the message sources that speak for the user, such as a `UserProxyAgent`'s name. A
    PAUSE goes to the guard's approver, and is refused if there is none. `context` says whom the
    agent's runs are for: a dictionary, or a function of the agent, which is asked in each run.
    """
    if not isinstance(agent, AssistantAgent):
        raise TypeError(f"guard_agent takes an AssistantAgent, not {type(agent).__name__}")
    check_options(guard, context)
    if isinstance(users, str):
        raise TypeError(f"users must be a list of names, such as [{users!r}]")
    listener = Listener(agent, guard or Guard.default(), users, context)
    # The agent has no public way to reach its workbenches once it is built.
    inner = [w.inner if isinstance(w, GuardedWorkbench) else w for w in agent._workbench]
    agent._workbench = [GuardedWorkbench(workbench, listener) for workbench in inner]
    _hear_answers(agent, listener)
    for tool in (tool for workbench in inner for tool in tools_in(workbench)):
        runners = [tool._task_runner] if isinstance(tool, AgentTool | TeamTool) else []
        _guard_subagents(runners, guard)
    return agent


def _guard_subagents(runners: Sequence[object], guard: Guard | None) -> None:
    """Guard these agents and teams. One that is guarded already keeps its own guard."""
    for runner in runners:
        if isinstance(runner, BaseGroupChat):
            _guard_subagents(runner._participants, guard)
        elif isinstance(runner, SocietyOfMindAgent):
            _guard_subagents([runner._team], guard)
        elif isinstance(runner, AssistantAgent):
            if not any(isinstance(w, GuardedWorkbench) for w in runner._workbench):
                guard_agent(runner, guard)
        elif not isinstance(runner, UserProxyAgent):
            warnings.warn(
                f"DriftGuard cannot guard the {type(runner).__name__} inside a tool of this agent. "
                "Give its work to an AssistantAgent as a tool, as in "
                "AssistantAgent(..., tools=[PythonCodeExecutionTool(executor)]).",
                stacklevel=3,
            )


def _hear_answers(agent: AssistantAgent, listener: Listener) -> None:
    """Tell the session how each run ends. All runs go through `on_messages_stream`."""

    def answered(text: str) -> None:
        listener.catch_up().answered(text, shown=False)

    async def on_messages_stream(*given: Any, **named: Any) -> AsyncGenerator[Any, None]:
        async for event in type(agent).on_messages_stream(agent, *given, **named):
            if isinstance(event, Response):
                await off_loop(answered, event.chat_message.to_model_text())
            yield event

    agent.on_messages_stream = on_messages_stream  # type: ignore[method-assign]
