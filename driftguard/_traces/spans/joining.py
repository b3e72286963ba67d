"""Joins traces that name no conversation, where one's request goes on from another's answer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing

from driftguard._traces.events import Called, Event, Said
from driftguard._traces.spans.span import Span
from driftguard._traces.spool import Spool


class Joiner:
    """Pairs traces by a hash of the history that one ends with and the other begins with."""

    def __init__(self) -> None:
        self._histories = Spool()

    def add(self, span: Span) -> None:
        if span.work and span.work.kind == "model":
            if history := _fingerprint(span.work.given):
                self._histories.add(history, (span.trace, span.start, False), span.start)
            if history := _fingerprint([*span.work.given, *span.work.answer]):
                self._histories.add(history, (span.trace, span.start, True), span.start)

    def joins(self) -> Iterator[tuple[str, str]]:
        """Each trace with the one that it continues, in order of time."""
        with closing(Spool()) as found:
            for _, uses in self._histories.groups():
                # Many conversations begin alike, so each answer is continued only once.
                answered: dict[str, None] = {}
                for trace, time, is_answer in uses:
                    if is_answer:
                        answered[trace] = None
                    elif trace in answered:
                        del answered[trace]
                    elif answered:
                        found.add("", (trace, answered.popitem()[0]), time)
            for _, joins in found.groups():
                yield from joins

    def close(self) -> None:
        self._histories.close()


def _fingerprint(events: Sequence[Event]) -> str | None:
    """A hash of what was said and called, up to the assistant's last words or call."""
    running, last = 0, None
    for event in events:
        if isinstance(event, Called):
            last = running = hash((running, event.id, event.signature))
        elif isinstance(event, Said) and event.role != "system" and event.text:
            running = hash((running, event.text.strip()))
            last = running if event.role == "assistant" else last
    return None if last is None else str(last)
