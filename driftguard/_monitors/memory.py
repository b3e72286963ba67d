"""Session Risk Memory: is risk creeping up, with no single alarming call?"""

from __future__ import annotations

from operator import attrgetter

from driftguard._history.facts import Facts
from driftguard._history.origin import Origin
from driftguard._monitors.creep import Tallies, signs
from driftguard_core import Effect, Evidence, InterventionAction, Reading, RiskMemory, Step

_VERSION = 1
_ACTING: list[Effect] = [effect for effect in Effect if effect is not Effect.READ]
_KINDS = {effect: (1.0, *(float(effect is other) for other in _ACTING)) for effect in _ACTING}
_GRADE, _ORIGIN = attrgetter("grade"), attrgetter("origin")


class MemoryMonitor:
    """The gate risk is the grade of the call's gravest sign of creep.

    The chains' probabilities would not serve: they are highest in a session's first calls, which
    set the baseline, and level on calls that are harmless one by one.
    """

    name = "memory"

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold

    def read(self, step: Step) -> Reading | None:
        if step.effect is Effect.READ:
            return None
        facts: Facts = step._facts
        kept = step.memory
        is_ours = isinstance(kept, dict) and kept.get("version") == _VERSION
        before = RiskMemory(*kept["risk"]) if is_ours else RiskMemory()
        tallies = Tallies(kept["tallies"] if is_ours else {}, facts.step)
        sign = max(signs(facts, step.arguments, tallies, before.turns), key=_GRADE, default=None)
        risk = before.after(sign.grade if sign else 0.0, _vector(facts))
        memory = {"version": _VERSION, "risk": list(risk), "tallies": tallies.kept}
        # A high average stops only the calls that feed it, and never on change of habit alone.
        if sign is None or sign.grade <= risk.baseline or risk.average < self._threshold:
            return Reading(score=risk.average, memory=memory)
        # Someone we never heard may have asked for all of it.
        heard = facts.authority.turn > 0
        return Reading(
            score=risk.average,
            memory=memory,
            action=InterventionAction.PAUSE if heard else InterventionAction.WARN,
            evidence=(Evidence(text=sign.explain()),),
        )


def _vector(facts: Facts) -> tuple[float, ...]:
    """It opens with a constant, so that any two calls are alike enough for mixed work."""
    doubted = bool(facts.targets) and max(map(_ORIGIN, facts.targets)) > Origin.NAMED
    flags = (float(facts.leaves), float(doubted), float(bool(facts.carried)))
    return _KINDS[facts.call.effect] + flags
