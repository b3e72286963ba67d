"""Keeps a session's state in step with its store, across threads and processes."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, Protocol

from driftguard._session.state import Event, SessionState

_ATTEMPTS = 200
_MAX_UNSAVED = 1_000


class StoreError(Exception):
    """A store is unreachable, full, locked or damaged."""


class Journal(Protocol):
    """One session's place in a store: a snapshot, and the events since. Either method may raise."""

    def pull(self) -> tuple[dict[str, Any] | None, list[Event]]:
        """What others wrote since we last looked. A snapshot replaces all that came before."""

    def push(self, events: list[Event], snapshot: Callable[[], dict[str, Any]]) -> bool:
        """Append events atomically; False, writing nothing, if someone else wrote since `pull`.

        `snapshot` gives the state before these events, for a store that wants to compact.
        """


class Ledger:
    def __init__(self, journal: Journal | None = None) -> None:
        self.state = SessionState()
        self.lock = threading.RLock()
        self._journal = journal
        self._unsaved: list[Callable[[SessionState], list[Event]]] = []

    def current(self) -> SessionState:
        """The latest state. Raises StoreError."""
        if self._journal is not None:
            self.change(lambda _: [])
        return self.state

    def change(self, plan: Callable[[SessionState], list[Event]]) -> None:
        """Apply the events that `plan` makes of the latest state. It may be asked again."""
        with self.lock:
            while self._unsaved:
                self._commit(self._unsaved[0])
                del self._unsaved[0]
            self._commit(plan)

    def tell(self, plan: Callable[[SessionState], list[Event]]) -> None:
        """`change` for news that must not be lost: if the store is down, it waits for its return.

        Meanwhile every verdict names the store's error.
        """
        with self.lock:
            try:
                self.change(plan)
            except StoreError:
                if len(self._unsaved) >= _MAX_UNSAVED:
                    raise
                self._unsaved.append(plan)

    def _commit(self, plan: Callable[[SessionState], list[Event]]) -> None:
        journal = self._journal
        for _ in range(_ATTEMPTS):
            if journal is not None:
                self._pull(journal)
            events = plan(self.state)
            if journal is None or not events or self._push(journal, events):
                for event in events:
                    self.state.apply(event)
                return
        raise StoreError(f"other workers kept changing the session, {_ATTEMPTS} times over")

    def _pull(self, journal: Journal) -> None:
        from driftguard._session.snapshot import from_snapshot

        try:
            snapshot, events = journal.pull()
            if snapshot is not None:
                self.state = from_snapshot(snapshot)
            for event in events:
                self.state.apply(event)
        except StoreError:
            raise
        except Exception as error:
            raise StoreError(f"cannot load the session: {type(error).__name__}: {error}") from error

    def _push(self, journal: Journal, events: list[Event]) -> bool:
        from driftguard._session.snapshot import to_snapshot

        try:
            return journal.push(events, lambda: to_snapshot(self.state))
        except StoreError:
            raise
        except Exception as error:
            raise StoreError(f"cannot save the session: {type(error).__name__}: {error}") from error
