"""From observations to counts, in memory that does not grow with their number."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from driftguard._spec.domain import MAX_STATES, Domain
from driftguard._spec.errors import SpecError
from driftguard_core import DONE, VIOLATION, State, TransitionCounts

_MAX_OPEN_RUNS = 10_000


class TooManyStates(SpecError):
    def __init__(self) -> None:
        super().__init__(
            f"the runs reach more than the limit of {MAX_STATES:,} states; use fewer or coarser "
            "predicates, or split the spec"
        )


class Tally:
    """Counts runs, which may be interleaved. A run ends at its first unsafe or terminal state."""

    def __init__(self, domain: Domain) -> None:
        self.counts = TransitionCounts()
        self.totals = {"runs": 0, "unsafe_runs": 0, "observations": 0, "invalid": 0}
        self._domain = domain
        self._states: set[State] = set()
        self._open: dict[Hashable, tuple[Any, State]] = {}
        """Each run's memory and latest state, which is None after an invalid one."""

    def add(self, run: Hashable, observation: Any) -> None:
        """Count the next observation of `run`. With too many runs open, the stalest one ends."""
        domain, totals = self._domain, self.totals
        if run not in self._open:
            totals["runs"] += 1
            if len(self._open) == _MAX_OPEN_RUNS:
                self.end(next(iter(self._open)))
        memory, source = self._open.pop(run, (None, None))
        totals["observations"] += 1
        if source in (VIOLATION, DONE):
            self._open[run] = None, source
            return
        memory, target = domain.advance(memory, observation)
        if target in (VIOLATION, DONE):
            totals["unsafe_runs"] += target == VIOLATION
            self._count(source, target)
        elif not domain.is_valid(target):
            totals["invalid"] += 1
            target = None
        else:
            self._states.add(target)
            if len(self._states) > MAX_STATES:
                raise TooManyStates
            if source is None or domain.can_reach(source, target):
                self._count(source, target)
            else:
                totals["invalid"] += 1
            if domain.is_terminal(target):
                self._count(target, DONE)
                target = DONE
        self._open[run] = memory, target

    def end(self, run: Hashable) -> None:
        """Count a run as done, unless it has ended already."""
        _, source = self._open.pop(run, (None, None))
        if source not in (VIOLATION, DONE):
            self._count(source, DONE)

    def end_all(self) -> None:
        for run in list(self._open):
            self.end(run)

    def _count(self, source: State, target: State) -> None:
        if source is not None:
            self.counts.add(source, target)
