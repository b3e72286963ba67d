"""What the readers of coding agents share: their files rewrite messages and take them back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

from driftguard._traces.events import Called, Event, Result, identifier
from driftguard._traces.gathering import gather
from driftguard._traces.spool import Spool
from driftguard_core import TraceProblem, TraceRecord, TraceRun


class CodingAgentReader(ABC):
    """Reads to the end before it yields a run, since a later line may take an earlier one back."""

    def read(self, records: Iterator[TraceRecord]) -> Iterator[TraceRun | TraceProblem]:
        with closing(Transcripts()) as transcripts:
            yield from self.collect(records, transcripts)
            yield from transcripts.runs()

    @abstractmethod
    def collect(
        self, records: Iterator[TraceRecord], transcripts: Transcripts
    ) -> Iterator[TraceProblem]:
        """Add the records' events to `transcripts`, and yield what cannot be read."""


@dataclass
class _Transcript:
    name: str
    workspace: str | None = None
    branch: int = 1
    last_call: int = -1
    """The place of the latest call that was made on this branch."""
    bookmarks: dict[str | None, int] = field(default_factory=dict)

    @property
    def run_id(self) -> str:
        return self.name if self.branch == 1 else f"{self.name} (branch {self.branch})"


class Transcripts:
    """The events of each session in a file, with one run for each branch of a session."""

    def __init__(self) -> None:
        self._spool, self._place = Spool(), 0
        self._current = _Transcript("")
        self._by_name = {"": self._current}
        self._by_run: dict[str, _Transcript] = {}
        self._written: set[int] = set()

    def begin(self, name: str | None, workspace: str | None = None) -> None:
        """What is added next belongs to this session, which may have begun earlier."""
        self._current = self._by_name.setdefault(name or "", _Transcript(name or ""))
        self._current.workspace = self._current.workspace or workspace
        self._written.clear()

    def add(self, line: int, events: Iterable[Event], message_id: object = None) -> None:
        """Add a record's events. Of a message that is written again, only what is new is added."""
        if key := identifier(message_id):
            self.bookmark(key)
        if found := list(self._unwritten(key, events) if key else events):
            current = self._by_run[self._current.run_id] = self._current
            self._spool.add(current.run_id, (line, found), self._place)
            if any(isinstance(event, Called) for event in found):
                current.last_call = self._place
            self._place += 1

    def bookmark(self, name: str) -> None:
        """Name the present place, to go back to."""
        self._current.bookmarks.setdefault(name, self._place)

    def rewind(self, name: object) -> None:
        """Go back to a bookmark, if there is one of this name."""
        bookmarks = self._current.bookmarks
        if (place := bookmarks.get(identifier(name))) is not None:
            while bookmarks and next(reversed(bookmarks.values())) > place:
                bookmarks.popitem()
            self._go_back(place)

    def rewind_by(self, count: int) -> None:
        """Go back over the latest `count` bookmarks, or all of them if there are fewer."""
        bookmarks = self._current.bookmarks
        if places := [bookmarks.popitem()[1] for _ in range(min(count, len(bookmarks)))]:
            self._go_back(places[-1])

    def runs(self) -> Iterator[TraceRun | TraceProblem]:
        for run_id, lines in self._spool.groups():
            if transcript := self._by_run.get(run_id):  # A branch that added nothing is no run.
                yield from gather(lines, id=run_id or None, workspace=transcript.workspace)

    def close(self) -> None:
        self._spool.close()

    def _go_back(self, place: int) -> None:
        """Calls made since `place` did happen, so they stay in a run of their own."""
        current, abandoned = self._current, self._current.run_id
        if current.last_call < place:
            self._spool.cut(abandoned, place)
        else:
            current.branch, current.last_call = current.branch + 1, -1
            self._spool.copy(abandoned, current.run_id, place)

    def _unwritten(self, message_id: str, events: Iterable[Event]) -> Iterator[Event]:
        seen: Counter[object] = Counter()
        for event in events:
            own_id = event.id if isinstance(event, Called | Result) else None
            content = event.signature if isinstance(event, Called) else str(event)
            what = type(event), own_id or message_id, content
            seen[what] += 1
            if (key := hash((what, seen[what]))) not in self._written:
                self._written.add(key)
                yield event
