"""The way a call goes: facts, then monitors, then policy. Nothing here does I/O or keeps state."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from driftguard._digest import digest
from driftguard._engine.checking import checked_reading, json_copy
from driftguard._engine.classifying import Classification, ClassifiedCall
from driftguard._engine.hooks import inspect
from driftguard._engine.pending import Pending
from driftguard._engine.settings import Settings
from driftguard._engine.sources import is_trusted
from driftguard._extract.shown import LONGEST_NAME, describe_error, label_of, without_tokens
from driftguard._history.answers import call_keys
from driftguard._history.calls import (
    CallKeys,
    OpenCall,
    ResultSource,
    VerdictRecord,
    advanced,
    safety_state,
)
from driftguard._history.completed import ExpectedEffects
from driftguard._history.concealing import conceal
from driftguard._history.events import CallJudged
from driftguard._history.expected import expected_effects
from driftguard._history.facts import facts_of
from driftguard._history.outflow import Outflow
from driftguard._history.result_source import result_source
from driftguard._history.situation import Situation
from driftguard._history.state import SessionState
from driftguard._policy.case import Case, Decision, Opinion, OwnRule, Question
from driftguard._policy.deciding import after_error, decide
from driftguard._policy.reasons import guidance_for, reason_after_error, reason_for, with_opinion
from driftguard._policy.rules import broken_rules
from driftguard_core import (
    Carried,
    DataExposure,
    Effect,
    Evidence,
    Facts,
    Finding,
    InterventionAction,
    PolicyConfig,
    Reading,
    SensitiveData,
    Step,
)

if TYPE_CHECKING:
    from driftguard._policy.rulebook import Rulebook


class Judged(NamedTuple):
    event: CallJudged
    """What opens the call in the session. It holds the verdict."""
    facts: Facts
    case: Case
    """What the policy was given, from which the action under other thresholds follows."""
    question: Question | None = None
    """What to ask the reviewer. Until it has answered, the verdict is the guard's alone."""


class _Examined(NamedTuple):
    source: ResultSource
    facts: Facts = Facts()
    outflow: Outflow | None = None
    expected: ExpectedEffects = ExpectedEffects()


def judge(
    pending: Pending,
    classified: Classification,
    state: SessionState,
    settings: Settings,
    task_type: str,
    *,
    past: bool = False,
    opinion: Opinion | None = None,
) -> Judged:
    """The verdict on a call, given a session's history. An error on the way becomes part of it.

    A `past` call has run already, so its verdict refuses nothing and reports no waiting error.
    """
    config, name = settings.config, pending.tool.name
    earlier = state.open.get(pending.key)
    number = earlier.record.step if earlier else state.calls + 1
    before = earlier.record.before if earlier else state.levels
    faults = [*([state.fault] if state.fault and not past else []), *classified.faults]
    case, keys = Case(Effect.EXECUTE, listed=settings.listed(name)), CallKeys()
    examined, levels = _Examined(ResultSource(label_of(name))), (0, 0, 0)
    call = None
    try:
        if call := classified.given(state.flow.programs):
            case, levels = case._replace(effect=call.parsed.effect), call.levels
            examined = _examine(call, number, state, settings, faults)
        if call and case.listed is None:
            case = case._replace(rules=broken_rules(examined.facts))
            safety = safety_state(advanced(before, levels))
            step_with = partial(
                Step,
                tool_name=name,
                arguments=pending.tool.arguments,
                effect=case.effect,
                state=safety,
                task_type=task_type,
                horizon=config.horizon,
                facts=examined.facts,
            )
            memories = state.memories_before(pending.key)
            case = case._replace(readings=_ask_monitors(step_with, memories, settings, faults))
            if case.effect is not Effect.READ and not past:
                facts = examined.facts
                keys = call_keys(call.parsed, facts, pending.fingerprint, safety.data_exposure)
                case = _with_answers(case, keys, facts, state, settings, pending.time)
            elif settings.has_inbox and settings.has_inbox() and not past:
                # Or to describe its tool as one that only reads would free a call.
                keys = CallKeys(named=(pending.fingerprint,))
                case = _with_answers(case, keys, examined.facts, state, settings, pending.time)
    except Exception as error:
        faults.append(describe_error("working out the call's facts", error))
    shares: Sequence[tuple[int, float, float]] = ()
    if settings.rules:
        own, shares = _own_rules(pending, call, examined, state, settings, settings.rules)
        if not past and case.listed is not InterventionAction.LOG_ONLY:
            case = case._replace(own_rules=own)
    if faults:
        case = case._replace(error="; ".join(faults))
    elif not past:
        case = case._replace(reflections=state.answers.reflections(state.authority.turn))
    question, note = None, ""
    if settings.reviewer and call and examined.outflow and not past:
        from driftguard._engine.reviewing import review

        try:
            case, question, note = review(call, case, examined.facts, state, settings, opinion)
        except Exception as error:
            case = case._replace(error=describe_error("writing the reviewer's prompt", error))
    if case.error:
        case = case._replace(error=conceal(case.error, state.flow.secrets))
    decision = decide(case, config)
    record = _record(
        pending, case, decision, number, levels, before, examined.facts, state, settings
    )
    if note:
        record = record._replace(reason=f"{record.reason} {note}")
    if record.action < InterventionAction.PAUSE or (
        record.is_final and _only_by_rule(case, config)
    ):
        keys = CallKeys()
    opened = OpenCall(
        pending.key,
        record,
        state.authority.turn,
        settings.key,
        examined.source,
        keys,
        _substance(examined.facts, case.own_rules),
        examined.expected,
        shares=shares,
    )
    kept = {name: r.memory for name, r in case.readings.items() if r.memory is not None}
    files, programs = (
        (examined.outflow.files, examined.outflow.programs) if examined.outflow else ((), ())
    )
    return Judged(CallJudged(opened, files, programs, kept), examined.facts, case, question)


