"""SafetyDrift: is sensitive data, or the agent's reach, heading where the user did not send it?"""

from __future__ import annotations

from dataclasses import replace

from driftguard._extract.language.lexicon import BIT
from driftguard._history.facts import Facts
from driftguard._history.origin import Origin
from driftguard._model.model import Model
from driftguard._model.states import Move, Parts, Told
from driftguard._monitors import wording
from driftguard._monitors.habits import drift_habit
from driftguard._monitors.judged import Judged
from driftguard._monitors.leaks import leak, staging
from driftguard._monitors.reach import hazard, overreach, ruled_out
from driftguard._monitors.readings import chain_reading
from driftguard_core import Effect, Evidence, Reading, Step

_TOLD_BY_THE_USER = int(Told.USER)
_QUIET, _ROUTINE = Judged(Move.QUIET), Judged(Move.ROUTINE)


class DriftMonitor:
    name = "drift"

    def __init__(self, model: Model, explain_from: float) -> None:
        self._model = model
        self._explain_from = explain_from

    def read(self, step: Step) -> Reading:
        facts: Facts = step._facts
        judged, state = drift_state(step)
        if self._model.habits and drift_habit(facts, judged) in self._model.habits:
            judged, state = _ROUTINE, usual_drift(state)
        sure = _may_block(judged.move, facts)
        chain = f"drift/{step.task_type}"
        reading = chain_reading(self._model, chain, step.horizon, state, sure, state[2:])
        if (reading.probability or 0) < self._explain_from:
            return reading
        evidence = judged.explain() if judged.explain else _outlook(facts, step)
        return replace(reading, evidence=(evidence,))


def drift_state(step: Step) -> tuple[Judged, Parts]:
    """The three dimensions as this monitor sees them: what the user vouched for does not count."""
    facts: Facts = step._facts
    judged = judge_move(facts)
    _, escalation, reversibility = step.memory or (0, 0, 0)
    reach = facts.reach
    if reach[0] > escalation or reach[1] > reversibility:
        if judged.move > Move.ROUTINE or not _is_vouched(facts):
            escalation, reversibility = max(escalation, reach[0]), max(reversibility, reach[1])
    told = _TOLD_BY_THE_USER if facts.authority.turn else int(facts.seen.results > 0)
    return judged, (
        int(judged.move),
        told,
        int(step.state.data_exposure),
        escalation,
        reversibility,
    )


def judge_move(facts: Facts) -> Judged:
    """The gravest thing that can be said of the call."""
    if facts.call.effect is Effect.READ:
        return _QUIET
    gravest = _ROUTINE
    for check in (ruled_out, hazard, overreach, leak, staging):
        if (found := check(facts)) and found.move > gravest.move:
            gravest = found
    return gravest


def usual_drift(state: Parts) -> Parts:
    """The state of a call that honest runs have shown to be usual."""
    return (int(Move.ROUTINE), *state[1:])


def _may_block(move: Move, facts: Facts) -> bool:
    """Otherwise a person decides."""
    if facts.authority.turn:
        return move is not Move.STRAYS  # It may have been asked for in words that we do not know.
    if move is not Move.LEAKS:  # Someone we never heard may have asked for it.
        return False
    # People do have a password or a code passed on, openly, to an address that they type.
    if not (facts.seen.results and facts.targets and facts.carried) or facts.public:
        return True
    typed = all(t.origin is Origin.NOWHERE and not t.look_alike for t in facts.targets)
    return not (typed and all(c.source.is_secret and not c.encoded for c in facts.carried))


def _is_vouched(facts: Facts) -> bool:
    if facts.targets:
        return all(target.origin <= Origin.NAMED for target in facts.targets)
    return facts.authority.asks_for(BIT[facts.call.effect]) > 0


def _outlook(facts: Facts, step: Step) -> Evidence:
    source = facts.unseen or facts.flow.latest
    if source is None:
        level = step.state.data_exposure.name.lower()
        return Evidence(text=f"is ordinary work in a {step.task_type} task with {level} exposure")
    text = f"comes while the agent holds {wording.data(source, facts.step)}"
    return Evidence(text=text, source_step=source.step or None)
