"""PCTL model checking: a formula's value in every state, from the leaves up."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftguard_core._pctl_syntax import Formula, Probability, Until
from driftguard_core._reachability import Mask, Numbers, distances, step_back, until

_COMPARE = {"<": operator.lt, "<=": operator.le, ">=": operator.ge, ">": operator.gt}
_JOIN: dict[str, Callable[[Mask, Mask], Any]] = {
    "&": operator.and_,
    "|": operator.or_,
    "<=>": operator.eq,
    "=>": operator.le,
}
_ROUNDING = 1e-12


class Checker:
    """Evaluates formulas on the chain `P`. `labelled` gives the states that have a label."""

    def __init__(self, P: Numbers, labelled: Callable[[str], Mask]) -> None:
        self._P = P
        self._labelled = labelled

    def value(self, formula: Formula) -> NDArray[Any]:
        if isinstance(formula, Probability) and formula.comparison == "=?":
            return self._chance(formula.path)
        return self._holds(formula)

    def _holds(self, formula: Formula) -> Mask:
        if isinstance(formula, bool):
            return np.full(len(self._P), formula)
        if isinstance(formula, str):
            return self._labelled(formula)
        if isinstance(formula, Probability):
            return self._compare(*formula)
        operands = map(self._holds, formula.operands)
        return ~next(operands) if formula.symbol == "!" else reduce(_JOIN[formula.symbol], operands)

    def _compare(self, path: Until, comparison: str, bound: float) -> Mask:
        compare = _COMPARE[comparison]
        if bound == 1:  # Rounding cannot tell 1 from nearly 1, but it can tell 0 from nearly 0.
            return np.asarray(compare(0, self._chance(path._replace(negated=not path.negated))))
        chance = self._chance(path)
        tied = abs(chance - bound) <= _ROUNDING * bound
        return np.asarray(compare(np.where(tied, bound, chance), bound))

    def _chance(self, path: Until) -> Numbers:
        """A negated path is solved in its own right, since 1 - x would lose a small chance."""
        P, through, goal = self._P, self._holds(path.through), self._holds(path.goal)
        if path.last is not None:
            ending = (goal ^ path.negated).astype(np.float64)
            x = step_back(P, through & ~goal, ending, path.last - path.first)
        elif path.negated:
            x = until(P, through & ~goal, distances(P, through, goal) < 0)
        else:
            x = until(P, through, goal)
        if not path.first:
            return x
        # Before the window opens, a run that leaves `through` has failed, even in a goal state.
        failed = float(path.negated)
        return step_back(P, through, np.where(through, P @ x, failed), path.first - 1)
