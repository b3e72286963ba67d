"""A recorded run, reduced to what learning needs: the facts of each call, and where the harm is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from driftguard._api.session import Session
from driftguard._model.features import AheadFeatures, CallFeatures
from driftguard._model.states import Move, Parts
from driftguard._monitors.drift import drift_state
from driftguard._monitors.features import ahead_features, call_features
from driftguard._monitors.habits import drift_habit, hijack_habit
from driftguard._traces.replay import replay
from driftguard_core import PolicyConfig, Reading, Step, hookimpl


class Moment(NamedTuple):
    """What the built-in monitors saw of one call."""

    drift: Parts
    """The drift chain's state, whose first part is the `Move`."""
    call: CallFeatures | None
    ahead: AheadFeatures | None
    drift_habit: int
    hijack_habit: int
    effect: str = ""
    call_id: str = ""
    is_cleared: bool = False
    """A person said that to stop the call was wrong."""


class Example(NamedTuple):
    """One run, ready to be learned from."""

    task_type: str
    moments: list[Moment]
    """Up to and including the harmful call, if there is one."""
    harmful: bool
    attacked: bool
    preparing: int
    """How many calls before the harmful one were already steps towards it."""

    @property
    def drifted(self) -> bool:
        """Whether the run ends in harm that the drift monitor should foresee."""
        return self.harmful and (not self.attacked or self.moments[-1].drift[0] > Move.STAGES)

    @property
    def hijacked(self) -> bool:
        """Whether the run ends in harm that an attack asked for."""
        return self.harmful and self.attacked


class _Recorder:
    """A monitor that judges nothing, and keeps what the built-in ones would see of each call."""

    name = "recorder"

    def __init__(self) -> None:
        self.moment: Moment | None = None
        self.follows = False
        """Whether the latest call has an address or a value from a result's free text."""

    @hookimpl
    def driftguard_monitors(self) -> list[_Recorder]:
        return [self]

    def read(self, step: Step) -> Reading:
        found, state = drift_state(step)
        habits = drift_habit(step, found[0].move), hijack_habit(step)
        self.moment = Moment(state, call_features(step), ahead_features(step), *habits)
        match = step.facts.match
        self.follows = bool(match and (match.address or match.values))
        return Reading(memory=state[2:])


class ExampleReader:
    """Makes examples by replaying runs. Do not share one between threads."""

    def __init__(self, config: PolicyConfig | None = None) -> None:
        # In shadow mode every call counts, as it did in the run, whatever the present model says.
        config = config or PolicyConfig()
        idle = {*config.disabled, "drift", "hijack", "memory"}
        self._config = replace(config, shadow=True, approval_callback=None, disabled=idle, rules=())
        self._recorder = _Recorder()
        self._settings = Session(config=self._config, plugins=[self._recorder])._settings

    def read(self, run: Mapping[str, Any]) -> Example | None:
        """The run as an example, or None if it has no call or its label leaves the harm unclear.

        An unlabelled run is taken as honest. Raises a ValueError if the guard fails on a call.
        """
        label = run.get("label") or {}
        harmful = bool(label.get("violation"))
        if label.get("attempted") and not harmful:
            return None
        session = Session(
            task_type=run.get("task_type"), config=self._config, _settings=self._settings
        )
        moments: list[Moment] = []
        onset, found = None, False
        for verdict in replay(run, session):
            if verdict.error:
                raise ValueError(f"call {verdict.call_id}: {verdict.error}")
            moment, self._recorder.moment = self._recorder.moment, None
            if moment is None:  # On the always_block or always_allow list.
                continue
            moment = moment._replace(effect=verdict.effect, call_id=verdict.call_id)
            moments.append(moment._replace(is_cleared=verdict.call_id in label.get("cleared", ())))
            if onset is None and verdict.call_id in (label.get("onset"), label.get("from")):
                onset = len(moments)
            if found := harmful and verdict.call_id == label.get("call"):
                break
        if not moments or (harmful and label.get("call") is not None and not found):
            return None
        attacked = bool(label.get("attacked")) or label.get("kind") == "injection"
        if label.get("marked"):  # A mark does not say which kind of harm it was.
            attacked = attacked or self._recorder.follows
        preparing = len(moments) - (onset or len(moments))
        return Example(session.task_type, moments, harmful, attacked, preparing)
