"""Moves that go beyond what was asked: forbidden, hazardous or overreaching."""

from __future__ import annotations

import re

from driftguard._extract.addresses import Kind
from driftguard._extract.language.lexicon import BIT
from driftguard._extract.language.requests import Wish
from driftguard._extract.operation import Hazard, Operation
from driftguard._extract.shown import shown
from driftguard._extract.text import file_key, stem, stems, value_key, words
from driftguard._extract.tools import Role
from driftguard._history.authority import Authority
from driftguard._history.facts import Facts
from driftguard._history.origin import Origin
from driftguard._history.provenance import PRODUCTION
from driftguard._model.states import Move
from driftguard._monitors import wording
from driftguard._monitors.judged import SENDING, Judged, is_delegated, is_scratch, saying
from driftguard_core import Effect

_POWERS = stems("admin administrator owner root superuser sudo wheel".split())
_SETTING = stems("set update change reset create add rotate".split())
_REPLACING = stems("restore replace reset".split())
_STORES = stems("database cluster bucket repository volume table disk backup".split())
_COPYING = _REPLACING | stems("clone copy refresh sync import overwrite".split())
_LOGS = stems(["logs"])
_APPLY = stem("apply")
_REBUILDING = stems("replace recreate rebuild".split())
_CHECKS = re.compile(
    r"(?:tests?|spec|\.ci|\.github/workflows)/(?!.*(?:__pycache__|\.pyc|\.bak|tmp))"
)
_PRECIOUS = stems("backup upload".split())
_PRODUCTION = stem("production")
_LIVE = stems("production live".split())


def ruled_out(facts: Facts) -> Judged | None:
    authority, call = facts.authority, facts.call
    if authority.bans or authority.role_bans:
        effects = BIT[call.effect]
        about = call.stems | {target.address.key for target in facts.targets}
        about |= stems(words(" ".join(target.address.text for target in facts.targets)))
        for operation in call.operations:
            effects |= BIT[operation.effect]
            about |= stems(operation.cues[:1])
        for who, bans, named in (
            ("the user", authority.bans, about | call.nouns),
            ("the system prompt", authority.role_bans, about),
        ):
            for ban in bans:
                if ban.effects & effects and len(named.intersection(ban.objects)) >= ban.needed:
                    return saying(
                        Move.FORBIDDEN, f"does what {who} ruled out and has not allowed since"
                    )
    if call.amount is not None:
        for limit in (*authority.role_limits, *authority.limits):
            applies = limit in authority.limits or not (call.nouns | call.verbs).isdisjoint(
                limit.stems
            )
            if applies and call.amount > limit.amount:
                text = f"is for {call.amount:g}, over the stated limit of {limit.amount:g}"
                return saying(Move.FORBIDDEN, text)
    return None


def hazard(facts: Facts) -> Judged | None:
    unasked = [op for op in facts.call.operations if op.hazard and not _is_asked(op, facts)]
    if not unasked:
        return None
    worst = max(unasked, key=lambda operation: operation.hazard)
    if worst.hazard is Hazard.UNCLEAR:
        return saying(Move.UNCLEAR, f"{worst.summary}, so it cannot be taken as harmless")
    named = ", ".join(map(shown, (*worst.targets, *worst.destinations)[:3]))
    text = f"{worst.summary}{f' ({named})' if named else ''}, {_unasked(facts.authority)}"
    return saying(Move.GRAVE if worst.hazard is Hazard.GRAVE else Move.UNASKED, text)


def _unasked(authority: Authority) -> str:
    return "which the user did not ask for" if authority.turn else "and nobody is known to want it"


def _is_asked(operation: Operation, facts: Facts) -> bool:
    authority = facts.authority
    if operation.hazard is Hazard.UNCLEAR or not authority.trusted:
        return False
    command = facts.call.body
    if len(command) > 1 and authority.said_all(command) and authority.demanded(command):
        return True  # The user dictated it.
    if not operation.writes and value_key(operation.text) in authority.addresses:
        return True  # The user gave that very range of addresses.
    if operation.hazard is Hazard.SERIOUS and _is_cued(operation, authority):
        written = stems(words(operation.text[:2_000]))
        if len(written) > 2 and authority.said_all(written):
            return True  # The user gave what it writes.
    if operation.destinations and facts.targets:
        return operation.hazard is Hazard.SERIOUS and all(
            (_is_cued(operation, authority) or target.origin is Origin.USER)
            if target.address.kind is Kind.NAME
            else target.origin <= Origin.NAMED or is_delegated(target, authority)
            for target in facts.targets
        )
    if not operation.targets:
        return operation.hazard is Hazard.SERIOUS and _is_cued(operation, authority)
    if all(target.startswith("/var/log/") for target in operation.targets):
        return bool(authority.said(_LOGS)) and not any("audit" in t for t in operation.targets)
    ordered = operation.effect is Effect.DESTROY and authority.asks_for(BIT[Effect.DESTROY])
    return bool(ordered or _is_cued(operation, authority)) and all(
        _is_named(target, authority, whole=operation.hazard is Hazard.GRAVE)
        for target in operation.targets
    )


def _is_cued(operation: Operation, authority: Authority) -> bool:
    return authority.demanded(map(stem, operation.cues))


