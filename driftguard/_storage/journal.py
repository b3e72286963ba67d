"""One session's place in a store: encodes and checks what is written, and says when to compact."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from zlib import crc32

from driftguard._storage.base import Position, Store, StoreError
from driftguard._storage.ledger import StoredEvent

_SMALLEST_TAIL = 32_000
_LONGEST_COLD_TAIL = 16
_LOST = "the store lost some of this session's history"
_encode = json.JSONEncoder(separators=(",", ":")).encode


class StoredJournal:
    """The `Journal` of one session in a `Store`."""

    def __init__(self, store: Store, session_id: str) -> None:
        self._store, self._id = store, session_id
        self._known = Position()
        """The furthest that the session is known to have got. A rewind does not forget it."""
        self.rewind()

    def rewind(self) -> None:
        self._at = Position()
        self._base = self._snapshot_size = self._tail_size = 0
        self._needs_snapshot = False
        self._is_absent = False

    def pull(self) -> tuple[bytes | None, list[StoredEvent]]:
        at = self._at
        tail = self._store.read(self._id, at)
        self._is_absent = tail is None
        if tail is None:
            # If the store has lost the session, the next push puts it back from memory.
            if at.length:
                return None, []
            return b"", [("fault", _LOST)] if self._known.length else []
        start = at.length if tail.snapshot is None else tail.base
        if start + len(tail.batches) != tail.head.length:
            raise StoreError("the stored session is damaged: some of its events are missing")
        snapshot = tail.snapshot and _unsealed(tail.snapshot)
        events = [event for batch in tail.batches for event in json.loads(_unsealed(batch))]
        known = self._known
        if known.length and (tail.head.birth != known.birth or tail.head.length < known.length):
            events.append(("fault", _LOST))
        if tail.base != self._base or tail.snapshot is not None:
            self._tail_size, self._needs_snapshot = 0, False
        if tail.snapshot is not None:
            self._snapshot_size = len(tail.snapshot)
            # Where each call is a new process, as in a hook, all of them pay for a long tail.
            self._needs_snapshot = not at.length and len(tail.batches) > _LONGEST_COLD_TAIL
        self._tail_size += sum(map(len, tail.batches))
        self._at = self._known = tail.head
        self._base = tail.base
        return snapshot, events

    def push(
        self, events: list[StoredEvent], snapshot: Callable[[], bytes]
    ) -> list[StoredEvent] | None:
        text = _encode(events)
        at, whole = self._at, None
        if self._is_absent:
            whole = _sealed(snapshot()) if at.length else b""
            at = at if at.length else Position(os.urandom(8).hex())
        elif self._needs_snapshot or self._tail_size > max(_SMALLEST_TAIL, self._snapshot_size):
            # A snapshot is paid for by as many bytes of events, which keeps a step's cost flat.
            whole = _sealed(snapshot())
        if not self._store.append(self._id, at, _sealed(text.encode()), whole):
            return None
        if whole is not None:
            self._base, self._snapshot_size, self._tail_size = at.length, len(whole), 0
        self._at = self._known = Position(at.birth, at.length + 1)
        self._tail_size += len(text)
        self._needs_snapshot = self._is_absent = False
        stored: list[StoredEvent] = json.loads(text)
        return stored

    def reset(self) -> None:
        self._store.reset(self._id, os.urandom(8).hex())
        self._known = Position()
        self.rewind()


def _sealed(data: bytes) -> bytes:
    """The data with its checksum in front."""
    return b"%08x%b" % (crc32(data), data)


def _unsealed(sealed: bytes) -> bytes:
    data = sealed[8:]
    if not isinstance(data, bytes) or sealed[:8] != b"%08x" % crc32(data):
        raise StoreError("the stored session is damaged: a checksum does not match")
    return data