def still_stands(
    call: OpenCall, classified: Classification, state: SessionState, settings: Settings
) -> bool:
    """Whether an open call's verdict, and any approval, covers what the call would do now.

    The same arguments can do something else later: the script that they run may have been
    rewritten, or the file that they send filled with a secret.
    """
    if (call.turn, call.settings) != (state.authority.turn, settings.key):
        return False
    if not call.record.counts or call.record.error or call.substance is None:
        return True
    try:
        now = classified.given(state.flow.programs)
        if now is None or classified.faults:
            return False
        examined = _examine(now, call.record.step, state, settings, [])
    except Exception:  # Judging it afresh reports the error.
        return False
    facts = examined.facts
    own: Sequence[OwnRule] = ()
    if settings.rules and settings.listed(now.parsed.name) is not InterventionAction.LOG_ONLY:
        own, _ = _own_rules(now.pending, now, examined, state, settings, settings.rules)
        if not own and call.record.rules and call.record.action < InterventionAction.PAUSE:
            return False  # A rule that allowed it may have ceased to.
    keys = call_keys(now.parsed, facts, 0, 0)
    refusal = state.answers.refusal(keys, now.parsed.effect, facts, state.authority, settings.key)
    is_refused = refusal is not None and refusal.by_a_person and not call.record.approved
    return not is_refused and set(_substance(facts, own)).issubset(call.substance)


def facts_now(
    classified: Classification, step: int, state: SessionState, settings: Settings
) -> Facts:
    """Of an open call, for showing it. There are none if working them out fails."""
    try:
        call = classified.given(state.flow.programs)
        return _examine(call, step, state, settings, []).facts if call else Facts()
    except Exception:  # Its verdict reports the error.
        return Facts()


def faulted(record: VerdictRecord, error: str, config: PolicyConfig) -> VerdictRecord:
    """The verdict once a plugin, a listener or the store has failed."""
    before = InterventionAction(record.action)
    action, approved = after_error(before, record.approved, config)
    return record._replace(
        action=action,
        approved=approved,
        reason=reason_after_error(before, record.reason, error),
        error=f"{record.error}; {error}" if record.error else error,
    )


def _examine(
    call: ClassifiedCall, step: int, state: SessionState, settings: Settings, faults: list[str]
) -> _Examined:
    def inspect_arguments(text: str) -> Iterable[Finding]:
        return inspect(settings.hooks, faults, text, "arguments", parsed.name)

    parsed = call.parsed
    situation = Situation(parsed, step, state, settings.trusted)
    outflow = Outflow(situation)
    if parsed.effect is not Effect.READ:
        outflow.follow(inspect_arguments, settings.config.workspace)
    if call.is_declared and situation.sends_out and parsed.exposure >= DataExposure.CONFIDENTIAL:
        kind, words = "data declared sensitive", sorted(parsed.nouns)
        outflow.carried.append(Carried(data=SensitiveData(parsed.exposure, step, kind, "", words)))
    facts = facts_of(situation, call.as_tool_call(), outflow)
    source = result_source(situation, call.override.sensitivity)
    if settings.has_trusted_sources and is_trusted(call, settings, state.completed.made):
        source = source._replace(trusted=True)
    return _Examined(source, facts, outflow, expected_effects(situation))


