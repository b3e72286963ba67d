"""Which states of a model have too little data by the PAC rule, in words."""

from __future__ import annotations

from collections.abc import Iterator

from driftguard._analysis.inspection.naming import state_name
from driftguard._model.model import CHAINS, Model
from driftguard_core import pac_report

_LISTED = 2


def shortfalls(model: Model, epsilon: float, delta: float) -> Iterator[str]:
    """Per chain, how many states have enough, and the busiest of those that do not."""
    yield f"States with enough data (PAC rule, epsilon {epsilon:g}, delta {delta:g}):"
    for chain in CHAINS:
        report = pac_report(model.counts(chain), epsilon=epsilon, delta=delta)
        short = [entry for entry in report if entry.short]
        enough = f"{len(report) - len(short):,} of {len(report):,}" if report else "no runs"
        lack = f"; the rest lack {sum(entry.short for entry in short):,} steps" if short else ""
        yield f"  {chain}: {enough}{lack}"
        for entry in short[:_LISTED]:
            name = state_name(entry.state, model.abstraction(chain))
            yield f"    {entry.visits:,} seen, {entry.short:,} short: {name}"
    yield "The others lean on coarser states. `driftguard model MODEL --detail 5` lists them all."
