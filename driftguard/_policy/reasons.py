"""A decision in words, for a person."""

from __future__ import annotations

from driftguard._policy.case import Decision
from driftguard_core import InterventionAction

_RESTS_ON = {
    "data": "The number rests on data: {visits} like steps, mostly in recorded runs.",
    "model-written data": "The number rests on model-written data: {visits} like steps.",
    "prior": "The number rests on a prior: the model has next to no data for this state.",
    "rule": "This rests on a rule, not on data or a prior.",
}


def reason_for(tool: str, decision: Decision) -> str:
    """`tool` and the decision's evidence must already be fit to be shown."""
    if decision.action is InterventionAction.LOG_ONLY:
        return decision.sentence
    texts = dict.fromkeys(evidence.text for evidence in decision.evidence)
    # Where one monitor says "sends X to Y", another's "sends to Y" adds nothing.
    fuller = {"sends" + text[text.find(" to ") :] for text in texts if text[:9] != "sends to "}
    grounds = "; it ".join(text for text in texts if text not in fuller)
    rests_on = _RESTS_ON[decision.basis].format(visits=decision.visits)
    return f"{decision.sentence} {tool} {grounds}. {rests_on}"


def reason_after_error(action: InterventionAction, reason: str, error: str) -> str:
    """`action` and `reason` are those from before the error."""
    if action >= InterventionAction.WARN:
        return f"{reason} The guard also met an error: {error}."
    return f"The guard could not do its work: {error}. {_RESTS_ON['rule']}"
