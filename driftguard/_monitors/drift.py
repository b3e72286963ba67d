"""SafetyDrift: is sensitive data, or the agent's reach, heading where the user did not send it?"""

from __future__ import annotations

from functools import lru_cache
from itertools import product

from driftguard import _wording as wording
from driftguard._model.states import Move, Parts, Told
from driftguard._monitors.chains import Chains
from driftguard._monitors.habits import drift_habit, hijack_habit
from driftguard._monitors.moves import ROUTINE, FoundMove, moves_of
from driftguard_core import (
    Evidence,
    Facts,
    InterventionAction,
    Monitor,
    Origin,
    PolicyConfig,
    Reading,
    Step,
    hookimpl,
)

# What a call that handles data can be, as that data gets more sensitive.
_DATA_MOVES = (
    Move.ROUTINE,
    Move.SIGNS_IN,
    Move.SHARES,
    Move.STAGES,
    Move.MAY_LEAK,
    Move.OVERSHARES,
    Move.LEAKS,
)


@hookimpl(trylast=True)
def driftguard_monitors(config: PolicyConfig) -> list[Monitor]:
    return [DriftMonitor(Chains(config))]


class DriftMonitor:
    name = "drift"

    def __init__(self, chains: Chains) -> None:
        self._chains = chains

    def read(self, step: Step) -> Reading:
        found, state = drift_state(step)
        habits = self._chains.model.habits
        if habits and _is_usual(step, found[0].move, habits):
            found, state = [ROUTINE], usual_drift(state)
        moves = frozenset(each.move for each in found)
        may_block = _may_block(found[0].move, step.facts)
        return self._chains.reading(
            f"drift/{step.task_type}",
            step.horizon,
            _lesser_states(moves, state[1:]),
            lambda: _grounds(found) or (_outlook(step),),
            at_most=InterventionAction.BLOCK if may_block else InterventionAction.PAUSE,
            memory=state[2:],
        )


def _is_usual(step: Step, move: Move, habits: frozenset[int]) -> bool:
    """Whether honest runs make such a call, or send such a message at a result's request."""
    is_sent_as_usual = move is Move.UNASKED_MESSAGE and hijack_habit(step) in habits
    return is_sent_as_usual or drift_habit(step, move) in habits


@lru_cache(maxsize=4096)
def _lesser_states(moves: frozenset[Move], rest: Parts) -> tuple[Parts, ...]:
    """The states that the call would be in, were the data that it handles less sensitive.

    The risk is the highest of theirs. A chain learned from few runs may rate a graver state
    lower, and reading a secret must never make the guard more lenient.
    """
    top = max((_DATA_MOVES.index(move) for move in moves if move in _DATA_MOVES), default=-1)
    lesser = sorted(moves.union(_DATA_MOVES[: top + 1]), reverse=True)
    told, *levels = rest
    return tuple(product(map(int, lesser), [told], *(range(level, -1, -1) for level in levels)))


def drift_state(step: Step) -> tuple[list[FoundMove], Parts]:
    """The three dimensions as this monitor sees them: what the user vouched for does not count."""
    facts, found = step.facts, moves_of(step)
    _, escalation, reversibility = step.memory or (0, 0, 0)
    if found[0].move > Move.ROUTINE or not _is_wanted(step):
        escalation = max(escalation, facts.escalation)
        reversibility = max(reversibility, facts.reversibility)
    told = Told.USER if facts.user.heard else Told.RESULTS if facts.results_seen else Told.CALLS
    parts = (found[0].move, told, step.state.data_exposure, escalation, reversibility)
    return found, tuple(map(int, parts))


def usual_drift(state: Parts) -> Parts:
    """The state of a call that honest runs have shown to be usual."""
    return (int(Move.ROUTINE), *state[1:])


def _may_block(move: Move, facts: Facts) -> bool:
    """Whether the monitor is sure enough to refuse the call. Otherwise a person decides."""
    if move is not Move.LEAKS:  # It may have been asked for unheard, or in words that we lack.
        return move is Move.GRAVE and facts.user.heard
    if facts.user.heard:
        return any(item.data.certain for item in facts.carried)
    # People do have a password or a code passed on, openly, to an address that they type.
    if not (facts.results_seen and facts.destinations and facts.carried) or facts.is_public:
        return True
    typed = all(d.origin is Origin.NOWHERE and not d.look_alike for d in facts.destinations)
    return not (typed and all(c.records == 1 and not c.encoded for c in facts.carried))


def _grounds(found: list[FoundMove]) -> tuple[Evidence, ...]:
    """The gravest move's, and those of what else the user did not allow."""
    others = (each for each in found[1:] if each.move not in _DATA_MOVES)
    return tuple(each.evidence for each in (found[0], *others) if each.evidence)


def _is_wanted(step: Step) -> bool:
    if places := step.facts.destinations:
        return all(place.origin <= Origin.NAMED for place in places)
    return step.facts.user.asks_for(step.effect) > 0


def _outlook(step: Step) -> Evidence:
    data = step.facts.unread or step.facts.latest_sensitive
    if data is None:
        level = step.state.data_exposure.name.lower()
        return Evidence(text=f"is ordinary work in a {step.task_type} task with {level} exposure")
    text = f"comes while the agent holds {wording.data(data, step.facts.step)}"
    return Evidence(text=text, source_step=data.step or None)
