"""Sets the messages of a host's history against those that the session has heard."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from driftguard._history.transcript import MAX_MESSAGES, Mark, Transcript


class Alignment(NamedTuple):
    known: int
    """How many of the history's messages need not be heard. The rest are new."""
    kept: int
    """How many of the session's messages stand. The rest were edited away, or are heard again."""


def align(marks: Sequence[Mark], heard: Transcript, *, starts: bool, ends: bool) -> Alignment:
    """Find which of a history's messages are new, and which of those `heard` still stand.

    `starts` and `ends` say whether the history's first and last items are among these messages.
    What is missing before the first known message was trimmed, and stands. What is missing after
    the last was left behind by a fork. Where a new message has known ones after it, it is an edit.
    """
    old = [entry.mark for entry in heard.messages]
    # The same words, once the agent has answered them, are said a second time.
    is_repeat = ends and heard.is_answered and not marks[-1].id
    places = _places(marks[:-1] if is_repeat else marks, old, starts) + [None] * is_repeat
    first = next((n for n, place in enumerate(places) if place is not None), None)
    # Messages that there was no more room for are not new.
    skipped = (first or 0) if len(old) >= MAX_MESSAGES else 0
    known = next((n for n in range(skipped, len(marks)) if places[n] is None), len(marks))
    if known and (last := places[known - 1]) is not None:
        return Alignment(known, last + 1)
    kept = len(old) if first is None else places[first] or 0
    if marks:
        ids, thread = {mark.id for mark in marks if mark.id}, marks[0].thread if starts else 0
        replaced = (n for n, was in enumerate(old) if was.id in ids or 0 != was.thread == thread)
        kept = min(kept, next(replaced, kept))
    return Alignment(0, kept)


def _places(marks: Sequence[Mark], old: Sequence[Mark], starts: bool) -> list[int | None]:
    """Where each message stands among the old ones, in order."""
    by_text: dict[int, list[int]] = {}
    for place, mark in enumerate(old):
        by_text.setdefault(mark.text, []).append(place)

    def candidates(mark: Mark, after: int = -1) -> Iterator[int]:
        alike = by_text.get(mark.text, ())
        later = range(bisect_right(alike, after), len(alike))
        return (alike[n] for n in later if _is_same(mark, old[alike[n]]))

    def in_order(some: Sequence[Mark]) -> list[int | None]:
        places: list[int | None] = []
        reached = -1
        for mark in some:
            found = next(candidates(mark, reached), None)
            places.append(found)
            reached = reached if found is None else found
        return places

    earliest = in_order(marks)
    if not (starts and marks):
        return earliest
    # With nothing before it to tell by, the first may be a later message in the same words.
    rest = in_order(marks[1:])
    limit = next((place for place in rest if place is not None), len(old))
    latest = [max((n for n in candidates(marks[0]) if n < limit), default=None), *rest]
    return min(latest, earliest, key=lambda places: places.count(None))


def _is_same(one: Mark, other: Mark) -> bool:
    if one.id and other.id:
        return one.id == other.id
    return one.after == other.after or not (one.after and other.after)
