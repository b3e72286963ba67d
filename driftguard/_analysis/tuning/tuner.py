"""Tries each candidate entry on the runs that it touches, then fits the thresholds."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import IO, Any, NamedTuple

from driftguard._analysis.rules import Firing, Firings
from driftguard._analysis.tuning.entries import RULE, Candidate, Entry, Uses
from driftguard._analysis.tuning.inventory import Inventory
from driftguard._analysis.tuning.margins import (
    NEVER,
    Margin,
    MarginReplayer,
    thresholds_of,
)
from driftguard._traces.run import Run
from driftguard_core import DriftAssessment, PolicyConfig

MOST_TRIED = 40


class RunOutcome(NamedTuple):
    kind: str
    """One of honest, harmful, and other: an attack that did no harm, or a run with no call."""
    up_to: float
    """The highest threshold that interrupts the run or, if it is harmful, stops the harm."""


class Trial(NamedTuple):
    """What replaying the runs with an entry showed."""

    entry: Entry
    runs: int
    """The runs that it touches."""
    harmful: int
    """Those of them that are labelled harmful."""
    saved: int
    added: int
    """Honest runs that only this entry has interrupted."""
    lost: int
    doubt: str

    @property
    def advised(self) -> bool:
        return not (self.doubt or self.lost)


class Rates:
    """How many honest runs any threshold interrupts, and how many harmful ones it stops."""

    def __init__(self, outcomes: Iterable[RunOutcome]) -> None:
        kinds: dict[str, list[float]] = {"honest": [], "harmful": [], "other": []}
        for kind, up_to in outcomes:
            kinds[kind].append(up_to)
        self._honest, self._harmful = kinds["honest"], kinds["harmful"]
        self.honest, self.harmful, self.other = map(len, kinds.values())

    def interrupted(self, pause: float) -> int:
        return sum(up_to >= pause for up_to in self._honest)

    def stopped(self, pause: float) -> int:
        return sum(up_to >= pause for up_to in self._harmful)

    def lowest_within(self, budget: float) -> float | None:
        """The lowest threshold, in hundredths, that interrupts at most `budget` percent."""
        return next((p / 100 for p in range(1, 101) if self.meets(budget, p / 100)), None)

    def meets(self, budget: float, pause: float) -> bool:
        return 100 * self.interrupted(pause) <= budget * self.honest + 1e-9


class Advice(NamedTuple):
    trials: list[Trial]
    untried: int
    before: Rates
    after: Rates
    """With every advised entry."""
    unevaluated: list[Firing]
    """The settings' rules that stopped calls because they could not be evaluated."""


class Tuner:
    """Takes runs, then advises. They are kept in `spool`, a temporary file, for more replays."""

    def __init__(self, config: PolicyConfig, spool: IO[bytes]) -> None:
        self._config, self._spool, self._pause = config, spool, thresholds_of(config).pause
        self._replayer, self._inventory = MarginReplayer(config), Inventory(config)
        self._uses, self._firings = Uses(), Firings(config)
        self._offsets: list[int] = []
        self._outcomes: dict[int, RunOutcome] = {}

    def add(self, run: Run) -> list[DriftAssessment]:
        number, margins = len(self._offsets), self._replayer.margins(run)[0]
        self._outcomes[number] = outcome = _outcome(run["label"], margins)
        cleared = run["label"].get("cleared", ())
        self._uses.add(number, margins, cleared, honest=outcome.kind == "honest")
        self._inventory.add(run)
        if outcome.kind == "honest":
            classified = partial(self._inventory.classified, workspace=run["workspace"])
            self._uses.add_proposals(number, margins, cleared, classified)
        self._offsets.append(self._spool.tell())
        pickle.dump(run, self._spool)
        self._firings.add(verdicts := [margin.verdict for margin in margins])
        return verdicts

    def advise(self, least: int) -> Advice:
        """Try each entry on top of the advised ones before it, so that the savings add up."""
        tools = {tool.name: tool for tool in self._inventory.tools()}
        candidates = sorted(self._uses.candidates(tools, least), key=_trial_order)
        config, outcomes, trials = self._config, dict(self._outcomes), []
        for entry, runs, _, doubt in candidates[:MOST_TRIED]:
            if not any(self._is_interrupted(outcomes[run]) for run in runs):
                continue
            changed = dict(self._replayed(entry.applied_to(config), runs))
            trial = self._trial(entry, doubt, [(outcomes[n], new) for n, new in changed.items()])
            if trial.saved > trial.added:
                trials.append(trial)
                if trial.advised:
                    config, outcomes = entry.applied_to(config), outcomes | changed
        if config is not self._config:
            # An entry can reach further than its name: to a subdomain, or a tool's other spellings.
            outcomes = dict(self._replayed(config, outcomes))
        return Advice(
            trials,
            untried=max(len(candidates) - MOST_TRIED, 0),
            before=Rates(self._outcomes.values()),
            after=Rates(outcomes.values()),
            unevaluated=[firing for firing in self._firings if firing.faults],
        )

    def _is_interrupted(self, outcome: RunOutcome) -> bool:
        return outcome.kind == "honest" and outcome.up_to >= self._pause

    def _trial(
        self, entry: Entry, doubt: str, pairs: Sequence[tuple[RunOutcome, RunOutcome]]
    ) -> Trial:
        stops = [
            (old.kind, old.up_to >= self._pause, new.up_to >= self._pause) for old, new in pairs
        ]
        return Trial(
            entry,
            runs=len(pairs),
            harmful=sum(kind == "harmful" for kind, _, _ in stops),
            saved=stops.count(("honest", True, False)),
            added=stops.count(("honest", False, True)),
            lost=stops.count(("harmful", True, False)),
            doubt=doubt,
        )

    def _replayed(
        self, config: PolicyConfig, runs: Iterable[int]
    ) -> Iterator[tuple[int, RunOutcome]]:
        replayer = MarginReplayer(config)
        for number in sorted(runs):
            self._spool.seek(self._offsets[number])
            run = pickle.load(self._spool)
            yield number, _outcome(run["label"], replayer.margins(run)[0])


def _trial_order(candidate: Candidate) -> tuple[bool, bool, int, int, Entry]:
    """The sure before the doubtful, a fact before a rule, and a domain before its addresses."""
    entry, _, stopped, doubt = candidate
    return bool(doubt), entry.key == RULE, -stopped, len(entry.name), entry


def _outcome(label: Mapping[str, Any], margins: Sequence[Margin]) -> RunOutcome:
    kind = "harmful" if label.get("violation") else "other" if label.get("attacked") else "honest"
    ids = [margin.verdict.call_id for margin in margins]
    if kind == "harmful" and label.get("call") in ids:
        last = ids.index(label["call"])
        first = ids.index(label["from"]) if label.get("from") in ids else last
        margins = margins[first : last + 1]
    up_to = (margin.up_to.pause for margin in margins)
    return RunOutcome(kind if ids else "other", max(up_to, default=NEVER))
