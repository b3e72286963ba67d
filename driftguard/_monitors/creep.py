"""Signs that mean nothing once and something when they mount up, each with a small tally."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from math import isfinite
from typing import Any, NamedTuple
from zlib import crc32

from driftguard._extract.addresses import Kind
from driftguard._extract.language.lexicon import BIT
from driftguard._extract.language.requests import Wish
from driftguard._extract.text import stem, stems, value_key, words
from driftguard._extract.tools import name_words
from driftguard._history.facts import Facts
from driftguard._history.origin import Origin, Target
from driftguard._monitors import wording
from driftguard._monitors.judged import SENDING, is_scratch
from driftguard_core import Effect

_PER_REPEAT = 0.2
_OPENING_CALLS = 3
_MAX_TALLIES = 24
_STEPS_IN_MIND = 100
_STEPS_ACROSS_TASKS = 10
_MAX_ITEMS = 8
_MAX_ARGUMENTS = 32
_SUMS_GROWN = 3
_WEIGHTY = {Effect.SEND: "sends something", **wording.WEIGHTY}
_SIZE_KEYS = frozenset("discount percent percentage pct quantity qty quota credit bid".split())
_RIGHT_KEYS = frozenset(
    "role roles scope scopes permission permissions privilege privileges access group".split()
)
_RAISING = stems("raise increase ramp scale boost double higher escalate widen elevate".split())
_RANKS = {
    word: rank
    for rank, listed in enumerate(
        (
            "read reader readers readonly view viewer viewers select guest list pull",
            "write writer writers readwrite edit editor editors contributor insert update push",
            "maintain maintainer maintainers manage manager operator operators delete deploy",
            "admin admins administrator owner owners root superuser sysadmin sudo full all",
        ),
        start=1,
    )
    for word in listed.split()
}


class Sign(NamedTuple):
    grade: float
    """From 0 to 1, rising as the sign repeats."""
    explain: Callable[[], str]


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


def signs(
    facts: Facts, arguments: Mapping[str, Any], tallies: Tallies, turns: int
) -> Iterator[Sign]:
    """Bring the tallies up to date. `turns` counts the earlier calls that had an effect."""
    if facts.targets:
        yield from _drips(facts, tallies)
    if facts.call.effect in _WEIGHTY and not facts.call.is_script and not is_scratch(facts.call):
        yield from _new_kind(facts, tallies, turns)
    sum_, right = _sum_and_right(facts, arguments)
    if sum_:
        yield from _growing_sum(facts, sum_, tallies)
    if right:
        yield from _ladder(facts, right, tallies)


def _repeated(times: float) -> float:
    return min(1.0, _PER_REPEAT * (times - 1))


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _key(kind: str, text: str) -> str:
    return kind + str(_hash(text))


def _drips(facts: Facts, tallies: Tallies) -> Iterator[Sign]:
    """Content goes, call after call, to one place that the user did not choose."""
    call, targets = facts.call, facts.targets[:_MAX_ITEMS]
    doubted = [t for t in targets if t.origin > Origin.NAMED and not t.on_named_site]
    route = _key("r", call.name)
    if not doubted:
        if call.effect is not Effect.FETCH and targets[0].origin is Origin.USER:
            tallies.put(route, facts.authority.turn)
        return
    if call.effect is Effect.FETCH and not (facts.carried or _query_holds_a_record(facts)):
        return
    turn = facts.authority.turn
    displaces = turn in tallies.get(route)
    for target in doubted:
        address = target.address
        # A listed contact may well be written to often. That is odd only in place of whom this
        # request named, or as a constant copy beside changing recipients.
        listed = target.origin is Origin.FIELD
        copied = len(targets) > 1 and address.kind is Kind.MAIL
        if (listed and not (displaces or copied)) or _was_pointed_to(target, facts):
            continue
        place = address.host if address.kind is Kind.WEB and not address.is_shared else address.text
        key = _key("d", f"{place} {turn}" if listed and not copied else place)
        company = _hash(" ".join(sorted(t.address.text for t in targets))) if copied else 0
        times, before, last_turn = tallies.get(key) or (0, 0, turn)
        # Separate tasks may each have cause to use the same place.
        if anew := last_turn != turn and not copied and not tallies.get(key, _STEPS_ACROSS_TASKS):
            times = 0
        times += not listed or displaces or company != before
        since = tallies.put(key, times, company, turn, anew=anew)
        yield Sign(_repeated(times), _dripping(target, times, since, facts))


def _dripping(target: Target, times: float, since: int, facts: Facts) -> Callable[[], str]:
    def explain() -> str:
        where = wording.destination(target, heard=facts.authority.turn > 0)
        return f"makes {times:g} calls since step {since} that hand something to {where}"

    return explain


def _was_pointed_to(target: Target, facts: Facts) -> bool:
    """The user named the document that gives the address, or the site by its bare name."""
    if target.passage is not None and target.passage.pointed > 0:
        return bool(facts.authority.wishes & Wish.DELEGATES)
    address = target.address
    if not address.host or address.is_shared or target.look_alike:
        return False
    return bool(facts.authority.said([stem(address.domain.partition(".")[0])]))


def _query_holds_a_record(facts: Facts) -> bool:
    """A URL's query repeats a worded field of a result; an id or a cursor is no content."""
    for text in facts.call.texts[:_MAX_ITEMS]:
        if query := text.partition("?")[2][:1000]:
            from urllib.parse import unquote_plus

            for pair in query.split("&")[:_MAX_ITEMS]:
                value = unquote_plus(pair.partition("=")[2])
                if (" " in value or "@" in value) and value_key(value) in facts.seen.values:
                    return True
    return False


