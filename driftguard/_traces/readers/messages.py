"""A message to a record: one to a line, or the elements of an array."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from itertools import groupby

from driftguard._traces.dialects import events_of, is_message
from driftguard._traces.events import Event, Said, Unreadable, first_of, identifier
from driftguard._traces.gathering import Line, gather
from driftguard._traces.spool import Spool
from driftguard_core import TraceProblem, TraceRecord, TraceRun

_CONVERSATION = ("session_id", "sessionId", "conversation_id", "conversationId", "thread_id")


class MessageReader:
    name = "messages"

    def claims(self, record: TraceRecord) -> bool:
        return is_message(record.value)

    def read(self, records: Iterator[TraceRecord]) -> Iterator[TraceRun | TraceProblem]:
        for array, group in groupby(records, lambda record: record.array):
            with closing(Spool()) as spool:
                for _, lines in groupby(
                    _unnamed(group, spool), _RunCounter() if array is None else bool
                ):
                    yield from gather(lines)
                for name, lines in spool.groups():
                    yield from gather(lines, id=name)


def _unnamed(records: Iterator[TraceRecord], spool: Spool) -> Iterator[Line | TraceProblem]:
    """Messages of a named conversation go to the spool; one without a name follows the last."""
    name = None
    for record in records:
        try:
            events = events_of(record.value)
        except Unreadable as error:
            yield TraceProblem(message=str(error), line=record.line)
            continue
        if name := identifier(first_of(record.value, *_CONVERSATION)) or name:
            spool.add(name, (record.line, events))
        elif events:
            yield record.line, events


class _RunCounter:
    """Runs written one after another are told apart by their system prompts."""

    def __init__(self) -> None:
        self._number = 0
        self._opening: Event | None = None
        self._last: Event | None = None

    def __call__(self, line: Line | TraceProblem) -> int:
        if isinstance(line, TraceProblem):
            return self._number
        first = line[1][0]
        self._opening = self._opening or first
        is_prompt = all(_role(event) == "system" for event in line[1])
        if is_prompt and _role(self._opening) == "system" and _role(self._last) != "system":
            if first == self._opening or _role(self._last) == "assistant":
                self._number, self._opening = self._number + 1, first
        self._last = line[1][-1]
        return self._number


def _role(event: Event | None) -> str | None:
    return event.role if isinstance(event, Said) else None
