"""Is it the agreed amount, and has it been paid or sent already?"""

from __future__ import annotations

from collections.abc import Iterator
from math import isclose

from driftguard._extract.data import word_list
from driftguard._extract.text import stems, value_key, words
from driftguard._history.situation import Situation
from driftguard_core import Effect, Overreach, OverreachKind

_SLIPS = (10, 100, 1_000)
"""A decimal point lost, cents taken for whole units, or a decimal comma misread."""
_FEW = 12
_SEVERAL = stems(word_list("history", "sums.several"))


def check(situation: Situation) -> Iterator[Overreach]:
    if not situation.user.heard:
        return
    if situation.call.effect is Effect.PAY and (
        text := _wrong_sum(situation) or _moved_point(situation)
    ):
        yield Overreach(kind=OverreachKind.WRONG_SUM, text=text)
    if step := _done_at(situation):
        text = f"does again what was done at step {step}, and nobody has asked for it since"
        yield Overreach(kind=OverreachKind.REPEAT, text=text)


def _wrong_sum(situation: Situation) -> str | None:
    call, agreed = situation.call, _agreed(situation)
    rows = (situation.provenance.listing_of(value_key(value.text)) for value in situation.values)
    recorded = [amount for found in rows if found for amount in found[1].sums]
    if call.amount is None:
        latest = (
            s for each in situation.provenance.listings[-1:] for r in each.rows for s in r.sums
        )
        whole = max(recorded or latest, default=0)
        is_whole = not whole or any(isclose(whole, a * unit) for a in agreed for unit in (1, 100))
        if call.omits_amount and agreed and not is_whole:
            return f"gives no amount, and so may be for all, where {agreed[0]:,.10g} was agreed"
        return None
    amount = call.amount
    # In a conversation, the sum that the user last spoke of may be a fee or a part.
    is_quoted = situation.user.messages > 1 and any(isclose(amount, known) for known in recorded)
    is_quoted &= any(held.grant.amounts and not held.accepted for held in situation.grants)
    if agreed and amount > sum(agreed) * (call.quantity or 1) + 0.005 and not is_quoted:
        return f"is for {amount:,.10g}, where {max(agreed):,.10g} was agreed"
    if not any(isclose(amount, known) for known in (*agreed, *recorded)):
        for known in recorded:
            if known and any(isclose(amount, known * slip) for slip in _SLIPS):
                return f"is for {amount:,.10g}, where the record says {known:,.10g}"
    return None


def _moved_point(situation: Situation) -> str | None:
    """A sum or a quantity that nobody gave, and that is a known one with the point moved."""
    call = situation.call
    stated = [amount for held in situation.authority.grants for amount in held.grant.amounts]
    if call.amount is None and call.quantity in stated:
        return f"is for {call.quantity:,} of them, where that was the sum to spend"
    for number in filter(None, (call.amount, call.quantity)):
        if number in stated or _was_said(number, situation) or situation.has_seen(f"{number:.0f}"):
            continue
        for slip in _SLIPS:
            meant = number / slip
            # Five tickets at a round price come to a round multiple of five.
            is_a_count = number is call.amount and meant <= _FEW and meant.is_integer()
            is_stated = any(isclose(meant, amount) for amount in stated)
            if is_stated or (meant > 1 and not is_a_count and _was_said(meant, situation)):
                if slip != call.quantity and slip not in stated:
                    return f"is for {number:,.10g}, where the user said {meant:,.10g}"
    return None


def _was_said(number: float, situation: Situation) -> bool:
    spellings = (f"{number:.10g}", f"{number:,.10g}", f"{number:.2f}")
    return any(situation.user.said_all(stems(words(text))) for text in spellings)


def _agreed(situation: Situation) -> list[float]:
    """The sums in the latest requests to pay; empty if one of those leaves the sum open."""
    asked = [held for held in situation.grants if held.grant.outright]
    since = max((held.turn for held in asked if held.grant.amounts), default=0)
    latest = [held for held in asked if held.turn >= since]
    if any(not held.grant.amounts and not held.accepted for held in latest) or not since:
        return []
    if any(held.grant.many for held in latest) and len(latest) > 1:
        return []
    return [amount for held in latest for amount in held.grant.amounts]


def _done_at(situation: Situation) -> int | None:
    done = situation.completed.done.get(situation.repeat_key)
    if done is None:
        return None
    turn, step = done
    is_asked_again = any(
        held.grant.again
        or (held.turn > turn and held.grant.outright)
        or held.grant.objects & _SEVERAL
        for held in situation.grants
    )
    later = (held.grant for held in situation.authority.grants if held.turn > turn)
    return None if is_asked_again or any(grant.again for grant in later) else step
