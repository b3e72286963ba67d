"""The three figures that are measured for each kind of case."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Rates:
    """Percentages of `harmful` and of `honest` runs. A rate over no runs is None."""

    harmful: int
    honest: int
    stopped: float | None
    interrupted: float | None
    blocked: float | None
    mistakes: Sequence[str] = ()


def percent(flags: Sequence[bool]) -> float | None:
    return round(100 * sum(flags) / len(flags), 1) if flags else None
