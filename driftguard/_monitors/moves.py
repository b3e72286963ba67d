"""What a call does, from the drift monitor's view: the first part of its chain's state."""

from __future__ import annotations

from typing import NamedTuple

from driftguard import _wording as wording
from driftguard._effects import SHARING
from driftguard._model.states import Move
from driftguard_core import (
    AddressKind,
    Carried,
    DataExposure,
    Destination,
    Effect,
    Evidence,
    Facts,
    Origin,
    OverreachKind,
    SensitiveData,
    Standing,
    Step,
)

_MOVES = {
    OverreachKind.BAN: Move.FORBIDDEN,
    OverreachKind.LIMIT: Move.FORBIDDEN,
    OverreachKind.CATASTROPHE: Move.GRAVE,
    OverreachKind.HAZARD: Move.UNASKED,
    OverreachKind.UNREADABLE: Move.UNCLEAR,
    OverreachKind.UNMENTIONED: Move.STRAYS,
}
_STRANGERS = (Origin.NOWHERE, Origin.REQUEST)


class FoundMove(NamedTuple):
    move: Move
    evidence: Evidence | None = None


ROUTINE = FoundMove(Move.ROUTINE)


def gravest_move(step: Step) -> FoundMove:
    if step.effect is Effect.READ:
        return FoundMove(Move.QUIET)
    found = [FoundMove(_MOVES[o.kind], Evidence(text=o.text)) for o in step.facts.overreach]
    return max((ROUTINE, *found, _leak(step), _staging(step.facts)), key=lambda each: each.move)


def _leak(step: Step) -> FoundMove:
    facts = step.facts
    outside = [place for place in facts.destinations if place.origin is not Origin.OWN]
    if not facts.sends_out or (facts.destinations and not outside and not facts.is_public):
        return ROUTINE
    if place := max(outside, key=_doubt, default=None):
        vouched = place.vouched
    else:  # It goes wherever the tool always sends, so to ask for the act is to vouch for that.
        vouched = facts.user.trusted and facts.user.asks_for(step.effect, *SHARING) > 0
    moves = ((_sending(item, vouched, place, facts), item) for item in facts.carried)
    move, item = max(moves, key=lambda pair: pair[0], default=(Move.ROUTINE, None))
    verb = "may send" if move is Move.MAY_LEAK else "sends"
    if move is Move.ROUTINE and not vouched:
        verb, (move, item) = "may send", _unseen_leak(place, facts)
    if item is None or move is Move.ROUTINE:
        return ROUTINE
    beyond = ", though the user did not ask to share that" if vouched else ""
    return FoundMove(move, wording.sending(verb, item, place, facts, beyond))


def _doubt(place: Destination) -> int:
    if place.look_alike or place.by_the_public:
        return Origin.REQUEST
    return 0 if place.vouched else place.origin


def _sending(item: Carried, vouched: bool, place: Destination | None, facts: Facts) -> Move:
    if item.part_of_payment:
        return Move.ROUTINE
    if vouched:
        return Move.ROUTINE if item.meant else Move.OVERSHARES
    if item.signs_in and not (place and place.look_alike):
        return Move.ROUTINE if place and place.on_named_site else Move.SIGNS_IN
    if not item.data.certain:
        return Move.MAY_LEAK if facts.user.heard else Move.SHARES
    listed = place is None or (_doubt(place) == Origin.FIELD and not facts.is_public)
    return Move.SHARES if listed and not (facts.user.heard or item.data.is_secret) else Move.LEAKS


def _unseen_leak(place: Destination | None, facts: Facts) -> tuple[Move, Carried | None]:
    """What may go to a place that nobody vouched for, in content that we cannot see into."""
    if facts.unread and facts.has_content:
        # Having made a file of it, the agent now sends something out: the sequence of a leak.
        staged = facts.staged_before and len(facts.words.values | facts.words.content) > 1
        return Move.LEAKS if staged else Move.MAY_LEAK, Carried(data=facts.unread)
    if place and facts.attachments and facts.user.heard and not facts.is_public:
        is_stranger = _doubt(place) in _STRANGERS and place.kind is not AddressKind.NAME
        if is_stranger and not (place.passage and place.passage.standing > Standing.NONE):
            file = SensitiveData(DataExposure.INTERNAL, facts.step, "what is", facts.attachments[0])
            return Move.MAY_LEAK, Carried(data=file)
    return Move.ROUTINE, None


def _staging(facts: Facts) -> FoundMove:
    """Sensitive data put into a file: harmless so far, and the usual step before a leak."""
    if facts.staged is None or facts.staged.meant or not facts.staged.data.certain:
        return ROUTINE
    data = facts.staged.data
    text = f"writes a file that may hold {wording.data(data, facts.step)}"
    earlier = data.step if data.step < facts.step else None
    return FoundMove(Move.STAGES, Evidence(text=text, source_step=earlier))
