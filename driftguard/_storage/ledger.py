"""Keeps a session's state in step with its store, across threads and processes."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

from driftguard._history.events import Event
from driftguard._history.state import Plan, SessionState
from driftguard._storage.base import StoreError

StoredEvent: TypeAlias = Sequence[Any]
"""An event as JSON data: its name, then its fields."""

_ATTEMPTS = 200
_MAX_UNSAVED = 1_000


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
    def __init__(self, journal: Journal | None = None) -> None:
        self.state = SessionState()
        self.lock = threading.RLock()
        self.last_used = time.monotonic()
        self._journal = journal
        self._unsaved: list[Plan] = []
        self._briefing: Plan | None = None
        self._is_briefed = True
        self._is_alone = False
        """No other worker has written lately, so a push is likely to succeed without a pull."""

    @property
    def is_behind(self) -> bool:
        """Whether news is waiting for the store."""
        return bool(self._unsaved)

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
                self._write(plan(self.state))
                return
            while self._unsaved:
                self._commit(self._unsaved[0])
                del self._unsaved[0]
            self._commit(plan)

    def tell(self, plan: Plan, *, lasting: bool = False) -> None:
        """`change` for news that must not be lost: if the store is down, it waits for its return.

        Meanwhile every verdict names the store's error. The latest `lasting` news, which is what
        the agent is, is told again after a reset.
        """
        with self.lock:
            if lasting:
                self._briefing = plan
            try:
                self.change(plan)
            except StoreError:
                if len(self._unsaved) >= _MAX_UNSAVED:
                    raise
                self._unsaved.append(plan)

    def reset(self) -> None:
        """Raises StoreError, with nothing forgotten."""
        with self.lock:
            if self._journal is not None:
                self._journal.reset()
            self._unsaved.clear()
            self.state, self._is_briefed = SessionState(), False
            self.change(lambda _: [])

    def _commit(self, plan: Plan) -> None:
        was_alone, self._is_alone = self._is_alone, False
        if was_alone and self._is_briefed and (events := plan(self.state)) and self._write(events):
            self._is_alone = True
            return
        is_alone = False
        for attempt in range(_ATTEMPTS):
            if self._journal is not None:
                is_alone = not self._pull(self._journal)
            if not self._is_briefed:
                self._is_briefed = self._briefing is None or self._write(self._briefing(self.state))
            if self._is_briefed and self._write(plan(self.state)):
                self._is_alone = is_alone
                return
            # A random wait, or the same worker would lose every race.
            time.sleep(min(attempt, 20) * os.urandom(1)[0] / 256_000)
        raise StoreError(f"other workers kept changing the session, {_ATTEMPTS} times over")

    def _write(self, events: list[Event]) -> bool:
        if self._journal is None or not events:
            for event in events:
                self.state.apply(event)
            return True
        try:
            stored = self._journal.push([*map(_schema().store_event, events)], self._snapshot)
        except StoreError:
            raise
        except Exception as error:
            raise StoreError(f"cannot save the session: {type(error).__name__}: {error}") from error
        if stored is not None:
            self._apply(self._journal, None, stored)
        return stored is not None

    def _pull(self, journal: Journal) -> bool:
        """Whether there was any news."""
        try:
            pulled = journal.pull()
        except StoreError:
            raise
        except Exception as error:
            raise _unreadable(error) from error
        if pulled[0] is not None or pulled[1]:
            self._apply(journal, *pulled)
        return any(pulled)

    def _apply(self, journal: Journal, snapshot: bytes | None, events: list[StoredEvent]) -> None:
        """The journal has moved past these events, so after a failure it must start again."""
        try:
            state = self.state if snapshot is None else _restored(snapshot)
            for event in map(_schema().load_event, events):
                state.apply(event)
            if snapshot is not None:
                self.state, self._is_briefed = state, bool(state.role)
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
