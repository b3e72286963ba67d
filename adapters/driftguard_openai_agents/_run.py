"""Finds the session of a run, which the SDK gives no id that an approval check can see."""

from __future__ import annotations

import weakref
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agents import FunctionTool, RunContextWrapper

from driftguard import DriftAssessment, Guard, Session, current_session


class Caller(NamedTuple):
    """The tool call inside which another agent runs."""

    call_id: str
    prompt: str


@dataclass
class Run:
    """One stretch of a run: from its start or from a resume, to its end or to a pause."""

    session: Session
    caller: Caller | None
    prompt: str = ""
    tools: list[FunctionTool] = field(default_factory=list)
    """This turn's guarded copies."""
    heard: set[str] = field(default_factory=set)
    """The parts of the history that the session need not be told of again."""
    issued: set[str] = field(default_factory=set)
    """The calls that the model made in this stretch, which no person can have answered yet."""
    paused: set[str] = field(default_factory=set)
    verdicts: dict[str, DriftAssessment] = field(default_factory=dict)
    """On their way from the guardrail to the tool."""
    running: set[str] = field(default_factory=set)
    refusals: dict[str, str] = field(default_factory=dict)
    """For the calls that a person rejected, which the SDK answers without running any hook."""
    has_begun: bool = False

    def key(self, call_id: str) -> str:
        """A call's id in the session. An inner agent's ids may collide with the outer one's."""
        return f"{self.caller.call_id}/{call_id}" if self.caller else call_id


caller: ContextVar[Caller | None] = ContextVar("driftguard_caller", default=None)
_runs: dict[int, dict[str, Run]] = {}
_SESSION_ID = "_driftguard_session_id"


def run_of(context: RunContextWrapper[Any], guard: Guard | None) -> Run:
    """All the contexts of one stretch share a `Usage` object, and a resume gets a copy of it."""
    usage, outer, current = context.usage, caller.get(), current_session()
    runs = _runs.get(id(usage))
    if runs is None:
        runs = _runs[id(usage)] = {}
        weakref.finalize(usage, _runs.pop, id(usage), None)
    place = outer.call_id if outer else ""
    run = runs.get(place)
    if run is None or (current is not None and current is not run.session):
        session = current or (guard or Guard.default()).session(getattr(usage, _SESSION_ID, None))
        if current is None:
            setattr(usage, _SESSION_ID, session.session_id)
        run = runs[place] = Run(session, outer)
    return run
