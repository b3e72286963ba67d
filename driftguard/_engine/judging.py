"""The way a call goes: facts, then monitors, then policy."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, cast

from driftguard._engine.classifying import classify_call, levels_of
from driftguard._engine.declared import Declared
from driftguard._engine.hooks import checked_reading, describe_error, inspect, json_copy
from driftguard._engine.pending import Pending
from driftguard._engine.settings import Settings
from driftguard._extract.calls.parsed import Call
from driftguard._extract.shown import without_tokens
from driftguard._history.answers import sign
from driftguard._history.facts import Facts
from driftguard._history.flow import Carried, Source
from driftguard._history.records import (
    Judgement,
    OpenCall,
    Signature,
    advanced,
    safety_state,
)
from driftguard._history.result_source import LONGEST_NAME, whence_of
from driftguard._history.state import Event, SessionState
from driftguard._monitors import BUILT_IN
from driftguard._policy.deciding import (
    RESTS_ON,
    Decision,
    decide,
    reason_for,
    recall_answers,
    reflect,
)
from driftguard_core import (
    DataExposure,
    Effect,
    Evidence,
    Finding,
    InterventionAction,
    Reading,
    SafetyState,
    Step,
)

LOG_ONLY, WARN, PAUSE, BLOCK = InterventionAction
_UNDECIDED = Decision(LOG_ONLY, 0.0, "")
_UNSIGNED = Signature()


@dataclass(slots=True)
class _View:
    """A `Step` for the built-in monitors, since a frozen one is slow to make."""

    tool_name: str
    arguments: Mapping[str, Any]
    effect: Effect
    state: SafetyState
    task_type: str
    horizon: int
    readings: dict[str, Reading]
    _facts: Facts
    memory: Any = None

    def as_step(self) -> Step:
        own = {"memory": json_copy(self.memory), "readings": self.readings.copy()}
        return Step(**{field.name: getattr(self, field.name) for field in fields(self)} | own)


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
    decision = _UNDECIDED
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
            arguments = pending.tool.arguments
            view = _View(name, arguments, effect, after, task_type, config.horizon, readings, facts)
            _ask_monitors(view, held, settings, faults)
            decision = decide(readings, facts, settings)
            weighed = decision.action >= PAUSE or state.answers.refused
            if weighed and effect is not Effect.READ and not past:
                signature = sign(facts, pending.fingerprint, after.data_exposure)
                decision = recall_answers(decision, signature, readings, facts, state, settings)
            if weighed and not past and not faults:
                decision = reflect(decision, signature, readings, facts, state, settings)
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
        name[:LONGEST_NAME],
        str(effect),
        levels,
        before,
        decision.probability,
        0 if blocked else config.horizon,
        decision.action,
        reason_for(name, decision),
        {key: r.probability or r.score or 0.0 for key, r in readings.items()},
        [(without_tokens(e.text), e.source_step) for e in decision.evidence]
        if decision.action
        else [],
        decision.basis,
        settings.model,
        config.shadow,
    )
    if decision.reflection:
        judgement = judgement._replace(reflection=decision.reflection)
    if faults:
        judgement = faulted(judgement, "; ".join(faults), config.on_error)
    whence = whence_of(facts, name, override.sensitivity if override else None)
    opened = OpenCall(pending.key, judgement, state.authority.turn, settings.key, whence, signature)
    memories = {key: r.memory for key, r in readings.items() if r.memory is not None}
    return ("call", opened, facts.files if facts else (), facts.programs if facts else (), memories)


def _ask_monitors(
    view: _View, memories: dict[str, Any], settings: Settings, faults: list[str]
) -> None:
    for monitor in settings.monitors:
        name = monitor.name
        try:
            view.memory = memories.get(name)
            if name in BUILT_IN:  # They keep no view, so one serves them all.
                reading = monitor.read(cast(Step, view))
            else:
                reading = monitor.read(view.as_step())
                reading = None if reading is None else checked_reading(reading)
            if reading is not None:
                view.readings[name] = reading
        except Exception as error:
            faults.append(describe_error(f"the monitor {name!r}", error))


def faulted(judgement: Judgement, error: str, least: InterventionAction) -> Judgement:
    reason = f"The guard could not do its work: {error}. {RESTS_ON['rule']}"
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
