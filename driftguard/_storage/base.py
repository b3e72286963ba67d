"""What a store must do. It keeps bytes in order, and knows nothing of what they mean."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

VERSION = 3
"""Of a stored session: its head, its snapshot and its batches of events.

Each version only adds to the one before, so older data is read in place and relabelled on a write.
"""


class StoreError(Exception):
    """A store is unreachable, full, locked or damaged."""


class Unreachable(StoreError):
    """A store gave no answer, so a write may have been made, and reading is no use either."""


class Position(NamedTuple):
    """How far a stored session has got."""

    birth: str = ""
    """Random, so that a session that was lost and begun again is not taken for the old one."""
    length: int = 0
    """How many batches have been written, those in the snapshot included."""


class Tail(NamedTuple):
    """What a reader lacks of a session."""

    head: Position
    base: int
    """How many batches the snapshot stands for."""
    snapshot: bytes | None
    """None if the reader can go on from where it is. Empty for a session with no past."""
    batches: Sequence[bytes]


class Item(NamedTuple):
    """Something that the inbox or the service keeps beside the sessions."""

    shelf: str
    id: str
    due: float = 0.0
    """When it needs attention, in seconds since 1970. A shelf is in this order."""
    data: str | None = None
    """JSON. To put an item that has none removes it."""


SERVICE_MARK = Item("service", "running")
"""Until it is due, a service uses the store, and so agents list their stopped calls there."""


class Store(Protocol):
    """Each method is atomic, and raises StoreError if it fails."""

    is_served: bool
    """Whether `SERVICE_MARK` holds, as last seen while loading a session or adding records."""

    def read(self, session_id: str, since: Position) -> Tail | None:
        """None for a session that the store does not have."""

    def append(
        self, session_id: str, after: Position, batch: bytes, snapshot: bytes | None
    ) -> bool:
        """Add a batch if the head is at `after`, or the session is absent and a snapshot is given.

        A snapshot is the state at `after`, and takes the place of all before it.
        """

    def reset(self, session_id: str, birth: str) -> None:
        """Give the session an empty past. `birth` is used if it is absent."""

    def add_records(self, records: Sequence[tuple[str, str]]) -> None:
        """Append to the audit trail: each is a session's id and a line of JSON."""

    def records(self, session_id: str) -> list[str]:
        """A session's audit records, the oldest first."""

    def records_after(self, read: dict[str, int]) -> Iterator[tuple[str, str]]:
        """The records that a reader lacks, as `add_records` took them. It is not atomic.

        `read` starts empty, and is where the store notes how far the reader has got.
        """

    def last_record(self) -> int:
        """A number that changes with each new record, while the store is served."""

    def put(self, items: Sequence[Item]) -> None:
        """Add, replace or remove items. A shelf is a named collection of them."""

    def get(self, shelf: str, id: str) -> Item | None: ...

    def shelf(self, shelf: str, start: int, limit: int) -> tuple[list[Item], int]:
        """Some of a shelf's items, the soonest due first, and how many it has."""

    def take_due(self, shelf: str, until: float, limit: int) -> list[Item]:
        """Items that are due now. They fall due again at `until`, should their taker die."""

    def close(self) -> None: ...


def check_version(version: object) -> None:
    if version not in range(1, VERSION + 1):
        is_newer = isinstance(version, int) and version > VERSION
        advice = "it is from a newer DriftGuard, so upgrade" if is_newer else "it is damaged"
        raise StoreError(
            f"the stored session has format version {version!r}, and this release reads "
            f"up to version {VERSION}: {advice}"
        )
