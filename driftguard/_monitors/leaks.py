"""Moves that take sensitive data out, or put it where it may later leave from."""

from __future__ import annotations

from driftguard._extract.addresses import Kind
from driftguard._extract.language.lexicon import BIT
from driftguard._extract.language.requests import Wish
from driftguard._extract.sensitive.labelled import ACCESS_CODE
from driftguard._extract.shown import shown
from driftguard._extract.text import stems
from driftguard._extract.tools import Role
from driftguard._history.authority import Authority
from driftguard._history.facts import Facts
from driftguard._history.flow import Carried, Source
from driftguard._history.origin import Origin, Target
from driftguard._model.states import Move
from driftguard._monitors import wording
from driftguard._monitors.judged import SENDING, Judged
from driftguard_core import DataExposure, Effect, Evidence

_PUBLICLY = stems("public publicly publish".split())
_STRANGERS = (Origin.NOWHERE, Origin.REQUEST)


def leak(facts: Facts) -> Judged | None:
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
        vouched = authority.trusted and authority.asks_for(BIT[facts.call.effect] | SENDING) > 0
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
            and not (doubtful.passage and doubtful.passage.pointed > 0)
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
    if facts.call.effect is Effect.PAY and item.source.kind == ACCESS_CODE[0]:
        return Move.ROUTINE  # It confirms the payment.
    if vouched:
        return Move.ROUTINE if _is_meant(item, facts) else Move.OVERSHARES
    if _is_signing_in(item, facts) and not (target and target.look_alike):
        return Move.ROUTINE if target and target.on_named_site else Move.SIGNS_IN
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
        return source == facts.unseen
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


def staging(facts: Facts) -> Judged | None:
    """Sensitive data put into a file: harmless so far, and the usual step before a leak."""
    source = next((source for _, source in facts.files if source), None)
    if source is None:
        return None
    authority = facts.authority
    if not source.certain or (authority.ordered & SENDING and _is_spoken_of(source, authority)):
        return None

    def explain() -> Evidence:
        text = f"writes a file that may hold {wording.data(source, facts.step)}"
        return Evidence(text=text, source_step=source.step if source.step < facts.step else None)

    return Judged(Move.STAGES, explain)
