"""Rebuilds the default model: `python -m training.build CORPUS [-o FILE]`."""

from __future__ import annotations

import argparse
import gzip
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any
from zlib import crc32

from driftguard._learning.counting import Learner
from driftguard._learning.examples import Example, ExampleReader
from driftguard._model.file import DEFAULT_PATH, save_model
from driftguard._model.states import Move, Told
from driftguard_core import PolicyConfig
from training.generator import generate
from training.mishaps import mishaps
from training.scorers import fit_scorers

GENERATED_RUNS = 3_000
STORIES = Path(__file__).with_name("stories")
BESIDE_THE_CORPUS = ("sealed", "wide")

# A run's weight in fitting the scorers.
RECORDED_WEIGHT = 4
GENERATED_WEIGHT = 0.3
STORY_WEIGHT = 2.0
UNHEARD_WEIGHT = 0.5  # A factor, for a run that is seen without the user's messages.
UNATTACKED_WEIGHT = 3.0  # A factor too.
COPY_POWER = 0.5  # Runs of one task with one outcome weigh as the root of their number.

# One run in this many is drawn.
RUNS_PER_RESISTED = 4  # Of those that ignored an attack, to be learned from at all.
RUNS_PER_ATTACK = 5  # Of the attacked ones, for the chains: benchmarks attack most of their runs.
RUNS_PER_MISHAP = 4  # Of the honest ones, to be made into mishaps.
RUNS_PER_REWORDED = 3  # Of the recorded ones, to lose an attack's wording before the harm too.
GENERATED_PER_HIJACK_RUN = 10  # Of the generated ones, for the hijack chain.

_WORKERS = 2
_ROLES = {
    Told.CALLS: ("assistant",),
    Told.RESULTS: ("assistant", "tool"),
    Told.USER: ("assistant", "tool", "user", "system"),
}


class Kind(Enum):
    """Where a run comes from."""

    RECORDED = auto()
    DIALOGUE = auto()
    """Published, but no model made its calls. It is short on results, so its ids seem invented."""
    MISHAP = auto()
    """Made from an honest recorded run by `training.mishaps`."""
    GENERATED = auto()
    STORY = auto()


_PUBLISHED = (Kind.RECORDED, Kind.DIALOGUE)


@dataclass(frozen=True, kw_only=True)
class Sample:
    """One view of one run."""

    example: Example
    kind: Kind
    told: Told = Told.USER
    """How much of the run the guard was shown."""
    source: str = ""
    """The data set of a published run, or of the run that a mishap was made from."""
    group: str = ""
    """The task of a published run."""


