"""A session's state. It changes only through events, so a store can be a log."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from driftguard._digest import digest
from driftguard._history import events
from driftguard._history.answers import Answers
from driftguard._history.authority import INSIDE, Authority
from driftguard._history.bounded import trim
from driftguard._history.calls import OpenCall, VerdictRecord
from driftguard._history.completed import CompletedEffects
from driftguard._history.excerpts import Excerpt, keep
from driftguard._history.flow import DataFlow
from driftguard._history.levels import RunLevels
from driftguard._history.provenance import Provenance
from driftguard._history.transcript import Transcript
from driftguard_core import DataExposure, InterventionAction, SensitiveData

AUDIT_LOG_LENGTH = 1_000
MAX_OPEN_CALLS = 512
_MAX_REMEMBERED = 40_000
# Before Python 3.12, reading a member off its enum costs as much as a call.
_PAUSE, _BLOCK = InterventionAction.PAUSE, InterventionAction.BLOCK
_CONFIDENTIAL = DataExposure.CONFIDENTIAL
_LONGEST_FAULT = 1_000
_MAX_OPINIONS = 64


class MemoryChange(NamedTuple):
    """What the latest call did to the monitors' memories, while it may yet be refused."""

    key: int = 0
    before: Any = None
    after: Any = None


@dataclass(slots=True)
class SessionState:
    authority: Authority = field(default_factory=Authority)
    provenance: Provenance = field(default_factory=Provenance)
    flow: DataFlow = field(default_factory=DataFlow)
    answers: Answers = field(default_factory=Answers)
    task_type: str | None = None
    """The category that was found for the task, if none was given."""
    levels: RunLevels = field(default_factory=RunLevels)
    settled: RunLevels = field(default_factory=RunLevels)
    """The same without the open calls, any of which may yet be refused."""
    calls: int = 0
    repeats: int = 0
    """Calls that turned out to be history heard again."""
    blocked: int = 0
    paused: int = 0
    open: dict[int, OpenCall] = field(default_factory=dict)
    by_id: dict[str, int] = field(default_factory=dict)
    """The latest open call with each id."""
    awaited: dict[int, SensitiveData] = field(default_factory=dict)
    """The open calls that read something sensitive."""
    heard: dict[int, int] = field(default_factory=dict)
    """Messages, descriptions and finished calls, each with the digest of what came of it."""
    role: int = 0
    """The digest of the system prompt."""
    memories: dict[str, Any] = field(default_factory=dict)
    """What each monitor asked to have kept."""
    memory_change: MemoryChange = field(default_factory=MemoryChange)
    log: dict[int, VerdictRecord] = field(default_factory=dict)
    """The latest verdicts, by step."""
    fault: str | None = None
    """An error that no verdict has reported yet."""
    completed: CompletedEffects = field(default_factory=CompletedEffects)
    is_on_a_safe_page: bool | None = None
    """Of the page that was opened last, if one was."""
    context: Mapping[str, Any] = field(default_factory=dict)
    """Whom the run is for."""
    totals: dict[int, float] = field(default_factory=dict)
    """The counts and totals that rules keep, without the open calls."""
    transcript: Transcript = field(default_factory=Transcript)
    excerpts: list[Excerpt] = field(default_factory=list)
    """Empty unless a reviewer or an inbox needs text."""
    reviews: int = 0
    """How many requests have gone to the reviewer."""
    opinions: dict[int, tuple[str, str]] = field(default_factory=dict)
    """Its latest verdicts, with their reasons."""

    def apply(self, event: events.Event) -> None:
        match event:
            case events.CallJudged():
                self._open(event)
            case events.TextRead():
                self._read(event)
            case events.CallFinished():
                self._finish(event)
            case events.CallAnswered():
                self._answer(event)
            case events.UserHeard():
                self.authority.hear_user(event.message, event.trusted)
                self._remember(event.key)
            case events.AgentHeard():
                self.authority.proposal = event.proposal
                self._remember(event.key)
            case events.RoleHeard():
                self.role = event.key
                self.authority.hear_role(event.message)
            case events.CallListed():
                call = self.open[event.key] = self.open[event.key]._replace(expires=event.expires)
                self.answers.hold(call, self.spoken)
            case events.CallClaimed():
                self.open[event.key] = self.open[event.key]._replace(claimed=event.claimed)
            case events.ContextGiven():
                self.context = event.context
                # A verdict for one customer says nothing about another.
                self.open = {key: call._replace(settings=0) for key, call in self.open.items()}
            case events.TaskClassified():
                self.task_type = event.task_type
            case events.LeftUnread():
                self.flow.unread = event.data
            case events.Fault():
                self._note_fault(event.message)
            case events.WordingSeen():
                self.transcript.note(event.pieces)
                self.transcript.is_answered |= event.ends_turn
            case events.OutsideHeard():
                self.transcript.add(self.authority, *event)
            case events.InsideHeard():
                self.authority.renew_bans(event.bans, event.affirmations, INSIDE, event.call)
                self._remember(event.key)
            case events.HistoryFollowed():
                self.transcript.is_followed = True
                self.transcript.withdraw(self.authority, set(event.withdrawn))
                self.excerpts = [each for each in self.excerpts if each.key not in event.withdrawn]
            case events.TextKept():
                keep(self.excerpts, event.excerpt)
            case events.CallReviewed(verdict=""):
                self.reviews += 1
            case events.CallReviewed():
                self.opinions[event.key] = (event.verdict, event.reason)
                trim(self.opinions, _MAX_OPINIONS)

    @property
    def spoken(self) -> int:
        """It changes with each message of the user, and with the system prompt."""
        return digest(f"{self.authority.turn} {self.role}")

    def open_call(self, call_id: str) -> OpenCall | None:
        """The latest open call with this id."""
        return self.open.get(self.by_id.get(call_id, 0))

    def unread(self) -> SensitiveData | None:
        """Something sensitive that the agent may hold and whose content we do not know."""
        if not self.awaited:
            return self.flow.unread
        return max(reversed(self.awaited.values()), key=lambda source: source.exposure)

    def memories_before(self, key: int) -> dict[str, Any]:
        """The monitors' memories without what this call has left in them."""
        return self.memory_change.before if self.memory_change.key == key else self.memories

    def memories_after(self, key: int | None) -> dict[str, Any]:
        """The same with it, even if it was refused."""
        return self.memory_change.after if self.memory_change.key == key else self.memories

    def awaits_results(self, step: int) -> bool:
        """Whether a call before this step may have shown the agent something that we lack."""
        earlier = (call.record for call in self.open.values() if call.record.step < step)
        return any(record.counts and record.action < _PAUSE for record in earlier)

    def is_repeat(self, key: int, result: int) -> bool:
        """Whether this open call has come back with this result before: history heard again."""
        call = self.open.get(key)
        if call is None or key not in self.heard:
            return False
        return result_key(call.record.call_id, result) in self.heard

    def _read(self, text: events.TextRead) -> None:
        self.provenance.hear(text.contents)
        self.provenance.incomplete |= not text.whole
        if text.sensitive:
            self.flow.hear(text.sensitive)
        if text.tasks:
            self.flow.note_files((), text.tasks)
        self._remember(text.key)

    def _note_fault(self, message: str) -> None:
        if not self.fault:
            self.fault = message
        elif message not in self.fault and len(self.fault) < _LONGEST_FAULT:
            self.fault += f"; {message}"

    def _open(self, event: events.CallJudged) -> None:
        call, files, programs, memories = event
        record = call.record
        counts = record.counts
        if self.fault and self.fault in (record.error or ""):
            self.fault = None
        # An edited call voids the verdict, and any approval, of the one that had its id.
        if (other := self.by_id.get(record.call_id, call.key)) != call.key:
            self.open[other] = self.open[other]._replace(settings=0)
        earlier = self.open.get(call.key)
        self.open[call.key] = call
        self.by_id[record.call_id] = call.key
        self._log(record, earlier)
        if earlier:
            self._recount()
        else:
            self.calls += 1
            if counts:
                self.levels = self.levels.after(record.levels)
        if not (earlier and earlier.record.counts) and memories:
            self.memory_change = MemoryChange(
                call.key, self.memories, {**self.memories, **memories}
            )
        self._keep_memories(call.key, counts=counts)
        # Even if it is refused: the caller may run it all the same.
        if files or programs:
            self.flow.note_files(files, programs)
        self._follow(call)
        for oldest in trim(self.open, MAX_OPEN_CALLS):
            self.flow.unread = self.awaited.get(oldest.key, self.flow.unread)
            self.provenance.lacks_tokens = True
            self._settle(oldest, ran=oldest.record.counts)

    def _answer(self, event: events.CallAnswered) -> None:
        key, approved, error, by, message, is_a_persons = event
        earlier = self.open[key]
        record = earlier.record.answered(approved, error, by, message)
        call = self.open[key] = earlier._replace(record=record)
        self._log(record, earlier)
        self._keep_memories(key, counts=record.counts)
        self._recount()
        self._follow(call, is_a_persons)

    def _finish(self, event: events.CallFinished) -> None:
        key, result, exposure, memories, outcome = event
        is_repeat = self.is_repeat(key, result)
        self.provenance.results += 1
        self._keep_memories(key, counts=not is_repeat)
        if memories or self.memory_change.key == key:
            self.memories, self.memory_change = {**self.memories, **memories}, MemoryChange()
        self.settled = self.settled.exposed_to(exposure)
        self.levels = self.levels.exposed_to(exposure)
        if (call := self.open.pop(key, None)) is None:
            return
        record = call.record
        self._settle(call, ran=not is_repeat)
        if self.authority.lesser_bans:
            self.authority.end_bans_of(key)
        if is_repeat:
            self.repeats += 1
            self._tally(self.log.pop(record.step, record), -1)
        else:
            self.completed.note(call.expected, outcome, call.turn, record.step)
            if call.source.page is not None:
                self.is_on_a_safe_page = call.source.page
        if is_repeat or not record.counts:
            self._recount()
        self._remember(key, result)
        self._remember(result_key(record.call_id, result))

    def _keep_memories(self, key: int, *, counts: bool) -> None:
        change = self.memory_change
        if key and change.key == key:
            self.memories = change.after if counts else change.before

    def _follow(self, call: OpenCall, is_a_persons: bool = False) -> None:
        """Keep a call's answer, and note whether its result will be sensitive."""
        record, source = call.record, call.source
        if record.action >= _PAUSE:
            self.answers.note(call, is_a_persons)
        if source.exposure >= _CONFIDENTIAL and record.counts:
            is_secret = source.exposure == DataExposure.SENSITIVE
            kind = "sensitive data" if is_secret else "confidential data"
            data = SensitiveData(source.exposure, record.step, kind, source.label, source.words)
            self.awaited[call.key] = data
        else:
            self.awaited.pop(call.key, None)

    def _settle(self, call: OpenCall, *, ran: bool) -> None:
        """Count a call that is no longer open, if it ran."""
        self.awaited.pop(call.key, None)
        if self.by_id.get(call.record.call_id) == call.key:
            del self.by_id[call.record.call_id]
        if ran:
            self.settled = self.settled.after(call.record.levels)
            for key, part, _ in call.shares:
                self.totals[key] = self.totals.get(key, 0) + part

    def _recount(self) -> None:
        self.levels = self.settled
        for call in self.open.values():
            if call.record.counts:
                self.levels = self.levels.after(call.record.levels)

    def _log(self, record: VerdictRecord, earlier: OpenCall | None) -> None:
        if earlier:
            self._tally(earlier.record, -1)
        self.log[record.step] = record
        self._tally(record, 1)
        trim(self.log, AUDIT_LOG_LENGTH * 4 // 3 + 1)

    def _tally(self, record: VerdictRecord, change: int) -> None:
        if record.action == _BLOCK:
            self.blocked += change
        elif record.action == _PAUSE:
            self.paused += change

    def _remember(self, key: int | None, outcome: int = 0) -> None:
        if key is not None:
            self.heard[key] = outcome
            trim(self.heard, _MAX_REMEMBERED)


Plan: TypeAlias = Callable[[SessionState], list[events.Event]]
"""Makes events of the latest state. If another worker writes first, it is asked again."""


def result_key(call_id: str, result: int) -> int:
    return digest(f"result {call_id} {result}")
