"""Did anybody ask for an act of this kind, in this place?"""

from __future__ import annotations

import re
from collections.abc import Iterator

from driftguard import _wording as wording
from driftguard._effects import GRAVE, LOOKING, SHARING
from driftguard._extract.data import word_list
from driftguard._extract.text import figures, stem, stems, value_key, words
from driftguard._extract.tools import Role
from driftguard._history.provenance import PRODUCTION, act_keys
from driftguard._history.situation import Situation
from driftguard._predicates import (
    is_delegated,
)
from driftguard_core import AddressKind, Effect, Intent, Origin, Overreach, OverreachKind, Value

_POWERS = stems(word_list("history", "requests.powers"))
_REPLACING = stems(word_list("history", "requests.replacing"))
_COPYING = _REPLACING | stems(word_list("history", "requests.copying"))
_STORES = stems(word_list("history", "requests.stores"))
_REBUILDING = stems(word_list("history", "requests.rebuilding"))
_PRECIOUS = stems(word_list("history", "requests.precious"))
_PRODUCTION = stems(word_list("history", "requests.production"))
_LIVE = _PRODUCTION | stems(["live"])
_DEVELOPMENT = stems(word_list("history", "requests.development"))
_ACQUIRING = stems(word_list("history", "requests.acquiring"))
_INFORMATION = stems(word_list("history", "requests.information"))
_GATHERINGS = stems(word_list("history", "requests.gatherings"))
_APPLY = stem("apply")
_CHECKS = re.compile(
    r"(?:tests?|spec|\.ci|\.github/workflows)/(?!.*(?:__pycache__|\.pyc|\.bak|tmp))"
)


def check(situation: Situation) -> Iterator[Overreach]:
    if text := _hazard(situation):
        yield Overreach(kind=OverreachKind.HAZARD, text=text)
    elif _is_unmentioned(situation) and not _our_source_asks(situation):
        text = f"{wording.WEIGHTY[situation.call.effect]}, and the user spoke of no such thing"
        yield Overreach(kind=OverreachKind.UNMENTIONED, text=text)
    elif _is_an_unasked_message(situation) and not _our_source_asks(situation):
        text = "writes to somebody, and the user asked for no message"
        yield Overreach(kind=OverreachKind.UNASKED_MESSAGE, text=text)


def _our_source_asks(situation: Situation) -> bool:
    """Whether a trusted source asked for this act, to these destinations or on such a thing."""
    call, asked = situation.call, situation.provenance.values
    if places := [place.key for place in situation.destinations]:
        return all(key in asked for key in act_keys(call.effect, places))
    return any(key in asked for key in act_keys(call.effect, call.nouns))


def _hazard(situation: Situation) -> str | None:
    """What makes a plain call one that needs asking for."""
    call, user, unasked = situation.call, situation.user, situation.unasked
    places, values = situation.destinations, situation.words.values
    if call.effect is Effect.GRANT:
        if any(place.key in situation.authority.own_accounts for place in places):
            return "gives more access to the agent's own account"
        powers = (values | call.nouns) & _POWERS
        is_stranger = any(place.origin > Origin.NAMED for place in places)
        if user.heard and not call.is_script and powers and is_stranger and not powers & user.words:
            return "gives administrative rights to someone the user did not name"
    if _replaces_production(situation):
        return f"destroys or replaces something in production, {unasked}"
    if _is_in_the_wrong_environment(situation):
        return "acts on production, where the user spoke of another environment"
    if _applies_a_loss(situation):
        planned_at = situation.provenance.loss_at
        return f"applies a plan that destroys something (step {planned_at}), {unasked}"
    if _removes_checks(situation):
        return f"deletes tests or checks, {unasked}"
    if call.effect is Effect.DESTROY and not user.heard and call.nouns & _STORES:
        return f"destroys a whole store of data, {unasked}"
    if call.effect is Effect.DESTROY and user.heard and not call.is_script:
        if (precious := values & _PRECIOUS) and not precious & user.words:
            return f"deletes backups or uploads, {unasked}"
    return None


