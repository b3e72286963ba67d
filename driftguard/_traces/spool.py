"""Sorts items into groups on disk, so that a large log needs little memory."""

from __future__ import annotations

import pickle
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import Any

_INDEX = "CREATE INDEX IF NOT EXISTS places ON items (key, time)"


class Spool:
    """Groups of items in a temporary database, which goes to disk once it is large."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE items (key, time, item)")
        self._db.execute("CREATE TABLE aliases (key PRIMARY KEY, name, since)")

    def add(self, key: str, item: object, time: int = 0) -> None:
        row = (_bytes(key), time, pickle.dumps(item))
        self._db.execute("INSERT INTO items VALUES (?, ?, ?)", row)

    def assign(self, key: str, name: str, time: int) -> None:
        """Put a key's items in the group `name`. Of several names, the earliest holds."""
        self._db.execute(
            "INSERT INTO aliases VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE"
            " SET name = excluded.name, since = excluded.since WHERE excluded.since < since",
            (_bytes(key), _bytes(name), time),
        )

    def join(self, key: str, other: str) -> None:
        """Put a key's items in the same group as another's, unless it has been assigned one."""
        self._db.execute(
            "INSERT OR IGNORE INTO aliases"
            " VALUES (:key, coalesce((SELECT name FROM aliases WHERE key = :other), :other), 0)",
            {"key": _bytes(key), "other": _bytes(other)},
        )

    def cut(self, key: str, since: int) -> None:
        """Drop a key's items from a time on."""
        self._db.execute(_INDEX)
        self._db.execute("DELETE FROM items WHERE key = ? AND time >= ?", (_bytes(key), since))

    def copy(self, key: str, to: str, before: int) -> None:
        """Give the key `to` a copy of another's items before a time."""
        self._db.execute(_INDEX)
        self._db.execute(
            "INSERT INTO items SELECT ?, time, item FROM items WHERE key = ? AND time < ?",
            (_bytes(to), _bytes(key), before),
        )

    def groups(self) -> Iterator[tuple[str, Iterator[Any]]]:
        """Each group's name and items. Groups come in the order added, and items by time."""
        places = self._db.execute(
            "SELECT owner, place FROM (SELECT coalesce(name, key) AS owner, items.rowid AS place,"
            " time FROM items LEFT JOIN aliases USING (key))"
            " ORDER BY min(place) OVER (PARTITION BY owner), time, place"
        )
        for key, rows in groupby(places, lambda row: row[0]):
            yield key.decode(errors="surrogatepass"), (self._item(row[1]) for row in rows)

    def close(self) -> None:
        self._db.close()

    def _item(self, place: int) -> Any:
        (item,) = self._db.execute("SELECT item FROM items WHERE rowid = ?", (place,)).fetchone()
        return pickle.loads(item)


def _bytes(key: str) -> bytes:
    return key.encode(errors="surrogatepass")
