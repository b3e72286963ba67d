"""What a chain says about each of its states, as plain data."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from math import isfinite

import numpy as np

from driftguard._analysis.inspection.loading import Learning, LoadedChain
from driftguard._analysis.inspection.naming import depth
from driftguard_core import (
    Interval,
    State,
    Sufficiency,
    TransitionCounts,
    pac_report,
    risk_intervals,
)

_HORIZONS = (1, 3, 10)


@dataclass(frozen=True, kw_only=True)
class StateAnalysis:
    """One state's figures, which docs/guides/inspecting-models.md explains by these names.

    Those about data are None for a chain that has no counts.
    """

    index: int
    name: str
    visits: int | None
    visits_with_related: int | None
    short: int | None
    risk: float
    interval: Interval | None
    risk_by_steps: dict[int, float]
    risk_ever: float
    absorption: dict[str, float]
    mean_steps: float | None
    no_return: bool
    next: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """One chain's figures, as `driftguard model --json` prints them."""

    name: str
    size: int
    """All the chain's states, listed or not."""
    steps: int
    horizons: list[int]
    confidence: float
    no_return_from: float
    ends: dict[str, bool]
    """The absorbing and the unsafe states, and whether each is unsafe."""
    states: list[StateAnalysis]


def analyse(
    loaded: LoadedChain, steps: int, *, confidence: float = 0.95, no_return: float = 0.85
) -> Analysis:
    """Work out each listed state's risk within `steps` steps, and how much data it rests on.

    A state whose risk is `no_return` or more is a point of no return.
    """
    chain, names, learning = loaded.chain, loaded.names, loaded.learning
    by_steps = {k: chain.reach("unsafe", k) for k in sorted({*_HORIZONS, steps})}
    ever, mean_steps = chain.reach("unsafe"), chain.mean_steps("unsafe")
    absorption, unsafe = chain.absorption(), set(chain.labels["unsafe"])
    intervals: list[Interval] = []
    data: dict[int, Sufficiency] = {}
    if learning:
        intervals = [*risk_intervals(learning.learned, steps, confidence=confidence).values()]
        data = _sufficiency(learning, loaded.rows)
    states = [
        StateAnalysis(
            index=i,
            name=names[i],
            visits=data[i].visits if learning else None,
            visits_with_related=learning.learned.visits[i] if learning else None,
            short=data[i].short if learning else None,
            risk=float(by_steps[steps][i]),
            interval=intervals[i] if learning else None,
            risk_by_steps={k: float(risks[i]) for k, risks in by_steps.items()},
            risk_ever=float(ever[i]),
            absorption={names[end]: float(chances[i]) for end, chances in absorption.items()},
            mean_steps=float(mean_steps[i]) if isfinite(mean_steps[i]) else None,
            no_return=bool(by_steps[steps][i] >= no_return),
            next=_successors(loaded, i),
        )
        for i in loaded.rows
        if i not in absorption and i not in unsafe
    ]
    return Analysis(
        name=loaded.name,
        size=len(chain),
        steps=steps,
        horizons=list(by_steps),
        confidence=confidence,
        no_return_from=no_return,
        ends={names[end]: end in unsafe for end in sorted({*absorption, *unsafe})},
        states=states,
    )


def _successors(loaded: LoadedChain, i: int) -> dict[str, float]:
    """Likeliest first. States too detailed to list add up under their coarser form."""
    row = loaded.chain.matrix[i]
    chances: dict[str, float] = defaultdict(float)
    for j in map(int, np.flatnonzero(row)):
        chances[loaded.names[loaded.shown_as.get(j, j)]] += float(row[j])
    return dict(sorted(chances.items(), key=lambda item: -item[1]))


def _sufficiency(learning: Learning, rows: list[int]) -> dict[int, Sufficiency]:
    """The PAC rule for each state, in the chain whose states are all as coarse as it is."""
    abstraction, states = learning.abstraction, learning.learned.states
    levels: dict[int, dict[State, int]] = defaultdict(dict)
    for i in rows:
        levels[depth(states[i], abstraction)][states[i]] = i

    def coarse(state: State, level: int) -> State:
        for _ in range(depth(state, abstraction) - level):
            state = abstraction.coarsen(state)
        return state

    found: dict[int, Sufficiency] = {}
    for level, index in levels.items():
        lumped = TransitionCounts()
        for source, row in learning.counts.rows.items():
            for target, count in row.items():
                if not depth(target, abstraction) or abstraction.can_reach(source, target):
                    lumped.add(coarse(source, level), coarse(target, level), count)
        found |= {index[s.state]: s for s in pac_report(lumped, states=index) if s.state in index}
    return found
