"""The way a call goes: facts, then monitors, then policy. Nothing here does I/O or keeps state."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from driftguard._engine.checking import checked_reading, json_copy
from driftguard._engine.classifying import Classification, ClassifiedCall
from driftguard._engine.examining import Examined, examine, rule_facts, substance
from driftguard._engine.pending import Pending
from driftguard._engine.settings import Settings
from driftguard._extract.shown import LONGEST_NAME, describe_error, label_of, without_tokens
from driftguard._history.answers import call_keys
from driftguard._history.calls import CallKeys, OpenCall, ResultSource, VerdictRecord
from driftguard._history.concealing import conceal
from driftguard._history.events import CallJudged
from driftguard._history.levels import CallLevels
from driftguard._history.state import SessionState
from driftguard._policy.case import Case, Decision, Opinion, Question
from driftguard._policy.deciding import after_error, decide
from driftguard._policy.reasons import guidance_for, reason_after_error, reason_for, with_opinion
from driftguard._policy.rules import broken_rules
from driftguard_core import Effect, Evidence, Facts, InterventionAction, PolicyConfig, Reading, Step

if TYPE_CHECKING:
    from driftguard._policy.rulebook import Rulebook


class Judged(NamedTuple):
    """What `judge` makes of a call."""

    event: CallJudged
    """What opens the call in the session. It holds the verdict."""
    facts: Facts
    case: Case
    """What the policy was given, from which the action under other thresholds follows."""
    question: Question | None = None
    """What to ask the reviewer. Until it has answered, the verdict is the guard's alone."""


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
    builder = _CaseBuilder(pending, state, settings, past=past)
    builder.add_facts(classified, task_type)
    if settings.rules:
        builder.add_own_rules(settings.rules)
    builder.add_faults()
    if settings.reviewer and not past:
        builder.add_review(opinion)
    return builder.judged()


def faulted(record: VerdictRecord, error: str, config: PolicyConfig) -> VerdictRecord:
    """The verdict once a plugin, a listener or the store has failed."""
    before = InterventionAction(record.action)
    action, approved = after_error(before, record.approved, config)
    return record._replace(
        action=action,
        approved=approved,
        reason=reason_after_error(before, record.reason, error),
        error=record.errors_with(error),
    )


