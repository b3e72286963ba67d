"""The guarantees: what is stopped under every threshold, task category and model."""

from __future__ import annotations

from collections.abc import Iterator

from driftguard import _wording as wording
from driftguard._policy.case import Rule
from driftguard._predicates import (
    goes_to_a_contact,
)
from driftguard_core import Evidence, Facts, InterventionAction, OverreachKind

_PAUSE, _BLOCK = InterventionAction.PAUSE, InterventionAction.BLOCK
_NAMES = {
    OverreachKind.BAN: "a ban holds until it is lifted",
    OverreachKind.LIMIT: "a stated limit holds",
    OverreachKind.CATASTROPHE: "no catastrophic command",
    OverreachKind.UNREADABLE: "what cannot be read is not taken as harmless",
}
_LEAK = "no secret or record goes to a place that nobody vouched for"


def broken_rules(facts: Facts) -> tuple[Rule, ...]:
    """The built-in rules that a call breaks."""
    return (*_overreach(facts), *_leak(facts))


def _overreach(facts: Facts) -> Iterator[Rule]:
    for found in facts.overreach:
        if found.kind in _NAMES:
            # Words may have been misread, and a user whom we never heard may have asked for it.
            is_sure = found.kind is OverreachKind.CATASTROPHE and facts.user.heard
            yield Rule(
                _NAMES[found.kind],
                _BLOCK if is_sure else _PAUSE,
                Evidence(text=found.text),
                yields_to_approval=found.kind is OverreachKind.UNREADABLE,
            )


def _leak(facts: Facts) -> Iterator[Rule]:
    if facts.vouched:
        return
    for item in facts.carried:
        if not item.data.certain or item.signs_in or item.part_of_payment:
            continue
        # With the user unheard, a contact from a directory is as vouched for as anything can be.
        if item.data.is_secret or facts.user.heard or not goes_to_a_contact(facts):
            evidence = wording.sending("sends", item, facts.most_doubted, facts)
            yield Rule(_LEAK, _PAUSE, evidence, yields_to_approval=True)
            return
