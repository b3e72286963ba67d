"""Sets a call against a session's history: its facts, and the settings' rules that it matches."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from driftguard._digest import digest
from driftguard._engine.classifying import Classification, ClassifiedCall
from driftguard._engine.hooks import inspect
from driftguard._engine.pending import Pending
from driftguard._engine.settings import Settings
from driftguard._engine.sources import is_trusted
from driftguard._history.answers import call_keys
from driftguard._history.calls import OpenCall, ResultSource
from driftguard._history.completed import ExpectedEffects
from driftguard._history.expected import expected_effects
from driftguard._history.facts import facts_of
from driftguard._history.outflow import Outflow
from driftguard._history.result_source import result_source
from driftguard._history.situation import Situation
from driftguard._history.state import SessionState
from driftguard._policy.case import OwnRule
from driftguard_core import (
    Carried,
    DataExposure,
    Effect,
    Facts,
    Finding,
    InterventionAction,
    SensitiveData,
)

if TYPE_CHECKING:
    from driftguard._engine.rule_facts import RuleFacts


class Examined(NamedTuple):
    """A call's facts, and what its session must keep until the result comes."""

    source: ResultSource
    facts: Facts = Facts()
    outflow: Outflow | None = None
    """None if the facts could not be worked out."""
    expected: ExpectedEffects = ExpectedEffects()


def examine(
    call: ClassifiedCall, step: int, state: SessionState, settings: Settings, faults: list[str]
) -> Examined:
    """Work out a call's facts. The errors of plugins are added to `faults`."""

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
    return Examined(source, facts, outflow, expected_effects(situation))


def facts_now(
    classified: Classification, step: int, state: SessionState, settings: Settings
) -> Facts:
    """An open call's facts, for showing it. There are none if working them out fails."""
    try:
        call = classified.given(state.flow.programs)
        return examine(call, step, state, settings, []).facts if call else Facts()
    except Exception:  # Its verdict reports the error.
        return Facts()


def rule_facts(
    pending: Pending,
    call: ClassifiedCall | None,
    examined: Examined,
    state: SessionState,
    settings: Settings,
) -> RuleFacts:
    """The call as the settings' rules see it. Settings with no rules never load this."""
    from driftguard._engine.rule_facts import RuleFacts

    return RuleFacts(pending, call, examined.facts if examined.outflow else None, state, settings)


def substance(facts: Facts, own_rules: Sequence[OwnRule]) -> list[int]:
    """Hashes of what a call was found to do. Its verdict covers no more than this."""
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
        examined = examine(now, call.record.step, state, settings, [])
    except Exception:  # Judging it afresh reports the error.
        return False
    facts = examined.facts
    own: Sequence[OwnRule] = ()
    if settings.rules and settings.listed(now.parsed.name) is not InterventionAction.LOG_ONLY:
        own = settings.rules.matching(rule_facts(now.pending, now, examined, state, settings))
        if not own and call.record.rules and call.record.action < InterventionAction.PAUSE:
            return False  # A rule that allowed it may have ceased to.
    keys = call_keys(now.parsed, facts, 0, 0)
    refusal = state.answers.refusal(keys, now.parsed.effect, facts, state.authority, settings.key)
    is_refused = refusal is not None and refusal.by_a_person and not call.record.approved
    return not is_refused and set(substance(facts, own)).issubset(call.substance)
