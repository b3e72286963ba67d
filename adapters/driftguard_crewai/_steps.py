"""`step_callback`: judges steps that have run already, and halts the crew on a BLOCK."""

from __future__ import annotations

import asyncio
import inspect
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from crewai.agents.parser import AgentAction, AgentFinish
from crewai.execution import get_execution_uuid
from crewai.hooks import HookAborted, InterceptionPoint, LLMCallHookContext

from driftguard import DriftAssessment, Guard, InterventionAction, Refused, current_session
from driftguard.adapting import check_options
from driftguard_crewai import _messages
from driftguard_crewai._gating import current_scope, ending_the_run_on_error, register_once
from driftguard_crewai._listening import Listener

_KICKOFFS_KEPT = 1000


def step_callback(
    guard: Guard | None = None, then: Callable[[Any], object] | None = None
) -> Callable[[Any], object]:
    """A `step_callback` for a Crew or an Agent, which calls `then` with each step as well.

    CrewAI reports a step after its tool has run, and in native mode only once the task is over. So
    this stops no call; on a BLOCK, it makes `kickoff` raise `driftguard.Refused`. Inside
    `guard_crew`, which does stop calls, it only adds that halt.
    """
    check_options(guard)
    if then is not None and not callable(then):
        raise TypeError(f"then must be a function that takes a step, not {then!r}")
    register_once(InterceptionPoint.PRE_MODEL_CALL, _before_model)
    return _Callback(guard, then)


class _Halted(Refused, HookAborted):
    """On any error but `HookAborted`, CrewAI would run the whole task again."""

    def __init__(self, verdict: DriftAssessment) -> None:
        super().__init__(verdict)
        self.args = (f"DriftGuard halted the crew. {verdict.reason}",)
        self.reason, self.source, self.__notes__ = verdict.reason, "driftguard", []


@dataclass
class _Progress:
    """An agent's list of messages, which grows, and how many of them have been read."""

    messages: Sequence[Any]
    read: int


@dataclass
class _Kickoff:
    listener: Listener
    working: dict[int, _Progress] = field(default_factory=dict)
    """By agent."""
    blocked: DriftAssessment | None = None


class _Callback:
    def __init__(self, guard: Guard | None, then: Callable[[Any], object] | None) -> None:
        self._guard, self._then = guard, then
        self._lock = threading.RLock()
        self._kickoffs: OrderedDict[str | None, _Kickoff] = OrderedDict()

    def __deepcopy__(self, memo: object) -> _Callback:
        return self  # `kickoff_for_each` copies the crew.

    def __call__(self, step: Any) -> object:
        if scope := current_scope.get():
            blocked = scope.blocked.get(get_execution_uuid())
        else:
            with self._lock:
                kickoff = self.kickoff()
                with ending_the_run_on_error(kickoff.listener.session):
                    self._judge(kickoff, step)
            blocked = kickoff.blocked
        outcome = self._then(step) if self._then else None
        # A step's bare result is reported just before the step itself.
        if blocked is None or not isinstance(step, AgentAction | AgentFinish):
            return outcome
        if inspect.iscoroutine(outcome):
            with ThreadPoolExecutor(1) as pool:  # This thread may be running an event loop.
                pool.submit(asyncio.run, outcome).result()
        raise _Halted(blocked)

    def kickoff(self) -> _Kickoff:
        key, current = get_execution_uuid(), current_session()
        with self._lock:
            kickoff = self._kickoffs.get(key)
            if kickoff is None or (current and current is not kickoff.listener.session):
                session = current or (self._guard or Guard.default()).session()
                kickoff = self._kickoffs[key] = _Kickoff(Listener(session))
            self._kickoffs.move_to_end(key)
            if len(self._kickoffs) > _KICKOFFS_KEPT:
                self._kickoffs.popitem(last=False)
            return kickoff

    def _judge(self, kickoff: _Kickoff, step: object) -> None:
        if isinstance(step, AgentAction):
            ran = [(_messages.call_of(step), step.result)]
        else:
            ran = list(_native_calls(kickoff)) if isinstance(step, AgentFinish) else []
        session = kickoff.listener.session
        for call, result in ran:
            verdict = session.gate(call.name, call.arguments)
            session.observe(verdict.call_id, result)
            if verdict.action is InterventionAction.BLOCK and not verdict.allowed:
                kickoff.blocked = kickoff.blocked or verdict


def _native_calls(kickoff: _Kickoff) -> Iterator[tuple[_messages.Call, str | None]]:
    """The new native calls and their results, for which CrewAI reports no step."""
    for progress in kickoff.working.values():
        messages, start = progress.messages, progress.read
        calls = dict(pair for message in messages for pair in _messages.calls(message))
        progress.read = len(messages)
        for message in messages[start : progress.read]:
            if message["role"] == "tool" and (call := calls.get(str(message["tool_call_id"]))):
                yield call, _messages.text(message)


def _before_model(context: LLMCallHookContext) -> None:
    """A step says nothing of the task, so a callback that works alone listens here for it."""
    callback = getattr(context.executor, "step_callback", None)
    if not isinstance(callback, _Callback) or current_scope.get():
        return
    kickoff, task, crew = callback.kickoff(), context.task, context.crew
    is_delegated = task is not None and crew is not None and all(t is not task for t in crew.tasks)
    with ending_the_run_on_error(kickoff.listener.session):
        kickoff.listener.hear_turn(context, is_delegated=is_delegated)
    if context.iterations == 0:
        kickoff.working[id(context.agent)] = _Progress(context.messages, len(context.messages))
