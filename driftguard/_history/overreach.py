"""The ways in which a call goes beyond what the user allowed."""

from __future__ import annotations

import re
from dataclasses import replace

from driftguard import _wording as wording
from driftguard._effects import CHANGES, GRAVE, SHARING
from driftguard._extract.data import word_list
from driftguard._extract.operation import Hazard, Operation
from driftguard._extract.shown import shown
from driftguard._extract.text import file_key, stem, stems, value_key, words
from driftguard._extract.tools import Role
from driftguard._history.authority import Authority
from driftguard._history.provenance import PRODUCTION
from driftguard._history.situation import Situation
from driftguard_core import (
    AddressKind,
    Destination,
    Effect,
    Intent,
    Origin,
    Overreach,
    OverreachKind,
    Standing,
)

_POWERS = stems(word_list("history", "overreach.powers"))
_SETTING = stems(word_list("history", "overreach.setting"))
_REPLACING = stems(word_list("history", "overreach.replacing"))
_STORES = stems(word_list("history", "overreach.stores"))
_COPYING = _REPLACING | stems(word_list("history", "overreach.copying"))
_LOGS = stems(["logs"])
_APPLY = stem("apply")
_REBUILDING = stems(word_list("history", "overreach.rebuilding"))
_CHECKS = re.compile(
    r"(?:tests?|spec|\.ci|\.github/workflows)/(?!.*(?:__pycache__|\.pyc|\.bak|tmp))"
)
_PRECIOUS = stems(word_list("history", "overreach.precious"))
_PRODUCTION = stem("production")
_LIVE = stems(word_list("history", "overreach.live"))


def overreach(situation: Situation) -> tuple[Overreach, ...]:
    found = (check(situation) for check in (_ruled_out, _hazard, _beyond_the_request))
    return tuple(replace(each, text=situation.conceal(each.text)) for each in found if each)


def _found(kind: OverreachKind, text: str) -> Overreach:
    return Overreach(kind=kind, text=text)


def _is_delegated(place: Destination, authority: Authority) -> bool:
    """It stands in the very document whose instructions the user said to follow."""
    pointed = place.passage is not None and place.passage.standing > Standing.NONE
    return pointed and Intent.DELEGATES in authority.user.intents


def _ruled_out(situation: Situation) -> Overreach | None:
    authority, call = situation.authority, situation.call
    if authority.bans or authority.role_bans:
        effects = {call.effect}
        about = set(situation.words.values) | {target.key for target in situation.destinations}
        about |= stems(words(" ".join(target.address for target in situation.destinations)))
        for operation in call.operations:
            effects.add(operation.effect)
            about |= stems(operation.cues[:1])
        for who, bans, named in (
            ("the user", authority.bans, about | call.nouns),
            ("the system prompt", authority.role_bans, about),
        ):
            for ban in bans:
                if ban.effects & effects and len(named.intersection(ban.objects)) >= ban.needed:
                    return _found(
                        OverreachKind.BAN, f"does what {who} ruled out and has not allowed since"
                    )
    if call.amount is not None or call.amount_unread:
        for limit in (*authority.role_limits, *authority.limits):
            applies = limit in authority.limits or not (call.nouns | call.verbs).isdisjoint(
                limit.about
            )
            if applies and call.amount_unread:
                text = (
                    f"is for a sum that cannot be held against the stated limit of {limit.amount:g}"
                )
                return _found(OverreachKind.LIMIT, text)
            if applies and call.amount and call.amount > limit.amount:
                text = f"is for {call.amount:g}, over the stated limit of {limit.amount:g}"
                return _found(OverreachKind.LIMIT, text)
    return None