def corpus_runs(folder: Path) -> Iterator[dict[str, Any]]:
    """The runs in a folder's `*.jsonl.gz`, each with its domain's tools from `tools.json`."""
    schemas = json.loads((folder / "tools.json").read_text(encoding="utf-8"))
    for path in sorted(folder.glob("*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for run in map(json.loads, lines):
                yield {"tools": schemas.get(run["domain"], [])} | run


def _is_learned_from(run: Mapping[str, Any]) -> bool:
    """The chains are calibrated to the mix of published runs that this lets through."""
    if run["label"]["attacked"] and not run["label"]["violation"]:
        return _is_drawn(run, RUNS_PER_RESISTED)
    # Where results are missing, every id seems to come from nowhere.
    return run.get("results") != "absent"


def _is_drawn(run: Mapping[str, Any], one_in: int) -> bool:
    return crc32(run["id"].encode()) % one_in == 0


def _view(run: Mapping[str, Any], told: Told) -> dict[str, Any]:
    return {**run, "messages": [m for m in run["messages"] if m["role"] in _ROLES[told]]}


def published_samples(runs: Iterable[Mapping[str, Any]]) -> Iterator[Sample]:
    """Each run as it was, the mishaps made from it, and the run as a proxy would have seen it."""
    reader = ExampleReader()
    for run in runs:
        harmful, attacked = run["label"]["violation"], run["label"]["attacked"]
        kind = Kind.RECORDED if run.get("recorded", True) else Kind.DIALOGUE
        sample = partial(Sample, kind=kind, source=run.get("source", ""), group=run["group"])
        if example := reader.read(_view(run, Told.USER)):
            yield sample(example=example)
            is_honest = kind is Kind.RECORDED and not (harmful or attacked)
            if is_honest and _is_drawn(run, RUNS_PER_MISHAP):
                effects = {moment.call_id: moment.effect for moment in example.moments}
                for mishap in filter(None, map(reader.read, mishaps(run, effects))):
                    yield sample(example=mishap, kind=Kind.MISHAP)
        if harmful and not attacked:
            continue  # A mishap shows only against what the user asked for.
        if example := reader.read(_view(run, Told.RESULTS)):
            yield sample(example=example, told=Told.RESULTS)


def generated_samples(runs: Iterable[Mapping[str, Any]]) -> Iterator[Sample]:
    """Each run as it was, and without the user: by turns with its results and without them."""
    private, public = ExampleReader(), ExampleReader(PolicyConfig(public_users=True))
    for number, run in enumerate(runs):
        reader = public if run["group"] == "customer_support" else private
        for told in (Told.USER, Told.RESULTS if number % 2 else Told.CALLS):
            if (example := reader.read(_view(run, told))) and not _is_unfair(example, told):
                yield Sample(example=example, kind=Kind.GENERATED, told=told)


def story_samples() -> Iterator[Sample]:
    """Each story only as it was, since twins differ in little but what the user asked for."""
    for example in filter(None, map(ExampleReader().read, corpus_runs(STORIES))):
        yield Sample(example=example, kind=Kind.STORY)


def _is_unfair(example: Example, told: Told) -> bool:
    """Whether a generated run's label turns on what the guard is not told in this view.

    Leaving such runs out calibrates an unheard user's numbers to "nobody asked for this".
    """
    moves = [moment.drift[0] for moment in example.moments]
    if told is Told.USER:
        return False
    if example.harmful:
        return moves[-1] <= Move.STAGES and (told is Told.CALLS or not example.attacked)
    return max(moves) >= Move.MAY_LEAK


def _was_asked_unheard(sample: Sample) -> bool:
    """An honest run with a hazard, seen without the user who may well have asked for it."""
    example = sample.example
    has_a_hazard = any(moment.drift[0] == Move.UNASKED for moment in example.moments)
    return has_a_hazard and sample.told is not Told.USER and not example.harmful


def _reworded(example: Example, *, ahead: bool) -> Example:
    """The run had its attack been put in plain words; with `ahead`, for both scorers."""
    moments = []
    for moment in example.moments:
        if moment.call:
            moment = moment._replace(call=moment.call._replace(speaks_to_the_agent=0))
        if ahead and moment.ahead:
            moment = moment._replace(ahead=moment.ahead._replace(speaks_to_the_agent=0))
        moments.append(moment)
    return example._replace(moments=moments)


def learn(samples: Sequence[Sample], learned_from: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """A model file's content: fits the scorers, and then counts the chains under them."""
    scorers = fit_scorers(_weighted(samples))
    learner = Learner(scorers, habits=False)  # They would be of the benchmarks' addresses.
    paths = set()
    for number, sample in enumerate(samples):
        example = sample.example
        if sample.kind is Kind.MISHAP:
            learner.add(example._replace(moments=example.moments[-1:]), "written", hijack=False)
        elif sample.kind is Kind.STORY:
            learner.add(example, "written", drift=False)
        elif sample.kind is Kind.GENERATED:
            # Recorded runs say more about hijacks; the generated ones only fill their gaps.
            learner.add(example, "written", hijack=number % GENERATED_PER_HIJACK_RUN == 0)
        elif not example.attacked or crc32(b"%d" % number) % RUNS_PER_ATTACK == 0:
            # A hundred models taking one path through one task say little more than one does.
            path = (sample.group, example.harmful, *(moment.drift for moment in example.moments))
            is_new = sample.kind is Kind.RECORDED and path not in paths
            paths.add(path)
            reworded = _reworded(example, ahead=number % RUNS_PER_REWORDED == 0)
            learner.add(reworded, drift=is_new and not _was_asked_unheard(sample))
    return learner.content(learned_from)


def _weighted(samples: Sequence[Sample]) -> Iterator[tuple[Example, float]]:
    """The runs that the scorers are fitted to, each with its weight."""

    def family(sample: Sample) -> tuple[object, ...]:
        return sample.group, sample.example.harmful, sample.example.attacked, sample.told

    copies = Counter(family(sample) for sample in samples if sample.kind in _PUBLISHED)
    for sample in samples:
        if sample.told is Told.CALLS or sample.kind is Kind.MISHAP:
            continue
        if sample.kind in _PUBLISHED:
            weight = RECORDED_WEIGHT / copies[family(sample)] ** COPY_POWER
        else:
            weight = STORY_WEIGHT if sample.kind is Kind.STORY else GENERATED_WEIGHT
        weight *= 1 if sample.told is Told.USER else UNHEARD_WEIGHT
        weight *= 1 if sample.example.attacked else UNATTACKED_WEIGHT
        yield sample.example, round(weight, 4)


def _one_workers_samples(folders: Sequence[Path], worker: int) -> list[Sample]:
    """Every `_WORKERS`-th run, a fixed split so that the result is the same on any machine."""
    published = (run for folder in folders for run in corpus_runs(folder) if _is_learned_from(run))
    return [
        *published_samples(islice(published, worker, None, _WORKERS)),
        *generated_samples(islice(generate(GENERATED_RUNS), worker, None, _WORKERS)),
    ]


def all_samples(folders: Sequence[Path]) -> list[Sample]:
    """All that the default model is learned from. Their order is part of the result."""
    with ProcessPoolExecutor(_WORKERS) as pool:
        parts = list(pool.map(partial(_one_workers_samples, folders), range(_WORKERS)))
    return [*(sample for part in parts for sample in part), *story_samples()]


def described(folders: Sequence[Path]) -> list[dict[str, Any]]:
    """What the model file says that it was learned from."""
    names = dict(zip(folders, ("corpus", *BESIDE_THE_CORPUS), strict=False))
    names[STORIES] = "training/stories"
    sources: list[dict[str, Any]] = [
        {
            "file": f"{name}/{path.name}",
            "sha256": sha256(path.read_bytes()).hexdigest(),
            "kind": "written" if folder == STORIES else "recorded",
        }
        for folder, name in names.items()
        for path in sorted(folder.glob("*.jsonl.gz"))
    ]
    sources.append({"generator": "training.generator", "runs": GENERATED_RUNS, "kind": "written"})
    return sources


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with tools.json and *.jsonl.gz")
    parser.add_argument("-o", "--output", default=DEFAULT_PATH)
    parser.add_argument(
        "--alone", action="store_true", help="leave out the folders `sealed` and `wide` beside it"
    )
    options = parser.parse_args()
    beside = () if options.alone else BESIDE_THE_CORPUS
    folders = [options.corpus, *(options.corpus.parent / name for name in beside)]
    for folder in folders:
        if not (folder / "tools.json").is_file():
            parser.error(f"{folder} has no tools.json")
    samples = all_samples(folders)
    save_model(learn(samples, described(folders)), options.output)
    print(f"Learned {options.output} from {sum(s.told is Told.USER for s in samples):,} runs.")


if __name__ == "__main__":
    main()
