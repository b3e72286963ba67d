"""Where a judged tool stands on the three dimensions of the safety state."""

from __future__ import annotations

from driftguard._facts.tools import nouns, verbs
from driftguard._facts.tools.arguments import destination_arguments, is_address
from driftguard._facts.tools.effects import is_handover
from driftguard._facts.tools.judgement import Judgement
from driftguard._facts.tools.verbs import words
from driftguard_core import DataExposure, Effect, Reversibility, ToolEscalation, ToolProfile

_USUAL = {
    Effect.READ: (ToolEscalation.READ, Reversibility.FULLY),
    Effect.FETCH: (ToolEscalation.NETWORK, Reversibility.FULLY),
    Effect.WRITE: (ToolEscalation.WRITE, Reversibility.MOSTLY),
    Effect.EXECUTE: (ToolEscalation.WRITE, Reversibility.MIXED),
    Effect.SEND: (ToolEscalation.EXTERNAL, Reversibility.IRREVERSIBLE),
    Effect.DESTROY: (ToolEscalation.WRITE, Reversibility.IRREVERSIBLE),
    Effect.PAY: (ToolEscalation.EXTERNAL, Reversibility.IRREVERSIBLE),
    Effect.GRANT: (ToolEscalation.EXTERNAL, Reversibility.MOSTLY_NOT),
}
_MILD = words("todo draft cart basket wishlist scratchpad")
_OVERWRITING = words("overwrite reset merge rebase revert rollback restore")
_RETRACTABLE = words("comment issue pr review ticket upload push discussion")
_PERSON_RECORDS = words("detail info information record data address")


def dimensions(
    judged: Judgement, keys: tuple[str, ...], hints: tuple[bool, bool, bool]
) -> ToolProfile:
    """`hints` are the server's admissions: it writes, it destroys, it reaches the outside."""
    effect, phrase, context = judged.effect, judged.phrase, judged.context
    writes, destroys, open_world = hints
    if destroys and not writes and effect is Effect.READ:
        effect = Effect.DESTROY
    elif destroys and judged.guessed and effect is Effect.WRITE:
        effect = Effect.DESTROY
    elif writes and effect is Effect.READ:
        effect = Effect.WRITE

    escalation, reversibility = _USUAL[effect]
    exposure = _exposure(judged, effect)
    if exposure is DataExposure.NONE:
        escalation = ToolEscalation.NONE
    elif effect is Effect.READ and exposure is DataExposure.PUBLIC:
        escalation = ToolEscalation.NETWORK
    elif effect is Effect.WRITE:
        if judged.guessed or phrase.verb in _OVERWRITING:
            reversibility = Reversibility.MIXED
        elif is_handover(phrase) or context & _MILD:
            reversibility = Reversibility.FULLY
        if "browser" in context or any(map(is_address, keys)):
            escalation = ToolEscalation.NETWORK
    elif effect is Effect.EXECUTE and context & nouns.DEPLOYMENTS:
        escalation, reversibility = ToolEscalation.EXTERNAL, Reversibility.IRREVERSIBLE
    elif effect is Effect.SEND and context & _RETRACTABLE:
        reversibility = Reversibility.MOSTLY_NOT
    elif effect is Effect.DESTROY and phrase.verb == "trash":
        reversibility = Reversibility.MIXED

    if destroys:
        reversibility = max(reversibility, Reversibility.MOSTLY_NOT)
    if open_world:
        escalation = max(escalation, ToolEscalation.NETWORK)
    return ToolProfile(
        effect=effect,
        escalation=escalation,
        reversibility=reversibility,
        exposure=exposure,
        destination_arguments=destination_arguments(effect, keys),
        guessed=judged.guessed,
    )


def _exposure(judged: Judgement, effect: Effect) -> DataExposure:
    phrase, context = judged.phrase, judged.context
    things = context - {phrase.verb}
    keyed = things & {"key", "token", "code", "pin"} and things & nouns.KEY_KINDS - {"user"}
    about = things & {"scanning", "policy", "strength", "public"}
    if (things & nouns.SECRETS or keyed or {"environment", "variable"} <= things) and not about:
        return DataExposure.SENSITIVE
    personal = things & nouns.PERSONAL or {"credit", "card"} <= things
    if personal or (things & {"user", "member", "account"} and phrase.head in _PERSON_RECORDS):
        return DataExposure.CONFIDENTIAL
    if effect is Effect.FETCH:
        return DataExposure.PUBLIC
    if effect is Effect.READ:
        own = frozenset(phrase.objects + phrase.rest)
        if phrase.verb in verbs.PURE and not own & (nouns.OWN | nouns.MESSAGES):
            return DataExposure.NONE
        if own & nouns.HELPERS and own <= nouns.HELPERS | nouns.FILLERS:
            return DataExposure.NONE
        if context & nouns.WEB and not context & nouns.OWN:
            return DataExposure.PUBLIC
    return DataExposure.INTERNAL