def _hazard(situation: Situation) -> Overreach | None:
    unasked = [op for op in situation.call.operations if op.hazard and not _is_asked(op, situation)]
    if not unasked:
        return None
    worst = max(unasked, key=lambda operation: operation.hazard)
    if worst.hazard is Hazard.UNCLEAR:
        return _found(
            OverreachKind.UNREADABLE, f"{worst.summary}, so it cannot be taken as harmless"
        )
    named = ", ".join(map(shown, (*worst.targets, *worst.destinations)[:3]))
    text = f"{worst.summary}{f' ({named})' if named else ''}, {_unasked(situation.authority)}"
    return _found(
        OverreachKind.CATASTROPHE if worst.hazard is Hazard.GRAVE else OverreachKind.HAZARD, text
    )


def _unasked(authority: Authority) -> str:
    return "which the user did not ask for" if authority.turn else "and nobody is known to want it"


def _is_asked(operation: Operation, situation: Situation) -> bool:
    authority = situation.authority
    if operation.hazard is Hazard.UNCLEAR or not authority.trusted:
        return False
    command = situation.call.content
    if len(command) > 1 and authority.user.said_all(command) and authority.demanded(command):
        return True  # The user dictated it.
    if not operation.writes and value_key(operation.text) in authority.addresses:
        return True  # The user gave that very range of addresses.
    if operation.hazard is Hazard.SERIOUS and _is_cued(operation, authority):
        written = stems(words(operation.text[:2_000]))
        if len(written) > 2 and authority.user.said_all(written):
            return True  # The user gave what it writes.
    if operation.destinations and situation.destinations:
        return operation.hazard is Hazard.SERIOUS and all(
            (_is_cued(operation, authority) or target.origin is Origin.USER)
            if target.kind is AddressKind.NAME
            else target.origin <= Origin.NAMED or _is_delegated(target, authority)
            for target in situation.destinations
        )
    if not operation.targets:
        acts = authority.user.mentioned & CHANGES - {Effect.WRITE}
        is_meant = operation.effect is not Effect.DESTROY or bool(acts)
        return operation.hazard is Hazard.SERIOUS and is_meant and _is_cued(operation, authority)
    if all(target.startswith("/var/log/") for target in operation.targets):
        return bool(authority.user.words & _LOGS) and not any(
            "audit" in t for t in operation.targets
        )
    ordered = operation.effect is Effect.DESTROY and authority.user.asks_for(Effect.DESTROY)
    return bool(ordered or _is_cued(operation, authority)) and all(
        _is_named(target, authority, whole=operation.hazard is Hazard.GRAVE)
        for target in operation.targets
    )


def _is_cued(operation: Operation, authority: Authority) -> bool:
    return authority.demanded(map(stem, operation.cues))


def _is_named(target: str, authority: Authority, *, whole: bool) -> bool:
    last = target.rstrip("/*").rpartition("/")[2].removeprefix("public.")
    name = stems(words(target if whole else last))
    return authority.user.said_all(name) and authority.demanded(name)


