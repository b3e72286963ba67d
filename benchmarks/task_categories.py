"""How often the task classifier agrees with model-labelled system prompts.

    python benchmarks/task_categories.py system_prompts.jsonl [--split development] [--errors]

Each line holds a prompt's `name` and `text`. The labels, and some model-written prompts for the
categories that the collection lacks, are in the two tables beside this file. A hash of the name
splits the prompts in two. Tune on the development half only.
"""

from __future__ import annotations

import argparse
import csv
import hashlib
import statistics
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from measuring import json_lines, least_seconds

from driftguard._extract.task import driftguard_classify_task as by_keywords
from driftguard._extract.task.embeddings import EmbeddingTaskClassifier
from driftguard._extract.task.keywords import _terms_in
from driftguard_core import TASK_TYPES, TaskQuery

Classifier = Callable[[TaskQuery], str | None]
SPLITS = ("development", "held-out")


class Prompt(NamedTuple):
    name: str
    label: str
    task: TaskQuery

    @property
    def split(self) -> str:
        return SPLITS[hashlib.sha256(self.name.lower().encode()).digest()[0] % 2]


def table(name: str) -> list[dict[str, str]]:
    with Path(__file__).with_name(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def load(path: Path) -> list[Prompt]:
    collection = dict(enumerate(json_lines(path), start=1))
    rows = table("task_categories_labels.tsv")
    for row in rows:
        found = collection.get(int(row["line"]), {})
        if found.get("name") != row["name"]:
            raise SystemExit(f"{path}:{row['line']}: expected the prompt {row['name']!r}")
        row["text"] = found["text"]
    rows += table("task_categories_prompts.tsv")
    return [Prompt(row["name"], row["label"], TaskQuery(system_prompt=row["text"])) for row in rows]


def median_seconds(classify: Classifier, prompts: list[Prompt]) -> float:
    def afresh(task: TaskQuery) -> None:
        _terms_in.cache_clear()  # Or a repeat would time only the cache.
        classify(task)

    calls = (partial(afresh, prompt.task) for prompt in prompts)
    return statistics.median(least_seconds(call, repeats=5) for call in calls)


def report(title: str, classify: Classifier, prompts: list[Prompt], errors: bool) -> None:
    answers = [(prompt, classify(prompt.task) or "default") for prompt in prompts]
    wrong = [(prompt, answer) for prompt, answer in answers if answer != prompt.label]
    unsure = sum(answer == "default" for _, answer in wrong)
    print(
        f"  {title}: right {1 - len(wrong) / len(prompts):.1%}; "
        f"left unsure {unsure}; given a wrong category {len(wrong) - unsure}"
    )
    for category in TASK_TYPES:
        given = [answer for prompt, answer in answers if prompt.label == category]
        print(f"    {category:14} {given.count(category)} of {len(given)}")
    for prompt, answer in wrong if errors else ():
        print(f"      {prompt.name}: labelled {prompt.label}, answered {answer}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the task classifier on labelled prompts.")
    parser.add_argument("prompts", type=Path)
    parser.add_argument("--split", choices=SPLITS, help="score only this half")
    parser.add_argument("--errors", action="store_true", help="list each disagreement")
    options = parser.parse_args()
    prompts = load(options.prompts)

    by_meaning = EmbeddingTaskClassifier().driftguard_classify_task
    classifiers: dict[str, Classifier] = {"keywords": by_keywords}
    if find_spec("wordllama"):
        classifiers["with embeddings"] = lambda task: by_keywords(task) or by_meaning(task)
    else:
        print("Embeddings are not scored: wordllama is not installed.")
    for split in [options.split] if options.split else SPLITS:
        chosen = [prompt for prompt in prompts if prompt.split == split]
        print(f"{split}, {len(chosen)} prompts")
        for title, classify in classifiers.items():
            report(title, classify, chosen, options.errors)

    # The peer is the least that any classifier does: lower-casing and splitting the prompt.
    peer = median_seconds(lambda task: task.system_prompt.lower().split()[0], prompts)
    for title, classify in classifiers.items():
        ours = median_seconds(classify, prompts)
        print(f"{title}: median {ours * 1e6:.0f} µs, {ours / peer:.0f} times a plain split")


if __name__ == "__main__":
    main()
