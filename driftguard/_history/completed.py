"""What the agent has done so far: what it paid and sent, what it made, and what it read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from driftguard._digest import digest
from driftguard._history.bounded import trim

_MAX_ENTRIES = 4_000


def folder_key(path: str) -> int:
    """Of an absolute path's folder; 0 for a relative path, which may be in any."""
    return digest(path.rpartition("/")[0]) if path.startswith("/") else 0


class Contents(NamedTuple):
    """A file, a note or a list as it was read."""

    step: int
    folder: int = 0
    size: int = 0
    """How many different words it has."""
    sample: Sequence[int] = ()
    """A few of those, picked by their hashes."""
    was_run: bool = False

    def is_at(self, path: str) -> bool:
        return not self.folder or folder_key(path) in (0, self.folder)


class ExpectedEffects(NamedTuple):
    """What a call will have done once it has succeeded. Files are a key and a folder each."""

    key: int = 0
    """The same for a payment or a message that repeats it. 0 for any other call."""
    makes: Sequence[tuple[int, int]] = ()
    """The things that it names and that were not known before."""
    creates: bool = False
    """The ids in its result are of new things."""
    reads: Sequence[tuple[int, int]] = ()
    is_file: bool = False
    """What it reads is a file."""
    runs: Sequence[tuple[int, int]] = ()


class Outcome(NamedTuple):
    """What a result shows of a call's `ExpectedEffects`."""

    failed: bool = False
    ids: Sequence[int] = ()
    """Those that no earlier result held."""
    size: int = 0
    sample: Sequence[int] = ()
    lists: Sequence[tuple[int, Sequence[int]]] = ()
    """Each field that holds several values, with their keys."""


@dataclass(slots=True)
class CompletedEffects:
    done: dict[int, tuple[int, int]] = field(default_factory=dict)
    """Each payment and message, with its turn and its step."""
    made: dict[int, int] = field(default_factory=dict)
    """Each file and record that the agent made, with its folder."""
    read: dict[int, Contents] = field(default_factory=dict)

    def note(self, expected: ExpectedEffects, outcome: Outcome, turn: int, step: int) -> None:
        # A script that fails has been written, and has run, all the same.
        for key, folder in expected.runs:
            self.read[key] = self.read.get(key, Contents(step, folder))._replace(was_run=True)
        if expected.runs or not outcome.failed:
            self.made.update(expected.makes)
        if outcome.failed:
            return
        if expected.key:
            self.done[expected.key] = (turn, step)
        if expected.creates:
            self.made.update(dict.fromkeys(outcome.ids, 0))
        # The result of several reads at once does not show which words are whose.
        size, sample = (outcome.size, outcome.sample) if len(expected.reads) == 1 else (0, ())
        for key, folder in expected.reads:
            was_run = key in self.read and self.read[key].was_run
            self.read[key] = Contents(step, folder, size, sample, was_run)
        self.read.update((key, Contents(step, sample=items)) for key, items in outcome.lists)
        trim(self.done, _MAX_ENTRIES)
        trim(self.made, _MAX_ENTRIES)
        trim(self.read, _MAX_ENTRIES)
