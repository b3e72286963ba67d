"""A whole session state as bytes, and back: two lines of JSON, then the numbers they point to.

The second line is the log's older entries. They are most of a long session and no verdict needs
them, so they stay packed until somebody asks.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from dataclasses import replace
from typing import Any

from driftguard._history.calls import VerdictRecord
from driftguard._history.state import SessionState
from driftguard._storage.schema import SESSION, VERDICT
from driftguard._storage.shapes import INT

_RECENT = 16


def to_snapshot(state: SessionState) -> bytes:
    block, log = bytearray(), list(state.log.items())
    older, recent = dict(log[:-_RECENT]), dict(log[-_RECENT:])
    first = [SESSION.pack([replace(state, log=recent)], block), INT.pack([*older], block)]
    second = VERDICT.pack([*older.values()], block)
    lines = (json.dumps(line, separators=(",", ":")).encode() for line in (first, second))
    return b"\n".join((*lines, block))


def from_snapshot(data: bytes) -> SessionState:
    first, second, numbers = data.split(b"\n", 2)
    block, (columns, older) = memoryview(numbers), json.loads(first)
    state = SESSION.unpack(columns, block)[0]
    if steps := INT.unpack(older, block):
        state.log = _Log(steps, lambda: VERDICT.unpack(json.loads(second), block), state.log)
    restored: SessionState = state
    return restored


class _Log(MutableMapping[int, VerdictRecord]):
    """Verdicts by step. The older ones are unpacked when one of them is first read."""

    def __init__(
        self, steps: Sequence[int], load: Callable[[], Iterable[VerdictRecord]], recent: Any
    ) -> None:
        self._entries: dict[int, Any] = dict.fromkeys(steps) | recent
        self._load: Callable[[], Iterable[tuple[int, VerdictRecord]]]
        self._load = lambda: zip(steps, load(), strict=True)

    def __getitem__(self, step: int) -> VerdictRecord:
        entries = self._entries
        if entries[step] is None:
            entries.update((n, entry) for n, entry in self._load() if entries.get(n, 0) is None)
            self._load = tuple
        entry: VerdictRecord = entries[step]
        return entry

    def __setitem__(self, step: int, entry: VerdictRecord) -> None:
        self._entries[step] = entry

    def __delitem__(self, step: int) -> None:
        del self._entries[step]

    def __iter__(self) -> Iterator[int]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
