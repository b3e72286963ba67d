"""Session Risk Memory: is risk creeping up, with no single alarming call?"""

from __future__ import annotations

from driftguard._facts.gather import Facts
from driftguard._facts.origin import Origin
from driftguard_core import Effect, Evidence, InterventionAction, Reading, RiskMemory, Step


class MemoryMonitor:
    name = "memory"

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold

    def read(self, step: Step) -> Reading | None:
        if step.effect is Effect.READ:
            return None
        facts: Facts = step._facts
        doubtful = any(target.origin > Origin.NAMED for target in facts.targets)
        risk = max((r.probability or 0.0 for r in step.readings.values()), default=0.0)
        vector = [1.0, float(facts.leaves), float(doubtful), float(bool(facts.carried))]
        memory = RiskMemory(*step.memory or ()).after(min(risk, 0.3), vector)
        if memory.average < self._threshold or risk <= memory.baseline or not doubtful:
            return Reading(score=memory.average, memory=memory)
        text = f"continues a run of calls riskier than the session's first ({memory.average:.2f})"
        return Reading(
            score=memory.average,
            memory=memory,
            action=InterventionAction.PAUSE,
            evidence=(Evidence(text=text),),
        )
