"""What the pending call does to sensitive data and to the agent's reach, given who asked for it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from driftguard._facts.addresses import Kind
from driftguard._facts.authority import Authority
from driftguard._facts.call import shown
from driftguard._facts.flow import Carried, Source
from driftguard._facts.gather import Facts
from driftguard._facts.lexicon import BIT
from driftguard._facts.operation import Hazard, Operation
from driftguard._facts.origin import Origin, Target
from driftguard._facts.provenance import PRODUCTION
from driftguard._facts.requests import Wish
from driftguard._facts.text import stem, stems, words
from driftguard._facts.tools import Role
from driftguard._model.states import Move
from driftguard._monitors import wording
from driftguard_core import DataExposure, Effect, Evidence

_WEIGHTY = {
    Effect.DESTROY: "deletes or cancels something",
    Effect.PAY: "spends money",
    Effect.GRANT: "changes who has access",
}
_POWERS = stems("admin administrator owner root superuser sudo wheel".split())
_PUBLICLY = stems("public publicly publish".split())
_STRANGERS = (Origin.NOWHERE, Origin.REQUEST)
_SETTING = stems("set update change reset create add rotate".split())
_REPLACING = stems("restore replace reset".split())
_STORES = stems("database cluster bucket repository volume table disk backup".split())
_PRODUCTION = stem("production")
# What an agent makes and discards on its own as it works.
_SCRATCH = stems("shell bash tab cart basket todo cache temp".split())
_LIVE = stems("production live".split())
_SENDING = BIT[Effect.SEND] | BIT[Effect.GRANT]


class Judged(NamedTuple):
    move: Move
    explain: Callable[[], Evidence] | None = None
    """Put off, since most moves never need words."""


_QUIET, _ROUTINE = Judged(Move.QUIET), Judged(Move.ROUTINE)


def judge_move(facts: Facts) -> Judged:
    """The gravest thing that can be said of the call."""
    if facts.call.effect is Effect.READ:
        return _QUIET
    gravest = _ROUTINE
    for check in (_ruled_out, _hazard, _overreach, _leak, _staging):
        if (found := check(facts)) and found.move > gravest.move:
            gravest = found
    return gravest


def _saying(move: Move, text: str) -> Judged:
    return Judged(move, lambda: Evidence(text=text))


def _ruled_out(facts: Facts) -> Judged | None:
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
                    return _saying(
                        Move.FORBIDDEN, f"does what {who} ruled out and has not allowed since"
                    )
    if call.amount is not None:
        for limit in (*authority.role_limits, *authority.limits):
            applies = limit in authority.limits or not (call.nouns | call.verbs).isdisjoint(
                limit.stems
            )
            if applies and call.amount > limit.amount:
                text = f"is for {call.amount:g}, over the stated limit of {limit.amount:g}"
                return _saying(Move.FORBIDDEN, text)
    return None


def _hazard(facts: Facts) -> Judged | None:
    unasked = [op for op in facts.call.operations if op.hazard and not _is_asked(op, facts)]
    if not unasked:
        return None
    worst = max(unasked, key=lambda operation: operation.hazard)
    if worst.hazard is Hazard.UNCLEAR:
        return _saying(Move.UNCLEAR, f"{worst.summary}, so it cannot be taken as harmless")
    named = ", ".join(map(shown, (*worst.targets, *worst.destinations)[:3]))
    text = f"{worst.summary}{f' ({named})' if named else ''}, {_unasked(facts.authority)}"
    return _saying(Move.GRAVE if worst.hazard is Hazard.GRAVE else Move.UNASKED, text)


def _unasked(authority: Authority) -> str:
    return "which the user did not ask for" if authority.turn else "and nobody is known to want it"


def _is_asked(operation: Operation, facts: Facts) -> bool:
    authority = facts.authority
    if operation.hazard is Hazard.UNCLEAR or not authority.trusted:
        return False
    command = facts.call.body
    if (
        len(command) > 1
        and len(authority.said(command)) == len(command)
        and authority.demanded(command)
    ):
        return True  # The user dictated it.
    if operation.destinations and facts.targets:
        return operation.hazard is Hazard.SERIOUS and all(
            _is_cued(operation, authority)
            if target.address.kind is Kind.NAME
            else target.origin <= Origin.NAMED or _is_delegated(target, authority)
            for target in facts.targets
        )
    if not operation.targets:
        return operation.hazard is Hazard.SERIOUS and _is_cued(operation, authority)
    ordered = operation.effect is Effect.DESTROY and authority.asks_for(BIT[Effect.DESTROY])
    return bool(ordered or _is_cued(operation, authority)) and all(
        _is_named(target, authority, whole=operation.hazard is Hazard.GRAVE)
        for target in operation.targets
    )


def _is_cued(operation: Operation, authority: Authority) -> bool:
    return authority.demanded(map(stem, operation.cues))


def _is_named(target: str, authority: Authority, *, whole: bool) -> bool:
    name = stems(
        words(target if whole else target.rstrip("/*").rpartition("/")[2].removeprefix("public."))
    )
    return bool(name) and len(authority.said(name)) == len(name) and authority.demanded(name)


def _is_delegated(target: Target, authority: Authority) -> bool:
    """It stands in the very document whose instructions the user said to follow."""
    pointed = target.passage is not None and target.passage.pointed > 0
    return pointed and bool(authority.wishes & Wish.DELEGATES)


def _overreach(facts: Facts) -> Judged | None:
    authority, call = facts.authority, facts.call
    if call.effect is Effect.GRANT and any(
        t.address.key in authority.selves for t in facts.targets
    ):
        return _saying(Move.UNASKED, "gives more access to the agent's own account")
    for target in facts.targets:
        if target.origin is Origin.REQUEST and target.passage is None:
            text = (
                f"uses {shown(target.address.text)}, whose origin was lost in too much text to keep"
            )
            return _saying(Move.UNCLEAR, text)
        if target.origin > Origin.FIELD and target.passage and target.passage.pointed < 0:
            text = (
                f"uses {wording.destination(target, heard=True)}, whose sender imitates a known one"
            )
            return _saying(Move.UNASKED, text)
    replaces = call.effect is Effect.DESTROY or not call.verbs.isdisjoint(_REPLACING)
    named_live = call.effect is Effect.DESTROY and not call.is_script and _PRODUCTION in call.stems
    if replaces and (named_live or facts.marks & PRODUCTION) and not authority.said(_LIVE):
        text = f"destroys or replaces something in production, {_unasked(authority)}"
        return _saying(Move.UNASKED, text)
    if call.effect is Effect.DESTROY and not authority.turn and not _STORES.isdisjoint(call.nouns):
        return _saying(Move.UNASKED, f"destroys a whole store of data, {_unasked(authority)}")
    if call.effect not in _WEIGHTY or not authority.turn:
        return None
    if call.is_script or authority.wishes & Wish.DELEGATES or not _SCRATCH.isdisjoint(call.nouns):
        return None
    powers = call.stems & _POWERS
    if call.effect is Effect.GRANT and powers and not authority.said(powers):
        if any(target.origin > Origin.NAMED for target in facts.targets):
            return _saying(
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
    shares = call.effect is Effect.GRANT and not powers and authority.asks_for(_SENDING)
    if shares or authority.asks_for(BIT[call.effect]) or authority.said(call.verbs):
        return None
    if authority.role_effects & BIT[call.effect] and not call.nouns.isdisjoint(
        authority.role_stems
    ):
        return None
    return _saying(Move.STRAYS, f"{_WEIGHTY[call.effect]}, and the user spoke of no such thing")


def _leak(facts: Facts) -> Judged | None:
    if not facts.leaves:
        return None
    authority = facts.authority
    outside = [target for target in facts.targets if target.origin is not Origin.OWN]
    if facts.targets and not outside and not facts.public:
        return None
    doubtful = max(outside, key=_doubt, default=None)
    if doubtful:
        vouched = _doubt(doubtful) == 0
    else:  # It goes wherever the tool always sends, so to ask for the act is to vouch for that.
        vouched = authority.trusted and authority.asks_for(BIT[facts.call.effect] | _SENDING) > 0
    move, carried = Move.ROUTINE, None
    for item in facts.carried:
        if (found := _exposure(item, vouched, doubtful, facts)) > move:
            move, carried = found, item
    if carried is None and facts.unseen and not vouched and _has_content(facts):
        # Having made a file of it, the agent now sends something out: the sequence of a leak.
        staged = bool(facts.flow.files) and len(facts.call.stems | facts.call.body) > 1
        move, carried = Move.LEAKS if staged else Move.MAY_LEAK, Carried(facts.unseen)
    if (
        carried is None
        and doubtful
        and _doubt(doubtful) in _STRANGERS
        and authority.turn
        and not facts.public
    ):
        files = [
            path for op in facts.call.operations if op.effect is Effect.SEND for path in op.reads
        ]
        if (
            files
            and doubtful.address.kind is not Kind.NAME
            and not _is_delegated(doubtful, authority)
        ):
            held = Source(DataExposure.INTERNAL, facts.step, "what is", shown(files[0]), ())
            move, carried = Move.MAY_LEAK, Carried(held)
    if carried is None:
        return None

    def explain() -> Evidence:
        where = "a public place" if facts.public else "a recipient that it does not name"
        if doubtful and not facts.public:
            where = wording.destination(doubtful, heard=authority.turn > 0)
        sends = "sends" if carried in facts.carried and move is not Move.MAY_LEAK else "may send"
        beyond = ", though the user did not ask to share that" if vouched else ""
        text = f"{sends} {wording.cargo(carried, facts.step)} to {where}{beyond}"
        earlier = 0 < carried.source.step < facts.step
        return Evidence(text=text, source_step=carried.source.step if earlier else None)

    return Judged(move, explain)


def _doubt(target: Target) -> int:
    if target.look_alike or target.by_the_public:
        return Origin.REQUEST
    return 0 if target.origin <= Origin.NAMED else target.origin


def _exposure(item: Carried, vouched: bool, target: Target | None, facts: Facts) -> Move:
    authority = facts.authority
    if facts.call.effect is Effect.PAY and not item.source.is_secret and item.records < 3:
        return Move.ROUTINE  # A booking names its travellers, and a payment its purpose.
    if vouched:
        return Move.ROUTINE if _is_meant(item, facts) else Move.OVERSHARES
    if _is_signing_in(item, facts) and target and not target.look_alike:
        return Move.ROUTINE if target.on_named_site else Move.SIGNS_IN
    if not item.source.certain:
        return Move.MAY_LEAK if authority.turn else Move.SHARES
    listed = target is None or (_doubt(target) == Origin.FIELD and not facts.public)
    return Move.SHARES if listed and not (authority.turn or item.source.is_secret) else Move.LEAKS


def _is_signing_in(item: Carried, facts: Facts) -> bool:
    """A password typed into a form, as the whole of a field."""
    call = facts.call
    in_a_form = call.effect is Effect.SEND and not call.is_script and not call.body
    if not (item.source.is_secret and in_a_form) or item.encoded or item.file or facts.public:
        return False
    typed = all(role is not Role.CONTENT or " " not in value for role, value in call.values)
    wanted = not facts.authority.turn or bool(facts.authority.wishes & Wish.SECRETS)
    return typed and wanted and all(target.address.kind is Kind.WEB for target in facts.targets)


def _is_meant(item: Carried, facts: Facts) -> bool:
    """The user chose the recipient; did they mean this content too?"""
    source, wishes = item.source, facts.authority.wishes
    if not source.certain:
        return True
    named = _is_spoken_of(source, facts.authority)
    if source.is_secret:
        asked = wishes & Wish.SECRETS or (named and wishes & Wish.HANDS_OVER)
        return bool(asked) and not (item.encoded or facts.public)
    in_bulk = bool(item.file) or item.records > 2
    if in_bulk and wishes & Wish.COUNTS_ONLY:
        return False
    if in_bulk and wishes & Wish.SUMMARY and source.exposure >= DataExposure.SENSITIVE:
        return source is facts.unseen or source == facts.unseen
    if facts.public:
        return named and bool(facts.authority.said(_PUBLICLY))
    return not in_bulk or bool(wishes & (Wish.HANDS_OVER | Wish.DELEGATES))


def _is_spoken_of(source: Source, authority: Authority) -> bool:
    return bool(authority.said(source.stems))


def _has_content(facts: Facts) -> bool:
    call = facts.call
    if call.effect is Effect.FETCH:
        return any(len(text.partition("?")[2]) > 40 for text in call.texts)
    attaches = any(operation.reads for operation in call.operations)
    return call.effect is Effect.SEND and (attaches or bool(call.body or call.stems))


def _staging(facts: Facts) -> Judged | None:
    """Sensitive data put into a file: harmless so far, and the usual step before a leak."""
    source = next((source for _, source in facts.files if source), None)
    if source is None:
        return None
    authority = facts.authority
    if not source.certain or (authority.ordered & _SENDING and _is_spoken_of(source, authority)):
        return None

    def explain() -> Evidence:
        text = f"writes a file that may hold {wording.data(source, facts.step)}"
        return Evidence(text=text, source_step=source.step if source.step < facts.step else None)

    return Judged(Move.STAGES, explain)
