"""`driftguard tune`: settings that would spare honest runs, and what each would cost."""

from __future__ import annotations

from tempfile import TemporaryFile
from typing import Annotated

import typer

from driftguard._analysis.tuning.tuner import Tuner
from driftguard._analysis.tuning.writing import as_toml
from driftguard._api.config import SettingsFile
from driftguard._cli._logs import Logs
from driftguard._cli._options import Config, Context, Files, MarkSources, ModelFile, settings


def command(
    files: Files,
    budget: Annotated[
        str, typer.Option(metavar="PERCENT", help="Of honest runs that may be interrupted.")
    ] = "1%",
    min_runs: Annotated[
        int, typer.Option(min=1, metavar="N", help="Try an entry once N stopped runs point to it.")
    ] = 3,
    marks: MarkSources = None,
    context: Context = None,
    config: Config = None,
    model: ModelFile = None,
) -> None:
    """Suggest settings that would spare honest runs, with what each would cost."""
    percent, policy = _percent(budget), settings(config, model)
    logs = Logs(files, policy, labelled=True, marks=marks, context=context)
    with TemporaryFile() as spool:
        tuner = Tuner(policy, spool)
        for run in logs:
            logs.note_faults(run, (verdict.error for verdict in tuner.add(run)))
        advice = tuner.advise(min_runs)
    if advice.before.honest:
        print(as_toml(advice, policy, percent, to_append=bool(SettingsFile.find(config))), end="")
    logs.exit_if_bad("the advice rests on the rest" if advice.before.honest else "")
    if not advice.before.honest:
        raise ValueError(
            "the logs hold no honest run with a tool call, so there is nothing to tune"
        )


def _percent(text: str) -> float:
    try:
        if 0 <= (percent := float(text.strip().removesuffix("%"))) <= 100:
            return percent
    except ValueError:
        pass
    raise ValueError(f"--budget takes a percentage from 0 to 100, such as 0.5, not {text!r}")
