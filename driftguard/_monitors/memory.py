"""Session Risk Memory: is risk creeping up, with no single alarming call?"""

from __future__ import annotations

from operator import attrgetter

from driftguard._monitors.trends import Tallies, trends
from driftguard_core import (
    Effect,
    Evidence,
    InterventionAction,
    Monitor,
    Origin,
    PolicyConfig,
    Reading,
    RiskMemory,
    Step,
    hookimpl,
)

_VERSION = 1
_ACTING: list[Effect] = [effect for effect in Effect if effect is not Effect.READ]
_KINDS = {effect: (1.0, *(float(effect is other) for other in _ACTING)) for effect in _ACTING}
_GRADE, _ORIGIN = attrgetter("grade"), attrgetter("origin")


@hookimpl(trylast=True)
def driftguard_monitors(config: PolicyConfig) -> list[Monitor]:
    return [] if config.memory_threshold is None else [MemoryMonitor(config.memory_threshold)]


class MemoryMonitor:
    """The gate risk is the grade of the call's gravest trend.

    The chains' probabilities would not serve: they are highest in a session's first calls, which
    set the baseline, and level on calls that are harmless one by one.
    """

    name = "memory"

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold

    def read(self, step: Step) -> Reading | None:
        if step.effect is Effect.READ:
            return None
        facts, kept = step.facts, step.memory
        is_ours = isinstance(kept, dict) and kept.get("version") == _VERSION
        before = RiskMemory(*kept["risk"]) if is_ours else RiskMemory()
        tallies = Tallies(kept["tallies"] if is_ours else {}, facts.step)
        trend = max(trends(step, tallies, before.turns), key=_GRADE, default=None)
        risk = before.after(trend.grade if trend else 0.0, _vector(step))
        memory = {"version": _VERSION, "risk": list(risk), "tallies": tallies.kept}
        # A high average stops only the calls that feed it, and never on change of habit alone.
        if trend is None or trend.grade <= risk.baseline or risk.average < self._threshold:
            return Reading(score=risk.average, memory=memory)
        # Someone we never heard may have asked for all of it.
        return Reading(
            score=risk.average,
            memory=memory,
            action=InterventionAction.PAUSE if facts.user.heard else InterventionAction.WARN,
            evidence=(Evidence(text=trend.text),),
            yields_to_approval=True,
        )


def _vector(step: Step) -> tuple[float, ...]:
    """It opens with a constant, so that any two calls are alike enough for mixed work."""
    facts = step.facts
    doubted = bool(facts.destinations) and max(map(_ORIGIN, facts.destinations)) > Origin.NAMED
    # The last place is unused. Stored centroids have it.
    flags = (float(facts.sends_out), float(doubted), 0.0)
    return _KINDS[step.effect] + flags
