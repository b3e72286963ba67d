"""A store in one SQLite file, for the processes of one machine."""

from __future__ import annotations

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from driftguard._storage.base import (
    SERVICE_MARK,
    VERSION,
    Item,
    Position,
    StoreError,
    Tail,
    check_version,
)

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
# Made at the first `put`, so a store with no inbox stays as earlier releases wrote it.
_SHELVES = (
    """CREATE TABLE IF NOT EXISTS driftguard_shelves_v1 (shelf TEXT NOT NULL, id TEXT NOT NULL,
        due REAL NOT NULL, data TEXT NOT NULL, PRIMARY KEY (shelf, id))""",
    "CREATE INDEX IF NOT EXISTS driftguard_shelves_v1_by_due ON driftguard_shelves_v1 (shelf, due)",
)
_ITEMS = "SELECT shelf, id, due, data FROM driftguard_shelves_v1 WHERE shelf = ?"
_PUT = "INSERT OR REPLACE INTO driftguard_shelves_v1 VALUES (?, ?, ?, ?)"
_REMOVE = "DELETE FROM driftguard_shelves_v1 WHERE shelf = ? AND id = ?"
_RECORDS_AT_ONCE = 500
_PAGES_IN_A_TENDED_LOG = 32_000
_SECONDS_BETWEEN_LOOKS = 1.0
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
        self._next_sweep = self._next_look = 0.0
        self._has_shelves = self.is_served = False
        _stores.add(self)

    def __del__(self) -> None:
        self.close()

    def read(self, session_id: str, since: Position) -> Tail | None:
        with self._transaction("BEGIN") as db:
            if not since.length:
                self._look_for_service(db)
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
            if time.monotonic() > self._next_look:
                self._look_for_service(db)

    def records(self, session_id: str) -> list[str]:
        with self._transaction("BEGIN") as db:
            query = "SELECT record FROM driftguard_audit WHERE id = ? ORDER BY number"
            return [record for (record,) in db.execute(query, (session_id,))]

    def records_after(self, read: dict[str, int]) -> Iterator[tuple[str, str]]:
        query = (
            "SELECT number, id, record FROM driftguard_audit WHERE number > ? ORDER BY 1 LIMIT ?"
        )
        while True:
            with self._transaction("BEGIN") as db:
                rows = db.execute(query, (read.get("", 0), _RECORDS_AT_ONCE)).fetchall()
            for number, session_id, record in rows:
                read[""] = number
                yield session_id, record
            if len(rows) < _RECORDS_AT_ONCE:
                return

    def last_record(self) -> int:
        with self._transaction("BEGIN") as db:
            return int(db.execute("SELECT max(number) FROM driftguard_audit").fetchone()[0] or 0)

    def put(self, items: Sequence[Item]) -> None:
        with self._transaction("BEGIN IMMEDIATE") as db:
            for statement in () if self._finds_shelves(db) else _SHELVES:
                db.execute(statement)
            for item in items:
                db.execute(*((_REMOVE, item[:2]) if item.data is None else (_PUT, item)))

    def get(self, shelf: str, id: str) -> Item | None:
        with self._transaction(None) as db:
            return next(iter(self._items(db, "AND id = ?", shelf, id)), None)

    def shelf(self, shelf: str, start: int, limit: int) -> tuple[list[Item], int]:
        with self._transaction("BEGIN") as db:
            if not self._finds_shelves(db):
                return [], 0
            count = "SELECT count(*) FROM driftguard_shelves_v1 WHERE shelf = ?"
            items = self._items(db, "ORDER BY due LIMIT ? OFFSET ?", shelf, limit, start)
            return items, db.execute(count, (shelf,)).fetchone()[0]

    def take_due(self, shelf: str, until: float, limit: int) -> list[Item]:
        query = ("AND due <= ? ORDER BY due LIMIT ?", shelf, time.time(), limit)
        with self._transaction("BEGIN") as db:  # Mostly there are none, and no writer need wait.
            if not self._items(db, *query):
                return []
        with self._transaction("BEGIN IMMEDIATE") as db:
            items = self._items(db, *query)
            db.executemany(_PUT, [item._replace(due=until) for item in items])
            return items

    def checkpoint(self) -> None:
        """Move the write-ahead log into the file, while others go on writing.

        Otherwise every few hundredth write does that, and waits for the disk. Call it often.
        """
        with self._transaction(None) as db:
            db.execute(f"PRAGMA wal_autocheckpoint = {_PAGES_IN_A_TENDED_LOG}")
        # It does no harm to fail, since a write makes up for it in the end.
        with suppress(sqlite3.Error), closing(sqlite3.connect(self.path, self._timeout)) as own:
            own.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def close(self) -> None:
        with self._lock:
            self._has_shelves = False
            connection, self._connection = self._connection, None
            if connection is not None:
                with suppress(sqlite3.Error):
                    connection.close()

    def _finds_shelves(self, db: sqlite3.Connection) -> bool:
        query = "SELECT 1 FROM sqlite_master WHERE name = 'driftguard_shelves_v1'"
        self._has_shelves = self._has_shelves or bool(db.execute(query).fetchall())
        return self._has_shelves

    def _items(self, db: sqlite3.Connection, clause: str, *values: object) -> list[Item]:
        rows = db.execute(f"{_ITEMS} {clause}", values) if self._finds_shelves(db) else ()
        return list(map(Item._make, rows))

    def _look_for_service(self, db: sqlite3.Connection) -> None:
        found = self._items(db, "AND id = ? AND due > ?", *SERVICE_MARK[:2], time.time())
        self.is_served, self._next_look = bool(found), time.monotonic() + _SECONDS_BETWEEN_LOOKS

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
    def _transaction(self, begin: str | None) -> Iterator[sqlite3.Connection]:
        """With no `begin`, each statement stands alone."""
        if not self._lock.acquire(timeout=self._timeout):
            raise StoreError(f"SQLite at {self.path}: database is locked by another thread")
        try:
            db = self._connection or self._connect()
            if begin:
                db.execute(begin)
            yield db
            if begin:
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
