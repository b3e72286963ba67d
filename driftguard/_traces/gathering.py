"""Makes a run of events that come a few at a time, in many records."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from driftguard._traces.events import Called, Event, Relayed, Said
from driftguard_core import TraceProblem, TraceRun

Line: TypeAlias = tuple[int, list[Event]]
"""A record's line number, and its events."""
MAX_RUN = 64_000_000
_EVENT_OVERHEAD = 500


def gather(lines: Iterable[Line | TraceProblem], **about: Any) -> Iterator[TraceRun | TraceProblem]:
    """Yield one run, or several parts if it is too long. `about` has `TraceRun`'s other fields."""
    events: list[Event] = []
    start, size = None, 0
    for item in lines:
        if isinstance(item, TraceProblem):
            yield item
            continue
        line, found = item
        if start is not None and size > MAX_RUN:
            yield TraceRun(messages=events, line=start, **about)
            why = f"the run passes the limit of {MAX_RUN:,} characters; the rest is judged apart"
            yield TraceProblem(message=why, line=line)
            events = [e for e in events[:1] if isinstance(e, Said) and e.role == "system"]
            start, size = None, 0
        start = start or line
        events += found
        size += sum(map(_size, found))
    if start and not all(isinstance(event, Relayed) for event in events):
        yield TraceRun(messages=events, line=start, **about)


def _size(event: Event) -> int:
    text = str(event.arguments) if isinstance(event, Called) else getattr(event, "text", "")
    return _EVENT_OVERHEAD + len(text)
