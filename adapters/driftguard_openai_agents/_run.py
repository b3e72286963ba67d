"""Finds a run's session and state, since the SDK shows an approval check no id of the run."""

from __future__ import annotations

import weakref
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agents import RunContextWrapper

from driftguard import DriftAssessment, Guard, current_session
from driftguard.adapting import ContextOption, Conversation
from driftguard_openai_agents._calls import LocalTool


class Options(NamedTuple):
    """What `guard_agent` was given."""

    guard: Guard | None
    context: ContextOption


@dataclass
class Run:
    """One stretch of a run: from its start or from a resume, to its end or to a pause."""

    conversation: Conversation
    options: Options
    tools: list[LocalTool] = field(default_factory=list)
    """This turn's guarded copies."""
    heard: set[str] = field(default_factory=set)
    """The parts of the history that the session need not be told of again."""
    issued: set[str] = field(default_factory=set)
    """The calls that the model made in this stretch, which no person can have answered yet."""
    paused: set[str] = field(default_factory=set)
    """The calls that the guard made interruptions of."""
    verdicts: dict[str, DriftAssessment] = field(default_factory=dict)
    """On their way from the guardrail to the tool."""
    running: set[str] = field(default_factory=set)
    """The function calls whose results `on_tool_end` has yet to hear."""
    refusals: dict[str, str] = field(default_factory=dict)
    """For the calls that a person rejected, which the SDK answers without running any hook."""
    has_begun: bool = False
    """The session has been told the run's input."""


_runs: dict[int, dict[str, Run]] = {}
"""By `Usage` object, then by the prefix of the calls' ids, which is empty but for a subagent."""
_SESSION_ID = "_driftguard_session_id"


def run_of(context: RunContextWrapper[Any], options: Options) -> Run:
    """The stretch of a run that this context belongs to."""
    # All the contexts of one stretch share a `Usage` object, and a resume gets a copy of it.
    usage, session = context.usage, current_session()
    runs = _runs.get(id(usage))
    if runs is None:
        runs = _runs[id(usage)] = {}
        weakref.finalize(usage, _runs.pop, id(usage), None)
    # After a handoff to an agent with a guard of its own, the run stays in its session.
    if session is None and "" in runs:
        session = runs[""].conversation.session
    elif session is None:
        session = (options.guard or Guard.default()).session(getattr(usage, _SESSION_ID, None))
        setattr(usage, _SESSION_ID, session.session_id)
    conversation = Conversation(session)
    prefix = conversation.call_id("")
    run = runs.get(prefix)
    if run is None or run.conversation.session is not session:
        run = runs[prefix] = Run(conversation, options)
    return run