class _CaseBuilder:
    """Gathers the policy's `Case` for one call. If a stage fails, what came before it stays."""

    def __init__(
        self, pending: Pending, state: SessionState, settings: Settings, *, past: bool
    ) -> None:
        self._pending, self._state, self._settings, self._past = pending, state, settings, past
        earlier = state.open.get(pending.key)
        self._step = earlier.record.step if earlier else state.calls + 1
        self._before = earlier.record.before if earlier else state.levels
        self._faults = [state.fault] if state.fault and not past else []
        self._case = Case(Effect.EXECUTE, listed=settings.listed(pending.tool.name))
        self._call: ClassifiedCall | None = None
        self._levels = CallLevels()
        self._examined = Examined(ResultSource(label_of(pending.tool.name)))
        self._keys = CallKeys()
        self._shares: Sequence[tuple[int, float, float]] = ()
        self._question: Question | None = None
        self._note = ""
        self._is_firmly_refused = False

    def add_facts(self, classified: Classification, task_type: str) -> None:
        """The facts, and what the built-in rules, the monitors and earlier answers make of them."""
        self._faults += classified.faults
        try:
            if (call := classified.given(self._state.flow.programs)) is None:
                return
            self._call, self._levels = call, call.levels
            self._case = self._case._replace(effect=call.parsed.effect)
            self._examined = examine(call, self._step, self._state, self._settings, self._faults)
            if self._case.listed is None:
                self._case = self._case._replace(rules=broken_rules(self._examined.facts))
                self._case = self._case._replace(readings=self._ask_monitors(task_type))
                if not self._past:
                    self._add_answers(call)
        except Exception as error:
            self._faults.append(describe_error("working out the call's facts", error))

    def add_own_rules(self, rules: Rulebook) -> None:
        """The settings' rules that the call matches. Any call adds to their counts and totals."""
        facts = rule_facts(self._pending, self._call, self._examined, self._state, self._settings)
        matching, self._shares = rules.matching(facts), facts.shares(rules)
        if not self._past and self._case.listed is not InterventionAction.LOG_ONLY:
            self._case = self._case._replace(own_rules=matching)

    def add_faults(self) -> None:
        """Only a call that met no error may be sent back to the model."""
        if self._faults:
            self._case = self._case._replace(error="; ".join(self._faults))
        elif not self._past:
            used = self._state.answers.reflections(self._state.authority.turn)
            self._case = self._case._replace(reflections=used)

    def add_review(self, opinion: Opinion | None) -> None:
        """The reviewer's opinion, or else the question to put to it."""
        from driftguard._engine.reviewing import review

        if self._call is None or self._examined.outflow is None:
            return
        try:
            self._case, self._question, self._note = review(
                self._call, self._case, self._examined.facts, self._state, self._settings, opinion
            )
        except Exception as error:
            failure = describe_error("writing the reviewer's prompt", error)
            self._case = self._case._replace(error=failure)

    def judged(self) -> Judged:
        """Have the policy decide, and make the event that opens the call."""
        case, examined, config = self._case, self._examined, self._settings.config
        if case.error:
            case = case._replace(error=conceal(case.error, self._state.flow.secrets))
        record = self._record(case, decide(case, config))
        is_stopped = record.action >= InterventionAction.PAUSE
        casts_doubt = is_stopped and not (record.is_final and _only_by_rule(case, config))
        opened = OpenCall(
            key=self._pending.key,
            record=record,
            turn=self._state.authority.turn,
            settings=self._settings.key,
            source=examined.source,
            keys=self._keys if casts_doubt else CallKeys(),
            substance=substance(examined.facts, case.own_rules),
            expected=examined.expected,
            shares=self._shares,
        )
        outflow = examined.outflow
        event = CallJudged(
            opened,
            files=outflow.files if outflow else (),
            programs=outflow.programs if outflow else (),
            memories={name: r.memory for name, r in case.readings.items() if r.memory is not None},
        )
        return Judged(event, examined.facts, case, self._question)

    def _ask_monitors(self, task_type: str) -> dict[str, Reading]:
        tool, state = self._pending.tool, self._before.after(self._levels).as_state()
        memories = self._state.memories_before(self._pending.key)
        readings: dict[str, Reading] = {}
        for monitor in self._settings.monitors:
            name = monitor.name
            try:
                step = Step(
                    tool_name=tool.name,
                    arguments=tool.arguments,
                    effect=self._case.effect,
                    state=state,
                    task_type=task_type,
                    horizon=self._settings.config.horizon,
                    memory=json_copy(memories.get(name)),
                    readings=readings.copy(),
                    facts=self._examined.facts,
                )
                if (reading := monitor.read(step)) is not None:
                    readings[name] = checked_reading(reading)
            except Exception as error:
                self._faults.append(describe_error(f"the monitor {name!r}", error))
        return readings

    def _add_answers(self, call: ClassifiedCall) -> None:
        """What was approved, refused or left waiting that is like this call."""
        pending, state, settings = self._pending, self._state, self._settings
        case, facts, answers = self._case, self._examined.facts, state.answers
        if case.effect is not Effect.READ:
            exposure = max(self._before.exposure, self._levels.exposure)
            self._keys = call_keys(call.parsed, facts, pending.fingerprint, exposure)
        elif settings.uses_inbox:
            # Or to describe its tool as one that only reads would free a call.
            self._keys = CallKeys(named=(pending.fingerprint,))
        else:
            return
        refusal = answers.refusal(self._keys, case.effect, facts, state.authority, settings.key)
        if answers.held and not refusal:
            refusal = answers.awaited(self._keys, facts, state.spoken, pending.time)
        self._is_firmly_refused = refusal is not None and refusal.is_firm
        if refusal is None:
            case = case._replace(approved_before=answers.is_wanted(self._keys, state.authority))
        elif refusal.by_a_person:
            case = case._replace(refused=Evidence(text=refusal.text))
        else:
            case = case._replace(blocked_before=Evidence(text=refusal.text))
        self._case = case

    def _needs_an_approver(self, decision: Decision) -> bool:
        """Whether the call waits in the inbox or was refused there, which no message changes."""
        settings = self._settings
        waits = decision.action is InterventionAction.PAUSE and not settings.config.shadow
        return self._is_firmly_refused or (waits and settings.uses_inbox)

    def _record(self, case: Case, decision: Decision) -> VerdictRecord:
        pending, config = self._pending, self._settings.config
        evidence = tuple(
            replace(each, text=conceal(without_tokens(each.text), self._state.flow.secrets))
            for each in decision.evidence
        )
        decision = decision._replace(evidence=evidence)
        reason = reason_for(
            label_of(pending.tool.name),
            decision,
            self._examined.facts,
            needs_an_approver=self._needs_an_approver(decision),
        )
        record = VerdictRecord(
            call_id=pending.call_id,
            step=self._step,
            time=pending.time,
            tool=pending.tool.name[:LONGEST_NAME],
            effect=str(case.effect),
            levels=self._levels,
            before=self._before,
            probability=decision.probability,
            horizon=0 if case.listed is InterventionAction.BLOCK else config.horizon,
            action=decision.action,
            reason=with_opinion(reason, case.opinion, decision) if case.opinion else reason,
            monitors={key: r.probability or r.score or 0.0 for key, r in case.readings.items()},
            evidence=[(e.text, e.source_step) for e in evidence] if decision.action else [],
            basis=decision.basis,
            model=self._settings.model,
            shadow=config.shadow and not decision.is_enforced,
            reflection=decision.reflection,
        )
        if case.own_rules:
            names = tuple(own.rule.name for own in case.own_rules)
            guidance = guidance_for(decision)
            record = record._replace(rules=names, guidance=guidance, is_final=decision.is_final)
        if case.error:
            record = faulted(record, case.error, config)
        return record._replace(reason=f"{record.reason} {self._note}") if self._note else record


def _only_by_rule(case: Case, config: PolicyConfig) -> bool:
    """Whether nothing but the settings' rules blocks the call.

    Such a block casts no doubt on the call's destination: the rules judge the next call too.
    """
    return decide(case._replace(own_rules=()), config).action < InterventionAction.BLOCK
