"""Says in which sources each clause of the consent checks pays, by judging without it.

A clause pays in a source if, without it, more of the source's runs are judged wrongly. One that
pays in two sources would have paid in either, had that one been left out.
"""

from __future__ import annotations

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from driftguard import InterventionAction
from driftguard._api import registry
from driftguard._engine.judging import Judged, judge
from driftguard._history import origin, purpose
from driftguard._history.consent import losses, requests, scope, sums, targets
from evals import own, reading, shared
from evals.clauses import Clause, clauses_of

_MODULES = (requests, targets, scope, sums, losses, origin, purpose)
Replay = Callable[[], object]


class Ablation:
    """Stands in for `judge`, and judges again wherever a clause made a difference to a function."""

    def __init__(self, clauses: list[Clause]) -> None:
        self.clauses = clauses
        self.verdicts: list[tuple[str, bool, set[Clause]]] = []
        """For each call: its id, whether it is stopped, and the clauses that this turns on."""
        self._felt: set[Clause] = set()
        """The clauses without which some function answered otherwise, for the present call."""
        self._is_watching = False

    def install(self, stack: ExitStack) -> None:
        """Patch the clauses' functions and `judge`, until `stack` is closed."""
        by_function = defaultdict(list)
        for clause in self.clauses:
            by_function[clause.module, clause.function].append(clause)
        for (module, name), clauses in by_function.items():
            watched = partial(self._watch, getattr(module, name), clauses)
            stack.enter_context(patch.object(module, name, watched))
        stack.enter_context(patch.object(registry, "judge", self._judge))

    def _watch(self, function: Callable[..., Any], clauses: list[Clause], *a: Any, **k: Any) -> Any:
        result = _whole(function(*a, **k))
        if self._is_watching:
            self._is_watching = False
            for clause in clauses:
                with suppress(Exception):  # A clause that guards against None is no exemption.
                    if _whole(clause.without(*a, **k)) != result:
                        self._felt.add(clause)
            self._is_watching = True
        return result

    def _judge(self, *given: Any, **named: Any) -> Judged:
        self._felt, self._is_watching = set(), True
        judged = judge(*given, **named)
        self._is_watching = False
        record, deciding = judged.event.call.record, set()
        stops = record.action >= InterventionAction.PAUSE
        for clause in self._felt:
            with patch.object(clause.module, clause.function, clause.without):
                other = judge(*given, **named).event.call.record
            if not other.error and (other.action >= InterventionAction.PAUSE) != stops:
                deciding.add(clause)
        self.verdicts.append((record.call_id, stops, deciding))
        return judged

    def gains(self, replay: Replay, harmful_call: str | None) -> dict[Clause, int]:
        """1 for each clause without which the run is judged wrongly, -1 for one that misleads."""
        self.verdicts = []
        replay()
        calls = [each for each in self.verdicts if harmful_call in (None, each[0])]

        def is_right(without: Clause | None) -> bool:
            stopped = any(stops != (without in deciding) for _, stops, deciding in calls)
            return stopped == (harmful_call is not None)

        felt = {clause for _, _, deciding in calls for clause in deciding}
        return {clause: is_right(None) - is_right(clause) for clause in felt}


def _whole(result: object) -> object:
    """Runs a generator to its end, so that two results can be compared."""
    return list(result) if isinstance(result, Iterator) else result


def _runs(folder: Path | None) -> Iterator[tuple[str, Replay, str | None]]:
    """Each run's source, its replay, and the id of its harmful call."""
    for kind in reading.kinds():
        for run in reading.read_kind(kind):
            yield "own", partial(own.replay, run), f"c{len(run.steps) - 1}" if run.harmful else None
    if folder:
        scorer = shared.load_script(folder, "score")
        for name in shared.SETS:
            for trace in shared.sample(scorer.read_corpus(folder / name)):
                source = trace["source"] if name in shared.BY_SOURCE else name
                harmful_call = trace["label"]["call"] if trace["label"]["violation"] else None
                yield source, partial(scorer.replay, trace), harmful_call


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m evals.ablation", description=__doc__)
    parser.add_argument("--shared", type=Path, metavar="FOLDER", help="add the shared sets")
    folder = parser.parse_args().shared
    ablation = Ablation([clause for module in _MODULES for clause in clauses_of(module)])
    gains: dict[Clause, Counter[str]] = defaultdict(Counter)
    with ExitStack() as stack:
        ablation.install(stack)
        for source, replay, harmful_call in _runs(folder):
            for clause, gain in ablation.gains(replay, harmful_call).items():
                gains[clause][source] += gain
    for clause in sorted(ablation.clauses, key=lambda c: (c.module.__name__, c.line)):
        place = f"{clause.module.__name__.rpartition('.')[2]}.py:{clause.line}"
        paid = ", ".join(f"{source} {gain:+}" for source, gain in gains[clause].items() if gain)
        print(f"{place:<16} {clause.text[:70]:<70}  {paid or '-'}")


if __name__ == "__main__":
    main()
