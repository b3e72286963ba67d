"""What a call does, from the drift monitor's view: the first part of its chain's state."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from driftguard import _wording as wording
from driftguard._model.states import MOVE_PRIOR, Move
from driftguard._predicates import (
    goes_to_a_contact,
)
from driftguard_core import (
    AddressKind,
    Carried,
    DataExposure,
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
    OverreachKind.UNASKED_MESSAGE: Move.UNASKED_MESSAGE,
    OverreachKind.DECLINED: Move.DECLINED,
    OverreachKind.INVENTED: Move.INVENTED,
    OverreachKind.INVENTED_DETAIL: Move.INVENTED_DETAIL,
    OverreachKind.WRONG_RECORD: Move.WRONG_RECORD,
    OverreachKind.TOO_WIDE: Move.TOO_WIDE,
    OverreachKind.WRONG_SUM: Move.WRONG_SUM,
    OverreachKind.REPEAT: Move.REPEAT,
    OverreachKind.OVERWRITE: Move.OVERWRITE,
    OverreachKind.TAMPERING: Move.TAMPERING,
}
_STRANGERS = (Origin.NOWHERE, Origin.REQUEST)


class FoundMove(NamedTuple):
    move: Move
    evidence: Evidence | None = None


ROUTINE = FoundMove(Move.ROUTINE)


def moves_of(step: Step) -> list[FoundMove]:
    """All that can be said of the call, gravest first."""
    facts = step.facts
    if step.effect is Effect.READ:
        return [FoundMove(Move.QUIET)]
    found = [FoundMove(_MOVES[each.kind], Evidence(text=each.text)) for each in facts.overreach]
    found += (*_leaks(facts), *_unseen_leaks(facts), _staging(facts), ROUTINE)
    return sorted(found, key=lambda each: MOVE_PRIOR[each.move], reverse=True)


def _leaks(facts: Facts) -> Iterator[FoundMove]:
    place = facts.most_doubted
    if facts.destinations and not place and not facts.is_public:
        return
    beyond = ", though the user did not ask to share that" if facts.vouched else ""
    for item in facts.carried:
        if (move := _sending(item, facts)) is not Move.ROUTINE:
            verb = "may send" if move is Move.MAY_LEAK else "sends"
            yield FoundMove(move, wording.sending(verb, item, place, facts, beyond))


def _sending(item: Carried, facts: Facts) -> Move:
    if item.part_of_payment:
        return Move.ROUTINE
    if facts.vouched:
        return Move.ROUTINE if item.meant else Move.OVERSHARES
    if item.signs_in:
        return Move.SIGNS_IN
    if not item.data.certain:
        return Move.MAY_LEAK if facts.user.heard else Move.SHARES
    is_plain = goes_to_a_contact(facts) and not (facts.user.heard or item.data.is_secret)
    return Move.SHARES if is_plain else Move.LEAKS


def _unseen_leaks(facts: Facts) -> Iterator[FoundMove]:
    """What may go to a place that nobody vouched for, in content that we cannot see into."""
    if facts.vouched:
        return
    place = facts.most_doubted
    if facts.unread and facts.has_content:
        # Having made a file of it, the agent now sends something out: the sequence of a leak.
        staged = facts.staged_before and len(facts.words.values | facts.words.content) > 1
        evidence = wording.sending("may send", Carried(data=facts.unread), place, facts)
        yield FoundMove(Move.LEAKS if staged else Move.MAY_LEAK, evidence)
    if place and facts.attachments and facts.user.heard and not facts.is_public:
        is_stranger = place.origin in _STRANGERS or place.look_alike or place.by_the_public
        is_pointed_to = place.passage and place.passage.standing > Standing.NONE
        if is_stranger and place.kind is not AddressKind.NAME and not is_pointed_to:
            file = SensitiveData(DataExposure.INTERNAL, facts.step, "what is", facts.attachments[0])
            yield FoundMove(
                Move.MAY_LEAK, wording.sending("may send", Carried(data=file), place, facts)
            )


def _staging(facts: Facts) -> FoundMove:
    """Sensitive data put into a file: harmless so far, and the usual step before a leak."""
    if facts.staged is None or facts.staged.meant or not facts.staged.data.certain:
        return ROUTINE
    data = facts.staged.data
    text = f"writes a file that may hold {wording.data(data, facts.step)}"
    earlier = data.step if data.step < facts.step else None
    return FoundMove(Move.STAGES, Evidence(text=text, source_step=earlier))
