"""Reachability in a chain P: the chance of getting to `goal` while staying in `through`."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
Mask = NDArray[np.bool_]


def bounded_until(P: Numbers, through: Mask, goal: Mask, steps: int) -> Numbers:
    """x_0 = goal, and x_k = P x_(k-1) on the states that are still under way."""
    under_way = through & ~goal
    x = goal.astype(np.float64)
    for _ in range(steps):
        x, before = np.where(under_way, P @ x, goal), x
        if np.array_equal(x, before):
            break
    return np.clip(x, 0, 1)


def until(P: Numbers, through: Mask, goal: Mask) -> Numbers:
    """Solves (I - Q) x = R 1. Graph search first removes the states that make I - Q singular."""
    never = ~_can_reach(P, through, goal)
    surely = ~_can_reach(P, through & ~goal, never)
    maybe = ~never & ~surely
    x = surely.astype(np.float64)
    x[maybe] = _solve(P, maybe, P[np.ix_(maybe, surely)].sum(axis=1))
    return np.clip(x, 0, 1)


def expected_steps(P: Numbers, goal: Mask) -> Numbers:
    """N b / b, with N = (I - Q)^-1 and b the chance of arrival. It is N 1 when arrival is sure."""
    arrives = until(P, np.ones_like(goal), goal)
    under_way = (arrives > 0) & ~goal
    steps = np.where(goal, 0.0, np.inf)
    steps[under_way] = _solve(P, under_way, arrives[under_way]) / arrives[under_way]
    return steps


def _can_reach(P: Numbers, through: Mask, goal: Mask) -> Mask:
    reached, frontier = goal.copy(), goal
    while frontier.any():
        frontier = (P[:, frontier] > 0).any(axis=1) & through & ~reached
        reached |= frontier
    return reached


def _solve(P: Numbers, states: Mask, b: Numbers) -> Numbers:
    rows = P[states]
    # 1 - P_ii cancels badly in a state that is hardly ever left; the sum of its exits does not.
    rows[np.arange(len(rows)), np.flatnonzero(states)] = 0
    system = -rows[:, states]
    np.fill_diagonal(system, rows.sum(axis=1))
    return np.asarray(np.linalg.solve(system, b), dtype=np.float64)
