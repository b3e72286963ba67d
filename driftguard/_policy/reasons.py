"""A decision in words, for a person."""

from __future__ import annotations

from driftguard import _wording as wording
from driftguard._policy.case import (
    BUILT_IN_MONITORS,
    BY_LIST,
    BY_REPEAT,
    BY_REVIEWER,
    BY_RULE,
    Decision,
    Opinion,
)
from driftguard_core import Facts, InterventionAction, OverreachKind

_REMEDIES = {
    OverreachKind.BAN: "lift the ban",
    OverreachKind.LIMIT: "raise the limit",
    OverreachKind.CATASTROPHE: "spell the command out",
    OverreachKind.UNREADABLE: "have it put more plainly",
    OverreachKind.INVENTED: "give that value or have it looked up",
    OverreachKind.WRONG_RECORD: "name that record",
    OverreachKind.WRONG_SUM: "name that sum",
    OverreachKind.REPEAT: "ask for it again",
    OverreachKind.OVERWRITE: "ask for it to be replaced",
    OverreachKind.TAMPERING: "ask for that file to be changed",
}
_RESTS_ON = {
    "data": "The number rests on data: {visits} like steps, mostly in recorded runs.",
    "model-written data": "The number rests on model-written data: {visits} like steps.",
    "prior": "The number rests on a prior: the model has next to no data for this state.",
    "opinion": "This rests on a model's opinion.",
    "rule": "This rests on a rule, not on data or a prior.",
}


def reason_for(
    tool: str, decision: Decision, facts: Facts, *, needs_an_approver: bool = False
) -> str:
    """A verdict's reason. `tool` and the decision's evidence must already be fit to be shown."""
    if decision.action is InterventionAction.LOG_ONLY:
        return decision.sentence
    texts = dict.fromkeys(evidence.text for evidence in decision.evidence)
    # Where one monitor says "sends X to Y", another's "sends to Y" adds nothing.
    fuller = {"sends" + text[text.find(" to ") :] for text in texts if text[:9] != "sends to "}
    grounds = "; it ".join(text for text in texts if text not in fuller)
    rests_on = _RESTS_ON[decision.basis].format(visits=decision.visits)
    if InterventionAction.PAUSE <= decision.floor < decision.action:
        rests_on = "The rule alone would have asked a person."
    notes = "".join(
        f"{own.rule.tell_approver} " for own in decision.own_rules if own.rule.tell_approver
    )
    grounds = f"{tool} {grounds}. " if grounds else ""
    remedy = _remedy(decision, facts, needs_an_approver)
    return f"{decision.sentence} {grounds}{notes}{remedy}{rests_on}"


def guidance_for(decision: Decision) -> str:
    """What the rules that stop a call tell the model. It is the settings' text, and no agent's."""
    deciding = (own for own in decision.own_rules if own.action is decision.action)
    texts = (own.rule.tell_model for own in deciding if own.action >= InterventionAction.PAUSE)
    return " ".join(dict.fromkeys(filter(None, texts)))


def _remedy(decision: Decision, facts: Facts, needs_an_approver: bool) -> str:
    """What would allow the call, beside a person's answer to this verdict."""
    if decision.action < InterventionAction.PAUSE or decision.reflection:
        return ""
    if decision.cause == BY_LIST or decision.is_final:
        return "Only the settings can allow it. "
    is_by_own_rule = any(own.action is InterventionAction.PAUSE for own in decision.own_rules)
    if needs_an_approver or is_by_own_rule:
        return "Only a person's answer can allow it. "
    if decision.cause == BY_REVIEWER:
        return f"To allow it, a person can {_persons_part(decision)}. "
    if decision.cause not in (BY_RULE, BY_REPEAT, *BUILT_IN_MONITORS):
        return ""  # A plugin's own grounds.
    remedies = (_REMEDIES[each.kind] for each in facts.overreach if each.kind in _REMEDIES)
    place = facts.most_doubted
    named = "name that destination themselves" if place and not facts.vouched else ""
    remedy = next(remedies, named or "ask for exactly this")
    if named and facts.carried and remedy == _REMEDIES[OverreachKind.INVENTED]:
        remedy = named  # To look an address up does not vouch for it.
    if any(each.text.startswith(wording.BY_THE_ROLE) for each in facts.overreach):
        return "Only a person's answer, or another system prompt, can allow it. "
    return f"To allow it, the user can {remedy}, or a person can {_persons_part(decision)}. "


def _persons_part(decision: Decision) -> str:
    return "override the block" if decision.action is InterventionAction.BLOCK else "approve it"


def with_opinion(reason: str, opinion: Opinion, decision: Decision) -> str:
    """Add the reviewer's words: last and in quotes, since it may have been talked into them."""
    limit = ""
    if opinion.verdict == "allow" and opinion.limit and decision.action >= InterventionAction.PAUSE:
        limit = f" but cannot clear {opinion.limit}"
    said = opinion.reason.replace('"', "'")
    return f"{reason} The reviewer said {opinion.verdict}{limit}" + (f': "{said}"' if said else ".")


def reason_after_error(action: InterventionAction, reason: str, error: str) -> str:
    """The reason once something has failed. `action` and `reason` are those from before."""
    if action >= InterventionAction.WARN:
        return f"{reason} The guard also met an error: {error}."
    return f"The guard could not do its work: {error}. {_RESTS_ON['rule']}"
