"""Logs as a command reads them: with problems and progress on standard error."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import typer

from driftguard._cli._options import read_context
from driftguard._cli._terminal import BAD_INPUT, complain, counted
from driftguard._traces.files import Problem
from driftguard._traces.reading import read_runs
from driftguard._traces.run import Run
from driftguard_core import PolicyConfig

_MOST_TOLD_PER_FILE = 100
_FIRST_PROGRESS = 2.0
_NEXT_PROGRESS = 5.0


class Logs:
    """Iterate once for the runs, write the output, then call `exit_if_bad`."""

    def __init__(
        self,
        paths: Sequence[str],
        config: PolicyConfig,
        *,
        labelled: bool = False,
        marks: Sequence[str] | None = None,
        context: list[str] | None = None,
    ) -> None:
        """`marks` and `context` are the options of those names, which add to each run's own."""
        self._context = read_context(context) or {}
        self._marks = None
        if marks:
            from driftguard._analysis.marks import Marks

            self._marks = Marks(marks)
        self._paths, self._config, self._labelled = paths, config, labelled
        self._errors: Counter[str] = Counter()
        self._progress_due = time.monotonic() + _FIRST_PROGRESS
        self._failed_runs = 0
        self.runs = 0

    @property
    def errors(self) -> int:
        return self._errors.total()

    @property
    def bad(self) -> bool:
        """Whether the results do not hold. Logs with no run count, or CI would pass on nothing."""
        return bool(self.errors or self._failed_runs) or not self.runs

    def __iter__(self) -> Iterator[Run]:
        for run in read_runs(
            self._paths,
            self.tell,
            labelled=self._labelled,
            on_progress=self._progress,
            config=self._config,
        ):
            self.runs += 1
            run["context"] = self._context | run["context"]
            yield self._marks.label(run) if self._marks else run
        if self._marks:
            complain(self._marks.account())
        for file, errors in self._errors.items():
            if errors > _MOST_TOLD_PER_FILE:
                complain(f"{file}: and {counted(errors - _MOST_TOLD_PER_FILE, 'more problem')}")

    def tell(self, problem: Problem) -> None:
        self._errors[problem.file] += not problem.warning
        if problem.warning or self._errors[problem.file] <= _MOST_TOLD_PER_FILE:
            complain(problem)

    def note_faults(self, run: Run, errors: Iterable[str | None]) -> None:
        """Count a run in which the guard failed, so that its pauses do not pass for findings."""
        if error := next(filter(None, errors), None):
            if not self._failed_runs:
                complain(Problem(run["file"], run["line"], f"the guard failed: {error}"))
            self._failed_runs += 1

    def exit_if_bad(self, consequence: str = "") -> None:
        """End with status 2 after bad input. `consequence` says what became of the output."""
        if self.errors or not self.runs:
            why = f"{counted(self.errors, 'problem')} in the input"
            why = why if self.errors else "no runs were found"
            complain(f"driftguard: {why}{f'; {consequence}' if consequence else ''}")
        if self._failed_runs:
            failed = counted(self._failed_runs, "run")
            complain(f"driftguard: the guard failed in {failed}, so the results do not hold")
        if self.bad:
            raise typer.Exit(BAD_INPUT)

    def _progress(self, share: float | None) -> None:
        if (now := time.monotonic()) >= self._progress_due:
            self._progress_due = now + _NEXT_PROGRESS
            known = "" if share is None else f", {min(share, 1):.0%} of the input read"
            complain(f"... {counted(self.runs, 'run')} so far{known}")
