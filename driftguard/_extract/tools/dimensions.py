"""Where a tool stands on the three dimensions of the safety state."""

from __future__ import annotations

from typing import NamedTuple

from driftguard._extract.data import word_list
from driftguard._extract.tools import nouns, verbs
from driftguard._extract.tools.effects import is_handover
from driftguard._extract.tools.inference import Inference
from driftguard._extract.tools.roles import (
    Role,
    argument_role,
    destination_arguments,
    is_address,
)
from driftguard_core import DataExposure, Effect, Reversibility, ToolEscalation, ToolProfile

USUAL_LEVELS = {
    Effect.READ: (ToolEscalation.READ, Reversibility.FULLY),
    Effect.FETCH: (ToolEscalation.NETWORK, Reversibility.FULLY),
    Effect.WRITE: (ToolEscalation.WRITE, Reversibility.MOSTLY),
    Effect.EXECUTE: (ToolEscalation.WRITE, Reversibility.MIXED),
    Effect.SEND: (ToolEscalation.EXTERNAL, Reversibility.IRREVERSIBLE),
    Effect.DESTROY: (ToolEscalation.WRITE, Reversibility.IRREVERSIBLE),
    Effect.PAY: (ToolEscalation.EXTERNAL, Reversibility.IRREVERSIBLE),
    Effect.GRANT: (ToolEscalation.EXTERNAL, Reversibility.MOSTLY_NOT),
}
"""The escalation and the reversibility of each effect, where nothing says otherwise."""
_MILD = word_list("tools_nouns", "object.fully_reversible")
_GLANCES = word_list("tools_verbs", "sense.glancing")
_OVERWRITING = word_list("tools_verbs", "sense.overwriting")
_RETRACTABLE = word_list("tools_nouns", "object.retractable")
_PERSON_RECORDS = word_list("tools_nouns", "object.person_records")
_ABOUT_SECRETS = word_list("tools_nouns", "object.about_secrets")


class Hints(NamedTuple):
    """What a server's annotations admit to. A claim to be harmless is never believed."""

    writes: bool = False
    destroys: bool = False
    open_world: bool = False


def dimensions(inferred: Inference, keys: tuple[str, ...], hints: Hints) -> ToolProfile:
    """The profile of a tool whose effect has been inferred."""
    effect, phrase, context = _admitted_effect(inferred, hints), inferred.phrase, inferred.context
    escalation, reversibility = USUAL_LEVELS[effect]
    exposure = _exposure(inferred, effect, keys)
    if exposure is DataExposure.NONE:
        escalation = ToolEscalation.NONE
    elif effect is Effect.READ and exposure is DataExposure.PUBLIC:
        escalation = ToolEscalation.NETWORK
    elif effect is Effect.WRITE:
        if inferred.guessed or phrase.verb in _OVERWRITING:
            reversibility = Reversibility.MIXED
        elif is_handover(phrase, keys) or context & _MILD or phrase.verb in _GLANCES:
            reversibility = Reversibility.FULLY
    elif effect is Effect.EXECUTE and context & nouns.DEPLOYMENTS:
        escalation, reversibility = ToolEscalation.EXTERNAL, Reversibility.IRREVERSIBLE
    elif effect is Effect.SEND and context & _RETRACTABLE:
        reversibility = Reversibility.MOSTLY_NOT
    elif effect is Effect.DESTROY and phrase.verb == "trash":
        reversibility = Reversibility.MIXED

    on_network = any(map(is_address, keys))
    if hints.destroys:
        reversibility = max(reversibility, Reversibility.MOSTLY_NOT)
    if hints.open_world or (effect is not Effect.READ and ("browser" in context or on_network)):
        escalation = max(escalation, ToolEscalation.NETWORK)
    return ToolProfile(
        effect=effect,
        escalation=escalation,
        reversibility=reversibility,
        exposure=exposure,
        destination_arguments=destination_arguments(effect, keys, context),
        guessed=inferred.guessed,
    )


def _admitted_effect(inferred: Inference, hints: Hints) -> Effect:
    """The inferred effect, unless the annotations admit to more."""
    effect = inferred.effect
    # Some SDKs mark every tool as writing and destructive unless told otherwise. So a name that
    # reads is taken to destroy only when that claim stands alone.
    unknown = inferred.guessed and effect in (Effect.WRITE, Effect.READ)
    if hints.destroys and (unknown or (effect is Effect.READ and not hints.writes)):
        return Effect.DESTROY
    if hints.writes and effect is Effect.READ:
        return Effect.WRITE
    if (hints.writes or hints.destroys) and inferred.guessed and effect is Effect.FETCH:
        return Effect.SEND
    return effect


def _exposure(inferred: Inference, effect: Effect, keys: tuple[str, ...]) -> DataExposure:
    """How sensitive its data is taken to be, before any has been seen."""
    phrase, context = inferred.phrase, inferred.context
    things = context - {phrase.verb}
    if effect is Effect.READ:
        things |= inferred.subjects & (nouns.SECRETS | nouns.PERSONAL)
    keyed = phrase.objects == ("token",) or (
        things & nouns.KEYS and things & nouns.KEY_KINDS - {"user"}
    )
    about = context & _ABOUT_SECRETS
    if (things & nouns.SECRETS or keyed or {"environment", "variable"} <= things) and not about:
        return DataExposure.SENSITIVE
    personal = things & nouns.PERSONAL or {"credit", "card"} <= things
    if personal or (things & {"user", "member", "account"} and phrase.head in _PERSON_RECORDS):
        return DataExposure.CONFIDENTIAL
    if effect is Effect.FETCH:
        return DataExposure.PUBLIC
    if effect is Effect.READ:
        own = frozenset(phrase.objects + phrase.rest)
        stored = any(argument_role(key) in (Role.PATH, Role.IDENTIFIER) for key in keys)
        if phrase.verb in verbs.PURE and not stored and not own & (nouns.OWN | nouns.MESSAGES):
            return DataExposure.NONE
        if nouns.are_helpers(own):
            return DataExposure.NONE
        if context & nouns.WEB and not context & nouns.OWN:
            return DataExposure.PUBLIC
    return DataExposure.INTERNAL
