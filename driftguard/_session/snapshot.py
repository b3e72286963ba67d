"""A whole session state as bytes, and back: a line of JSON, then the numbers that it points to."""

from __future__ import annotations

import json

from driftguard._session.columns import pack, unpack
from driftguard._session.state import SessionState


def to_snapshot(state: SessionState) -> bytes:
    block = bytearray()
    columns = pack([state], SessionState, block)
    return json.dumps(columns, separators=(",", ":")).encode() + b"\n" + block


def from_snapshot(data: bytes) -> SessionState:
    end = data.index(b"\n")
    columns, block = json.loads(data[:end]), memoryview(data)[end + 1 :]
    state: SessionState = unpack(columns, SessionState, block)[0]
    return state
