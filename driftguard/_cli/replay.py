"""`driftguard replay`: what the guard would have done to recorded runs."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from textwrap import fill
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from driftguard._cli._logs import Logs
from driftguard._cli._options import Config, Context, Files, ModelFile, check_output, settings
from driftguard._cli._review import Review, reviewing
from driftguard._cli._summary import Replayed, Summary
from driftguard._cli._terminal import FINDINGS, badge, complain, console, counted, printable
from driftguard._extract.shown import shown
from driftguard._files import write_whole
from driftguard._policy.deciding import WARN
from driftguard._traces.baseline import Baseline, fingerprinted
from driftguard._traces.replay import Replayer
from driftguard._traces.run import Run
from driftguard_core import DriftAssessment, InterventionAction


def command(
    files: Files,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object per call.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="List every call, not only those from WARN up.")
    ] = False,
    fail_on: Annotated[
        str | None,
        typer.Option(metavar="ACTION", help="End with status 1 from warn, pause or block up."),
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Findings in this file do not fail.")
    ] = None,
    update_baseline: Annotated[
        bool, typer.Option("--update-baseline", help="Write the present findings to the baseline.")
    ] = False,
    summary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a Markdown summary.")
    ] = None,
    review: Review = False,
    context: Context = None,
    config: Config = None,
    model: ModelFile = None,
) -> None:
    """Show what the guard would have done to your logs."""
    level = None if fail_on is None else _action(fail_on)
    check = _BaselineCheck(baseline, update_baseline, WARN if level is None else min(level, WARN))
    for output in filter(None, (summary, baseline if update_baseline else None)):
        check_output(output, files)
    policy = settings(config, model)
    logs, found, out = Logs(files, policy, context=context), Summary(level, policy), console()
    reviewer, runs = reviewing(policy, logs, review)
    replayer = Replayer(policy, reviewer=reviewer)
    for run in runs:
        calls = list(check.compared(run, replayer.verdicts(run)))
        logs.note_faults(run, (call.verdict.error for call in calls))
        found.add(run, calls)
        if as_json:
            _print_json(run, calls, with_baseline=baseline is not None)
        elif listed := [v for v, known in calls if everything or (v.action >= WARN and not known)]:
            _print_run(out, run, listed)
    if logs.runs and not as_json:
        out.print("\n".join(found.lines()), soft_wrap=True)
    if logs.runs and not found.calls:
        complain("note: the runs hold no tool calls, so nothing was judged")
    if summary:
        write_whole(summary, found.markdown(bad_input=logs.bad))
    logs.exit_if_bad("the baseline was not written" if update_baseline else "")
    if baseline and update_baseline:
        write_whole(baseline, check.known.to_json())
        complain(f"Wrote {counted(len(check.known), 'finding')} to {baseline}.")
    if found.failures:
        raise typer.Exit(FINDINGS)


class _BaselineCheck:
    """Says which findings are known; while it updates the baseline, all of them."""

    def __init__(self, path: Path | None, updating: bool, least: InterventionAction) -> None:
        if updating and path is None:
            raise ValueError("--update-baseline needs --baseline FILE")
        self._active, self._updating, self._least = path is not None, updating, least
        self.known = Baseline()
        # Also before an update, so that a file of another kind is never written over.
        if path is not None and (not updating or (path.is_file() and path.stat().st_size)):
            loaded = Baseline.load(path)
            self.known = self.known if updating else loaded

    def compared(self, run: Run, verdicts: Iterable[DriftAssessment]) -> Iterator[Replayed]:
        if not self._active:
            yield from (Replayed(verdict, False) for verdict in verdicts)
            return
        for fingerprint, verdict in fingerprinted(run, verdicts):
            is_finding = verdict.action >= self._least
            if is_finding and self._updating:
                self.known.add(fingerprint, run, verdict)
            yield Replayed(verdict, is_finding and self.known.covers(fingerprint, verdict.action))


def _action(name: str) -> InterventionAction:
    try:
        return InterventionAction[name.strip().upper().replace("-", "_")]
    except KeyError:
        choices = ", ".join(action.name.lower() for action in InterventionAction)
        raise ValueError(f"--fail-on takes one of {choices}, not {name!r}") from None


def _print_json(run: Run, calls: Sequence[Replayed], *, with_baseline: bool) -> None:
    place = {"file": run["file"], "line": run["line"], "run": run["id"]}
    for verdict, known in calls:
        mark = {"known": known} if with_baseline else {}
        print(json.dumps(place | verdict.to_dict() | mark))
    sys.stdout.flush()


def _print_run(out: Console, run: Run, verdicts: Sequence[DriftAssessment]) -> None:
    text = Text()
    text.append(printable(f"{run['file']}:{run['line']}  run {shown(run['id'], 120)}"), "bold")
    for verdict in verdicts:
        action = badge(verdict.action)
        text.append(f"\n  step {verdict.step:<3} ").append(action).append(" " * (9 - len(action)))
        text.append(f"{verdict.violation_probability:>4.0%}  {shown(verdict.tool_call.name)}")
        if verdict.action >= WARN:
            reason = fill(printable(verdict.reason), max(out.width - 6, 20), break_on_hyphens=False)
            text.append("".join(f"\n      {line}" for line in reason.splitlines()))
    out.print(text, end="\n\n", soft_wrap=True)