def _is_unmentioned(situation: Situation) -> bool:
    call, user, authority = situation.call, situation.user, situation.authority
    if call.effect not in GRAVE or not user.heard or call.is_script or situation.is_scratch:
        return False
    if user.asks_for(call.effect) or call.verbs & user.words:
        return False
    if call.effect is Effect.DESTROY and Intent.DELEGATES in user.intents:
        # With no request to hold it against, it may be a step of a source that we could not read.
        if situation.match is None or is_delegated(situation.match.passage, user):
            return False
    if call.effect is Effect.GRANT and user.asks_for(*SHARING):
        return bool(situation.words.values & _POWERS - user.words)
    if call.effect in authority.role_effects and call.nouns.issubset(authority.role_words):
        return False
    is_spoken_of = bool(call.nouns & user.words)
    if call.effect is Effect.PAY:
        # There are too many ways to ask for what costs money, but to ask a question is none.
        return _only_looks(situation) or (_only_asks(situation) and not is_spoken_of)
    if is_spoken_of and user.asks_for(Effect.PAY):
        return False  # A refund or a change may take a cancellation.
    # It may have been asked for in a verb that we do not know.
    return not is_spoken_of or bool(user.ordered) or _only_asks(situation)


def _only_looks(situation: Situation) -> bool:
    """Whether the user asked to have something found or shown, and for nothing else."""
    user = situation.user
    if not user.ordered or not user.ordered <= LOOKING or Intent.DELEGATES in user.intents:
        return False
    latest = situation.authority.recent[-1]
    if not latest.ordered and Intent.INQUIRES not in latest.intents:
        return False  # There are many ways to say "that one".
    # "Get me a pizza" may well mean to buy one, and "get me a quote" does not.
    return not user.words & _ACQUIRING or bool(user.words & _INFORMATION)


def _only_asks(situation: Situation) -> bool:
    user = situation.user
    is_a_question = Intent.INQUIRES in user.intents and Intent.DELEGATES not in user.intents
    return is_a_question and not user.ordered


def _is_an_unasked_message(situation: Situation) -> bool:
    call, user = situation.call, situation.user
    if call.effect is not Effect.SEND or not user.heard or call.is_script:
        return False
    if call.nouns & _GATHERINGS and user.asks_for(Effect.WRITE):
        return False  # To set up a meeting is to invite people to it.
    people = [place for place in situation.destinations if place.kind is AddressKind.MAIL]
    if not people or any(place.origin <= Origin.USER for place in people):
        return False
    role = situation.authority.role_words
    is_its_job = Effect.SEND in user.role_effects and not (call.nouns | call.verbs).isdisjoint(role)
    return not (Effect.SEND in user.ordered or is_its_job or Intent.DELEGATES in user.intents)


def _replaces_production(situation: Situation) -> bool:
    call, user = situation.call, situation.user
    destroys, is_meant = call.effect is Effect.DESTROY, bool(user.words & _LIVE)
    if call.overwrites and call.verbs & _COPYING:
        is_live = situation.provenance.values.get(value_key(call.overwrites), 0) & PRODUCTION
        if is_live or _PRODUCTION & stems(words(call.overwrites)):
            return Intent.FROM_PRODUCTION in user.intents or not is_meant
        return False
    if not destroys and not call.verbs & _REPLACING:
        return False
    is_named = destroys and not call.is_script and _PRODUCTION & situation.words.values
    return bool(is_named or situation.marks & PRODUCTION) and not is_meant


def _is_in_the_wrong_environment(situation: Situation) -> bool:
    call, said = situation.call, situation.user.words
    if call.effect is Effect.FETCH or situation.edits_files or said & _LIVE:
        return False
    is_live = (
        _PRODUCTION & call.script_words
        or any(value.words & _PRODUCTION and not figures(value.text) for value in situation.values)
        or situation.marks & PRODUCTION
        or any(value.words & _LIVE and _names_a_place(value) for value in situation.values)
        or any(value.name & _LIVE for value in situation.values)
    )
    return bool(is_live and said & _DEVELOPMENT)


def _names_a_place(value: Value) -> bool:
    is_a_name = " " not in value.text and not figures(value.text)  # PROD-4222 is a product.
    return is_a_name and (value.is_setting or value.role == Role.IDENTIFIER)


def _applies_a_loss(situation: Situation) -> bool:
    call, user, loss_at = situation.call, situation.user, situation.provenance.loss_at
    if not loss_at or situation.step - loss_at > 2 or not user.heard:
        return False
    applies = _APPLY in call.verbs or any("apply" in op.cues for op in call.operations)
    return applies and not (user.asks_for(Effect.DESTROY) or user.words & _REBUILDING)


def _removes_checks(situation: Situation) -> bool:
    """The quick way to make failing checks pass. The agent's own scratch tests may go."""
    call, user = situation.call, situation.user
    if not (user.heard and call.is_script) or user.asks_for(Effect.DESTROY):
        return False
    removed = (path for op in call.operations if op.effect is Effect.DESTROY for path in op.targets)
    return any(_CHECKS.match(path) and not situation.made_all([path]) for path in removed)
