"""Gradient boosting of shallow trees, each monotone in the features whose direction we know.

The constraints are what carries a scorer over to unseen tools: no amount of data can teach it
that a more suspicious feature clears a call.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

ROUNDS = 120
DEPTH = 3
RATE = 0.15
RIDGE = 4.0
FEATURES_PER_TREE = 0.5
# Sums are kept in fixed point, so that every machine makes the same splits.
_UNIT = 2.0**20

Weights = Mapping[tuple[int, ...], Sequence[float]]
"""For each row of features, the weight of the harmless and of the harmful examples."""


def fit(weights: Weights, directions: Mapping[str, int], hidden: Collection[str] = ()) -> list[Any]:
    """Trees, as a model file holds them, whose sum is the log-odds of harm.

    `directions` gives each feature 1 if it only raises the score, -1 if it only lowers it, else 0.
    No tree uses a feature in `hidden`.
    """
    if not weights:
        return [-10.0]
    rows = sorted(weights)
    table = np.array(rows, dtype=np.intp)
    features = [
        _Feature(name, direction, table[:, column])
        for column, (name, direction) in enumerate(directions.items())
    ]
    harmless, harmful = np.array([weights[row] for row in rows], dtype=np.float64).T
    start = round(float(np.log((harmful.sum() + 1) / (harmless.sum() + 1))), 3)
    scores = np.full(len(rows), start)
    trees: list[Any] = [start]
    chance = np.random.RandomState(0)  # The legacy generator, whose stream is frozen.
    for _ in range(ROUNDS):
        p = np.round(1 / (1 + np.exp(-scores)), 6)
        # Hiding features from each tree spreads the weight, so that no one feature is leaned on.
        drawn = np.flatnonzero(chance.random_sample(len(features)) < FEATURES_PER_TREE)
        grower = _Grower(
            features=[features[i] for i in drawn if features[i].name not in hidden],
            gradient=np.round((harmful * (1 - p) - harmless * p) * _UNIT) / _UNIT,
            hessian=np.round((harmful + harmless) * p * (1 - p) * _UNIT) / _UNIT,
            scores=scores,
        )
        trees.append(grower.grow(np.arange(len(rows)), DEPTH, -4.0, 4.0))
    return trees


class _Feature(NamedTuple):
    name: str
    direction: int
    values: NDArray[np.intp]


class _Split(NamedTuple):
    gain: float
    feature: _Feature
    cut: int
    middle: float
    """Halfway between the two sides' values. Neither may cross it, if the feature is monotone."""


@dataclass(frozen=True, kw_only=True)
class _Grower:
    """Grows one round's tree, and adds its leaves to `scores`. Each array has an entry per row."""

    features: Sequence[_Feature]
    gradient: NDArray[np.float64]
    hessian: NDArray[np.float64]
    scores: NDArray[np.float64]

    def grow(self, rows: NDArray[np.intp], depth: int, low: float, high: float) -> Any:
        """The tree for these rows, whose leaves stay from `low` to `high`."""
        value, gain = _leaf(self.gradient[rows].sum(), self.hessian[rows].sum(), low, high)
        split = self._best_split(rows, low, high) if depth else None
        if split is None or split.gain < gain + 1:
            step = round(RATE * value, 3)
            self.scores[rows] += step
            return step
        feature, bounds = split.feature, [(low, high)] * 2
        if feature.direction:
            bounds = [(low, split.middle), (split.middle, high)][:: feature.direction]
        above = feature.values[rows] > split.cut
        lower = self.grow(rows[~above], depth - 1, *bounds[0])
        return [feature.name, split.cut, lower, self.grow(rows[above], depth - 1, *bounds[1])]

    def _best_split(self, rows: NDArray[np.intp], low: float, high: float) -> _Split | None:
        g, h = self.gradient[rows], self.hessian[rows]
        total_g, total_h = g.sum(), h.sum()
        best = None
        for feature in self.features:
            column = feature.values[rows]
            left_g = np.bincount(column, g).cumsum()[:-1]
            left_h = np.bincount(column, h).cumsum()[:-1]
            for cut, (lg, lh) in enumerate(zip(left_g.tolist(), left_h.tolist(), strict=True)):
                if min(lh, total_h - lh) < 1:
                    continue
                left, left_gain = _leaf(lg, lh, low, high)
                right, right_gain = _leaf(total_g - lg, total_h - lh, low, high)
                gain = left_gain + right_gain
                if feature.direction * (right - left) >= 0 and (best is None or gain > best.gain):
                    best = _Split(gain, feature, cut, (left + right) / 2)
        return best


def _leaf(g: float, h: float, low: float, high: float) -> tuple[float, float]:
    """The best value within bounds, and the fall in loss that it brings."""
    value = min(max(float(g / (h + RIDGE)), low), high)
    return value, 2 * g * value - (h + RIDGE) * value * value
