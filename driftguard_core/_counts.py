"""How often each state followed each other: all that learning needs to keep of the traces."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from driftguard_core._abstraction import DONE, VIOLATION, State, state_from_json


class TransitionCounts:
    """The steps seen from each state to each other. Two such counts merge exactly with `+`."""

    def __init__(self) -> None:
        self._rows: dict[State, Counter[State]] = {}

    @property
    def rows(self) -> Mapping[State, Mapping[State, int]]:
        """For each source, the count of each target."""
        return self._rows

    def add(self, source: State, target: State, count: int = 1) -> None:
        """Count a step, or `count` of them."""
        if not isinstance(count, int) or count < 1:
            raise ValueError(f"a count must be a whole number from 1 up, not {count!r}")
        if source not in self._rows:
            self._rows[source] = Counter()
        self._rows[source][target] += count

    def add_run(self, states: Iterable[State]) -> None:
        """Count a run up to its first VIOLATION. One without ends in DONE."""
        previous: State = None
        for state in states:
            if previous is not None:
                self.add(previous, state)
            if state in (VIOLATION, DONE):
                return
            previous = state
        if previous is not None:
            self.add(previous, DONE)

    def visits(self, state: State) -> int:
        """How many steps were seen from `state`."""
        return sum(self._rows.get(state, {}).values())

    def __add__(self, other: TransitionCounts) -> TransitionCounts:
        return self.from_list(self.to_list() + other.to_list())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TransitionCounts) and self._rows == other._rows

    def to_list(self) -> list[list[Any]]:
        """[source, target, count] rows, in an order that does not depend on the traces' order."""
        rows = ([s, t, n] for s, row in self._rows.items() for t, n in row.items())
        return sorted(rows, key=repr)

    @classmethod
    def from_list(cls, rows: Iterable[Iterable[Any]]) -> TransitionCounts:
        """The inverse of `to_list`, also after a trip through JSON."""
        counts = cls()
        for source, target, count in rows:
            counts.add(state_from_json(source), state_from_json(target), count)
        return counts
