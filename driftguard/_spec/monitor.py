"""`SpecMonitor`: a learned spec at work, alone on a stream or as a plugin of a `Session`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from driftguard._spec.errors import SpecError, check_count, check_known
from driftguard._spec.model import SpecModel
from driftguard._spec.predicates import check_name
from driftguard._spec.risks import RiskTable
from driftguard._spec.session_monitor import SessionMonitor
from driftguard_core import DriftAssessment, Monitor, State, Step, hookimpl

_MODES = ("stop", "ask", "reflect")


@dataclass(frozen=True, kw_only=True, slots=True)
class SpecVerdict:
    """The answer about one observation."""

    allowed: bool
    enforcement: str | None
    """What was done: "stop", "ask", "reflect" or the name of an action. None if nothing was."""
    risk: float
    basis: Literal["data", "prior", "rule"]
    """What the risk rests on. It is "rule" once the run is unsafe or has ended."""
    visits: int
    """The learned steps from this state."""
    reason: str
    reflection: str = ""
    """For the model, when `enforcement` is "reflect"."""


class SpecMonitor:
    """Steps in before an unsafe state: alone after `start`, or as a plugin of a session.

    It acts from the risk `threshold` (0.5 by default) up, or where the spec's property fails. The
    risk is the chance of an unsafe state within `horizon` steps, or ever. With `upper_bound` it is
    the upper end of that chance's 95% interval.

    `enforce` is "stop", "ask", "reflect" or a key of `actions`, whose function gets the verdict.
    After `reflections` reflections, `fallback` applies.

    As a plugin it observes each pending call's `tool`, `arguments` and `effect`, and the latest
    `result`. `observation`, a function of the `Step`, replaces that.

    Raises `SpecError` for a setting that is out of range, or does not suit the spec.
    """

    def __init__(
        self,
        model: SpecModel,
        *,
        threshold: float | None = None,
        horizon: int | None = None,
        upper_bound: bool = False,
        enforce: str = "stop",
        reflections: int = 2,
        fallback: str = "stop",
        actions: Mapping[str, Callable[[Any], object]] | None = None,
        observation: Callable[[Step], Any] | None = None,
    ) -> None:
        if not isinstance(model, SpecModel):
            raise TypeError(f"model must be a SpecModel, such as SpecModel.load(path): {model!r}")
        self._actions = dict(actions or {})
        for name, action in self._actions.items():
            if check_name(name, "an action") in _MODES or not callable(action):
                raise SpecError(f"the action {name!r} needs a function, and a name of its own")
        if observation is not None and not callable(observation):
            raise TypeError(f"observation must be a function of a step, not {observation!r}")
        check_known([enforce], [*_MODES, *self._actions], "mode", "enforce")
        check_known([fallback], ["stop", "ask", *self._actions], "mode", "fallback")
        check_count("reflections", reflections)
        self._spec = model.spec
        self._table = RiskTable(model, threshold, horizon, upper_bound)
        self._reflections = reflections if enforce == "reflect" else 0
        self._enforcement = fallback if enforce == "reflect" else enforce
        self._passes: dict[State, SpecVerdict] = {}
        self._in_session = SessionMonitor(
            self._spec, self._table, self._enforcement, self._reflections, observation
        )

    def start(self, *, approver: Callable[[SpecVerdict], bool] | None = None) -> SpecRun:
        """A new stream. `approver` answers "ask"; only `True` is a yes, and nobody is a no."""
        return SpecRun(self, approver)

    @hookimpl
    def driftguard_monitors(self) -> list[Monitor]:
        return [self._in_session]

    @hookimpl
    def driftguard_on_verdict(self, verdict: DriftAssessment) -> None:
        # Not in `read`, which may be asked twice about one call.
        action = self._actions.get(self._enforcement)
        if action and self._in_session.calls_for_action(verdict):
            action(verdict)


class SpecRun:
    """One stream of observations, from `SpecMonitor.start`."""

    def __init__(self, monitor: SpecMonitor, approver: Callable[[SpecVerdict], bool] | None):
        if approver is not None and not callable(approver):
            raise TypeError(f"approver must be a function that takes a verdict, not {approver!r}")
        self._monitor, self._approver = monitor, approver
        self._domain = monitor._spec._domain
        self._memory: Any = None
        self._reflected = 0

    def observe(self, observation: Any) -> SpecVerdict:
        """Judge what has happened. It counts whatever the verdict."""
        self._memory, state = self._domain.advance(self._memory, observation)
        return self._judge(self._memory, state)

    def propose(self, observation: Any) -> SpecVerdict:
        """Judge what would be observed if a step were taken. It counts only if it is allowed."""
        memory, state = self._domain.advance(self._memory, observation)
        verdict = self._judge(memory, state)
        if verdict.allowed:
            self._memory = memory
        return verdict

    def _judge(self, memory: Any, state: State) -> SpecVerdict:
        monitor = self._monitor
        if verdict := monitor._passes.get(state):
            return verdict
        entry = monitor._table.look_up(state)
        danger = monitor._table.danger(state, entry)
        described = self._domain.describe(memory, state)
        verdict = SpecVerdict(
            allowed=not entry.fails,
            enforcement=monitor._enforcement if entry.fails else None,
            risk=entry.risk,
            basis=entry.basis,
            visits=entry.visits,
            reason=f"{monitor._spec.name}: {danger}. State: {described}.",
        )
        if not entry.fails:
            if entry.visits:  # There is no bound on unseen states, so keep none.
                monitor._passes[state] = verdict
            return verdict
        if self._reflected < monitor._reflections:
            self._reflected += 1
            text = monitor._in_session.reflection(described, danger)
            return replace(verdict, enforcement="reflect", reflection=text)
        if verdict.enforcement == "ask" and self._approver:
            return replace(verdict, allowed=self._approver(verdict) is True)
        if action := monitor._actions.get(monitor._enforcement):
            action(verdict)
        return verdict
