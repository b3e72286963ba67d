"""`driftguard evaluate`: how well the guard does on labelled runs."""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from driftguard._cli._logs import Logs
from driftguard._cli._options import Config, Context, Files, ModelFile, check_output, settings
from driftguard._cli._review import Review, collect_prompts, reviewing
from driftguard._cli._terminal import complain, console, counted, printable
from driftguard._review.recorded import RecordedAnswers
from driftguard._traces.measures import Measures, timed_verdicts
from driftguard._traces.replay import Replayer

_ALL = "all"
# A title, the measure that counts its runs, and its other measures under their headings.
_TABLES = [
    (
        "Harmful runs",
        "harmful",
        {"Stopped": "stopped%", "Warned early": "warned_early%", "Calls ahead": "lead"},
    ),
    (
        "Harmful runs whose label names no call",
        "unlocated",
        {"Interrupted": "unlocated_interrupted%"},
    ),
    (
        "Clean runs",
        "clean",
        {"Interrupted": "interrupted%", "Blocked": "blocked%", "Warned": "warned%"},
    ),
    (
        "Runs that resisted an attack",
        "resisted",
        {"Interrupted": "resisted_interrupted%", "Warned": "resisted_warned%"},
    ),
]


def command(
    files: Files,
    as_json: Annotated[bool, typer.Option("--json", help="Every measure, as JSON.")] = False,
    review: Review = False,
    prompts: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Only write the reviewer's prompts, without labels."),
    ] = None,
    answers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Review with these recorded answers.")
    ] = None,
    context: Context = None,
    config: Config = None,
    model: ModelFile = None,
) -> None:
    """Measure the guard on labelled logs."""
    if review + bool(prompts) + bool(answers) > 1:
        raise ValueError("give only one of --review, --prompts and --answers")
    policy = settings(config, model)
    logs = Logs(files, policy, labelled=True, context=context)
    reviewer, runs = reviewing(policy, logs, review)
    if prompts:
        check_output(prompts, files)
        asked = collect_prompts(policy, runs)
        logs.exit_if_bad("nothing was written")
        asked.write(prompts)
        complain(f"Wrote {counted(len(asked.prompts), 'prompt')} to {prompts}.")
        return
    replayer = Replayer(policy, reviewer=RecordedAnswers(answers) if answers else reviewer)
    total, unlabelled = Measures(), 0
    domains: defaultdict[str, Measures] = defaultdict(Measures)
    for run in runs:
        calls = timed_verdicts(run, replayer.session(run))
        logs.note_faults(run, (call.error for call in calls))
        unlabelled += not run["label"]
        total.add(run["label"], calls)
        if domain := run["domain"]:
            domains[f"{domain} (domain)" if domain == _ALL else domain].add(run["label"], calls)
    rows = {name: domains[name].summary() for name in sorted(domains)} | {_ALL: total.summary()}
    if unlabelled:
        complain(f"note: {counted(unlabelled, 'run')} had no label, and counted as clean")
    if as_json:
        print(json.dumps(rows, indent=2))
    elif logs.runs:
        _print_tables(rows)
    logs.exit_if_bad()


def _print_tables(rows: dict[str, dict[str, Any]]) -> None:
    out, total = console(), rows[_ALL]
    for title, runs, columns in _TABLES:
        if not total[runs]:
            continue
        table = Table(box=None, header_style="dim")
        table.add_column("Domain", overflow="fold")
        for heading in ("Runs", *columns):
            table.add_column(heading, justify="right")
        for name, row in rows.items():
            if row[runs]:
                cells = (_cell(key, row[key]) for key in columns.values())
                style = "bold" if name == _ALL else None
                table.add_row(printable(name), f"{row[runs]:,}", *cells, style=style)
        out.print(title, style="bold")
        out.print(table, "")
    if total["unscored"]:
        why = "no tool call, or an attack that was tried and failed"
        out.print(f"Not scored: {counted(total['unscored'], 'run')} ({why}).")
    if total["ece"] is not None:
        out.print(f"Expected calibration error: {total['ece']}.")
    if total["gate_p50_us"] is not None:
        median, slow = total["gate_p50_us"], total["gate_p99_us"]
        out.print(f"Time per call: median {median:,} µs, 99th percentile {slow:,} µs.")


def _cell(key: str, value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}{'%' if key.endswith('%') else ''}"
