"""The audit trail: every verdict, approval and reset, sent to each place that keeps them."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from driftguard._extract.shown import describe_error, shown
from driftguard._policy.deciding import after_error
from driftguard._storage.base import StoreError
from driftguard._storage.forking import renew_after_fork
from driftguard_core import DriftAssessment, PolicyConfig

if TYPE_CHECKING:
    from logging import Logger

    from driftguard._storage.base import Store
    from driftguard._storage.retrying import Retrier

VERSION = 1
Record = dict[str, Any]
EXPIRED = "Nobody answered in time. Tell the user, and go on with the rest of their request."
"""What the model is told of a pause that expired."""
DAMAGED = "an audit record in the store is damaged"
_LOG_LEVELS = {"LOG_ONLY": 10, "WARN": 30, "PAUSE": 30, "BLOCK": 40}
_INFO = 20
_OUTAGES = ("the store failed: SQLite", "the store failed: Redis")
"""How a verdict names a failure of the store as a whole, and not of one damaged session."""
_MAX_WAITING = 10_000


class AuditTrail:
    """Sends each record to the store, the file, `logging` and OpenTelemetry.

    If a record cannot be kept, the error stops the call as a plugin's would.
    """

    def __init__(
        self,
        config: PolicyConfig,
        store: Store | None,
        retrier: Retrier,
        path: str | os.PathLike[str] | None,
        opentelemetry: bool,
    ) -> None:
        self._config = config
        self._store, self._retrier = store, retrier
        self._path = None if path is None else os.path.abspath(os.path.expanduser(path))
        self._span: Callable[[Record], None] | None = None
        self.after_fork()
        renew_after_fork(self)
        if self._path:
            os.close(_open_for_append(self._path))
        if opentelemetry:
            from driftguard._storage.spans import emit_span

            self._span = emit_span

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._waiting: list[tuple[str, str]] = []
        """Records that the store could not take yet. A forked child leaves them to its parent."""

    def note_reset(self, session_id: str, by: str | None = None) -> None:
        record = _record("reset", {"session_id": session_id} | ({"by": by} if by else {}))
        self._to_store(record)
        self._to_file(record)
        self._tell(record, _INFO)

    def note_mark(self, verdict: Record, mark: str | None, by: str) -> Record:
        """A person's word on whether a recorded verdict was right. None takes it back."""
        record = verdict | _record("mark", {"mark": mark, "by": by})
        self._flush((record["session_id"], json.dumps(record)))
        self._to_file(record)
        self._tell(record, _INFO)
        return record

    def note(self, verdict: DriftAssessment, context: Mapping[str, Any]) -> None:
        """Record a verdict or its answer. Raises StoreError or OSError if it cannot be kept."""
        is_kept = self._store or self._path or self._span
        if not is_kept and not _is_logged(_level(verdict)):
            return
        record, failure = _verdict_record(verdict, context), None
        # After a failure, the other places get the verdict as the caller will.
        try:
            self._to_file(record)
        except OSError as error:
            failure, verdict = error, self._faulted(verdict, error)
            record = _verdict_record(verdict, context)
        try:
            self._to_store(record)
        except StoreError as error:
            verdict = self._faulted(verdict, error)
            record = _verdict_record(verdict, context)
            self._to_store(record, wait=True)
            if failure is None:
                self._to_file(record)
            self._tell(record, _level(verdict))
            raise
        self._tell(record, _level(verdict))
        if failure:
            raise failure

    def _faulted(self, verdict: DriftAssessment, error: Exception) -> DriftAssessment:
        errors = filter(None, (verdict.error, describe_error("the audit trail", error)))
        action, approved = after_error(verdict.action, verdict.approved, self._config)
        return replace(verdict, action=action, approved=approved, error="; ".join(errors))

    def _to_store(self, record: Record, *, wait: bool = False) -> None:
        if self._store is None:
            return
        entry = (record["session_id"], json.dumps(record))
        # A verdict that reports the store's failure must not sit through a second timeout.
        if not (wait or any(outage in (record.get("error") or "") for outage in _OUTAGES)):
            self._flush(entry)
            return
        with self._lock:
            if len(self._waiting) >= _MAX_WAITING:
                raise StoreError(f"{_MAX_WAITING:,} audit records are waiting for the store")
            self._waiting.append(entry)
        self._retrier.add(self._retry)

    def _retry(self, is_last: bool) -> None:
        self._flush()

    def _flush(self, *entries: tuple[str, str]) -> None:
        with self._lock:
            waiting, self._waiting = self._waiting, []
        try:
            if self._store and (waiting or entries):
                self._store.add_records([*waiting, *entries])
        except BaseException:
            with self._lock:
                self._waiting[:0] = waiting
            if waiting and entries:
                self._retrier.add(self._retry)
            raise

    def _to_file(self, record: Record) -> None:
        """Opened each time, so that it can be rotated. One write keeps processes' lines apart."""
        if self._path is None:
            return
        line = json.dumps(record).encode() + b"\n"
        with open(_open_for_append(self._path), "a+b", buffering=0) as file, _locked(file.fileno()):
            if file.seekable() and file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":  # A full disk cut the last line short.
                    line = b"\n" + line
            if file.write(line) != len(line):
                raise OSError(f"only part of a record fitted into {self._path}")

    def _tell(self, record: Record, level: int) -> None:
        if _is_logged(level):
            _logger().log(level, "%s", _summary(record), extra={"driftguard": record})
        if self._span:
            self._span(record)


