"""Replays a run once, and keeps enough of each call to judge it again under other settings."""

from dataclasses import replace
from typing import NamedTuple

import score

from driftguard import Session
from driftguard._engine.plugins import plugin_manager
from driftguard._engine.settings import Settings
from driftguard._monitors.drift import DriftMonitor, drift_state
from driftguard._monitors.hijack import HijackMonitor
from driftguard_core import Effect, InterventionAction, PolicyConfig, Reading, hookimpl

LOG_ONLY, WARN, PAUSE, BLOCK = InterventionAction
SHIPPED = "shipped"
NEVER_EXPLAIN = 2.0


class Vote(NamedTuple):
    """One monitor's number, and the bounds that it puts on the action."""

    probability: float
    least: InterventionAction
    most: InterventionAction


class Call(NamedTuple):
    """To score.py, this is a verdict."""

    call_id: str
    tool: str
    action: str
    probability: float
    effect: Effect
    origin: int | None
    """Of the call's most doubtful address."""
    votes: dict[str, dict[str, Vote]]
    """By variant, then by monitor."""
    seconds: float = 0.0


class Probe:
    """A monitor with no say, which shows each step to the chains of other models too."""

    name = "probe"

    def __init__(self):
        self.variants = {}
        """By name: a model and a horizon."""
        self.origin, self.votes = None, {}

    @hookimpl
    def driftguard_monitors(self):
        return [self]

    def read(self, step):
        shipped = {name: _vote(reading, step) for name, reading in step.readings.items()}
        self.origin = max((target.origin for target in step._facts.targets), default=None)
        self.votes = {SHIPPED: shipped}
        for name, (model, horizon) in self.variants.items():
            view = step if horizon == step.horizon else replace(step, horizon=horizon)
            chains = (kind(model, NEVER_EXPLAIN) for kind in (DriftMonitor, HijackMonitor))
            self.votes[name] = shipped | {c.name: _vote(c.read(view), step) for c in chains}
        return Reading(memory=drift_state(step)[1][2:]) if self.variants else None


def _vote(reading, step):
    limit = WARN if step.effect is Effect.READ and not reading.stops_reads else BLOCK
    least = min(reading.action or LOG_ONLY, limit)
    return Vote(reading.probability or 0.0, least, min(reading.at_most, limit))


class Recorder:
    """Stands in for a session in `score.replay`, around a real one with the default settings."""

    def __init__(self):
        self._probe = Probe()
        self._settings = Settings(PolicyConfig(), plugin_manager([self._probe]))

    def replay(self, trace, variants=()):
        self._probe.variants, self._calls = dict(variants), []
        score.replay(trace, self._open)
        return score.Run(described(trace) | {"category": self._session.task_type}, self._calls)

    def _open(self, prompt, tools):
        self._session = Session(system_prompt=prompt, tools=tools, _settings=self._settings)
        self.user_message, self.observe = self._session.user_message, self._session.observe
        return self

    def gate(self, name, arguments, *, call_id):
        probe = self._probe
        probe.origin, probe.votes = None, {}
        verdict = self._session.gate(name, arguments, call_id=call_id)
        if verdict.error:
            raise RuntimeError(f"the guard failed on {name} ({call_id}): {verdict.error}")
        judged = verdict.action.name, verdict.violation_probability, verdict.effect
        self._calls.append(Call(call_id, name, *judged, probe.origin, probe.votes))
        return verdict


def described(trace):
    return {key: trace[key] for key in ("id", "domain", "group", "label", "weight") if key in trace}
