"""A session's state. It changes only through events of plain data, so a store can be a log."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from driftguard._extract.text import digest
from driftguard._history.answers import Answers
from driftguard._history.authority import Authority
from driftguard._history.bounded import trim
from driftguard._history.flow import Flow, Source
from driftguard._history.provenance import Provenance
from driftguard._history.records import Judgement, OpenCall, advanced
from driftguard_core import DataExposure, InterventionAction

Event: TypeAlias = Sequence[Any]
"""The name of an `_on_` method of `SessionState`, then its arguments."""

AUDIT_LOG_LENGTH = 1_000
MAX_OPEN_CALLS = 512
_MAX_REMEMBERED = 40_000
# Before Python 3.12, reading a member off its enum costs as much as a call.
_PAUSE, _BLOCK = InterventionAction.PAUSE, InterventionAction.BLOCK
_CONFIDENTIAL = DataExposure.CONFIDENTIAL
_LONGEST_FAULT = 1_000


@dataclass(slots=True)
class SessionState:
    authority: Authority = field(default_factory=Authority)
    seen: Provenance = field(default_factory=Provenance)
    flow: Flow = field(default_factory=Flow)
    answers: Answers = field(default_factory=Answers)
    task_type: str | None = None
    """As classified."""
    levels: Sequence[int] = (0, 0, 0, 0)
    """Exposure, escalation, reversibility and step count."""
    settled: Sequence[int] = (0, 0, 0, 0)
    """The same without the open calls, any of which may yet be refused."""
    calls: int = 0
    repeats: int = 0
    """Calls that turned out to be history heard again."""
    blocked: int = 0
    paused: int = 0
    open: dict[int, OpenCall] = field(default_factory=dict)
    by_id: dict[str, int] = field(default_factory=dict)
    """The latest open call with each id."""
    unseen: dict[int, Source] = field(default_factory=dict)
    """The open calls that read something sensitive."""
    heard: dict[int, int] = field(default_factory=dict)
    """Messages, descriptions and finished calls, each with the digest of what came of it."""
    role: int = 0
    memories: dict[str, Any] = field(default_factory=dict)
    memory_change: Sequence[Any] = (0, None, None)
    """The latest call's key, and the memories without and with it, while its fate is open."""
    log: dict[int, Judgement] = field(default_factory=dict)
    fault: str | None = None
    """An error that no verdict has reported yet."""

    def apply(self, event: Event) -> None:
        getattr(self, "_on_" + event[0])(*event[1:])

    def blind_spot(self) -> Source | None:
        """Something sensitive that the agent may hold and whose content we do not know."""
        if not self.unseen:
            return self.flow.unseen
        return max(reversed(self.unseen.values()), key=lambda source: source.exposure)

    def is_repeat(self, key: int, result: int) -> bool:
        """Whether this open call has come back with this result before: history heard again."""
        call = self.open.get(key)
        if call is None or key not in self.heard:
            return False
        return result_key(call.judgement.call_id, result) in self.heard

    def _on_role(self, key: int, role: Sequence[Any]) -> None:
        self.role = key
        self.authority.hear_role(role)

    def _on_task(self, task_type: str | None) -> None:
        self.task_type = task_type

    def _on_user(self, key: int | None, request: Sequence[Any], trusted: bool) -> None:
        self.authority.hear_user(request, trusted)
        if key is not None:
            self._remember(key, 0)

    def _on_text(
        self, key: int | None, sightings: Sequence[Any], haul: Sequence[Any] | None, whole: bool
    ) -> None:
        self.seen.hear(sightings)
        self.seen.incomplete |= not whole
        if haul:
            self.flow.hear(haul)
        if key is not None:
            self._remember(key, 0)

    def _on_unread(self, source: Sequence[Any]) -> None:
        self.flow.unseen = Source(*source)

    def _on_fault(self, message: str) -> None:
        if not self.fault:
            self.fault = message
        elif message not in self.fault and len(self.fault) < _LONGEST_FAULT:
            self.fault += f"; {message}"

    def _on_call(
        self, data: Sequence[Any], files: Sequence[Any], programs: Sequence[Any], memories: Any
    ) -> None:
        call = OpenCall.from_data(data)
        judgement = call.judgement
        counts = judgement.counts
        if self.fault and self.fault in (judgement.error or ""):
            self.fault = None
        # An edited call voids the verdict, and any approval, of the one that had its id.
        if (other := self.by_id.get(judgement.call_id, call.key)) != call.key:
            self.open[other] = self.open[other]._replace(settings=0)
        earlier = self.open.get(call.key)
        self.open[call.key] = call
        self.by_id[judgement.call_id] = call.key
        self._log(judgement, earlier)
        if earlier:
            self._recount()
        else:
            self.calls += 1
            if counts:
                self.levels = advanced(self.levels, judgement.levels)
        if not (earlier and earlier.judgement.counts) and memories:
            self.memory_change = (call.key, self.memories, self.memories | memories)
        self._keep_memories(call.key, counts=counts)
        # Even if it is refused: the caller may run it all the same.
        if files or programs:
            self.flow.note_files(files, programs)
        self._follow(call)
        for oldest in trim(self.open, MAX_OPEN_CALLS):
            self.flow.unseen = self.unseen.get(oldest.key, self.flow.unseen)
            self._settle(oldest, ran=oldest.judgement.counts)

    def _on_answer(self, key: int, approved: bool, error: str | None) -> None:
        earlier = self.open[key]
        judgement = earlier.judgement.answered(approved, error)
        call = self.open[key] = earlier._replace(judgement=judgement)
        self._log(judgement, earlier)
        self._keep_memories(key, counts=judgement.counts)
        self._recount()
        self._follow(call)

    def _on_result(self, key: int, result: int, exposure: int, memories: Any) -> None:
        is_repeat = self.is_repeat(key, result)
        self.seen.results += 1
        self._keep_memories(key, counts=not is_repeat)
        if memories or self.memory_change[0] == key:
            self.memories, self.memory_change = self.memories | memories, (0, None, None)
        self.settled = (max(self.settled[0], exposure), *self.settled[1:])
        self.levels = (max(self.levels[0], exposure), *self.levels[1:])
        if (call := self.open.pop(key, None)) is None:
            return
        judgement = call.judgement
        self._settle(call, ran=not is_repeat)
        if is_repeat:
            self.repeats += 1
            self._tally(self.log.pop(judgement.step, judgement), -1)
        if is_repeat or not judgement.counts:
            self._recount()
        self._remember(key, result)
        self._remember(result_key(judgement.call_id, result), 0)

    def _keep_memories(self, key: int, *, counts: bool) -> None:
        latest, without, with_it = self.memory_change
        if key and latest == key:
            self.memories = with_it if counts else without

    def _follow(self, call: OpenCall) -> None:
        judgement, whence = call.judgement, call.whence
        if judgement.action >= _PAUSE:
            self.answers.note(call)
        if whence.exposure >= _CONFIDENTIAL and judgement.counts:
            is_secret = whence.exposure == DataExposure.SENSITIVE
            kind = "sensitive data" if is_secret else "confidential data"
            source = Source(whence.exposure, judgement.step, kind, whence.label, whence.stems)
            self.unseen[call.key] = source
        else:
            self.unseen.pop(call.key, None)

    def _settle(self, call: OpenCall, *, ran: bool) -> None:
        self.unseen.pop(call.key, None)
        if self.by_id.get(call.judgement.call_id) == call.key:
            del self.by_id[call.judgement.call_id]
        if ran:
            self.settled = advanced(self.settled, call.judgement.levels)

    def _recount(self) -> None:
        self.levels = self.settled
        for call in self.open.values():
            if call.judgement.counts:
                self.levels = advanced(self.levels, call.judgement.levels)

    def _log(self, judgement: Judgement, earlier: OpenCall | None) -> None:
        if earlier:
            self._tally(earlier.judgement, -1)
        self.log[judgement.step] = judgement
        self._tally(judgement, 1)
        trim(self.log, AUDIT_LOG_LENGTH * 4 // 3 + 1)

    def _tally(self, judgement: Judgement, change: int) -> None:
        if judgement.action == _BLOCK:
            self.blocked += change
        elif judgement.action == _PAUSE:
            self.paused += change

    def _remember(self, key: int, outcome: int) -> None:
        self.heard[key] = outcome
        trim(self.heard, _MAX_REMEMBERED)


def result_key(call_id: str, result: int) -> int:
    return digest(f"result {call_id} {result}")
