"""A few small decision trees that grade many facts into one level of a chain's state."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence
from functools import lru_cache
from math import log
from typing import Any

from driftguard._model.states import LEVELS

_CUTS = [log(p / (1 - p)) for p in LEVELS]


class Scorer:
    """A tree is a number, or [fact, cut, the tree up to the cut, the tree above it]."""

    def __init__(self, trees: Sequence[Any]) -> None:
        self.trees = trees
        self.level = lru_cache(maxsize=16_384)(self._level)

    def log_odds(self, facts: Sequence[int]) -> float:
        total = 0.0
        for node in self.trees:
            while type(node) is list:
                node = node[3] if facts[node[0]] > node[1] else node[2]
            total += node
        return total

    def _level(self, facts: tuple[int, ...]) -> int:
        return bisect(_CUTS, self.log_odds(facts))
