"""What the hook keeps from one event to the next, beside the session. Texts are kept as hashes."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from typing import Any

from driftguard._digest import digest
from driftguard._files import home_folder, write_whole

_SECONDS_KEPT = 30 * 86_400


class Note:
    """One value in a file of its own, so that parallel events about other things lose nothing."""

    def __init__(self, *about: str) -> None:
        self._folder = os.path.join(home_folder(), "hook")
        self._path = os.path.join(self._folder, f"{digest(repr(about)):x}.json")

    def read(self) -> Any:
        """The value, or None if there is none or it cannot be read."""
        with suppress(OSError, ValueError), open(self._path, "rb") as file:
            return json.loads(file.read())
        return None

    def write(self, value: object) -> None:
        """Store the value, and remove all notes that have grown old."""
        os.makedirs(home_folder(), mode=0o700, exist_ok=True)
        os.makedirs(self._folder, mode=0o700, exist_ok=True)
        write_whole(self._path, json.dumps(value))
        for entry in list(os.scandir(self._folder)):
            with suppress(OSError):
                if entry.stat().st_mtime < time.time() - _SECONDS_KEPT:
                    os.remove(entry)

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            os.remove(self._path)
