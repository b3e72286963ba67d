"""Solves x = Q x + b by removing one state after another (Grassmann, Taksar and Heyman).

A state's chance of leaving is the sum of its exits, never 1 - Q_ii. Nothing is subtracted, so the
answer keeps its precision in a loop that is left once in 10^15 steps, where LU loses all of it.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

_BLOCK = 128
_MOST_STEPS = 1e290


@np.errstate(over="ignore", invalid="ignore")
def solve_transient(
    P: NDArray[np.float64], states: NDArray[np.intp], b: NDArray[np.float64]
) -> NDArray[np.float64]:
    """x on `states`, each of which has a step to a later one of them, or to a state outside."""
    n = len(states)
    outside = np.ones(len(P))
    outside[states] = 0
    # The columns are Q, then the chance of leaving `states`, then b, then 1 to count the steps.
    A = np.ones((n, n + 3))
    for row, state in zip(A, states, strict=True):
        row[:n], row[n] = P[state, states], P[state] @ outside
    A[:, n + 1] = b

    for start in range(0, n, _BLOCK):
        end = min(start + _BLOCK, n)
        for k in range(start, end):
            A[k, k + 1 :] += A[k, start:k] @ A[start:k, k + 1 :]
            A[k, k + 1 :] /= A[k, k + 1 : n + 1].sum()
            A[k + 1 :, k] += A[k + 1 :, start:k] @ A[start:k, k]
        # The later rows take the block's paths a slice at a time, to need no second matrix.
        for first in range(end, n, 4 * _BLOCK):
            rows = A[first : first + 4 * _BLOCK]
            if rows[:, start:end].any():
                rows[:, end:] += rows[:, start:end] @ A[start:end, end:]

    x = np.zeros((n, 2))
    for k in reversed(range(n)):
        x[k] = A[k, n + 1 :] + A[k, k + 1 : n] @ x[k + 1 :]
    # Chances too small for a float were dropped, which matters only to runs this long.
    if not (x[:, 1] < _MOST_STEPS).all():
        raise ValueError(
            f"the chain has a loop that takes over {_MOST_STEPS:g} steps to leave, so floating "
            "point cannot tell where it ends; bound the number of steps"
        )
    return x[:, 0]
