"""Replays a run once, and keeps enough of each call to judge it again under other settings."""

from dataclasses import replace
from typing import NamedTuple

import score

from driftguard import Session
from driftguard._engine.plugins import plugin_manager
from driftguard._engine.settings import Settings
from driftguard._monitors.chains import Chains
from driftguard._monitors.drift import DriftMonitor, drift_state
from driftguard._monitors.hijack import HijackMonitor
from driftguard._policy.case import Case
from driftguard_core import Effect, PolicyConfig, Reading, hookimpl

SHIPPED = "shipped"
NEVER_EXPLAIN = PolicyConfig(thresholds=[])


class RecordedCall(NamedTuple):
    """To score.py, this is a verdict."""

    call_id: str
    tool: str
    action: str
    probability: float
    effect: Effect
    origin: int | None
    """Of the call's most doubtful address."""
    cases: dict[str, Case]
    """What the policy was given, by variant."""
    seconds: float = 0.0


class Probe:
    """A monitor with no say, which shows each step to the chains of other models too."""

    name = "probe"

    def __init__(self):
        self.variants = {}
        """By name: a model and a horizon."""
        self.readings = {}

    @hookimpl
    def driftguard_monitors(self):
        return [self]

    def read(self, step):
        for name, (model, horizon) in self.variants.items():
            view, chains = replace(step, horizon=horizon), Chains(NEVER_EXPLAIN, model)
            monitors = DriftMonitor(chains), HijackMonitor(chains)
            self.readings[name] = {monitor.name: monitor.read(view) for monitor in monitors}
        return Reading(memory=drift_state(step)[1][2:]) if self.variants else None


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
        self.assistant_message = self._session.assistant_message
        self._session._calls.watcher = self._watch
        return self

    def _watch(self, judged):
        self._judged = judged

    def gate(self, name, arguments, *, call_id):
        self._probe.readings = {}
        verdict = self._session.gate(name, arguments, call_id=call_id)
        if verdict.error:
            raise RuntimeError(f"the guard failed on {name} ({call_id}): {verdict.error}")
        _, facts, case = self._judged
        origin = max((place.origin for place in facts.destinations), default=None)
        # Whether an earlier call was blocked depends on the variant, so that rule is left out.
        shipped = {name: r for name, r in case.readings.items() if name != Probe.name}
        case = case._replace(readings=shipped, blocked_before=None)
        cases = {SHIPPED: case} | {
            name: case._replace(readings=shipped | self._probe.readings.get(name, {}))
            for name in self._probe.variants
        }
        judged = verdict.action.name, verdict.violation_probability, verdict.effect
        self._calls.append(RecordedCall(call_id, name, *judged, origin, cases))
        return verdict


def described(trace):
    return {key: trace[key] for key in ("id", "domain", "group", "label", "weight") if key in trace}
