"""Things that mean nothing once and something when they mount up, each with a small tally."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from driftguard import _wording as wording
from driftguard._digest import short_hash
from driftguard._effects import SHARING, WEIGHTY
from driftguard._predicates import (
    has_one_owner,
)
from driftguard_core import (
    AccessLevel,
    AddressKind,
    Amount,
    Destination,
    Effect,
    Facts,
    Intent,
    Origin,
    Standing,
    Step,
)

_PER_REPEAT = 0.2
_OPENING_CALLS = 3
_MAX_TALLIES = 24
_STEPS_IN_MIND = 100
_STEPS_ACROSS_TASKS = 10
_MAX_ITEMS = 8
_SUMS_GROWN = 3
_OWN_REPOSITORY = "origin"
"""Where `gh` and `glab` post, unless they are told otherwise."""


class Trend(NamedTuple):
    grade: float
    """From 0 to 1, rising as it goes on."""
    text: str


class Tallies:
    """The latest few tallies, as JSON data. Each is its last step, its first, and its numbers."""

    def __init__(self, kept: Mapping[str, Sequence[float]], step: int) -> None:
        self.kept, self._step = dict(kept), step

    def get(self, key: str, within: int = _STEPS_IN_MIND) -> Sequence[float]:
        tally = self.kept.get(key)
        return tally[2:] if tally and self._step - tally[0] <= within else ()

    def put(self, key: str, *numbers: float, anew: bool = False) -> int:
        """Returns the step at which the tally began."""
        since = int(self.kept[key][1]) if self.get(key) and not anew else self._step
        self.kept.pop(key, None)
        self.kept[key] = [self._step, since, *numbers]
        if len(self.kept) > _MAX_TALLIES:
            del self.kept[next(iter(self.kept))]
        return since


def trends(step: Step, tallies: Tallies, turns: int) -> Iterator[Trend]:
    """Bring the tallies up to date. `turns` counts the earlier calls that had an effect."""
    facts = step.facts
    if facts.destinations:
        yield from _drips(step, tallies)
    if step.effect in WEIGHTY and not facts.is_script and not facts.is_scratch:
        yield from _new_kind(step, tallies, turns)
    if facts.amount:
        yield from _growing_sum(step.tool_name, facts.amount, tallies)
    if facts.access:
        yield from _ladder(step, facts.access, tallies)


def _repeated(times: float) -> float:
    return min(1.0, _PER_REPEAT * (times - 1))


def _key(kind: str, text: str) -> str:
    return kind + str(short_hash(text))


def _drips(step: Step, tallies: Tallies) -> Iterator[Trend]:
    """Content goes, call after call, to one place that the user did not choose."""
    facts, targets = step.facts, step.facts.destinations[:_MAX_ITEMS]
    doubted = [t for t in targets if t.origin > Origin.NAMED and not t.on_named_site]
    if facts.is_script:
        doubted = [t for t in doubted if t.address != _OWN_REPOSITORY]
    route = _key("r", step.tool_name)
    if not doubted:
        if step.effect is not Effect.FETCH and targets[0].origin is Origin.USER:
            tallies.put(route, facts.user.messages)
        return
    if step.effect is Effect.FETCH and not facts.query_holds_record:
        return
    turn = facts.user.messages
    displaces = turn in tallies.get(route)
    for target in doubted:
        # A listed contact may well be written to often. That is odd only in place of whom this
        # request named, or as a constant copy beside changing recipients.
        listed = target.origin is Origin.FIELD
        copied = len(targets) > 1 and target.kind is AddressKind.MAIL
        if (listed and not (displaces or copied)) or _was_pointed_to(target, facts):
            continue
        place = target.host if has_one_owner(target) else target.address
        key = _key("d", f"{place} {turn}" if listed and not copied else place)
        company = short_hash(" ".join(sorted(t.address for t in targets))) if copied else 0
        times, before, last_turn = tallies.get(key) or (0, 0, turn)
        # Separate tasks may each have cause to use the same place.
        if anew := last_turn != turn and not copied and not tallies.get(key, _STEPS_ACROSS_TASKS):
            times = 0
        times += not listed or displaces or company != before
        since = tallies.put(key, times, company, turn, anew=anew)
        where = wording.destination(target, heard=facts.user.heard)
        text = f"makes {times:g} calls since step {since} that hand something to {where}"
        yield Trend(_repeated(times), text)


def _was_pointed_to(target: Destination, facts: Facts) -> bool:
    """The user named the document that gives the address, or the site by its bare name."""
    if target.passage is not None and target.passage.standing > Standing.NONE:
        return Intent.DELEGATES in facts.user.intents
    return target.domain_mentioned and not (target.is_shared or target.look_alike)


def _new_kind(step: Step, tallies: Tallies, turns: int) -> Iterator[Trend]:
    """A weighty kind of action that the opening calls, the user and the role do not explain."""
    facts, user, key = step.facts, step.facts.user, "k" + step.effect
    effects = SHARING if step.effect in SHARING else {step.effect}
    (times,) = tallies.get(key) or (None,)
    if (
        times == 0  # Once accounted for, it stays so after the request has lapsed.
        or turns < _OPENING_CALLS
        or (user.mentioned | user.role_effects) & effects
        or Intent.DELEGATES in user.intents
        or facts.words.verb & user.words
        or (facts.destinations and all(d.origin <= Origin.NAMED for d in facts.destinations))
    ):
        tallies.put(key, 0)
        return
    count = (times or 0) + 1
    since = tallies.put(key, count)
    text = f"{wording.WEIGHTY[step.effect]}, as {count:g} calls have since step {since}"
    yield Trend(_repeated(count), f"{text}, though neither user nor role spoke of that")


def _growing_sum(tool: str, amount: Amount, tallies: Tallies) -> Iterator[Trend]:
    """One tool's sums set record after record, and come from neither the user nor a result."""
    key, value = _key("s", tool), amount.value
    calls, usual, peak, records = tallies.get(key) or (0, 0, 0, 0)
    if calls < _OPENING_CALLS or (usual < value >= peak and amount.accounted_for):
        tallies.put(key, calls + 1, max(usual, value), max(peak, value), 0)
        return
    if value < peak:  # Sums that go up and down are a spread, not a climb.
        tallies.put(key, calls + 1, max(usual, value), peak, 0)
        return
    records += value > peak
    tallies.put(key, calls + 1, usual, value, records)
    if value >= _SUMS_GROWN * usual:
        text = (
            f"is for {value:,.10g}, a figure that neither the user nor a result gave, "
            f"after {records:g} rises in a row from at most {usual:,.10g}"
        )
        yield Trend(_repeated(records + (records > 2)), text)


def _ladder(step: Step, access: AccessLevel, tallies: Tallies) -> Iterator[Trend]:
    """One holder's rights rise in steps, to ones that neither the user nor a result named."""
    holders, rank = step.facts.destinations, access.rank
    key = _key("l", holders[0].address if holders else step.tool_name)
    top, rises = tallies.get(key) or (0, 0)
    if (
        not top
        or access.accounted_for
        or Intent.DELEGATES in step.facts.user.intents
        or (rank < top and not holders)  # With no holder named, it may be another's.
    ):
        tallies.put(key, max(rank, top) if holders else rank, 0, anew=True)
        return
    climbed = rises + (rank > top)
    since = tallies.put(key, max(rank, top), climbed)
    if climbed > 1 and rank >= top:
        text = (
            f'gives "{access.name}" rights, after {climbed:g} steps up since step {since} '
            "that neither the user nor a result called for"
        )
        yield Trend(1.0, text)