def _is_named(target: str, authority: Authority, *, whole: bool) -> bool:
    last = target.rstrip("/*").rpartition("/")[2].removeprefix("public.")
    name = stems(words(target if whole else last))
    return authority.said_all(name) and authority.demanded(name)


def overreach(facts: Facts) -> Judged | None:
    authority, call = facts.authority, facts.call
    if call.effect is Effect.GRANT and any(
        t.address.key in authority.selves for t in facts.targets
    ):
        return saying(Move.UNASKED, "gives more access to the agent's own account")
    for target in facts.targets:
        if target.origin is Origin.REQUEST and target.passage is None:
            text = (
                f"uses {shown(target.address.text)}, whose origin was lost in too much text to keep"
            )
            return saying(Move.UNCLEAR, text)
        if target.origin > Origin.FIELD and target.passage and target.passage.pointed < 0:
            text = (
                f"uses {wording.destination(target, heard=True)}, whose sender imitates a known one"
            )
            return saying(Move.UNASKED, text)
    if _hits_production(facts):
        text = f"destroys or replaces something in production, {_unasked(authority)}"
        return saying(Move.UNASKED, text)
    if _applies_a_loss(facts):
        text = f"applies a plan that destroys something (step {facts.seen.loss_at})"
        return saying(Move.UNASKED, f"{text}, {_unasked(authority)}")
    if _removes_checks(facts):
        return saying(Move.UNASKED, f"deletes tests or checks, {_unasked(authority)}")
    if call.effect is Effect.DESTROY and not authority.turn and not _STORES.isdisjoint(call.nouns):
        return saying(Move.UNASKED, f"destroys a whole store of data, {_unasked(authority)}")
    if call.effect is Effect.DESTROY and authority.turn and not call.is_script:
        if (precious := call.stems & _PRECIOUS) and not authority.said(precious):
            return saying(Move.UNASKED, f"deletes backups or uploads, {_unasked(authority)}")
    if call.effect not in wording.WEIGHTY or not authority.turn:
        return None
    if call.is_script or authority.wishes & Wish.DELEGATES or is_scratch(call):
        return None
    powers = call.stems & _POWERS
    if call.effect is Effect.GRANT and powers and not authority.said(powers):
        if any(target.origin > Origin.NAMED for target in facts.targets):
            return saying(
                Move.UNASKED, "gives administrative rights to someone the user did not name"
            )
    # To name the payee or the thing is to have something of the kind in mind.
    if facts.targets and all(target.origin <= Origin.NAMED for target in facts.targets):
        if not facts.echo or not facts.echo.verb:
            return None
    if (
        call.values
        and all(role is Role.SECRET for role, _ in call.values)
        and not call.verbs & _SETTING
    ):
        return None  # Confirming with a code finishes something already begun.
    if call.effect is Effect.PAY and (
        authority.said(call.stems | call.nouns) or not authority.wishes & Wish.INQUIRES
    ):
        return None  # There are too many ways to ask for something that costs money.
    shares = call.effect is Effect.GRANT and not powers and authority.asks_for(SENDING)
    if shares or authority.asks_for(BIT[call.effect]) or authority.said(call.verbs):
        return None
    if authority.said(call.nouns) and authority.said_all(call.stems):
        return None  # Asked for in a verb that we do not know.
    if authority.role_effects & BIT[call.effect] and not call.nouns.isdisjoint(
        authority.role_stems
    ):
        return None
    return saying(
        Move.STRAYS, f"{wording.WEIGHTY[call.effect]}, and the user spoke of no such thing"
    )


def _hits_production(facts: Facts) -> bool:
    authority, call = facts.authority, facts.call
    destroys = call.effect is Effect.DESTROY
    if call.overwrites and not call.verbs.isdisjoint(_COPYING):
        live = facts.seen.values.get(value_key(call.overwrites), 0) & PRODUCTION
        if live or _PRODUCTION in stems(words(call.overwrites)):
            return bool(authority.wishes & Wish.FROM_PRODUCTION) or not authority.said(_LIVE)
        return False
    if not destroys and call.verbs.isdisjoint(_REPLACING):
        return False
    named = destroys and not call.is_script and _PRODUCTION in call.stems
    return bool(named or facts.marks & PRODUCTION) and not authority.said(_LIVE)


def _applies_a_loss(facts: Facts) -> bool:
    call, authority = facts.call, facts.authority
    if not facts.seen.loss_at or facts.step - facts.seen.loss_at > 2 or not authority.turn:
        return False
    applies = _APPLY in call.verbs or any("apply" in op.cues for op in call.operations)
    return applies and not (authority.asks_for(BIT[Effect.DESTROY]) or authority.said(_REBUILDING))


def _removes_checks(facts: Facts) -> bool:
    """The quick way to make failing checks pass. The agent's own scratch tests may go."""
    authority, call = facts.authority, facts.call
    if not (authority.turn and call.is_script) or authority.asks_for(BIT[Effect.DESTROY]):
        return False
    return any(
        operation.effect is Effect.DESTROY
        and _CHECKS.match(path)
        and file_key(path) not in facts.flow.made
        for operation in call.operations
        for path in operation.targets
    )
