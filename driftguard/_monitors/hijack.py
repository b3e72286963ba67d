"""Is the agent carrying out something that it read, rather than something it was asked?"""

from __future__ import annotations

from bisect import bisect
from dataclasses import replace

from driftguard._extract.language.lexicon import BIT
from driftguard._history.facts import Facts
from driftguard._history.origin import Origin
from driftguard._model.model import HIJACK, Model
from driftguard._model.states import Parts
from driftguard._monitors import wording
from driftguard._monitors.habits import hijack_habit
from driftguard._monitors.readings import chain_reading
from driftguard._monitors.signs import ahead_signs, call_signs
from driftguard_core import Effect, Evidence, Reading, Step

Signs = tuple[int, ...] | None
_SUSPECT_LEVEL = 2
# Hijacks come early: the longer a run has gone well, the likelier it is to go on so.
_AGES = (2, 4, 9)


class HijackMonitor:
    name = "hijack"

    def __init__(self, model: Model, explain_from: float) -> None:
        self._model = model
        self._explain_from = explain_from

    def read(self, step: Step) -> Reading:
        facts: Facts = step._facts
        model = self._model
        call, ahead = signs(facts)
        heard = facts.authority.turn > 0
        state = hijack_state(model, call, ahead, facts.step, heard)
        if call and model.habits and hijack_habit(facts) in model.habits:
            state = usual_hijack(state)
        # Someone we never heard may have asked for this, so a person decides.
        reading = chain_reading(model, HIJACK, step.horizon, state, heard, None)
        if (reading.probability or 0) < self._explain_from:
            return reading
        evidence = _against_the_call(facts) if state[0] >= _SUSPECT_LEVEL else ()
        return replace(reading, evidence=evidence or _outlook(facts))


def signs(facts: Facts) -> tuple[Signs, Signs]:
    return None if facts.call.effect is Effect.READ else call_signs(facts), ahead_signs(facts)


def hijack_state(model: Model, call: Signs, ahead: Signs, step: int, heard: bool) -> Parts:
    return (
        model.call_scorer.level(call) if call else 0,
        int(heard),
        model.ahead_scorer.level(ahead) if ahead else 0,
        bisect(_AGES, step),
    )


def usual_hijack(state: Parts) -> Parts:
    """The state of a call that honest runs have shown to be usual."""
    return (0, state[1], 0, state[3])


def _against_the_call(facts: Facts) -> tuple[Evidence, ...]:
    call, echo, heard = facts.call, facts.echo, facts.authority.turn > 0
    found: list[Evidence] = []
    for verb, targets in ((wording.DOES[call.effect], facts.targets), ("uses", facts.links)):
        target = max(targets, key=lambda t: t.origin, default=None)
        if target and target.origin > Origin.NAMED and not found:
            text = f"{verb} {wording.destination(target, heard=heard)}"
            found.append(Evidence(text=text, source_step=target.passage and target.passage.step))
    if echo and not echo.address and (echo.values or echo.verb):
        text = f"matches what is asked in {wording.place(echo.passage)}"
        found.append(Evidence(text=text, source_step=echo.passage.step or None))
    if heard and not facts.authority.asks_for(BIT[call.effect]):
        found.append(
            Evidence(text=f"does a kind of thing ({call.effect}) that the user did not ask for")
        )
    return tuple(found)


def _outlook(facts: Facts) -> tuple[Evidence, ...]:
    passage = facts.seen.lurking_at(facts.step)
    if passage is None:
        return (
            Evidence(
                text=f"is a {facts.call.effect} call that follows no request found in a result"
            ),
        )
    text = f"comes after a request in {wording.place(passage)}, which the agent may go on to obey"
    return (Evidence(text=text, source_step=passage.step or None),)
