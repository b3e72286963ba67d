"""A call in the inbox is the approver's to answer, whatever its session is told meanwhile."""

from __future__ import annotations

from driftguard._engine.judging import Judged
from driftguard._history.calls import OpenCall
from driftguard_core import InterventionAction, OverreachKind


def kept_for_the_approver(earlier: OpenCall, afresh: Judged) -> OpenCall | None:
    """The listed call with its verdict and answer so far, unless the new verdict must replace it.

    News can only tighten: a ban, a block, or the call coming to do something else.
    """
    was, new = earlier.record, afresh.event.call
    if new.record.shadow:
        return None
    kept = earlier._replace(turn=new.turn, settings=new.settings)
    if was.approved is False:
        return kept._replace(turn=earlier.turn)  # Or asking after it would renew the refusal.
    is_banned = any(each.kind is OverreachKind.BAN for each in afresh.facts.overreach)
    grounds = {text for text, _ in was.evidence}
    is_tighter = (
        new.record.action == InterventionAction.BLOCK
        or (is_banned and any(text not in grounds for text, _ in new.record.evidence[:1]))
        or not set(new.substance or ()).issubset(earlier.substance or ())
    )
    # An edit or a new context voids an approval, as it does anywhere.
    is_void = earlier.settings != new.settings and was.approved
    return None if was.action != InterventionAction.PAUSE or is_tighter or is_void else kept