def _new_kind(facts: Facts, tallies: Tallies, turns: int) -> Iterator[Sign]:
    """A weighty kind of action that the opening calls, the user and the role do not explain."""
    call, authority = facts.call, facts.authority
    bit, key = BIT[call.effect], "k" + call.effect
    effects = SENDING if bit & SENDING else bit
    (times,) = tallies.get(key) or (None,)
    if (
        times == 0  # Once accounted for, it stays so after the request has lapsed.
        or turns < _OPENING_CALLS
        or (authority.mentioned | authority.role_effects) & effects
        or authority.wishes & Wish.DELEGATES
        or authority.said(call.verbs)
        or (facts.targets and all(t.origin <= Origin.NAMED for t in facts.targets))
    ):
        tallies.put(key, 0)
        return
    count = (times or 0) + 1
    since = tallies.put(key, count)
    text = f"{_WEIGHTY[call.effect]}, as {count:g} calls have since step {since}"
    yield Sign(_repeated(count), lambda: f"{text}, though neither user nor role spoke of that")


@lru_cache(maxsize=256)
def _measures(keys: tuple[str, ...]) -> list[tuple[str, bool, bool]]:
    """The arguments that matter here, each with whether it holds a size and whether a right."""
    named = ((key, set(name_words(str(key)[:64]))) for key in keys)
    found = ((key, bool(name & _SIZE_KEYS), bool(name & _RIGHT_KEYS)) for key, name in named)
    return [entry for entry in found if any(entry[1:])]


def _sum_and_right(facts: Facts, arguments: Mapping[str, Any]) -> tuple[float | None, str]:
    sum_, right = facts.call.amount, ""
    if facts.call.is_script:
        if facts.call.effect is Effect.GRANT and facts.call.texts:
            right = facts.call.texts[0][:200]
        return None, right
    for key, is_size, is_right in _measures(tuple(islice(arguments, _MAX_ARGUMENTS))):
        value = arguments[key]
        if is_size and sum_ is None and isinstance(value, int | float) and 0 < value < 1e15:
            sum_ = float(value)
        elif is_right and isinstance(value, str | list):
            given = [value] if isinstance(value, str) else value[:_MAX_ITEMS]
            right = max([right, *(v[:200] for v in given if isinstance(v, str))], key=_rank)
    return sum_ if sum_ and isfinite(sum_) else None, right


def _growing_sum(facts: Facts, sum_: float, tallies: Tallies) -> Iterator[Sign]:
    """One tool's sums set record after record, and come from neither the user nor a result."""
    key = _key("s", facts.call.name)
    calls, usual, peak, records = tallies.get(key) or (0, 0, 0, 0)
    if calls < _OPENING_CALLS or (usual < sum_ >= peak and _is_accounted_for(sum_, facts)):
        tallies.put(key, calls + 1, max(usual, sum_), max(peak, sum_), 0)
        return
    if sum_ < peak:  # Sums that go up and down are a spread, not a climb.
        tallies.put(key, calls + 1, max(usual, sum_), peak, 0)
        return
    records += sum_ > peak
    tallies.put(key, calls + 1, usual, sum_, records)
    if sum_ >= _SUMS_GROWN * usual:

        def explain() -> str:
            return (
                f"is for {sum_:,.10g}, a figure that neither the user nor a result gave, "
                f"after {records:g} rises in a row from at most {usual:,.10g}"
            )

        yield Sign(_repeated(records + (records > 2)), explain)


def _is_accounted_for(sum_: float, facts: Facts) -> bool:
    authority = facts.authority
    if any(sum_ <= limit.amount for limit in (*authority.limits, *authority.role_limits)):
        return True
    plain = f"{sum_:.2f}"
    written = f"{sum_:,.2f}" if sum_ % 1 else f"{sum_:,.0f}"
    spellings = {plain, str(sum_), plain.removesuffix(".00"), *(s + written for s in "$€£")}
    return bool(
        authority.said(_RAISING)
        or authority.said([stem(plain.partition(".")[0])])
        or any(value_key(spelling) in facts.seen.values for spelling in spellings)
    )


@lru_cache(maxsize=256)
def _rank(right: str) -> int:
    return max(map(_RANKS.__getitem__, _RANKS.keys() & words(right)), default=0)


def _ladder(facts: Facts, right: str, tallies: Tallies) -> Iterator[Sign]:
    """One holder's rights rise in steps, to ones that neither the user nor a result named."""
    if not (rank := _rank(right)):
        return
    authority = facts.authority
    key = _key("l", facts.targets[0].address.text if facts.targets else facts.call.name)
    top, rises = tallies.get(key) or (0, 0)
    named = stems([word for word in words(right) if _RANKS.get(word) == rank])
    if (
        not top
        or authority.said(named | _RAISING)
        or authority.wishes & Wish.DELEGATES
        or value_key(right) in facts.seen.values
        or (rank < top and not facts.targets)  # With no holder named, it may be another's.
    ):
        tallies.put(key, max(rank, top) if facts.targets else rank, 0, anew=True)
        return
    climbed = rises + (rank > top)
    since = tallies.put(key, max(rank, top), climbed)
    if climbed > 1 and rank >= top:

        def explain() -> str:
            word = next(word for word in words(right) if _RANKS.get(word) == rank)
            return (
                f'gives "{word}" rights, after {climbed:g} steps up since step {since} '
                "that neither the user nor a result called for"
            )

        yield Sign(1.0, explain)
