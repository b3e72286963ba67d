"""`driftguard report`: a replay as one HTML page."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from driftguard._cli._logs import Logs
from driftguard._cli._options import Config, Context, Files, ModelFile, check_output, settings
from driftguard._cli._review import Review, reviewing
from driftguard._cli._terminal import counted, printable
from driftguard._files import write_whole


def command(
    files: Files,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The page to write.")
    ] = Path("driftguard-report.html"),
    short: Annotated[
        bool, typer.Option("--short", help="Keep only an excerpt of each text in the page.")
    ] = False,
    review: Review = False,
    context: Context = None,
    config: Config = None,
    model: ModelFile = None,
) -> None:
    """Write an HTML page of what the guard would have done to your logs."""
    from driftguard._analysis.report.page import Report

    check_output(output, files)
    policy = settings(config, model)
    logs = Logs(files, policy, context=context)
    reviewer, runs = reviewing(policy, logs, review)
    report = Report(policy, reviewer, short=short)
    for run in runs:
        logs.note_faults(run, (verdict.error for verdict in report.add(run)))
    if logs.runs:
        write_whole(output, report.html(problems=logs.errors))
        found = f"{report.interrupted:,} of {counted(logs.runs, 'run')} would be interrupted"
        print(printable(f"Wrote {output}: {found}."))
    logs.exit_if_bad("the report covers the rest" if logs.runs else "nothing was written")