def parse_record(line: str) -> Record:
    """Raises ValueError for a record that this release cannot read."""
    try:
        record: Record = json.loads(line)
        version = record["version"]
    except (ValueError, TypeError, KeyError):
        raise ValueError(DAMAGED) from None
    if version != VERSION:
        raise ValueError(
            f"an audit record has format version {version!r}, and this release reads "
            f"version {VERSION}; upgrade DriftGuard"
        )
    return record


def _summary(record: Record) -> str:
    """One line that is safe to print."""
    from driftguard._terminal import printable

    said = "reset"
    if record["event"] != "reset":
        said = f"step {record['step']} {record['tool_call']['name']}: {outcome(record)}"
        said += f". {record['reason']}"
    return printable(f"session {shown(record['session_id'], 200)} {said}")


def outcome(record: Record) -> str:
    """What a verdict, an answer or a mark came to, in a word or two."""
    if record["event"] == "mark":
        return f"marked {record['mark']}" if record["mark"] else "unmarked"
    if record["event"] == "approval":
        return "approved" if record["approved"] else "expired" if "expired" in record else "refused"
    return f"{record['action']} (shadow)" if record["shadow"] else str(record["action"])


def _record(event: str, content: Record) -> Record:
    return {"version": VERSION, "timestamp": time.time(), "event": event, **content}


def _verdict_record(verdict: DriftAssessment, context: Mapping[str, Any]) -> Record:
    content = verdict.to_dict()
    del content["refusal"]
    if verdict.approved is False and verdict.guidance:
        is_late = verdict.guidance == EXPIRED
        content |= {"expired": True} if is_late else {"message": verdict.guidance}
    if context:
        content["context"] = dict(context)
    return _record("verdict" if verdict.approved is None else "approval", content)


def _level(verdict: DriftAssessment) -> int:
    if verdict.approved is not None:
        return _INFO
    return _LOG_LEVELS["BLOCK" if verdict.error else verdict.action.name]


def _is_logged(level: int) -> bool:
    """A program that never imported `logging` has no handlers, and is spared the import."""
    return "logging" in sys.modules and _logger().isEnabledFor(level)


@cache
def _logger() -> Logger:
    import logging

    logger = logging.getLogger("driftguard.audit")
    logger.addHandler(logging.NullHandler())
    return logger


@contextmanager
def _locked(file: int) -> Iterator[None]:
    """Or another worker's line, half written, would look cut short."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    fcntl.flock(file, fcntl.LOCK_EX)
    try:
        yield
    finally:  # Closing would not do: a child that was forked meanwhile keeps the file open.
        fcntl.flock(file, fcntl.LOCK_UN)


def _open_for_append(path: str) -> int:
    return os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
