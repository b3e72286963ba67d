"""Reachability in a chain P: the chance of getting to `goal` while staying in `through`."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from driftguard_core._elimination import solve_transient

Numbers = NDArray[np.float64]
Mask = NDArray[np.bool_]

_LARGE = 1000
_SPARSE = 0.05


def bounded_until(P: Numbers, through: Mask, goal: Mask, steps: int) -> Numbers:
    """x_0 = goal, and x_k = P x_(k-1) on the states that are still under way."""
    return step_back(P, through & ~goal, goal.astype(np.float64), steps)


def step_back(P: Numbers, moving: Mask, x: Numbers, steps: int) -> Numbers:
    """The mean of x after `steps` steps, where a run stays put once it is outside `moving`."""
    if steps > 30 * len(P) + _LARGE:
        return _by_squaring(P, moving, x, steps)
    sparse = len(P) > _LARGE and np.count_nonzero(P) < _SPARSE * P.size
    if sparse:
        sources, targets = np.nonzero(P)
        chances = P[sources, targets]
    for _ in range(steps):
        mean = np.bincount(sources, chances * x[targets]) if sparse else P @ x
        x, before = np.where(moving, mean, x), x
        if np.array_equal(x, before):
            break
    return np.clip(x, 0, 1)


def until(P: Numbers, through: Mask, goal: Mask) -> Numbers:
    """Solves (I - Q) x = R 1. Graph search first removes the states that make I - Q singular."""
    distance = distances(P, through, goal)
    never = distance < 0
    surely = distances(P, through & ~goal, never) < 0
    maybe = _farthest_first(distance, ~never & ~surely)
    x = surely.astype(np.float64)
    x[maybe] = solve_transient(P, maybe, (P @ x)[maybe])
    return np.clip(x, 0, 1)


def expected_steps(P: Numbers, goal: Mask) -> Numbers:
    """N b / b, with N = (I - Q)^-1 and b the chance of arrival. It is N 1 when arrival is sure."""
    anywhere = np.ones_like(goal)
    arrives, distance = until(P, anywhere, goal), distances(P, anywhere, goal)
    under_way = _farthest_first(distance, distance > 0)
    weighted = goal * 0.0
    weighted[under_way] = solve_transient(P, under_way, arrives[under_way])
    steps: Numbers = np.divide(weighted, arrives, out=np.full(len(P), np.inf), where=arrives > 0)
    return steps


def distances(P: Numbers, through: Mask, goal: Mask) -> NDArray[np.int_]:
    """The fewest steps to `goal`, or -1 where there is no way."""
    sources_of = np.ascontiguousarray((P > 0).T)
    distance, frontier, steps = np.full(len(P), -1), goal, 0
    while frontier.any():
        distance[frontier] = steps
        frontier = sources_of[frontier].any(axis=0) & through & (distance < 0)
        steps += 1
    return distance


def _farthest_first(distance: NDArray[np.int_], among: Mask) -> NDArray[np.intp]:
    states = np.flatnonzero(among)
    return states[np.argsort(-distance[states], kind="stable")]


def _by_squaring(P: Numbers, moving: Mask, x: Numbers, steps: int) -> Numbers:
    power = np.where(moving[:, None], P, np.eye(len(P)))
    while steps:
        power /= power.sum(axis=1, keepdims=True)  # Or rounding would double with each square.
        if steps % 2:
            x = power @ x
        power, steps = power @ power, steps // 2
    return np.clip(x, 0, 1)
