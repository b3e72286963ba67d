"""A few small decision trees that grade many features into one level of a chain's state."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence
from functools import lru_cache
from math import log
from typing import Any

from driftguard._model.states import LEVELS

_CUTS = [log(p / (1 - p)) for p in LEVELS]


class Scorer:
    """A tree is a number, or [a feature's name, cut, the tree up to the cut, the tree above it]."""

    def __init__(self, trees: Sequence[Any]) -> None:
        self.trees = trees
        self.level = lru_cache(maxsize=16_384)(self._level)
        self._indexed = lru_cache(maxsize=4)(self._index)

    def log_odds(self, features: tuple[int, ...]) -> float:
        """`features` is a named tuple."""
        total = 0.0
        for node in self._indexed(type(features)):
            while type(node) is tuple:
                at, cut, low, high = node
                node = high if features[at] > cut else low
            total += node
        return total

    def names(self) -> set[str]:
        """The features that the trees ask for."""
        found, nodes = set(), list(self.trees)
        while nodes:
            if type(node := nodes.pop()) is list:
                found.add(node[0])
                nodes += node[2:]
        return found

    def _index(self, kind: Any) -> list[Any]:
        """The trees, with each feature's place in a named tuple instead of its name."""
        places = {name: at for at, name in enumerate(kind._fields)}

        def indexed(node: Any) -> Any:
            if type(node) is not list:
                return node
            return places[node[0]], node[1], indexed(node[2]), indexed(node[3])

        return [indexed(tree) for tree in self.trees]

    def _level(self, features: tuple[int, ...]) -> int:
        return bisect(_CUTS, self.log_odds(features))
