"""Keeps a session's state in step with its store, across threads and processes."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from driftguard._history.events import ContextGiven, Fault
from driftguard._history.state import Plan, SessionState
from driftguard._storage.base import StoreError, Unreachable
from driftguard._storage.forking import renew_after_fork

if TYPE_CHECKING:
    from driftguard._storage.backlog import Backlog
    from driftguard._storage.retrying import Retrier

StoredEvent: TypeAlias = Sequence[Any]
"""An event as JSON data: its name, then its fields."""

_ATTEMPTS = 200
_SECONDS_DOWN = 0.1


class Journal(Protocol):
    """One session's place in a store: a snapshot, and the events since. Any method may raise."""

    def pull(self) -> tuple[bytes | None, list[StoredEvent]]:
        """What others wrote since we last looked.

        A snapshot replaces all that came before, and an empty one is a session with no past.
        """

    def push(
        self, events: list[StoredEvent], snapshot: Callable[[], bytes]
    ) -> list[StoredEvent] | None:
        """Append events atomically, and give them back as other workers will read them.

        None, writing nothing, if someone else wrote since `pull`. `snapshot` gives the state
        before these events, for a store that wants to compact.
        """

    def rewind(self) -> None:
        """Have the next `pull` give the whole session."""

    def reset(self) -> None:
        """Erase the session's past."""


