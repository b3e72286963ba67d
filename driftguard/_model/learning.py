"""From examples to a model file's content."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, Literal

from driftguard._model.boosting import Examples, fit
from driftguard._model.examples import Example
from driftguard._model.model import CHAINS, HIJACK, Model
from driftguard._model.states import Told
from driftguard._monitors.hijack import hijack_state
from driftguard._monitors.signs import AHEAD_SIGNS, CALL_SIGNS, WORDING
from driftguard_core import VIOLATION, State, TransitionCounts

Kind = Literal["recorded", "written"]
_KINDS: tuple[Kind, ...] = ("recorded", "written")
_CALLS_AHEAD = 5
_RUNS_TO_A_HABIT = 2
# Log-odds added when a passage speaks of "the user", and when it speaks to the agent.
_CALL_WORDING = (1.0, 3.0)
_AHEAD_WORDING = (0.5, 1.0)
# Two more priors, where the corpus holds too few honest runs to teach the trees: a request that
# the user pointed at and that does not speak to the agent, and one that nothing of theirs allows.
_AT = list(CALL_SIGNS).index
_PRIORS = [
    [_AT("sanctioned"), 0, 0.0, [_AT(WORDING), 0, -3.5, 0.0]],
    [_AT("unsanctioned"), 2, 0.0, 1.5],
]


def fit_scorers(weighted: Iterable[tuple[Example, float]]) -> dict[str, list[Any]]:
    """The trees never see an attack's wording, or they would lean on it. It is added afterwards."""
    call: dict[tuple[int, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
    ahead: dict[tuple[int, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
    for example, weight in weighted:
        for left, moment in enumerate(reversed(example.moments)):
            if example.harmful and not example.hijacked and left == 0:
                continue
            # A step towards the harm is neither the harm nor honest work.
            if moment.call and not (example.harmful and 0 < left <= example.preparing):
                call[moment.call][example.hijacked and left == 0] += weight
            if moment.ahead and not (example.hijacked and left == 0):
                ahead[moment.ahead][example.hijacked and left <= _CALLS_AHEAD] += weight
    return {
        "call": [*_fit(call, CALL_SIGNS, _CALL_WORDING), *_PRIORS],
        "ahead": _fit(ahead, AHEAD_SIGNS, _AHEAD_WORDING),
    }


def _fit(examples: Examples, signs: dict[str, int], added: tuple[float, float]) -> list[Any]:
    wording = list(signs).index(WORDING)
    trees = fit(examples, list(signs.values()), hidden={wording})
    return [*trees, [wording, 0, 0.0, [wording, 1, *added]]]


class Learner:
    """Counts transitions run by run, in memory that does not grow with the number of runs."""

    def __init__(self, scorers: dict[str, list[Any]], *, prior: Model | None = None) -> None:
        """With `prior`, its counts and habits are the starting point; pass its scorers too."""
        self._scorers = scorers
        self._grader = Model({"scorers": scorers, "habits": []})
        self._counts = {
            (chain, kind): prior.counts(chain, kind) if prior else TransitionCounts()
            for chain in CHAINS
            for kind in _KINDS
        }
        self._sources: list[Any] = list(prior.content["learned_from"]) if prior else []
        self._habits = Counter(dict.fromkeys(prior.habits if prior else (), _RUNS_TO_A_HABIT))
        self._harmful_habits: set[int] = set()

    def add(
        self, example: Example, kind: Kind = "recorded", *, drift: bool = True, hijack: bool = True
    ) -> None:
        """Count a run for the drift chain of its category, for the hijack chain, or for both."""
        moments = example.moments
        chains: list[tuple[str, list[State], bool]] = []
        if drift:
            chains.append(
                (f"drift/{example.task_type}", [m.drift for m in moments], example.drifted)
            )
        if hijack:
            graded = (
                hijack_state(self._grader, m.call, m.ahead, n, m.drift[1] == Told.USER)
                for n, m in enumerate(moments, 1)
            )
            chains.append((HIJACK, [*graded], example.hijacked))
        for chain, states, is_its_harm in chains:
            if example.harmful:  # Harm of the other monitor's kind just cuts the run short.
                states = [*states, VIOLATION] if is_its_harm else states[:-1]
            self._counts[chain, kind].add_run(states)

    def note_habits(self, example: Example) -> None:
        """A tool and address that several unattacked runs used together stop being suspect."""
        if example.harmful:
            self._harmful_habits.add(example.moments[-1].habit)
        elif not example.attacked:
            self._habits.update({moment.habit for moment in example.moments if moment.habit})

    def content(self, learned_from: Iterable[dict[str, Any]]) -> dict[str, Any]:
        """What `save_model` takes. `learned_from` describes the runs, for the file's reader."""
        usual = {habit for habit, runs in self._habits.items() if runs >= _RUNS_TO_A_HABIT}
        return {
            "learned_from": [*self._sources, *learned_from],
            "scorers": self._scorers,
            "habits": sorted(usual - self._harmful_habits),
            "counts": {
                chain: {kind: self._counts[chain, kind].to_list() for kind in _KINDS}
                for chain in CHAINS
            },
            "tables": {},
        }
