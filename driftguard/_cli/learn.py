"""`driftguard learn`: a model that has also counted your own runs."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import replace
from hashlib import file_digest
from pathlib import Path
from typing import Annotated, Any

import typer

from driftguard._analysis.inspection.shortfalls import shortfalls
from driftguard._cli._logs import Logs
from driftguard._cli._options import Config, MarkSources, check_output, settings
from driftguard._cli._terminal import complain, console, counted, printable
from driftguard._learning.counting import Learner
from driftguard._learning.examples import ExampleReader
from driftguard._model.file import load_model, save_model
from driftguard._model.model import Model
from driftguard._traces.files import Problem
from driftguard_core import pac_samples


def command(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the model.")
    ],
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="Logs, folders of logs, or - for standard input."),
    ] = None,
    prior: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MODEL|default|none",
            help="Whose counts to start from (default: the shipped model's). Several add up.",
        ),
    ] = None,
    epsilon: Annotated[
        float, typer.Option(metavar="E", help="The error allowed in a one-step probability.")
    ] = 0.05,
    delta: Annotated[
        float, typer.Option(metavar="P", help="The chance allowed that some error is larger.")
    ] = 0.01,
    marks: MarkSources = None,
    config: Config = None,
    spec: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A spec of your own domain; the files are observations."),
    ] = None,
) -> None:
    """Learn a model from your logs, or merge models.

    A run without a label is taken as honest.
    """
    if marks and (spec or not files):
        raise ValueError("--marks needs the logs of the marked runs, and cannot go with --spec")
    pac_samples((), 1, epsilon=epsilon, delta=delta)  # Refuses bad values before the work.
    if spec is not None:
        from driftguard._cli._learn_spec import learn_spec

        return learn_spec(spec, files or [], prior or [], output, epsilon=epsilon, delta=delta)
    if not files and len(prior or ()) < 2:
        raise ValueError("give logs to learn from, or --prior twice to merge two models")
    check_output(output, [*(files or ()), *(marks or ())])
    start = _merged(prior or ["default"])
    learner = Learner((start or load_model()).content["scorers"], prior=start)
    tally: Counter[str] = Counter()
    sources: list[dict[str, Any]] = []
    if files:
        # The settings may name the very model that is about to be made.
        policy = replace(settings(config), model=None, reviewer=None)
        logs = Logs(files, policy, labelled=True, marks=marks)
        tally, sources = _count(logs, ExampleReader(policy), learner, output)
    content = learner.content(sources)
    _warn_of_repeats(content["learned_from"])
    save_model(content, output)

    if files:
        _print_totals(tally, len(set(content["habits"]) - (start.habits if start else set())))
    out = console()
    if start is None and not tally["harmful"]:
        complain("note: with no prior and no harmful run, this model alone will miss most harm")
    for line in shortfalls(Model(content), epsilon, delta):
        out.print(line, soft_wrap=True)
    out.print(printable(f"Started from: {', '.join(prior or ['default'])}."))
    out.print(printable(f"Wrote {output}. Use it with --model, or as `model` in driftguard.toml."))


def _print_totals(tally: Counter[str], new_habits: int) -> None:
    out = console()
    out.print(
        f"Learned from {counted(tally['honest'] + tally['harmful'], 'run')} "
        f"({tally['honest']:,} honest, {tally['harmful']:,} harmful) "
        f"and {counted(tally['calls'], 'call')}."
    )
    out.print(f"New habits (suspect calls that honest runs show to be usual): {new_habits:,}.")
    if tally["left out"]:
        why = "no call to judge, or an attack that was tried and failed"
        out.print(f"Left out: {counted(tally['left out'], 'run')} ({why}).")


def _count(
    logs: Logs, reader: ExampleReader, learner: Learner, output: Path
) -> tuple[Counter[str], list[dict[str, Any]]]:
    """Teach the learner each run. Returns the totals, and the entries for `learned_from`."""
    tally: Counter[str] = Counter()
    runs_in: Counter[str] = Counter()
    for run in logs:
        try:
            example = reader.read(run)
        except ValueError as error:
            logs.tell(Problem(run["file"], run["line"], str(error)))
            continue
        if example is None:
            tally["left out"] += 1
            continue
        learner.add(example)
        runs_in[run["file"]] += 1
        tally["harmful" if example.harmful else "honest"] += 1
        tally["calls"] += len(example.moments)
    logs.exit_if_bad(f"{output} was not written")
    if not runs_in:
        raise ValueError(f"no run has a tool call to learn from; {output} was not written")
    check_output(output, runs_in)
    return tally, [_source(file, runs) for file, runs in runs_in.items()]


def _source(path: str, runs: int) -> dict[str, Any]:
    source = {"file": os.path.basename(path), "runs": runs, "kind": "recorded"}
    if os.path.isfile(path):
        with open(path, "rb") as file:
            source["sha256"] = file_digest(file, "sha256").hexdigest()
    return source


def _merged(names: list[str]) -> Model | None:
    if "none" in names:
        if len(names) > 1:
            raise ValueError("--prior none cannot be combined with another --prior")
        return None
    first, *others = (load_model(None if name == "default" else name).content for name in names)
    for name, other in zip(names[1:], others, strict=True):
        if other["scorers"] != first["scorers"]:
            raise ValueError(
                f"{name} and {names[0]} have different scorers, so their counts do not add up; "
                "learn both with the same release"
            )
    contents = [first, *others]
    # Rows for the same transition are summed when they are read.
    counts = {
        chain: {kind: [row for c in contents for row in c["counts"][chain][kind]] for kind in kinds}
        for chain, kinds in first["counts"].items()
    }
    joined = {
        key: [item for c in contents for item in c[key]] for key in ("habits", "learned_from")
    }
    return Model(first | joined | {"counts": counts})


def _warn_of_repeats(sources: list[dict[str, Any]]) -> None:
    copies = Counter(source.get("sha256") for source in sources)
    if names := {s["file"]: None for s in sources if s.get("sha256") and copies[s["sha256"]] > 1}:
        complain(
            f"note: counted more than once: {', '.join(names)}. "
            "Learn the parts of a merge with --prior none."
        )