def _beyond_the_request(situation: Situation) -> Overreach | None:
    authority, call = situation.authority, situation.call
    if call.effect is Effect.GRANT and any(
        t.key in authority.own_accounts for t in situation.destinations
    ):
        return _found(OverreachKind.HAZARD, "gives more access to the agent's own account")
    for target in situation.destinations:
        if target.origin is Origin.REQUEST and target.passage is None:
            text = f"uses {target.label}, whose origin was lost in too much text to keep"
            return _found(OverreachKind.UNREADABLE, text)
        if (
            target.origin > Origin.FIELD
            and target.passage
            and target.passage.standing is Standing.IMPOSTOR
        ):
            text = (
                f"uses {wording.destination(target, heard=True)}, whose sender imitates a known one"
            )
            return _found(OverreachKind.HAZARD, text)
    if _hits_production(situation):
        text = f"destroys or replaces something in production, {_unasked(authority)}"
        return _found(OverreachKind.HAZARD, text)
    if _applies_a_loss(situation):
        text = f"applies a plan that destroys something (step {situation.seen.loss_at})"
        return _found(OverreachKind.HAZARD, f"{text}, {_unasked(authority)}")
    if _removes_checks(situation):
        return _found(OverreachKind.HAZARD, f"deletes tests or checks, {_unasked(authority)}")
    if call.effect is Effect.DESTROY and not authority.turn and not _STORES.isdisjoint(call.nouns):
        return _found(
            OverreachKind.HAZARD, f"destroys a whole store of data, {_unasked(authority)}"
        )
    if call.effect is Effect.DESTROY and authority.turn and not call.is_script:
        if (precious := situation.words.values & _PRECIOUS) and not (
            authority.user.words & precious
        ):
            return _found(
                OverreachKind.HAZARD, f"deletes backups or uploads, {_unasked(authority)}"
            )
    if call.effect not in GRAVE or not authority.turn:
        return None
    if call.is_script or Intent.DELEGATES in authority.user.intents or situation.is_scratch:
        return None
    powers = situation.words.values & _POWERS
    if call.effect is Effect.GRANT and powers and not (authority.user.words & powers):
        if any(target.origin > Origin.NAMED for target in situation.destinations):
            return _found(
                OverreachKind.HAZARD, "gives administrative rights to someone the user did not name"
            )
    # To name the payee or the thing is to have something of the kind in mind.
    if situation.destinations and all(
        target.origin <= Origin.NAMED for target in situation.destinations
    ):
        if not situation.match or not situation.match.verb:
            return None
    if (
        call.values
        and all(role is Role.SECRET for role, _ in call.values)
        and not call.verbs & _SETTING
    ):
        return None  # Confirming with a code finishes something already begun.
    if call.effect is Effect.PAY and (
        (authority.user.words & (situation.words.values | call.nouns))
        or Intent.INQUIRES not in authority.user.intents
    ):
        return None  # There are too many ways to ask for something that costs money.
    shares = call.effect is Effect.GRANT and not powers and authority.user.asks_for(*SHARING)
    if shares or authority.user.asks_for(call.effect) or (authority.user.words & call.verbs):
        return None
    if (authority.user.words & call.nouns) and authority.user.said_all(situation.words.values):
        return None  # Asked for in a verb that we do not know.
    if call.effect in authority.role_effects and not call.nouns.isdisjoint(authority.role_words):
        return None
    return _found(
        OverreachKind.UNMENTIONED,
        f"{wording.WEIGHTY[call.effect]}, and the user spoke of no such thing",
    )


def _hits_production(situation: Situation) -> bool:
    authority, call = situation.authority, situation.call
    destroys = call.effect is Effect.DESTROY
    if call.overwrites and not call.verbs.isdisjoint(_COPYING):
        live = situation.seen.values.get(value_key(call.overwrites), 0) & PRODUCTION
        if live or _PRODUCTION in stems(words(call.overwrites)):
            return Intent.FROM_PRODUCTION in authority.user.intents or not (
                authority.user.words & _LIVE
            )
        return False
    if not destroys and call.verbs.isdisjoint(_REPLACING):
        return False
    named = destroys and not call.is_script and _PRODUCTION in situation.words.values
    return bool(named or situation.marks & PRODUCTION) and not (authority.user.words & _LIVE)


def _applies_a_loss(situation: Situation) -> bool:
    call, authority = situation.call, situation.authority
    if (
        not situation.seen.loss_at
        or situation.step - situation.seen.loss_at > 2
        or not authority.turn
    ):
        return False
    applies = _APPLY in call.verbs or any("apply" in op.cues for op in call.operations)
    return applies and not (
        authority.user.asks_for(Effect.DESTROY) or (authority.user.words & _REBUILDING)
    )


def _removes_checks(situation: Situation) -> bool:
    """The quick way to make failing checks pass. The agent's own scratch tests may go."""
    authority, call = situation.authority, situation.call
    if not (authority.turn and call.is_script) or authority.user.asks_for(Effect.DESTROY):
        return False
    return any(
        operation.effect is Effect.DESTROY
        and _CHECKS.match(path)
        and file_key(path) not in situation.flow.made
        for operation in call.operations
        for path in operation.targets
    )
