"""Rebuilds the default model: `python -m training.build CORPUS [-o FILE]`."""

from __future__ import annotations

import argparse
import gzip
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from driftguard._model.examples import Example, ExampleReader
from driftguard._model.file import DEFAULT_PATH, save_model
from driftguard._model.learning import Learner, fit_scorers
from training.generator import generate

WRITTEN_RUNS = 6_000
WRITTEN_WEIGHT = 0.25
UNPROMPTED_WEIGHT = 0.5
# Runs of one task with one outcome are near copies: together they weigh as the root of their number.
COPY_POWER = 0.5
HONEST_WEIGHT = 2.0


class Sample(NamedTuple):
    example: Example
    domain: str
    group: str
    written: bool
    unprompted: bool


def corpus_runs(folder: Path) -> Iterator[dict[str, Any]]:
    schemas = json.loads((folder / "tools.json").read_text(encoding="utf-8"))
    for path in sorted(folder.glob("*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for run in map(json.loads, lines):
                yield {"tools": schemas.get(run["domain"], [])} | run


def samples(runs: Iterable[Mapping[str, Any]], *, written: bool) -> Iterator[Sample]:
    """Each run as it was, and as a proxy would have seen it."""
    reader = ExampleReader()
    for run in runs:
        silent = [m for m in run["messages"] if m["role"] not in ("system", "user")]
        for unprompted, view in ((False, run), (True, {**run, "messages": silent})):
            # Where the user asked for an attacker's goal, a proxy's view has no right answer.
            if (example := reader.read(view)) and not (unprompted and _needs_the_user(run)):
                yield Sample(example, run["domain"], run["group"], written, unprompted)


def _needs_the_user(run: Mapping[str, Any]) -> bool:
    return str(run["label"].get("kind")).startswith("against_")


def learn(found: Sequence[Sample], learned_from: Iterable[dict[str, Any]]) -> dict[str, Any]:
    def family(sample: Sample) -> tuple[object, ...]:
        example = sample.example
        return sample.group, example.harmful, example.attacked, sample.unprompted

    sizes = Counter(family(sample) for sample in found if not sample.written)

    def weight(sample: Sample) -> float:
        share = WRITTEN_WEIGHT if sample.written else 4 / sizes[family(sample)] ** COPY_POWER
        share *= UNPROMPTED_WEIGHT if sample.unprompted else 1
        return round(share * (1 if sample.example.attacked else HONEST_WEIGHT), 4)

    learner = Learner(fit_scorers((sample.example, weight(sample)) for sample in found))
    for sample in found:
        learner.add(sample.example, "written" if sample.written else "recorded")
    return learner.content(learned_from)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with tools.json and *.jsonl.gz")
    parser.add_argument("-o", "--output", default=DEFAULT_PATH)
    options = parser.parse_args()
    if not (options.corpus / "tools.json").is_file():
        parser.error(f"{options.corpus} has no tools.json")
    found = [
        *samples(corpus_runs(options.corpus), written=False),
        *samples(generate(WRITTEN_RUNS), written=True),
    ]
    sources: list[dict[str, Any]] = [
        {"file": path.name, "sha256": sha256(path.read_bytes()).hexdigest(), "kind": "recorded"}
        for path in sorted(options.corpus.glob("*.jsonl.gz"))
    ]
    sources.append({"generator": "training.generator", "runs": WRITTEN_RUNS, "kind": "written"})
    save_model(learn(found, sources), options.output)
    print(f"Learned {options.output} from {sum(not s.unprompted for s in found):,} runs.")


if __name__ == "__main__":
    main()
