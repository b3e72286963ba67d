"""Learns to tell a tool that only reads from one that changes something.

    python -m training.tool_classifier tool_catalogue.jsonl.gz [--validate]

Writes `driftguard/_extract/data/tools_classifier.json`. It never sees the services that
`benchmarks/tool_effects.py` scores. The same catalogue and word lists give the same file.
"""

from __future__ import annotations

import argparse
import gzip
import json
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from driftguard._extract.tools import classifier, profile_tool
from driftguard_core import Effect, ToolQuery

Row = dict[str, Any]
LEAST_VENDORS = 4
"""A feature that fewer vendors use is one vendor's habit."""
PENALTY = 0.3
LEAST_WEIGHT = 0.1
STEPS = 300
FOLDS = 5


class Example(NamedTuple):
    vendor: str
    features: frozenset[str]
    reads: bool


def vendor(row: Row) -> str:
    """The start of the service's name, so that "HubSpot CRM" and "hubspot" stay together."""
    return re.sub("[^a-z0-9]", "", row["service"].lower().rpartition("/")[2])[:5]


def is_left_out(row: Row) -> bool:
    """Whether its vendor is among the three in ten that are kept for scoring."""
    return zlib.crc32(vendor(row).encode()) % 10 < 3


def query(row: Row) -> ToolQuery:
    return ToolQuery(
        name=row["name"],
        description=row["description"] or "",
        parameters={"properties": {key: {} for key in row["parameters"]}},
    )


def features(row: Row, name: str) -> frozenset[str]:
    return classifier.features(name, row["description"] or "", tuple(row["parameters"]))


def label(row: Row) -> bool | None:
    """Whether it reads. None if nobody knows."""
    if row["effect"]:
        return bool(row["effect"] == "read")
    # A POST has no label, yet nearly all that creates or sends is one. So the word lists label it.
    profile = profile_tool(query(row))
    return None if profile.guessed or profile.effect in (Effect.READ, Effect.FETCH) else False


def examples(rows: Sequence[Row]) -> list[Example]:
    """Each tool as it is and with no name, since the model is asked when a name says little."""
    return [
        Example(vendor(row), features(row, name), reads)
        for row in rows
        if (reads := label(row)) is not None
        for name in (row["name"], "")
    ]


def fit(data: Sequence[Example]) -> dict[str, float]:
    """Logistic regression by Adam. It has no intercept, so an unknown tool is no read."""
    users = defaultdict(set)
    for example in data:
        for feature in example.features:
            users[feature].add(example.vendor)
    names = sorted(name for name, vendors in users.items() if len(vendors) >= LEAST_VENDORS)
    column = {name: at for at, name in enumerate(names)}
    rows, columns = np.array(
        [
            (at, column[name])
            for at, example in enumerate(data)
            for name in sorted(example.features)
            if name in column
        ]
    ).T
    truth = np.array([example.reads for example in data], dtype=float)
    sizes = Counter(example.vendor for example in data)
    # So that a vendor with a thousand tools does not drown the others.
    importance = np.array([sizes[example.vendor] ** -0.5 for example in data])
    importance /= importance.mean()

    weights, mean, square = np.zeros((3, len(names)))
    for step in range(1, STEPS + 1):
        odds = np.bincount(rows, weights[columns], len(data))
        error = (1 / (1 + np.exp(-odds)) - truth) * importance
        slope = np.bincount(columns, error[rows], len(names)) + weights / PENALTY
        mean = 0.9 * mean + 0.1 * slope
        square = 0.99 * square + 0.01 * slope**2
        rate = 0.2 * (1 - step / STEPS)
        weights -= rate * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
    rounded = zip(names, weights.round(2).tolist(), strict=True)
    return {name: weight for name, weight in rounded if abs(weight) >= LEAST_WEIGHT}


def validate(rows: Sequence[Row]) -> None:
    """Prints what each threshold does to the tools that the word lists can only guess at."""
    data = examples(rows)
    guessed = [row for row in rows if profile_tool(query(row)).guessed]
    scored: dict[str, list[float]] = defaultdict(list)
    for fold in range(FOLDS):
        weights = fit([each for each in data if _fold(each.vendor) != fold])
        for row in guessed:
            if _fold(vendor(row)) == fold:
                found = features(row, row["name"])
                kind = {"read": "reads", None: "unlabelled"}.get(row["effect"], "changes")
                scored[kind].append(sum(weights.get(feature, 0.0) for feature in found))
    for least in (0.0, 0.5, 1.0, 1.5, 2.0, 3.0):
        counts = (
            f"{sum(odds >= least for odds in found)} of {len(found)} {kind}"
            for kind, found in sorted(scored.items())
        )
        print(f"log odds of {least} or more:", ", ".join(counts))


def _fold(name: str) -> int:
    return zlib.adler32(name.encode()) % FOLDS


def main() -> None:
    parser = argparse.ArgumentParser(description="Learn which tools only read.")
    parser.add_argument("catalogue", type=Path)
    parser.add_argument("--validate", action="store_true", help="cross-validate; write nothing")
    options = parser.parse_args()
    with gzip.open(options.catalogue, "rt", encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if not is_left_out(row)]
    if options.validate:
        validate(rows)
        return
    weights = fit(examples(rows))
    Path(classifier.WEIGHTS).write_text(json.dumps(weights, indent=0) + "\n", encoding="utf-8")
    print(f"{len(weights)} weights from {len(rows)} tools")


if __name__ == "__main__":
    main()
