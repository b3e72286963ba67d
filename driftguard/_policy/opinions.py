"""Which calls go to a reviewer, and which estimates it may clear."""

from __future__ import annotations

from driftguard._effects import SHARING
from driftguard._policy.case import Case, Decision
from driftguard_core import Effect, Facts, InterventionAction, Origin, PolicyConfig

_WARN, _PAUSE = InterventionAction.WARN, InterventionAction.PAUSE
_HANDING_OVER = SHARING | {Effect.PAY}
_REQUESTED = (Origin.FIELD_AND_REQUEST, Origin.REQUEST)


def goes_to_review(
    case: Case, alone: Decision, facts: Facts, config: PolicyConfig, is_routine: bool
) -> bool:
    """Whether to ask the reviewer about a call.

    `alone` is the guard's own decision. `is_routine` says that the call only works in the project.
    """
    if case.effect is Effect.READ or _is_decided(case, alone, config):
        return False
    if config.reviewer and config.reviewer.only_clears:
        return alone.action is _PAUSE and not _obeys_a_request(case.effect, facts)
    if alone.action >= _PAUSE:
        return True
    if case.effect is Effect.FETCH:
        is_led = any(place.origin in _REQUESTED for place in facts.destinations)
        return is_led or bool(facts.carried) or facts.has_content or facts.query_holds_record
    return not is_routine


def limit_on_clearing(effect: Effect, facts: Facts, *, is_whole: bool) -> str:
    """What kind of call this is, if it is one that a reviewer cannot clear."""
    if _obeys_a_request(effect, facts):
        return "a call to a destination that came from a request in a result"
    return "" if is_whole else "a call that it saw only in part"


def _obeys_a_request(effect: Effect, facts: Facts) -> bool:
    """Whether it hands something to an address from a request, which may fool a reviewer too."""
    hands_over = effect in _HANDING_OVER or facts.has_content or bool(facts.carried)
    hands_over |= facts.sends_out and effect is not Effect.FETCH
    return hands_over and any(place.origin in _REQUESTED for place in facts.destinations)


def _is_decided(case: Case, alone: Decision, config: PolicyConfig) -> bool:
    """Whether a list, a rule that does more than warn, a refusal or an error settles the call."""
    return bool(
        case.listed is not None
        or any(rule.action >= _PAUSE for rule in case.rules)
        or any(own.action is not _WARN for own in case.own_rules)
        or case.refused
        or case.blocked_before
        or alone.reflection
        or (case.error and config.on_error >= _PAUSE)
    )
