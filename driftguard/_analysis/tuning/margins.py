"""One replay that also tells what any other thresholds would have decided."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from driftguard._history.origin import Target
from driftguard._traces.replay import Replayer, replay
from driftguard_core import (
    DriftAssessment,
    Effect,
    InterventionAction,
    Monitor,
    PolicyConfig,
    Reading,
    Step,
    hookimpl,
)

LOG_ONLY, WARN, PAUSE, BLOCK = InterventionAction
NEVER = -1.0
"""Below every threshold."""
OFF = 2.0
"""Above every probability."""


class Levels(NamedTuple):
    """A number for each action: a threshold, or the risk that is held against it."""

    warn: float
    pause: float
    block: float


class Margin(NamedTuple):
    verdict: DriftAssessment
    floor: InterventionAction
    """The action at any thresholds: from a list, an error, or a monitor's own rule."""
    risks: Levels
    """The highest probability that may bring about each action. A read has one only for WARN."""
    cause: str
    """What would stop the call: a monitor's name, or "(list)", "(error)" or "(repeat)"."""
    targets: tuple[Target, ...]
    links: tuple[Target, ...]


def thresholds_of(config: PolicyConfig) -> Levels:
    """From which probability each action, or a stricter one, is taken."""
    return Levels._make(
        min((t.prob_threshold for t in config.thresholds if t.action >= action), default=OFF)
        for action in (WARN, PAUSE, BLOCK)
    )


class MarginReplayer:
    def __init__(self, config: PolicyConfig) -> None:
        self._config, self._thresholds, self._probe = config, thresholds_of(config), _Probe()
        self._replayer = Replayer(config, [self._probe])

    def margins(self, run: Mapping[str, Any]) -> tuple[list[Margin], str]:
        """One for each call, and the run's task type."""
        session = self._replayer.session(run)
        found: list[Margin] = []
        blocked = NEVER
        for verdict in replay(run, session):
            step, self._probe.step = self._probe.step, None
            found.append(margin := self._margin(verdict, step, blocked))
            if verdict.action is BLOCK:
                blocked = max(blocked, margin.risks.block)
        return found, session.task_type

    def _margin(self, verdict: DriftAssessment, step: Step | None, blocked: float) -> Margin:
        """`blocked` is the highest risk for which an earlier call was blocked."""
        if step is None:  # No monitor was asked, so no threshold had a say.
            cause = "(error)" if verdict.error else "(list)"
            return Margin(verdict, verdict.action, Levels(NEVER, NEVER, NEVER), cause, (), ())
        floor, risks, cause = _weigh(step.readings, step.effect)
        if verdict.error and self._config.on_error > floor:
            floor = self._config.on_error
            cause = "(error)" if floor >= PAUSE else cause
        if verdict.action >= PAUSE > floor and risks.pause < self._thresholds.pause:
            # It repeats a blocked call, and is stopped for as long as that one is.
            cause = "(repeat)"
            if blocked == NEVER:
                floor = verdict.action
            risks = risks._replace(pause=max(risks.pause, blocked))
        facts = step._facts
        return Margin(verdict, floor, risks, cause, tuple(facts.targets), tuple(facts.links))


def _weigh(
    readings: Mapping[str, Reading], effect: Effect
) -> tuple[InterventionAction, Levels, str]:
    floor, risks, by_rule, by_risk = LOG_ONLY, [NEVER] * 3, "", ""
    for name, reading in readings.items():
        limit = WARN if effect is Effect.READ and not reading.stops_reads else BLOCK
        if (least := min(reading.action or LOG_ONLY, limit)) > floor:
            floor, by_rule = least, name
        for place, action in enumerate((WARN, PAUSE, BLOCK)):
            risk = reading.probability
            if risk is not None and action <= min(reading.at_most, limit) and risk > risks[place]:
                risks[place] = risk
                by_risk = name if action is PAUSE else by_risk
    return floor, Levels(*risks), by_rule if floor >= PAUSE else by_risk


class _Probe:
    """A monitor with no opinion. It is asked last, and keeps what the others said."""

    name = "(margins)"

    def __init__(self) -> None:
        self.step: Step | None = None

    @hookimpl(tryfirst=True)
    def driftguard_monitors(self) -> list[Monitor]:
        return [self]

    def read(self, step: Step) -> None:
        self.step = step
