"""Pro2Guard's stopping rule: how many steps from a state make its row trustworthy.

With m states, every one-step probability is within epsilon of the truth, except with chance delta,
once each state p has

    n_p >= (2 / epsilon^2) ln(2 m / delta) [1/4 - (|1/2 - n_pq / n_p| - 2 epsilon / 3)^2]

for every successor q. The paper prints the largest |1/2 - n_pq / n_p| instead, which asks for too
few. The rule says nothing of reachability: `risk_intervals` is for that.
"""

from __future__ import annotations

from collections.abc import Iterable
from math import ceil, log
from typing import NamedTuple

from driftguard_core._abstraction import DONE, VIOLATION, State
from driftguard_core._counts import TransitionCounts


class Sufficiency(NamedTuple):
    """The steps seen from a state, and the number that the PAC rule asks for."""

    state: State
    visits: int
    needed: int

    @property
    def short(self) -> int:
        """How many more steps from this state are wanted."""
        return max(0, self.needed - self.visits)


def pac_samples(
    row: Iterable[int], states: int, *, epsilon: float = 0.05, delta: float = 0.01
) -> int:
    """How many steps must be seen from a state before its row can be trusted.

    `row` is the state's count for each successor; with no counts, the worst case is assumed.
    `states` is how many the chain has. `epsilon`, below 0.5, is the error allowed in a one-step
    probability, and `delta` the chance allowed that some error is larger. Raises ValueError for a
    value out of range.
    """
    for name, value, limit in (("epsilon", epsilon, 0.5), ("delta", delta, 1)):
        if not 1e-12 <= value < limit:
            raise ValueError(f"{name} must be above 0 and below {limit}, not {value!r}")
    if states < 1:
        raise ValueError(f"states must be 1 or more, not {states!r}")
    counts = list(row)
    total = sum(counts)
    gaps = [abs(0.5 - n / total) - 2 * epsilon / 3 for n in counts] if total else [0.0]
    return ceil(2 / epsilon**2 * log(2 * states / delta) * max(0.25 - gap**2 for gap in gaps))


def pac_report(
    counts: TransitionCounts,
    *,
    states: Iterable[State] = (),
    epsilon: float = 0.05,
    delta: float = 0.01,
) -> list[Sufficiency]:
    """The rule for each state in `counts` or `states` that does not absorb, most visited first."""
    rows = counts.rows
    every = {*states, *rows, *(target for row in rows.values() for target in row), VIOLATION, DONE}
    report = (
        Sufficiency(
            state,
            counts.visits(state),
            pac_samples(rows.get(state, {}).values(), len(every), epsilon=epsilon, delta=delta),
        )
        for state in every - {VIOLATION, DONE}
    )
    return sorted(report, key=lambda entry: (-entry.visits, repr(entry.state)))
