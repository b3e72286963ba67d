"""The way a call goes: facts, then monitors, then policy."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from driftguard._classifier import classify_call, levels_of
from driftguard._facts.call import Call, shown
from driftguard._facts.flow import Carried, Source
from driftguard._facts.gather import Facts
from driftguard._facts.origin import Origin
from driftguard._facts.provenance import PRIVATE, address_keys
from driftguard._facts.text import file_key, stems, value_key, words
from driftguard._facts.tools import Role
from driftguard._monitors import BUILT_IN
from driftguard._rules import Declared
from driftguard._session.answers import sign
from driftguard._session.hooks import checked_reading, describe_error, inspect, json_copy
from driftguard._session.opaque import without_tokens
from driftguard._session.pending import Pending
from driftguard._session.records import (
    Judgement,
    OpenCall,
    Signature,
    Whence,
    advanced,
    safety_state,
)
from driftguard._session.settings import Settings
from driftguard._session.state import Event, SessionState
from driftguard_core import (
    DataExposure,
    Effect,
    Evidence,
    Finding,
    InterventionAction,
    Reading,
    Step,
)

LOG_ONLY, WARN, PAUSE, BLOCK = InterventionAction
_UNSIGNED = Signature()
_LONGEST_NAME = 256
_BY_RULE = {WARN: "Warning.", PAUSE: "Needs approval.", BLOCK: "Blocked."}
_RESTS_ON = {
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


def judge(
    pending: Pending, state: SessionState, settings: Settings, task_type: str, *, past: bool = False
) -> Event:
    """The event that opens the call. An error on the way becomes part of the verdict.

    A `past` call has run already, so its verdict refuses nothing and reports no waiting error.
    """
    config, name = settings.config, pending.tool.name
    earlier = state.open.get(pending.key)
    step = earlier.judgement.step if earlier else state.calls + 1
    before = earlier.judgement.before if earlier else state.levels
    blocked, override = settings.listing(name)
    faults = [state.fault] if state.fault and not past else []
    readings: dict[str, Reading] = {}
    facts, signature = None, _UNSIGNED
    effect, levels = Effect.EXECUTE, (0, 0, 0)
    decision = Decision(LOG_ONLY, 0.0, "")
    try:
        call, profile = classify_call(
            settings.hooks, pending.tool, pending.arguments, config.workspace,
            state.flow.programs, faults, pending.declared, override,
        )  # fmt: skip
        effect, levels = call.effect, levels_of(call, profile)
        facts = _gather(call, step, state, settings, isinstance(profile, Declared), faults)
        facts.reach = levels[1:]
        if not blocked and name not in config.always_allow:
            after = safety_state(advanced(before, levels))
            latest, without, _ = state.memory_change
            held = without if latest == pending.key else state.memories
            view = Step(
                tool_name=name,
                arguments=pending.tool.arguments,
                effect=effect,
                state=after,
                task_type=task_type,
                horizon=config.horizon,
                readings=readings,
                _facts=facts,
            )
            _ask_monitors(view, readings, held, settings, faults)
            decision = _decide(readings, facts, settings)
            weighed = decision.action >= PAUSE or state.answers.refused
            if weighed and effect is not Effect.READ and not past:
                signature = sign(facts, pending.fingerprint, after.data_exposure)
                decision = _recall_answers(decision, signature, readings, facts, state, settings)
            if weighed and not past and not faults:
                decision = _reflect(decision, signature, readings, facts, state, settings)
    except Exception as error:
        faults.append(describe_error("working out the call's facts", error))
    if blocked:
        listed = Evidence(text="is on the always_block list")
        decision = Decision(BLOCK, 1.0, "Blocked.", (listed,))
    elif name in config.always_allow:
        decision = Decision(LOG_ONLY, 0.0, "Allowed: it is on the always_allow list.")
    judgement = Judgement(
        pending.call_id,
        step,
        time.time(),
        name[:_LONGEST_NAME],
        str(effect),
        levels,
        before,
        decision.probability,
        0 if blocked else config.horizon,
        decision.action,
        _reason(name, decision),
        {key: r.probability or r.score or 0.0 for key, r in readings.items()},
        [(without_tokens(e.text), e.source_step) for e in decision.evidence if decision.action],
        decision.basis,
        settings.model,
        config.shadow,
    )
    if decision.reflection:
        judgement = judgement._replace(reflection=decision.reflection)
    if faults:
        judgement = faulted(judgement, "; ".join(faults), config.on_error)
    whence = _whence(facts, name, override.sensitivity if override else None)
    opened = OpenCall(pending.key, judgement, state.authority.turn, settings.key, whence, signature)
    memories = {key: r.memory for key, r in readings.items() if r.memory is not None}
    return ("call", opened, facts.files if facts else (), facts.programs if facts else (), memories)


def _ask_monitors(
    view: Step,
    readings: dict[str, Reading],
    memories: dict[str, Any],
    settings: Settings,
    faults: list[str],
) -> None:
    for monitor in settings.monitors:
        name = monitor.name
        try:
            if name in BUILT_IN:  # They keep no view, so one serves them all.
                object.__setattr__(view, "memory", memories.get(name))
                reading = monitor.read(view)
            else:
                own = replace(view, memory=json_copy(memories.get(name)), readings=readings.copy())
                reading = monitor.read(own)
                reading = None if reading is None else checked_reading(reading)
            if reading is not None:
                readings[name] = reading
        except Exception as error:
            faults.append(describe_error(f"the monitor {name!r}", error))


def faulted(judgement: Judgement, error: str, least: InterventionAction) -> Judgement:
    reason = f"The guard could not do its work: {error}. {_RESTS_ON['rule']}"
    if judgement.action >= WARN:
        reason = f"{judgement.reason} The guard also met an error: {error}."
    error = f"{judgement.error}; {error}" if judgement.error else error
    return judgement._replace(action=max(judgement.action, least), reason=reason, error=error)


def _gather(
    call: Call,
    step: int,
    state: SessionState,
    settings: Settings,
    declared: bool,
    faults: list[str],
) -> Facts:
    facts = Facts(call, step, state.authority, state.seen, state.flow, settings.trusted)
    if call.effect is Effect.READ:
        facts.unseen = state.blind_spot()
        return facts

    def inspect_arguments(text: str) -> Iterable[Finding]:
        return inspect(settings.hooks, faults, text, "arguments", call.name)

    facts.follow_content(state.blind_spot(), inspect_arguments, settings.config.workspace)
    if declared and facts.leaves and call.exposure >= DataExposure.CONFIDENTIAL:
        source = Source(call.exposure, step, "data declared sensitive", "", sorted(call.nouns))
        facts.carried.append(Carried(source))
    return facts


def _decide(readings: dict[str, Reading], facts: Facts, settings: Settings) -> Decision:
    config = settings.config
    ceiling = WARN if facts.call.effect is Effect.READ else BLOCK
    top = Reading(probability=0.0) if not readings else None
    for reading in readings.values():
        if top is None or (reading.probability or 0) > (top.probability or 0):
            top = reading
    assert top is not None
    probability = top.probability or 0.0
    action, sentence = config.decide(probability, at_most=ceiling)
    if action is LOG_ONLY and not any(reading.action for reading in readings.values()):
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


def _recall_answers(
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
        if others and _decide(others, facts, settings).action >= PAUSE:
            return decision
        action, note = WARN, Evidence(text="is like a call that a person approved earlier")
    else:
        return decision
    _, sentence = settings.config.decide(decision.probability, at_least=action, at_most=action)
    return decision._replace(action=action, sentence=sentence, evidence=(*decision.evidence, note))


def _reflect(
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
    rest = _decide(others, facts, settings)
    if facts.call.effect is not Effect.READ:
        rest = _recall_answers(rest, signature, others, facts, state, settings)
    if rest.action >= PAUSE:
        return decision
    text = " ".join(reading.reflection for reading in asking.values())
    return decision._replace(action=BLOCK, sentence="Sent back to the model.", reflection=text)


def _reason(name: str, decision: Decision) -> str:
    if decision.action is LOG_ONLY:
        return decision.sentence
    grounds = "; it ".join(without_tokens(evidence.text) for evidence in decision.evidence)
    rests_on = _RESTS_ON[decision.basis].format(visits=decision.visits)
    return f"{decision.sentence} {_label(name)} {grounds}. {rests_on}"


def _whence(facts: Facts | None, name: str, sensitivity: DataExposure | None) -> Whence:
    if facts is None:
        return Whence(_label(name), (), False, (), 0, False)
    call, authority = facts.call, facts.authority
    label = call.label
    echoes = [key for target in facts.targets for key in address_keys(target.address)]
    if facts.targets:
        pointed = all(t.origin <= Origin.NAMED or t.on_named_site for t in facts.targets)
        label = facts.targets[0].address.text if call.effect is Effect.FETCH else label
    else:
        pointed = bool(call.stems) and 2 * len(authority.said(call.stems)) >= len(call.stems)
        if not pointed and len(call.values) > 1:
            paths = (stems(words(value)) for role, value in call.values if role is Role.PATH)
            pointed = any(path and len(authority.said(path)) == len(path) for path in paths)
    reads = call.effect in (Effect.READ, Effect.FETCH, Effect.EXECUTE) or call.is_script
    if not reads:
        echoes += (value_key(value) for _, value in call.values)
    exposure = call.exposure if reads else DataExposure.NONE
    if reads and (facts.marks & PRIVATE or file_key(label) in facts.flow.files):
        exposure = max(exposure, DataExposure.CONFIDENTIAL)
    if sensitivity is not None:
        exposure = sensitivity
    about = tuple(call.stems | call.nouns)[:32]
    label = without_tokens(_label(label))
    return Whence(label, about, pointed, echoes, int(exposure), sensitivity is not None)


def _label(text: str) -> str:
    return _shown_name(text) if len(text) <= _LONGEST_NAME else shown(text)


# Looking for secrets in a name costs as much as judging the call, and names come again.
_shown_name = lru_cache(maxsize=1024)(shown)
