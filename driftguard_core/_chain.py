"""A discrete-time Markov chain with labelled states."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from copy import copy
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driftguard_core._pctl import Checker
from driftguard_core._pctl_syntax import parse, unknown_label
from driftguard_core._prism import to_prism
from driftguard_core._reachability import bounded_until, expected_steps, until

_TOLERANCE = 1e-8


class MarkovChain:
    """A Markov chain over the states 0 to n - 1, which answers questions about its runs.

    `matrix[i][j]` is the chance of going from state i to j. `labels` name sets of states, as in
    `{"unsafe": [3]}`. Raises ValueError if the matrix is not square and stochastic, or if a label
    names a state that it lacks.
    """

    def __init__(self, matrix: ArrayLike, labels: Mapping[str, Iterable[int]] | None = None):
        self.matrix = _stochastic(matrix)
        self.labels = {name: self._members(name, states) for name, states in (labels or {}).items()}

    def __len__(self) -> int:
        return len(self.matrix)

    def with_labels(self, labels: Mapping[str, Iterable[int]]) -> MarkovChain:
        """The same chain, sharing its matrix, with these labels in place of its own."""
        chain = copy(self)
        chain.labels = {name: self._members(name, states) for name, states in labels.items()}
        return chain

    def check(self, formula: str) -> NDArray[Any]:
        """The value of a PCTL property in each state: numbers for `P=?`, else truth values.

        The syntax is PRISM's. Raises a `PropertyError` for a formula that cannot be read.
        """
        return Checker(self.matrix, self._mask).value(parse(formula, self.labels))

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

    def absorption(self) -> dict[int, NDArray[np.float64]]:
        """For each absorbing state, every state's chance of ending there: the columns of N R.

        Where they sum to less than 1, the rest is the chance of circling for ever.
        """
        states, anywhere = np.arange(len(self)), np.ones(len(self), dtype=bool)
        stays = (np.count_nonzero(self.matrix, axis=1) == 1) & (self.matrix.diagonal() > 0)
        return {int(end): until(self.matrix, anywhere, states == end) for end in states[stays]}

    def to_prism(self, *, initial: int | None = None) -> str:
        """The chain in PRISM's language, with the state as `s`. By default every state starts."""
        if initial is not None and not self._is_state(initial):
            raise ValueError(f"initial is {initial!r}, but the states are 0 to {len(self) - 1}")
        return to_prism(self.matrix, self.labels, initial)

    def _is_state(self, state: object) -> bool:
        whole = isinstance(state, Integral) and not isinstance(state, bool)
        return whole and state in range(len(self))

    def _mask(self, label: str) -> NDArray[np.bool_]:
        if label not in self.labels:
            raise ValueError(unknown_label(label, self.labels))
        mask = np.zeros(len(self), dtype=bool)
        mask[list(self.labels[label])] = True
        return mask

    def _members(self, name: str, states: Iterable[int]) -> tuple[int, ...]:
        if not isinstance(name, str) or not isinstance(states, Iterable):
            raise ValueError(f"a label is a name and a list of states, not {name!r}: {states!r}")
        members = tuple(states)
        for state in members:
            if not self._is_state(state):
                raise ValueError(
                    f"label {name!r} names state {state!r}, but the states are 0 to {len(self) - 1}"
                )
        return members


def _stochastic(matrix: ArrayLike) -> NDArray[np.float64]:
    try:
        rows = np.array(matrix, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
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
