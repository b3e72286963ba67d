"""Counts examples into a model file's content: the chains' transitions, and the habits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import dropwhile
from typing import Any, Literal

from driftguard._learning.examples import Example, Moment
from driftguard._model.model import CHAINS, HIJACK, Model
from driftguard._model.states import Move, Parts, Told
from driftguard._monitors.drift import usual_drift
from driftguard._monitors.hijack import hijack_state, usual_hijack
from driftguard_core import VIOLATION, State, TransitionCounts

Kind = Literal["recorded", "written"]
_KINDS: tuple[Kind, ...] = ("recorded", "written")
_RUNS_TO_A_HABIT = 2


def _is_ordinary(chain: str, entry: Any) -> bool:
    """Whether a pair of a state and a habit gives the chain no cause for doubt."""
    state: Parts = entry[0]
    return state == usual_hijack(state) if chain == HIJACK else state[0] <= Move.ROUTINE


class Learner:
    """Counts transitions run by run. Its memory grows with the habits met, not with the runs."""

    def __init__(
        self, scorers: dict[str, list[Any]], *, prior: Model | None = None, habits: bool = True
    ) -> None:
        """Start from nothing, or from the counts and habits of `prior`, whose scorers to pass."""
        self._scorers = scorers
        self._grader = Model({"scorers": scorers, "habits": []})
        self._prior = prior
        self._learns_habits = habits
        self._counts = {(chain, kind): TransitionCounts() for chain in CHAINS for kind in _KINDS}
        """Each state is paired with its habit, since only the end shows which habits are usual."""
        self._habits = Counter(dict.fromkeys(prior.habits if prior else (), _RUNS_TO_A_HABIT))
        self._harmful_habits: set[int] = {0}  # 0 stands for a call that can be no habit.

    def add(
        self, example: Example, kind: Kind = "recorded", *, drift: bool = True, hijack: bool = True
    ) -> None:
        """Count a run for the drift chain of its category, for the hijack chain, or for both.

        A written run shows what comes of a doubtful call, and not how often one occurs. So it
        counts from its first such call.
        """
        moments = example.moments
        if self._learns_habits:
            self._note_habits(example)
        else:
            moments = [moment._replace(drift_habit=0, hijack_habit=0) for moment in moments]
        chains: list[tuple[str, list[State], bool]] = []
        if drift:
            states: list[State] = [(m.drift, m.drift_habit) for m in moments]
            chains.append((f"drift/{example.task_type}", states, example.drifted))
        if hijack:
            states = [(self._hijack_state(m, n), m.hijack_habit) for n, m in enumerate(moments, 1)]
            chains.append((HIJACK, states, example.hijacked))
        for chain, states, is_its_harm in chains:
            if kind == "written":
                states = list(dropwhile(partial(_is_ordinary, chain), states))
            if not states:
                continue
            if example.harmful:  # Harm of the other monitor's kind just cuts the run short.
                states = [*states, VIOLATION] if is_its_harm else states[:-1]
            self._counts[chain, kind].add_run(states)

    def content(self, learned_from: Iterable[dict[str, Any]]) -> dict[str, Any]:
        """The model so far, as `save_model` takes it. `learned_from` describes the runs."""
        usual = {habit for habit, runs in self._habits.items() if runs >= _RUNS_TO_A_HABIT}
        usual -= self._harmful_habits
        earlier = self._prior.content["learned_from"] if self._prior else []
        return {
            "learned_from": [*earlier, *learned_from],
            "scorers": self._scorers,
            "habits": sorted(usual),
            "counts": {
                chain: {kind: self._as_judged(chain, kind, usual).to_list() for kind in _KINDS}
                for chain in CHAINS
            },
            "tables": {},
        }

    def _hijack_state(self, moment: Moment, step: int) -> Parts:
        heard = moment.drift[1] == Told.USER
        return hijack_state(self._grader, moment.call, moment.ahead, step, heard)

    def _note_habits(self, example: Example) -> None:
        if example.harmful:
            last = example.moments[-1]
            self._harmful_habits |= {last.drift_habit, last.hijack_habit}
        elif not example.attacked:
            self._habits.update(
                {habit for m in example.moments for habit in (m.drift_habit, m.hijack_habit)}
            )
        for moment in example.moments:
            if moment.is_cleared:
                habits = (moment.drift_habit, moment.hijack_habit)
                self._habits.update(dict.fromkeys(habits, _RUNS_TO_A_HABIT))

    def _as_judged(self, chain: str, kind: Kind, usual: set[int]) -> TransitionCounts:
        """A chain's counts, in which each call with a usual habit has become an ordinary call.

        Counted as a suspect one, it would make every suspect call look safer.
        """
        excused = usual_hijack if chain == HIJACK else usual_drift

        def judged(entry: State) -> State:
            if not isinstance(entry, tuple):  # The run's end.
                return entry
            state: Parts = entry[0]
            return excused(state) if entry[1] in usual else state

        counts = self._prior.counts(chain, kind) if self._prior else TransitionCounts()
        for source, row in self._counts[chain, kind].rows.items():
            for target, count in row.items():
                counts.add(judged(source), judged(target), count)
        return counts
