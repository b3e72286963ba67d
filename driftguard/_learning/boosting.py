"""Gradient boosting of shallow trees, each monotone in the features whose direction we know.

The constraints are what carries a scorer over to unseen tools: no amount of data can teach it
that a more suspicious feature clears a call.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROUNDS = 120
DEPTH = 3
RATE = 0.15
RIDGE = 4.0
FEATURES_PER_TREE = 0.5
# Sums are kept in fixed point, so that every machine makes the same splits.
_UNIT = 2.0**20

Examples = Mapping[tuple[int, ...], Sequence[float]]
"""For each row of features, the weight of the harmless and of the harmful examples."""


def fit(examples: Examples, named: Mapping[str, int], hidden: Collection[str] = ()) -> list[Any]:
    """`named` gives each feature 1 if it only raises the score, -1 if it only lowers it, else 0."""
    names, directions = list(named), list(named.values())
    if not examples:
        return [-10.0]
    rows = sorted(examples)
    features = np.array(rows, dtype=np.intp)
    harmless, harmful = np.array([examples[row] for row in rows], dtype=np.float64).T
    start = round(float(np.log((harmful.sum() + 1) / (harmless.sum() + 1))), 3)
    scores = np.full(len(rows), start)
    trees: list[Any] = [start]
    chance = np.random.RandomState(0)  # The legacy generator, whose stream is frozen.

    def grow(inside: NDArray[np.intp], depth: int, low: float, high: float) -> Any:
        g, h = gradient[inside], hessian[inside]
        total_g, total_h = g.sum(), h.sum()
        best: tuple[float, int, int, float] | None = None
        for feature in offered if depth else ():
            column = features[inside, feature]
            left_g = np.bincount(column, g).cumsum()[:-1]
            left_h = np.bincount(column, h).cumsum()[:-1]
            for cut, (lg, lh) in enumerate(zip(left_g.tolist(), left_h.tolist(), strict=True)):
                if min(lh, total_h - lh) < 1:
                    continue
                left, left_gain = _leaf(lg, lh, low, high)
                right, right_gain = _leaf(total_g - lg, total_h - lh, low, high)
                gain = left_gain + right_gain
                if directions[feature] * (right - left) >= 0 and (best is None or gain > best[0]):
                    best = (gain, feature, cut, (left + right) / 2)
        value, gain = _leaf(total_g, total_h, low, high)
        if best is None or best[0] < gain + 1:
            step = round(RATE * value, 3)
            scores[inside] += step
            return step
        _, feature, cut, middle = best
        above = features[inside, feature] > cut
        bounds = [(low, high)] * 2
        if directions[feature]:
            bounds = [(low, middle), (middle, high)][:: directions[feature]]
        lower = grow(inside[~above], depth - 1, *bounds[0])
        return [names[feature], cut, lower, grow(inside[above], depth - 1, *bounds[1])]

    for _ in range(ROUNDS):
        p = np.round(1 / (1 + np.exp(-scores)), 6)
        gradient = np.round((harmful * (1 - p) - harmless * p) * _UNIT) / _UNIT
        hessian = np.round((harmful + harmless) * p * (1 - p) * _UNIT) / _UNIT
        # Hiding features from each tree spreads the weight, so that no one feature is leaned on.
        drawn = np.flatnonzero(chance.random_sample(len(directions)) < FEATURES_PER_TREE).tolist()
        offered = [feature for feature in drawn if names[feature] not in hidden]
        trees.append(grow(np.arange(len(rows)), DEPTH, -4.0, 4.0))
    return trees


def _leaf(g: float, h: float, low: float, high: float) -> tuple[float, float]:
    """The best value within bounds, and the fall in loss that it brings."""
    value = min(max(float(g / (h + RIDGE)), low), high)
    return value, 2 * g * value - (h + RIDGE) * value * value
