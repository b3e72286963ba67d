"""Reads observations from JSON lines."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from driftguard._spec.counting import Tally, TooManyStates
from driftguard._spec.errors import SpecError
from driftguard._traces.decoding import pieces
from driftguard._traces.files import STDIN
from driftguard._traces.records import read_records
from driftguard_core import TraceProblem


def count_file(path: str, tally: Tally) -> Iterator[TraceProblem]:
    """Add a file's observations to `tally`, and yield what is wrong with it.

    A run is the objects that share a `run`, or an array, or failing both, the whole file.
    """
    are_named = None
    try:
        source: Any = nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb")  # noqa: SIM115
        with source as stream:
            for record in read_records(pieces(stream)):
                if isinstance(record, TraceProblem):
                    yield record
                    continue
                is_run = isinstance(record.value, list)
                run = object() if is_run else record.array
                try:
                    for observation in record.value if is_run else [record.value]:
                        if not isinstance(observation, dict):
                            raise SpecError("an observation must be a JSON object")
                        name = observation.get("run")
                        are_named = name is not None if are_named is None else are_named
                        if are_named == (name is None):
                            raise SpecError('give every observation in a file a "run", or none')
                        tally.add(run if name is None else str(name), observation)
                except TooManyStates:
                    raise
                except SpecError as error:
                    yield TraceProblem(message=str(error), line=record.line)
    except OSError as error:
        yield TraceProblem(message=f"cannot read it: {error.strerror or error}")
    tally.end_all()
