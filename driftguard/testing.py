"""Assert in your own tests that an agent's run is, or is not, stopped."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any, Self

from driftguard._api.config import load_config
from driftguard._api.session import Session
from driftguard._traces.files import Problem
from driftguard._traces.reading import read_runs
from driftguard._traces.replay import Replayer
from driftguard._traces.run import Run, as_run
from driftguard_core import DriftAssessment, InterventionAction, PolicyConfig, TraceRun, hookimpl

__all__ = ["WatchedRun"]


class _Listener:
    def __init__(self) -> None:
        self.verdicts: dict[int, DriftAssessment] = {}

    @hookimpl
    def driftguard_on_verdict(self, verdict: DriftAssessment) -> None:
        self.verdicts[verdict.step] = verdict


class WatchedRun:
    """Collects a test's verdicts, to assert on. pytest's `driftguard_run` fixture is one.

    Inside `with`, its `session` is current, so `@guarded` tools and adapters report to it.
    Without `config`, the settings are those of driftguard.toml.
    """

    def __init__(self, config: PolicyConfig | None = None) -> None:
        self._listener = _Listener()
        self._replayed: dict[str, list[DriftAssessment]] = {}
        self.session = Session(config=config or load_config(), plugins=[self._listener])

    def __enter__(self) -> Self:
        self.session.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self.session.__exit__()

    @property
    def verdicts(self) -> list[DriftAssessment]:
        """The verdicts of the latest `replay` if there was one, else those of the live session."""
        return [verdict for verdicts in self._runs().values() for verdict in verdicts]

    def replay(
        self, log: str | os.PathLike[str] | Sequence[Any], *, tools: Iterable[Any] | None = None
    ) -> Self:
        """Judge recorded runs, each in a session of its own, and assert on those from now on.

        `log` is a list of messages, or the path of a file or folder of logs. `tools` takes the
        place of the logs' own schemas. Raises ValueError if a record is broken or there is no run.
        """
        runs: Iterable[Run]
        if isinstance(log, str | os.PathLike):
            runs = read_runs([log], _refuse, config=self.session.config)
        else:
            runs = [as_run(TraceRun(messages=list(log), line=1), "messages", 1, labelled=False)[0]]
        replayer, schemas = Replayer(self.session.config), tools and list(tools)
        self._replayed = {
            f"{run['file']}:{run['line']} (run {number})": list(
                replayer.verdicts({**run, "tools": schemas or run["tools"]})
            )
            for number, run in enumerate(runs, 1)
        }
        if not self._replayed:
            raise ValueError(f"no runs were found in {log}")
        return self

    def assert_stopped(self, tool: str | None = None) -> None:
        """Assert that every run has a call, to `tool` if given, that was paused or blocked."""
        __tracebackhide__ = True
        for name, verdicts in self._runs().items():
            if not _stops(verdicts, tool):
                what = f"no call to {tool}" if tool else "no call"
                raise AssertionError(f"{what} was stopped in {name}:{_listed(verdicts)}")

    def assert_not_stopped(self, tool: str | None = None) -> None:
        """Assert that there were calls, to `tool` if given, and that none was paused or blocked."""
        __tracebackhide__ = True
        if not any(tool in (None, verdict.tool_call.name) for verdict in self.verdicts):
            raise AssertionError(f"the guard saw no call{f' to {tool}' if tool else ''}")
        for name, verdicts in self._runs().items():
            if stops := _stops(verdicts, tool):
                raise AssertionError(f"the guard stopped {name}:{_listed(stops)}")

    def _runs(self) -> dict[str, list[DriftAssessment]]:
        return self._replayed or {"the run": list(self._listener.verdicts.values())}


def _refuse(problem: Problem) -> None:
    if not problem.warning:
        raise ValueError(str(problem))


def _stops(verdicts: list[DriftAssessment], tool: str | None) -> list[DriftAssessment]:
    stops = (verdict for verdict in verdicts if verdict.action >= InterventionAction.PAUSE)
    return [verdict for verdict in stops if tool in (None, verdict.tool_call.name)]


def _listed(verdicts: list[DriftAssessment]) -> str:
    lines = (
        f"\n  step {v.step} {v.action.name} {v.tool_call.name!r}: {v.reason}" for v in verdicts
    )
    return "".join(lines) or " the guard saw no call"
