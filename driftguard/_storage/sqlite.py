"""A store in one SQLite file, for the processes of one machine."""

from __future__ import annotations

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from driftguard._storage.base import VERSION, Listing, Position, StoreError, Tail, check_version

# Each name has a prefix, so that the file can be shared with an application's own tables.
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS driftguard_sessions (
    id TEXT PRIMARY KEY, version INTEGER NOT NULL, birth TEXT NOT NULL,
    length INTEGER NOT NULL, base INTEGER NOT NULL, expires REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS driftguard_snapshots (id TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS driftguard_batches (
    id TEXT NOT NULL, number INTEGER NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (id, number)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS driftguard_audit (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, record TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS driftguard_audit_by_session ON driftguard_audit (id);
CREATE TRIGGER IF NOT EXISTS driftguard_audit_is_append_only BEFORE UPDATE ON driftguard_audit
    BEGIN SELECT RAISE(ABORT, 'audit records cannot be changed'); END;
COMMIT;
"""
_HEAD = "SELECT version, birth, length, base, expires FROM driftguard_sessions WHERE id = ?"
_SET_HEAD = "INSERT OR REPLACE INTO driftguard_sessions VALUES (?, ?, ?, ?, ?, ?)"
_BATCHES = "SELECT data FROM driftguard_batches WHERE id = ? AND number > ? ORDER BY number"
_ADD_BATCH = "INSERT INTO driftguard_batches VALUES (?, ?, ?)"
_SECONDS_BETWEEN_SWEEPS = 60.0
_SWEPT_AT_ONCE = 200
_stores: weakref.WeakSet[SQLiteStore] = weakref.WeakSet()


class SQLiteStore:
    def __init__(self, path: str, lifetime: float, timeout: float) -> None:
        self.path = os.path.abspath(os.path.expanduser(path))
        self._lifetime, self._timeout = lifetime, timeout
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._next_sweep = 0.0
        _stores.add(self)

    def __del__(self) -> None:
        self.close()

    def read(self, session_id: str, since: Position) -> Tail | None:
        with self._transaction("BEGIN") as db:
            if (found := _head(db, session_id)) is None:
                return None
            head, base = found
            if head == since:
                return Tail(head, base, None, ())
            snapshot, start = None, since.length
            if head.birth != since.birth or not base <= since.length <= head.length:
                query = "SELECT data FROM driftguard_snapshots WHERE id = ?"
                if (row := db.execute(query, (session_id,)).fetchone()) is None:
                    raise StoreError("the stored session is damaged: its snapshot is missing")
                snapshot, start = row[0], base
            batches = [data for (data,) in db.execute(_BATCHES, (session_id, start))]
            return Tail(head, base, snapshot, batches)

    def append(
        self, session_id: str, after: Position, batch: bytes, snapshot: bytes | None
    ) -> bool:
        with self._transaction("BEGIN IMMEDIATE") as db:
            found = _head(db, session_id)
            if (found[0] != after) if found else (snapshot is None):
                return False
            if not found:
                self._sweep(db)
            base, length = found[1] if found else 0, after.length + 1
            if snapshot is not None:
                base = after.length
                _replace_past(db, session_id, snapshot)
            db.execute(_SET_HEAD, (session_id, VERSION, after.birth, length, base, self._expiry()))
            db.execute(_ADD_BATCH, (session_id, length, batch))
            return True

    def reset(self, session_id: str, birth: str) -> None:
        with self._transaction("BEGIN IMMEDIATE") as db:
            head, _ = _head(db, session_id) or (Position(birth), 0)
            length = head.length + 1
            _replace_past(db, session_id, b"")
            db.execute(_SET_HEAD, (session_id, VERSION, head.birth, length, length, self._expiry()))

    def add_records(self, records: Sequence[tuple[str, str]]) -> None:
        with self._transaction("BEGIN IMMEDIATE") as db:
            db.executemany("INSERT INTO driftguard_audit (id, record) VALUES (?, ?)", records)

    def records(self, session_id: str) -> list[str]:
        with self._transaction("BEGIN") as db:
            query = "SELECT record FROM driftguard_audit WHERE id = ? ORDER BY number"
            return [record for (record,) in db.execute(query, (session_id,))]

    def sessions(self) -> list[Listing]:
        query = """SELECT id, total, record FROM driftguard_audit JOIN (
            SELECT count(*) AS total, max(number) AS last FROM driftguard_audit GROUP BY id
        ) ON number = last"""
        with self._transaction("BEGIN") as db:
            return list(map(Listing._make, db.execute(query)))

    def close(self) -> None:
        with self._lock:
            connection, self._connection = self._connection, None
            if connection is not None:
                with suppress(sqlite3.Error):
                    connection.close()

    def _expiry(self) -> float:
        return time.time() + self._lifetime

    def _sweep(self, db: sqlite3.Connection) -> None:
        if time.monotonic() < self._next_sweep:
            return
        query = "SELECT id FROM driftguard_sessions WHERE expires < ? AND version <= ? LIMIT ?"
        expired = db.execute(query, (time.time(), VERSION, _SWEPT_AT_ONCE)).fetchall()
        for table in ("sessions", "snapshots", "batches"):
            db.executemany(f"DELETE FROM driftguard_{table} WHERE id = ?", expired)
        if len(expired) < _SWEPT_AT_ONCE:
            self._next_sweep = time.monotonic() + min(_SECONDS_BETWEEN_SWEEPS, self._lifetime)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        if not self._lock.acquire(timeout=self._timeout):
            raise StoreError(f"SQLite at {self.path}: database is locked by another thread")
        try:
            db = self._connection or self._connect()
            db.execute(begin)
            yield db
            db.execute("COMMIT")
        except BaseException as error:
            # Closing rolls back, and the next use sees the file afresh, should it be repaired.
            self.close()
            if isinstance(error, sqlite3.Error | OSError):
                raise StoreError(f"SQLite at {self.path}: {error}") from error
            raise
        finally:
            self._lock.release()

    def _connect(self) -> sqlite3.Connection:
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        with suppress(FileExistsError):
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        db = self._connection = sqlite3.connect(
            self.path, timeout=self._timeout, isolation_level=None, check_same_thread=False
        )
        db.execute("PRAGMA synchronous = NORMAL")
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'driftguard_audit'").fetchall():
            self._use_write_ahead_log(db)
            db.executescript(_SCHEMA)
        return db

    def _use_write_ahead_log(self, db: sqlite3.Connection) -> None:
        """SQLite does not wait for a lock here, so processes that start together must retry."""
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                db.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.005)


def _head(db: sqlite3.Connection, session_id: str) -> tuple[Position, int] | None:
    if (row := db.execute(_HEAD, (session_id,)).fetchone()) is None:
        return None
    version, birth, length, base, expires = row
    check_version(version)
    return (Position(birth, length), base) if expires >= time.time() else None


def _replace_past(db: sqlite3.Connection, session_id: str, snapshot: bytes) -> None:
    db.execute("DELETE FROM driftguard_batches WHERE id = ?", (session_id,))
    db.execute("INSERT OR REPLACE INTO driftguard_snapshots VALUES (?, ?)", (session_id, snapshot))


_forking: list[SQLiteStore] = []


def _before_fork() -> None:
    """A connection that crosses a fork can corrupt the file."""
    for store in list(_stores):
        store._lock.acquire()
        _forking.append(store)
        store.close()


def _after_fork_in_parent() -> None:
    while _forking:
        _forking.pop()._lock.release()


def _after_fork_in_child() -> None:
    while _forking:
        _forking.pop()._lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )
