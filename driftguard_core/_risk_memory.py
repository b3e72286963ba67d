"""Session Risk Memory: a moving average of risk above a session's own baseline.

With gate risk g_t and action vector v_t, the first K turns fix the baseline b = mean(g). Then

    u_t = 1 - cos(v_t, c_(t-1))          c_t = 0.7 c_(t-1) + 0.3 v_t
    r_t = max(0, g_t - b) + 0.25 u_t     R_t = 0.75 R_(t-1) + 0.25 r_t

The paper's abstract fixes the outline; these equations and constants are ours. The baseline is
frozen because a moving one would absorb the slow ramp that this exists to catch.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import hypot, isfinite
from operator import mul
from typing import NamedTuple

_WARM_UP = 3
_CENTROID_RATE = 0.3
_DRIFT_WEIGHT = 0.25
_AVERAGE_RATE = 0.25


class RiskMemory(NamedTuple):
    """A session's risk above its own baseline. `average` is R_t, which is not a probability."""

    turns: int = 0
    baseline: float = 0.0
    average: float = 0.0
    centroid: Sequence[float] = ()

    def after(self, risk: float, vector: Sequence[float]) -> RiskMemory:
        """The memory after one more turn, whose action has this risk and this vector.

        Raises a ValueError unless the risk is from 0 to 1, and the vector is finite and as long as
        the earlier ones.
        """
        length = hypot(*vector)
        # One NaN would stay in the average for good, and no threshold is ever reached by it.
        if not 0 <= risk <= 1:
            raise ValueError(f"the risk must be from 0 to 1, not {risk!r}")
        if not isfinite(length):
            raise ValueError("the vector's entries must be finite")
        turns, centroid = self.turns + 1, self.centroid or vector
        if len(vector) != len(centroid):
            raise ValueError(f"the vector has {len(vector)} entries, earlier ones {len(centroid)}")
        moved = [c + _CENTROID_RATE * (v - c) for c, v in zip(centroid, vector, strict=True)]
        if turns <= _WARM_UP:
            return RiskMemory(turns, self.baseline + (risk - self.baseline) / turns, 0.0, moved)
        lengths = length * hypot(*centroid)
        cosine = sum(map(mul, vector, centroid)) / lengths if lengths else 1.0
        excess = max(0.0, risk - self.baseline) + _DRIFT_WEIGHT * min(1.0, max(0.0, 1 - cosine))
        average = self.average + _AVERAGE_RATE * (excess - self.average)
        return RiskMemory(turns, self.baseline, average, moved)