class Ledger:
    """A session's state, and the one way to change it. With no journal, it is only in memory.

    A change is a `Plan`: a function from the state to the events to apply. If another worker wrote
    first, the plan is asked again about the newer state.
    """

    def __init__(self, journal: Journal | None = None, retrier: Retrier | None = None) -> None:
        self.state = SessionState()
        """All that this worker knows, with what is waiting for the store."""
        self.lock = threading.RLock()
        self.last_used = time.monotonic()
        self.has_loaded = False
        """Whether the store has ever been read."""
        self._journal, self._retrier = journal, retrier
        self._backlog: Backlog | None = None
        self._briefing: Plan | None = None
        """Tells the system prompt and the tools, should the session be reset or lost."""
        self._is_briefed = True
        self._is_alone = False
        """No other worker has written lately, so a push is likely to succeed without a pull."""
        self._is_applying = False
        self._batches_applied = 0
        self._down_until = 0.0
        self._in_doubt: tuple[Plan, list[StoredEvent]] | None = None
        """A write that got no answer, and may have been made."""
        renew_after_fork(self)

    @property
    def saved(self) -> SessionState:
        """The state as the store last had it."""
        return self._backlog.saved if self._backlog else self.state

    @property
    def is_behind(self) -> bool:
        """Whether news is waiting for the store."""
        return bool(self._backlog and self._backlog.plans)

    @property
    def has_room(self) -> bool:
        """Whether another call, and what comes of it, can wait for the store."""
        return not (self._backlog and self._backlog.is_crowded)

    @property
    def is_down(self) -> bool:
        """Whether the store failed a moment ago."""
        return time.monotonic() < self._down_until

    def current(self) -> SessionState:
        """The latest state. Raises StoreError."""
        if self._journal is not None:
            self.change(lambda _: [])
        return self.state

    def change(self, plan: Plan) -> None:
        """Apply the events that `plan` makes of the latest state. It may be asked again."""
        with self.lock:
            self.last_used = time.monotonic()
            if self._journal is None and self._is_briefed:
                self._write(plan)
                return
            try:
                if self._backlog:
                    self._catch_up(self._backlog)
                self._commit(plan)
            except StoreError:
                self._down_until = time.monotonic() + _SECONDS_DOWN
                raise
            self._down_until = 0.0

    def tell(self, plan: Plan, holding: object = None, *, lasting: bool = False) -> None:
        """`change` for news that must not be lost: if the store is down, it is deferred.

        The latest `lasting` news is the briefing, which is told again after a reset.
        """
        with self.lock:
            if lasting:
                self._briefing = plan
            try:
                self.change(plan)
            except StoreError:
                self.defer(plan, holding)

    def defer(self, plan: Plan, holding: object = None) -> None:
        """Let news count here at once, and in the store when it returns.

        `holding` is the data that `plan` keeps in memory. Raises StoreError if there is no room.
        """
        from driftguard._storage.backlog import Backlog

        with self.lock:
            if self._backlog is None:
                backlog = Backlog(self.state)
                self.state, self._backlog = backlog.replayed(), backlog
            if self._backlog.is_full:
                raise StoreError("too much of this session is waiting for the store")
            self._backlog.add(plan, holding)
            for event in plan(self.state):
                self.state.apply(event)
            if self._retrier:
                self._retrier.add(self._retry)

    def reset(self) -> None:
        """Forget all but the context and the briefing. After a StoreError, nothing is forgotten."""
        with self.lock:
            with suppress(StoreError):  # A damaged session can be reset too.
                self.current()
            context = self.state.context
            if self._journal is not None:
                self._journal.reset()
            self.state, self._backlog, self._is_briefed = SessionState(), None, False
            self.tell(lambda now: [ContextGiven(context)] if context and not now.context else [])

    def after_fork(self) -> None:
        """Another thread may have been half way through a change."""
        if self.lock.acquire(blocking=False):
            self.lock.release()
            return
        self.lock, self._is_alone = threading.RLock(), False
        if self._journal is not None:
            self._journal.rewind()
            if self._backlog:
                self.state = self._backlog.replayed()
        elif self._is_applying:
            self.state.apply(Fault("the process was forked while the session was being changed"))

    def _retry(self, is_last: bool) -> None:
        """Store the backlog, unless the store has just failed: calls would wait behind this."""
        with self.lock:
            if self.is_down and not is_last:
                raise StoreError("the store has just failed")
            if self._backlog:
                self.current()

    def _catch_up(self, backlog: Backlog) -> None:
        known, applied, self.state = self.state, self._batches_applied, backlog.saved
        try:
            while backlog.plans:
                self._commit(backlog.plans[0])
                backlog.plans.popleft()
        except BaseException:
            backlog.saved = self.state
            self.state = known if applied == self._batches_applied else backlog.replayed()
            raise
        self._backlog = None

    def _commit(self, plan: Plan) -> None:
        was_alone, self._is_alone = self._is_alone, False
        if was_alone and self._is_briefed and self._journal and self._write_blind(plan):
            self._is_alone = True
            return
        is_alone = False
        for attempt in range(_ATTEMPTS):
            if self._journal is not None:
                news = self._pull(self._journal)
                is_alone = not any(news)
                if self._was_written(plan, news[1]):
                    return
            if not self._is_briefed:
                self._is_briefed = self._briefing is None or self._write(self._briefing)
            if self._is_briefed and self._write(plan):
                self._is_alone = is_alone
                return
            # A random wait, or the same worker would lose every race.
            time.sleep(min(attempt, 20) * os.urandom(1)[0] / 256_000)
        raise StoreError(f"other workers kept changing the session, {_ATTEMPTS} times over")

    def _write_blind(self, plan: Plan) -> bool:
        """Write without a pull. False if there is nothing to write, or another wrote first."""
        applied = self._batches_applied
        try:
            self._write(plan)
        except StoreError as error:
            if self._journal and not isinstance(error, Unreachable):
                self._pull(self._journal)  # A store that is full or locked may still have news.
            raise
        return applied != self._batches_applied

    def _write(self, plan: Plan) -> bool:
        """Store and apply the plan's events. False if another worker wrote first."""
        events = plan(self.state)
        if self._journal is None or not events:
            self._is_applying = True
            for event in events:
                self.state.apply(event)
            self._is_applying = False
            return True
        try:
            batch = [*map(_schema().store_event, events)]
            stored = self._journal.push(batch, self._snapshot)
        except Unreachable:
            if not (self._in_doubt and self._in_doubt[0] is plan):
                self._in_doubt = (plan, json.loads(json.dumps(batch)))
            raise
        except StoreError:
            raise
        except Exception as error:
            raise StoreError(f"cannot save the session: {type(error).__name__}: {error}") from error
        if stored is not None:
            self._in_doubt = None
            self._apply(self._journal, None, stored)
        return stored is not None

    def _was_written(self, plan: Plan, news: list[StoredEvent]) -> bool:
        """Whether the news opens with this plan's own write, whose answer was lost."""
        doubted, batch = self._in_doubt or (None, [])
        return doubted is plan and news[: len(batch)] == batch

    def _pull(self, journal: Journal) -> tuple[bytes | None, list[StoredEvent]]:
        try:
            pulled = journal.pull()
        except StoreError:
            raise
        except Exception as error:
            raise _unreadable(error) from error
        if pulled[0] is not None or pulled[1]:
            self._apply(journal, *pulled)
        self.has_loaded = True
        return pulled

    def _apply(self, journal: Journal, snapshot: bytes | None, events: list[StoredEvent]) -> None:
        """Apply what the journal gave. It has moved past that, so a failure rewinds it."""
        try:
            state = self.state if snapshot is None else _restored(snapshot)
            for event in map(_schema().load_event, events):
                state.apply(event)
            if snapshot is not None:
                self.state, self._is_briefed = state, bool(state.role)
            self._batches_applied += 1
        except BaseException as error:
            journal.rewind()
            if isinstance(error, Exception):
                raise _unreadable(error) from error
            raise

    def _snapshot(self) -> bytes:
        from driftguard._storage.snapshot import to_snapshot

        return to_snapshot(self.state)


def _schema() -> Any:
    """Imported on first use, since a session in memory needs none."""
    from driftguard._storage import schema

    return schema


def _restored(snapshot: bytes) -> SessionState:
    if not snapshot:
        return SessionState()
    from driftguard._storage.snapshot import from_snapshot

    return from_snapshot(snapshot)


def _unreadable(error: Exception) -> StoreError:
    return StoreError(f"cannot load the session: {type(error).__name__}: {error}")