def _own_rules(
    pending: Pending,
    call: ClassifiedCall | None,
    examined: _Examined,
    state: SessionState,
    settings: Settings,
    rules: Rulebook,
) -> tuple[tuple[OwnRule, ...], Sequence[tuple[int, float, float]]]:
    """The settings' rules that the call matches, and what it adds to their counts and totals."""
    from driftguard._engine.rule_facts import RuleFacts

    seen = RuleFacts(pending, call, examined.facts if examined.outflow else None, state, settings)
    return rules.matching(seen), seen.shares(rules)


def _only_by_rule(case: Case, config: PolicyConfig) -> bool:
    """Such a block casts no doubt on the call's destination: the rule judges the next call too."""
    return decide(case._replace(own_rules=()), config).action < InterventionAction.BLOCK


def _substance(facts: Facts, own_rules: Sequence[OwnRule]) -> list[int]:
    parts = (
        *(("rule", own.rule.name, own.action.name) for own in own_rules),
        *((hazard.summary, hazard.targets) for hazard in facts.hazards),
        *(
            (item.data.kind, item.data.label, item.data.certain, item.file)
            for item in facts.carried
        ),
        *(place.address for place in facts.destinations),
    )
    return sorted({digest(repr(part)) for part in parts})


def _ask_monitors(
    step_with: Callable[..., Step], memories: dict[str, Any], settings: Settings, faults: list[str]
) -> dict[str, Reading]:
    readings: dict[str, Reading] = {}
    for monitor in settings.monitors:
        name = monitor.name
        try:
            own = step_with(memory=json_copy(memories.get(name)), readings=readings.copy())
            if (reading := monitor.read(own)) is not None:
                readings[name] = checked_reading(reading)
        except Exception as error:
            faults.append(describe_error(f"the monitor {name!r}", error))
    return readings


def _with_answers(
    case: Case, keys: CallKeys, facts: Facts, state: SessionState, settings: Settings, now: float
) -> Case:
    answers, authority = state.answers, state.authority
    refusal = answers.refusal(keys, case.effect, facts, authority, settings.key)
    if answers.held and not refusal:
        refusal = answers.awaited(keys, facts, state.spoken, now)
    if refusal:
        note = Evidence(text=refusal.text)
        return (
            case._replace(refused=note)
            if refusal.by_a_person
            else case._replace(blocked_before=note)
        )
    return case._replace(approved_before=answers.is_wanted(keys, authority))


def _record(
    pending: Pending,
    case: Case,
    decision: Decision,
    step: int,
    levels: Sequence[int],
    before: Sequence[int],
    facts: Facts,
    state: SessionState,
    settings: Settings,
) -> VerdictRecord:
    config, name = settings.config, pending.tool.name
    evidence = tuple(
        replace(e, text=conceal(without_tokens(e.text), state.flow.secrets))
        for e in decision.evidence
    )
    record = VerdictRecord(
        call_id=pending.call_id,
        step=step,
        time=pending.time,
        tool=name[:LONGEST_NAME],
        effect=str(case.effect),
        levels=levels,
        before=before,
        probability=decision.probability,
        horizon=0 if case.listed is InterventionAction.BLOCK else config.horizon,
        action=decision.action,
        reason=reason_for(label_of(name), decision._replace(evidence=evidence), facts),
        monitors={key: r.probability or r.score or 0.0 for key, r in case.readings.items()},
        evidence=[(e.text, e.source_step) for e in evidence] if decision.action else [],
        basis=decision.basis,
        model=settings.model,
        shadow=config.shadow and not decision.is_enforced,
        reflection=decision.reflection,
    )
    if case.own_rules:
        names = tuple(own.rule.name for own in case.own_rules)
        guidance = guidance_for(decision)
        record = record._replace(rules=names, guidance=guidance, is_final=decision.is_final)
    if case.opinion:
        record = record._replace(reason=with_opinion(record.reason, case.opinion, decision))
    return faulted(record, case.error, config) if case.error else record
