"""A discrete-time Markov chain with labelled states."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driftguard_core._reachability import bounded_until, expected_steps, until

_TOLERANCE = 1e-8


class MarkovChain:
    """`matrix[i, j]` is the chance of going from state i to j; `labels` name sets of states."""

    def __init__(self, matrix: ArrayLike, labels: Mapping[str, Iterable[int]] | None = None):
        self.matrix = _stochastic(matrix)
        self.labels = {name: self._members(name, states) for name, states in (labels or {}).items()}

    def __len__(self) -> int:
        return len(self.matrix)

    def reach(self, label: str, horizon: int | None = None) -> NDArray[np.float64]:
        """Per state, the chance of reaching `label` within `horizon` steps, or ever."""
        anywhere = np.ones(len(self), dtype=bool)
        if horizon is None:
            return until(self.matrix, anywhere, self._mask(label))
        if not isinstance(horizon, Integral) or horizon < 0:
            raise ValueError(f"horizon must be a whole number from 0 up, not {horizon!r}")
        return bounded_until(self.matrix, anywhere, self._mask(label), horizon)

    def mean_steps(self, label: str) -> NDArray[np.float64]:
        """Per state, the mean steps to `label` among the runs that get there; inf if none do."""
        return expected_steps(self.matrix, self._mask(label))

    def _mask(self, label: str) -> NDArray[np.bool_]:
        if label not in self.labels:
            known = ", ".join(map(repr, sorted(self.labels))) or "none"
            raise ValueError(f"unknown label {label!r}; the chain's labels are {known}")
        mask = np.zeros(len(self), dtype=bool)
        mask[list(self.labels[label])] = True
        return mask

    def _members(self, name: str, states: Iterable[int]) -> tuple[int, ...]:
        members = tuple(states)
        for state in members:
            if not isinstance(state, Integral) or not 0 <= state < len(self):
                raise ValueError(
                    f"label {name!r} names state {state!r}, but the states are 0 to {len(self) - 1}"
                )
        return members


def _stochastic(matrix: ArrayLike) -> NDArray[np.float64]:
    try:
        rows = np.array(matrix, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the matrix must be a square table of numbers: {error}") from None
    if rows.ndim != 2 or rows.shape[0] != rows.shape[1] or not rows.size:
        raise ValueError(f"the matrix must be square and not empty, but its shape is {rows.shape}")
    for i, j in np.argwhere(~(rows >= 0))[:1]:
        raise ValueError(f"matrix entry [{i}, {j}] is {rows[i, j]}, which is not a probability")
    sums = rows.sum(axis=1)
    for i in np.flatnonzero(abs(sums - 1) > _TOLERANCE)[:1]:
        raise ValueError(f"the matrix is not stochastic: row {i} sums to {sums[i]:.10g}, not 1")
    rows.flags.writeable = False
    return rows
