"""Fits the hijack monitor's two scorers: of the pending call, and of where a run is headed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from driftguard._learning.examples import Example
from driftguard._model.features import AheadFeatures, CallFeatures, directions
from training.boosting import Weights, fit

_WORDING = "speaks_to_the_agent"
_CALLS_AHEAD = 3
# Log-odds added for each grade of the feature that says that a passage speaks to the agent.
_CALL_WORDING = (1.0, 3.0, 5.0)
_AHEAD_WORDING = (0.5, 1.5)
# Fixed trees, for what the corpus holds too few honest runs to teach.
_PRIORS = [
    # A request that the user pointed at, and that does not speak to the agent.
    ["sanctioned", 0, 0.0, [_WORDING, 0, -3.5, 0.0]],
    # A mere statement that gives details of what the user asked for.
    ["passage_mood", 0, ["granted", 1, 0.0, ["target_origin", 0, -1.5, 0.0]], 0.0],
    # A request that nothing the user said allows.
    ["unbidden", 0, 0.0, ["user_heard", 0, 3.0, 1.5]],
]


def fit_scorers(weighted: Iterable[tuple[Example, float]]) -> dict[str, list[Any]]:
    """A model file's `scorers`, from runs and their weights."""
    call: dict[tuple[int, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
    ahead: dict[tuple[int, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
    for example, weight in weighted:
        for calls_left, moment in enumerate(reversed(example.moments)):
            is_harm = example.harmful and calls_left == 0
            if is_harm and not example.hijacked:
                continue
            # A step towards the harm is neither the harm nor honest work.
            if moment.call and not (example.harmful and 0 < calls_left <= example.preparing):
                call[moment.call][is_harm] += weight
            if moment.ahead and not is_harm:
                ahead[moment.ahead][example.hijacked and calls_left <= _CALLS_AHEAD] += weight
    return {
        "call": [*_trees(call, CallFeatures, _CALL_WORDING), *_PRIORS],
        "ahead": _trees(ahead, AheadFeatures, _AHEAD_WORDING),
    }


def _trees(weights: Weights, features: type, wording: tuple[float, ...]) -> list[Any]:
    """Trees fitted blind to an attack's wording, or they would lean on it; then its fixed part."""
    trees = fit(weights, directions(features), hidden={_WORDING})
    steps = pairwise((0.0, *wording))
    return [*trees, *([_WORDING, cut, 0.0, high - low] for cut, (low, high) in enumerate(steps))]
