"""An interval for each state's risk: Clopper and Pearson's, carried over to a chain.

Each row is drawn from a Dirichlet distribution over its counts and one more step, whose end is
unknown. The upper end takes that step to be a violation, and the lower end takes it to be DONE.
Every drawn chain is solved, and the ends are quantiles. Smoothing and priors are not data, so a
state with no counts to lean on gets 0 to 1.
"""

from __future__ import annotations

from math import ceil
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from driftguard_core._abstraction import State
from driftguard_core._reachability import Numbers

if TYPE_CHECKING:
    from driftguard_core._learning import LearnedChain

_DRAWS_IN_A_TAIL = 10
_BATCH, _BATCH_NUMBERS = 25, 400_000  # The most chains, and numbers, that are drawn at once.
_GRAIN = 0.25  # A smaller count is rounded to this or to 0.
_DENSE_STATES = 200  # A larger chain is iterated, not solved.
_MOST_SWEEPS = 2_000
_SETTLED = 1e-7
_VIOLATION, _DONE = 0, 1


class Interval(NamedTuple):
    """The ends of a confidence interval around a risk."""

    low: float
    high: float


def risk_intervals(
    learned: LearnedChain, steps: int | None = None, *, confidence: float = 0.95
) -> dict[State, Interval]:
    """An interval for each state's chance of VIOLATION within `steps` steps, or ever.

    The draws are seeded, and an interval always holds the chain's own estimate. Raises a
    ValueError unless `confidence` is from 0.5 to 0.999.
    """
    if not 0.5 <= confidence <= 0.999:
        raise ValueError(f"confidence must be from 0.5 to 0.999, not {confidence!r}")
    estimate = learned.chain.reach("unsafe", steps)
    tail = (1 - confidence) / 2
    draws = max(400, ceil(_DRAWS_IN_A_TAIL / tail))
    size, table = len(estimate), _count_table(learned)
    direct = steps is None and size <= _DENSE_STATES
    batch = min(_BATCH, max(1, _BATCH_NUMBERS // len(table)))
    random = np.random.default_rng(0)
    ends = []
    for _ in range(ceil(draws / batch)):
        chains = _Drawn(table, random, batch)
        ends.append(chains.solve() if direct else chains.iterate(steps))
    lows, highs = np.concatenate(ends, axis=1)
    low = np.minimum(np.quantile(lows, tail, axis=0, method="lower"), estimate).clip(0, 1)
    high = np.maximum(np.quantile(highs, 1 - tail, axis=0, method="higher"), estimate).clip(0, 1)
    return dict(zip(learned.states, map(Interval, low.tolist(), high.tolist()), strict=True))


def _count_table(learned: LearnedChain) -> Numbers:
    """(source, target, count), row after row. The unknown step leads to one state past the last."""
    rows = [{_VIOLATION: 1.0}, {_DONE: 1.0}]
    rows += [{**row, len(learned.states): 1.0} for row in learned.evidence[2:]]
    return np.array([(i, j, n) for i, row in enumerate(rows) for j, n in row.items()])


class _Drawn:
    """A batch of chains, as the chance of each counted step."""

    def __init__(self, table: Numbers, random: np.random.Generator, batch: int) -> None:
        # Back-off leaves a dust of tiny counts. Rounding them at random keeps their mean.
        kept = table[random.random(len(table)) * _GRAIN < table[:, 2]]
        self.sources, self.targets = kept[:, :2].T.astype(np.intp, order="C")
        self.starts = np.flatnonzero(np.diff(self.sources, prepend=-1))
        self.size = len(self.starts)
        weights = random.standard_gamma(np.maximum(kept[:, 2], _GRAIN), (batch, len(kept)))
        totals = np.add.reduceat(weights, self.starts, axis=1)
        self.chances = weights / totals.take(self.sources, axis=1)

    def solve(self) -> Numbers:
        """Both ends per drawn chain, with no horizon. The unknown step keeps I - Q regular."""
        P = np.zeros((len(self.chances), self.size, self.size + 1))
        P[:, self.sources, self.targets] = self.chances
        Q = P[:, :, :-1].copy()
        Q[:, :2] = 0
        exits = np.zeros((len(self.chances), self.size, 2))
        exits[:, _VIOLATION] = 1
        exits[:, :, 1] += P[:, :, -1]
        ends = np.asarray(np.linalg.solve(np.eye(self.size) - Q, exits), dtype=np.float64)
        return ends.transpose(2, 0, 1)

    def iterate(self, steps: int | None) -> Numbers:
        """Both ends per drawn chain, a step at a time.

        With no horizon the upper end comes down from 1, so stopping early only widens the interval.
        """
        far = steps is None or steps > _MOST_SWEEPS
        x = np.zeros((2, len(self.chances), self.size + 1))
        x[1, :, 2:] = far
        x[:, :, _VIOLATION] = x[1, :, -1] = 1
        for _ in range(_MOST_SWEEPS if far or steps is None else steps):
            terms = x.take(self.targets, axis=2, mode="clip")  # "clip" spares the bounds check.
            terms *= self.chances
            after = np.add.reduceat(terms, self.starts, axis=2)
            settled = far and abs(after - x[:, :, :-1]).max() < _SETTLED
            x[:, :, :-1] = after
            if settled:
                break
        return x[:, :, :-1]
