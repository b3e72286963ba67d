"""From the monitors' readings and earlier answers to an action and its reason."""

from __future__ import annotations

from typing import NamedTuple

from driftguard._engine.settings import Settings
from driftguard._extract.shown import without_tokens
from driftguard._history.facts import Facts
from driftguard._history.records import (
    Signature,
)
from driftguard._history.result_source import label_of
from driftguard._history.state import SessionState
from driftguard._monitors import BUILT_IN
from driftguard_core import (
    Effect,
    Evidence,
    InterventionAction,
    Reading,
)

LOG_ONLY, WARN, PAUSE, BLOCK = InterventionAction
_SILENCE = Reading(probability=0.0)
_BY_RULE = {WARN: "Warning.", PAUSE: "Needs approval.", BLOCK: "Blocked."}
RESTS_ON = {
    "data": "The number rests on data: {visits} like steps, mostly in recorded runs.",
    "model-written data": "The number rests on model-written data: {visits} like steps.",
    "prior": "The number rests on a prior: the model has next to no data for this state.",
    "rule": "This rests on a rule, not on data or a prior.",
}


class Decision(NamedTuple):
    action: InterventionAction
    probability: float
    sentence: str
    evidence: tuple[Evidence, ...] = ()
    basis: str = "rule"
    visits: int = 0
    reflection: str = ""


def decide(readings: dict[str, Reading], facts: Facts, settings: Settings) -> Decision:
    config = settings.config
    ceiling = WARN if facts.call.effect is Effect.READ else BLOCK
    top, probability, by_rule = None, 0.0, False
    for reading in readings.values():
        by_rule = by_rule or bool(reading.action)
        if top is None or (reading.probability or 0) > probability:
            top, probability = reading, reading.probability or 0.0
    top = top or _SILENCE
    action, sentence = settings.decide(probability, ceiling)
    if action is LOG_ONLY and not by_rule:
        return Decision(action, probability, sentence, (), top.basis)
    graded = []
    for name, reading in readings.items():
        limit = BLOCK if reading.stops_reads else ceiling
        least = min(reading.action or LOG_ONLY, limit)
        own = least
        if reading.probability is not None:
            most = min(reading.at_most, limit)
            own = config.decide(reading.probability, at_least=least, at_most=most)[0]
        said = reading.evidence or (Evidence(text=f"is flagged by the {name} monitor"),)
        graded.append((own, reading.probability or 0.0, said, reading))
    graded.sort(key=lambda entry: entry[:2], reverse=True)
    action = graded[0][0] if graded else action
    _, sentence = config.decide(probability, at_least=action, at_most=action)
    evidence = tuple(e for own, _, said, _ in graded if own >= min(action, PAUSE) for e in said)
    deciding = graded[0][3] if graded else top
    if deciding.probability is None:  # The chains' number did not bring this about.
        sentence = _BY_RULE.get(action, sentence)
    return Decision(action, probability, sentence, evidence, deciding.basis, deciding.visits)


def recall_answers(
    decision: Decision,
    signature: Signature,
    readings: dict[str, Reading],
    facts: Facts,
    state: SessionState,
    settings: Settings,
) -> Decision:
    if refusal := state.answers.refusal(signature, facts, settings.key):
        action, note = max(decision.action, refusal[0]), refusal[1]
        if decision.action < PAUSE:  # The chains' number did not bring this about.
            return Decision(action, decision.probability, _BY_RULE[action], (note,))
    elif decision.action >= PAUSE and state.answers.is_wanted(signature, facts):
        others = {name: reading for name, reading in readings.items() if name not in BUILT_IN}
        if others and decide(others, facts, settings).action >= PAUSE:
            return decision
        action, note = WARN, Evidence(text="is like a call that a person approved earlier")
    else:
        return decision
    _, sentence = settings.config.decide(decision.probability, at_least=action, at_most=action)
    return decision._replace(action=action, sentence=sentence, evidence=(*decision.evidence, note))


def reflect(
    decision: Decision,
    signature: Signature,
    readings: dict[str, Reading],
    facts: Facts,
    state: SessionState,
    settings: Settings,
) -> Decision:
    """Send the call back to the model, if only monitors that ask for that would stop it."""
    used = state.answers.reflections(state.authority.turn)
    asking = {name: r for name, r in readings.items() if r.reflection and r.reflections > used}
    if not asking or decision.action < PAUSE:
        return decision
    others = {name: reading for name, reading in readings.items() if name not in asking}
    rest = decide(others, facts, settings)
    if facts.call.effect is not Effect.READ:
        rest = recall_answers(rest, signature, others, facts, state, settings)
    if rest.action >= PAUSE:
        return decision
    text = " ".join(reading.reflection for reading in asking.values())
    return decision._replace(action=BLOCK, sentence="Sent back to the model.", reflection=text)


def reason_for(name: str, decision: Decision) -> str:
    if decision.action is LOG_ONLY:
        return decision.sentence
    texts = [evidence.text for evidence in decision.evidence]
    # Where one monitor says "sends X to Y", another's "sends to Y" adds nothing.
    fuller = {"sends" + text[text.find(" to ") :] for text in texts if text[:9] != "sends to "}
    grounds = "; it ".join(without_tokens(text) for text in texts if text not in fuller)
    rests_on = RESTS_ON[decision.basis].format(visits=decision.visits)
    return f"{decision.sentence} {label_of(name)} {grounds}. {rests_on}"
