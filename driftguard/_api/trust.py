"""Which settings files the user has trusted: each by its place and its exact content."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256

from driftguard._files import home_folder, write_whole


def place_of(path: str | os.PathLike[str]) -> str:
    """The path that trust is for. A link to the file has another: paths in it lead elsewhere."""
    folder, name = os.path.split(os.path.abspath(os.path.expanduser(path)))
    return os.path.join(os.path.realpath(folder), name)


def is_trusted(path: str | os.PathLike[str], content: bytes) -> bool:
    return _read(_record_of(path)) == (place_of(path), sha256(content).hexdigest())


def trust(path: str | os.PathLike[str], content: bytes) -> None:
    os.makedirs(_folder(), mode=0o700, exist_ok=True)
    record = {"version": 1, "path": place_of(path), "sha256": sha256(content).hexdigest()}
    write_whole(_record_of(path), json.dumps(record) + "\n")


def revoke(path: str | os.PathLike[str]) -> bool:
    """End the trust in a file, and say whether there was any."""
    try:
        os.unlink(_record_of(path))
    except FileNotFoundError:
        return False
    return True


def trusted_paths() -> Iterator[str]:
    """The path of every file that was trusted, also if it has changed since."""
    with suppress(FileNotFoundError):
        records = (_read(os.path.join(_folder(), name)) for name in os.listdir(_folder()))
        yield from sorted(record[0] for record in records if record)


def _folder() -> str:
    return os.path.join(home_folder(), "trusted")


def _record_of(path: str | os.PathLike[str]) -> str:
    """Where a file's trust is kept. Each has its own, so two commands at once lose nothing."""
    return os.path.join(_folder(), f"{sha256(os.fsencode(place_of(path))).hexdigest()}.json")


def _read(record: str) -> tuple[str, str] | None:
    """A record's path and checksum. One that cannot be read trusts nothing."""
    with suppress(OSError, ValueError, LookupError, TypeError), open(record, "rb") as file:
        found = json.loads(file.read())
        return str(found["path"]), str(found["sha256"])
    return None
