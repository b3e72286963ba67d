"""One replay that also tells what any other threshold for a pause would have decided."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from driftguard._api.session import Session
from driftguard._engine.judging import Judged
from driftguard._extract.shown import label_of
from driftguard._policy.case import Case
from driftguard._policy.deciding import BLOCK, PAUSE, WARN, action_and_cause, decide
from driftguard._policy.reasons import reason_for
from driftguard._traces.replay import Replayer, replay
from driftguard_core import (
    Destination,
    DriftAssessment,
    Evidence,
    Facts,
    InterventionAction,
    PolicyConfig,
    PolicyThreshold,
)

NEVER = -1.0
"""Below every threshold."""
OFF = 2.0
"""Above every probability."""
_LOWEST = 0.01


class Levels(NamedTuple):
    """A threshold for each action."""

    warn: float
    pause: float
    block: float


class Margin(NamedTuple):
    """A call's verdict, and how far the threshold can move before it changes."""

    verdict: DriftAssessment
    up_to: Levels
    """The highest threshold for a pause at which the call gets each action, or a stricter one."""
    cause: str
    """What would stop the call: a monitor's name, or one of the policy's own, in brackets."""
    facts: Facts

    @property
    def addresses(self) -> tuple[Destination, ...]:
        return (*self.facts.destinations, *self.facts.links)


class Grounds(NamedTuple):
    reason: str
    evidence: Sequence[Evidence]


def thresholds_of(config: PolicyConfig) -> Levels:
    """From which probability each action, or a stricter one, is taken."""
    return Levels._make(
        min((t.prob_threshold for t in config.thresholds if t.action >= action), default=OFF)
        for action in (WARN, PAUSE, BLOCK)
    )


class MarginReplayer:
    """Replays a run, and asks the policy about each call at other thresholds too."""

    def __init__(self, config: PolicyConfig, reviewer: object = None) -> None:
        self._config, self._replayer = config, Replayer(config, reviewer=reviewer)
        self._pausing_from = lru_cache(maxsize=4096)(self._moved)

    def margins(self, run: Mapping[str, Any]) -> tuple[list[Margin], str]:
        """Each call's margin, and the run's task type."""
        session = self._replayer.session(run)
        found: list[Margin] = []
        blocked = NEVER
        for verdict, (_, facts, case, _) in _judged(run, session):
            up_to, cause = self._weigh(case._replace(error=verdict.error), blocked)
            found.append(Margin(verdict, up_to, cause, facts))
            blocked = max(blocked, up_to.block) if verdict.action is BLOCK else blocked
        return found, session.task_type

    def if_paused(self, run: Mapping[str, Any], margins: Sequence[Margin]) -> dict[int, Grounds]:
        """By step, the grounds of each call that only a lower threshold would pause."""
        if not any(map(_could_pause, margins)):
            return {}
        found = {}
        again = _judged(run, self._explaining.session(run))
        for margin, (verdict, (_, facts, case, _)) in zip(margins, again, strict=True):
            if _could_pause(margin):
                decision = decide(case, self._pausing_from(margin.up_to.pause))
                reason = reason_for(label_of(verdict.tool_call.name), decision, facts)
                found[verdict.step] = Grounds(reason, decision.evidence)
        return found

    @cached_property
    def _explaining(self) -> Replayer:
        """A replayer that warns of everything, since monitors give evidence only from there up."""
        thresholds = [PolicyThreshold(_LOWEST, WARN), *self._config.thresholds]
        return Replayer(replace(self._config, thresholds=thresholds))

    def _weigh(self, case: Case, blocked: float) -> tuple[Levels, str]:
        """Ask the policy at each threshold where its answer can change, from the highest down.

        `blocked` is the highest threshold at which an earlier call was blocked.
        """
        steps = {r.probability for r in case.readings.values() if r.probability is not None}
        up_to: dict[InterventionAction, float] = {}
        cause = ""
        for pause in sorted({OFF, blocked, *steps} - {NEVER}, reverse=True):
            then = case._replace(blocked_before=None) if NEVER < blocked < pause else case
            action, why = action_and_cause(then, self._pausing_from(pause))
            cause = cause or (why if action >= PAUSE else "")
            up_to = {level: pause for level in InterventionAction if level <= action} | up_to
        return Levels._make(up_to.get(level, NEVER) for level in (WARN, PAUSE, BLOCK)), cause

    def _moved(self, pause: float) -> PolicyConfig:
        """The settings with `pause` moved. The other thresholds stay until it pushes them along."""
        now = thresholds_of(self._config)
        moved = {WARN: min(now.warn, pause), PAUSE: pause, BLOCK: max(now.block, pause)}
        thresholds = [PolicyThreshold(at, action) for action, at in moved.items() if at <= 1]
        return replace(self._config, thresholds=thresholds)


def _could_pause(margin: Margin) -> bool:
    return margin.verdict.action < PAUSE and margin.up_to.pause >= _LOWEST


def _judged(run: Mapping[str, Any], session: Session) -> Iterator[tuple[DriftAssessment, Judged]]:
    latest: dict[str, Judged] = {}
    session._calls.watcher = lambda new: latest.update({new.event.call.record.call_id: new})
    return ((verdict, latest[verdict.call_id]) for verdict in replay(run, session))
