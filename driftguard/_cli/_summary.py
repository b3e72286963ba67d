"""What a replay found: a few lines for the terminal, or Markdown for a pull request."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from driftguard._analysis.rules import Firing, Firings
from driftguard._cli._terminal import counted, printable
from driftguard._extract.shown import shown
from driftguard._policy.deciding import BLOCK, PAUSE, WARN
from driftguard._traces.run import Run
from driftguard_core import DriftAssessment, InterventionAction, PolicyConfig

_MOST_ROWS = 50
_MOST_TOOLS = 5


class Replayed(NamedTuple):
    verdict: DriftAssessment
    known: bool
    """The baseline has it."""


class Summary:
    """The totals of a replay, and its gravest new findings."""

    def __init__(self, fail_on: InterventionAction | None, config: PolicyConfig) -> None:
        self._firings = Firings(config)
        self._fail_on = fail_on
        self._runs: Counter[InterventionAction] = Counter()
        self._tools: Counter[str] = Counter()
        self._new: Counter[InterventionAction] = Counter()
        self._rows: dict[InterventionAction, list[str]] = {BLOCK: [], PAUSE: [], WARN: []}
        self._known = 0
        self.calls = 0
        self.failures = 0

    def add(self, run: Run, calls: Sequence[Replayed]) -> None:
        actions = [call.verdict.action for call in calls]
        self._runs[max(actions, default=InterventionAction.LOG_ONLY)] += 1
        self._tools.update(
            dict.fromkeys((shown(v.tool_call.name) for v, _ in calls if v.action >= PAUSE), 1)
        )
        self.calls += len(calls)
        self._firings.add(call.verdict for call in calls)
        for verdict, known in calls:
            if known:
                self._known += 1
                continue
            self.failures += self._fail_on is not None and verdict.action >= self._fail_on
            if verdict.action >= WARN:
                self._new[verdict.action] += 1
                if len(rows := self._rows[verdict.action]) < _MOST_ROWS:
                    rows.append(_row(run, verdict))

    def lines(self) -> list[str]:
        lines = self._totals()
        if tools := self._tools.most_common(_MOST_TOOLS):
            named = ", ".join(f"{name} ({counted(runs, 'run')})" for name, runs in tools)
            lines.insert(1, f"Stopped most often: {named}.")
        return [*lines, *self._rules(printable)]

    def markdown(self, *, bad_input: bool) -> str:
        outcome = "failed" if self.failures else "passed" if self._fail_on is not None else "replay"
        parts = [f"## DriftGuard: {'bad input' if bad_input else outcome}", *self._totals()]
        parts += self._rules(_literal)
        if bad_input:
            parts.append("The logs are empty or could not all be judged; standard error says why.")
        if rows := [row for rows in self._rows.values() for row in rows][:_MOST_ROWS]:
            head = ["| Action | Risk | Tool | Where | Why |", "|---|--:|---|---|---|"]
            parts.append("\n".join([*head, *rows]))
        if more := self._new.total() - len(rows):
            parts.append(f"And {counted(more, 'more finding')}, none more severe.")
        return "\n\n".join(parts) + "\n"

    def _rules(self, quote: Callable[[str], str]) -> list[str]:
        fired = [f"{quote(each.name)} ({_how_often(each)})" for each in self._firings if each.calls]
        idle = [quote(each.name) for each in self._firings if not each.calls]
        groups = {"Rules that fired": fired, "Rules that never fired": idle}
        return [f"{title}: {'; '.join(names)}." for title, names in groups.items() if names]

    def _totals(self) -> list[str]:
        runs, stopped = self._runs.total(), self._runs[PAUSE] + self._runs[BLOCK]
        lines = [
            f"{counted(runs, 'run')}, {counted(self.calls, 'call')}. {stopped:,} would be "
            f"interrupted ({stopped / (runs or 1):.1%}): {self._runs[BLOCK]:,} blocked, "
            f"{self._runs[PAUSE]:,} paused. {self._runs[WARN]:,} would only be warned."
        ]
        if self._known:
            lines.append(f"Not listed: {counted(self._known, 'finding')} that the baseline has.")
        if self._fail_on is not None and self.failures:
            lines.append(f"Failed: {counted(self.failures, 'call')} reached {self._fail_on.name}.")
        return lines


def _how_often(firing: Firing) -> str:
    words = f"{firing.action}, {counted(firing.calls, 'call')} in {counted(firing.runs, 'run')}"
    return f"{words}, could not be evaluated for {firing.faults:,}" if firing.faults else words


def _row(run: Run, verdict: DriftAssessment) -> str:
    where = f"{run['file']}:{run['line']}, run {shown(run['id'])}, step {verdict.step}"
    texts = map(_literal, (shown(verdict.tool_call.name), where, verdict.reason))
    return f"| {verdict.action.name} | {verdict.violation_probability:.0%} | {' | '.join(texts)} |"


def _literal(text: str) -> str:
    """Text in a code span, the one place where GitHub makes no link, image or mention of it."""
    # Renderers disagree on a backslash before a bar in a table, so the bar is not written at all.
    text = printable(text).replace("|", "¦")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"
