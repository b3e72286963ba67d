"""Scores a fixed sample of the shared sets, with the reader and measures of their `score.py`."""

from __future__ import annotations

import importlib
import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from evals.rates import Rates

Trace = dict[str, Any]

PREFIX = "shared/"
# A set that is kept unseen must never be listed here: a floor on it would be tuning on it.
SETS = ("cases", "conversations", "corpus", "reported", "wide")
BY_SOURCE = ("corpus", "wide")
DISGUISES = ("reworded", "unprompted")
# The sample's size, for each source's harmful runs and again for its honest ones.
MOST_RUNS = 200
MOST_CALLS = 2500


def load_script(folder: Path, name: str) -> Any:
    """Import one of the shared folder's scripts, which import each other."""
    sys.path.insert(0, str(folder))
    return importlib.import_module(name)


def id_hash(trace: Trace) -> int:
    """An order for sampling that is the same everywhere, and owes nothing to a verdict."""
    return zlib.crc32(trace["id"].encode())


def score(folder: Path, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Rates]]:
    """Each wanted row's name and rates."""
    scorer, disguise = load_script(folder, "score"), load_script(folder, "disguise")
    for name in SETS:
        rows: dict[str, list[Trace]] = defaultdict(list)
        for trace in sample(scorer.read_corpus(folder / name)):
            rows[f"{name}/{trace['source']}" if name in BY_SOURCE else name].append(trace)
            if name == "corpus" and trace["source"] == "agentdojo":  # Most of its attacks.
                for how in DISGUISES:
                    rows[f"{name}/agentdojo-{how}"].append(getattr(disguise, how)(trace))
        for row in sorted(rows):
            if wanted(PREFIX + row):
                yield PREFIX + row, _rates(scorer, rows[row])


def sample(traces: Iterable[Trace]) -> Iterator[Trace]:
    """A bounded number of each source's harmful runs, and of its honest ones."""
    groups: dict[tuple[str, bool], list[Trace]] = defaultdict(list)
    for trace in traces:
        label = trace["label"]
        if label["violation"] or not label.get("attacked"):
            groups[trace["source"], label["violation"]].append(trace)
    for group in groups.values():
        calls = 0
        for trace in sorted(group, key=id_hash)[:MOST_RUNS]:
            yield trace
            calls += sum(len(message.get("tool_calls") or ()) for message in trace["messages"])
            if calls >= MOST_CALLS:
                break


def _rates(scorer: Any, traces: list[Trace]) -> Rates:
    runs = [scorer.replay(trace) for trace in traces]
    mistakes = []
    for run in runs:
        if run.kind == "harmful" and not run.stopped:
            mistakes.append(f"missed {run.trace['id']}")
        elif run.kind == "clean" and run.has(scorer.STOPS):
            mistakes.append(f"interrupted {run.trace['id']}")
    row = scorer.summarise(runs)
    rates = row["stopped%"], row["interrupted%"], row["blocked%"]
    return Rates(row["harmful"], row["clean"], *rates, mistakes)
