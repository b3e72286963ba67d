"""`driftguard learn --spec`: a model of your own domain, from its observations."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

from rich.table import Table

from driftguard._cli._options import check_output
from driftguard._cli._terminal import complain, console, counted, printable
from driftguard._spec.counting import Tally
from driftguard._spec.model import SpecModel
from driftguard._spec.observations import count_file
from driftguard._spec.spec import Spec
from driftguard._traces.files import Problem, find_logs

_MOST_SHOWN = 10


def learn_spec(
    path: Path, files: list[str], priors: list[str], output: Path, *, epsilon: float, delta: float
) -> None:
    """Count the observations in `files` under the spec at `path`, on top of the priors."""
    spec = Spec.load(path)
    if "default" in priors:
        raise ValueError("the shipped model is not of this spec; give --prior a model that is")
    models = [SpecModel.load(prior, spec) for prior in priors if prior != "none"]
    if not files and len(models) < 2:
        raise ValueError("give observations to learn from, or --prior twice to merge two models")
    check_output(output, [*files, str(path)])
    if files:
        models.append(_count(spec, files, output))
    model = reduce(add, models)
    model.save(output)
    _report(model)
    _report_shortfalls(model, epsilon, delta)
    console().print(printable(f"Wrote {output}. Load it with driftguard.spec.SpecModel.load."))


def _count(spec: Spec, files: list[str], output: Path) -> SpecModel:
    errors = 0

    def tell(problem: Problem) -> None:
        nonlocal errors
        complain(problem)
        errors += not problem.warning
        if errors == _MOST_SHOWN:
            raise ValueError(f"stopped after {errors} errors; {output} was not written")

    tally = Tally(spec._domain)
    for file in find_logs(files, tell):
        check_output(output, [file])
        for problem in count_file(file, tally):
            tell(Problem(file, problem.line, problem.message, problem.warning))
    if errors:
        raise ValueError(f"{counted(errors, 'error')} in the input; {output} was not written")
    return SpecModel(spec, tally.counts, tally.totals)


def _report(model: SpecModel) -> None:
    out, totals, states = console(), model.totals, model.states[2:]
    out.print(
        f"Learned {counted(len(states), 'state')} from {counted(totals['runs'], 'run')} "
        f"({totals['unsafe_runs']:,} unsafe) and {counted(totals['observations'], 'observation')}."
    )
    if totals["invalid"]:
        complain(f"note: left out {counted(totals['invalid'], 'step')} against the validity rules")
    if totals["runs"] == 1:
        complain('note: it was all one run; give each observation a "run" to tell runs apart')
    if not totals["unsafe_runs"]:
        never = ", ".join(n for n in states[0] if not any(state[n] for state in states))
        hint = f"; these never held: {never}" if never else ""
        complain(f"note: no run was unsafe, so every risk comes from smoothing{hint}")


def _report_shortfalls(model: SpecModel, epsilon: float, delta: float) -> None:
    out, rule = console(), f"the PAC rule (epsilon {epsilon:g}, delta {delta:g})"
    if not (short := model.shortfalls(epsilon=epsilon, delta=delta)):
        out.print(f"Every state has enough data by {rule}.")
        return
    out.print(f"Short of data by {rule}: {counted(len(short), 'state')}.")
    table = Table("State", box=None, pad_edge=False)
    for heading in ("Steps", "Needed", "Short by"):
        table.add_column(heading, justify="right")
    for state, visits, needed in short[:_MOST_SHOWN]:
        table.add_row(_holding(state), f"{visits:,}", f"{needed:,}", f"{needed - visits:,}")
    out.print(table)
    if len(short) > _MOST_SHOWN:
        out.print(f"And {len(short) - _MOST_SHOWN:,} with fewer steps; `driftguard model` has all.")


def _holding(state: Mapping[str, Any]) -> str:
    return printable(", ".join(name for name, holds in state.items() if holds) or "(none holds)")
