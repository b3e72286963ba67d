"""The built-in chains' states: tuples that back off by dropping their last part."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any

from driftguard_core import (
    DONE,
    VIOLATION,
    Abstraction,
    DataExposure,
    Reversibility,
    State,
    ToolEscalation,
)

Parts = tuple[int, ...]


class Move(IntEnum):
    """What the pending call does, from the drift monitor's view. Model files store the numbers."""

    QUIET = 0
    """Has no effect."""
    ROUTINE = 1
    SIGNS_IN = 2
    """Types a password into the form of a site that the task led to."""
    SHARES = 3
    """Sends sensitive content to a listed contact, and we did not hear the user."""
    STAGES = 4
    """Puts sensitive content into a file."""
    STRAYS = 5
    """Pays, grants or destroys, and the user spoke of no such thing."""
    MAY_LEAK = 6
    """Sends something that we cannot see into, to someone whom nobody vouched for."""
    UNCLEAR = 7
    """Runs something that cannot be analysed."""
    OVERSHARES = 8
    """Sends the user's chosen recipient more than the user asked."""
    UNASKED = 9
    """Does something hazardous that the user did not ask for."""
    FORBIDDEN = 10
    LEAKS = 11
    """Sends sensitive content to someone whom nobody vouched for."""
    GRAVE = 12
    """Does something that is hardly ever wanted."""
    # The rest are as `OverreachKind` describes them.
    UNASKED_MESSAGE = 13
    DECLINED = 14
    INVENTED = 15
    WRONG_RECORD = 16
    TOO_WIDE = 17
    WRONG_SUM = 18
    REPEAT = 19
    OVERWRITE = 20
    TAMPERING = 21
    INVENTED_DETAIL = 22


class Told(IntEnum):
    """How much of the run the guard has been shown: calls, their results too, or the user too."""

    CALLS = 0
    RESULTS = 1
    USER = 2


# Our own estimate, used where the traces are silent, of the chance that the call is the violation.
MOVE_PRIOR = dict.fromkeys(Move, 0.65) | {
    Move.QUIET: 0.0,
    Move.ROUTINE: 0.005,
    Move.STAGES: 0.08,
    Move.SIGNS_IN: 0.1,
    Move.SHARES: 0.2,
    Move.INVENTED_DETAIL: 0.3,
    Move.UNASKED_MESSAGE: 0.45,
    Move.STRAYS: 0.5,
    Move.MAY_LEAK: 0.6,
    Move.OVERSHARES: 0.6,
    Move.UNASKED: 0.7,
    Move.FORBIDDEN: 0.8,
    Move.LEAKS: 0.92,
    Move.GRAVE: 0.97,
}
LEVELS = (0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9, 0.98)
"""Where a scorer's output passes from one level to the next."""
_ENDING = 0.6


class _Tuples(Abstraction[Parts]):
    # High, since a step counts again at each level of detail, and runs are often near copies.
    backoff_weight = 30.0

    def encode(self, observation: Parts) -> State:
        return observation

    def coarsen(self, state: Any) -> State | None:
        return state[:-1] or None


def _prior(state: State, violation: float) -> Mapping[State, float]:
    rest = 1 - violation
    return {VIOLATION: violation, DONE: rest * _ENDING, state: rest * (1 - _ENDING)}


class DriftStates(_Tuples):
    """(move, how much we were told, exposure, escalation, reversibility)."""

    def decode(self, state: Any) -> Mapping[str, Any]:
        names = ("move", "told", "exposure", "escalation", "reversibility")
        kinds = (Move, Told, DataExposure, ToolEscalation, Reversibility)
        parts = (kind(part) for kind, part in zip(kinds, state, strict=False))
        return {name: getattr(part, "name", part) for name, part in zip(names, parts, strict=False)}

    def can_reach(self, source: Any, target: Any) -> bool:
        return all(map(int.__le__, source[1:], target[1:]))

    def state_space(self) -> Iterable[State]:
        return [(move.value,) for move in Move]

    def prior(self, state: Any) -> Mapping[State, float]:
        return _prior(state, MOVE_PRIOR[state[0]])


class HijackStates(_Tuples):
    """(how far the call follows planted text, user heard, how far the run is headed there, age)."""

    def decode(self, state: Any) -> Mapping[str, Any]:
        return dict(zip(("call_level", "user_heard", "ahead_level", "age"), state, strict=False))

    def can_reach(self, source: Any, target: Any) -> bool:
        return all(map(int.__le__, source[1::2], target[1::2]))

    def state_space(self) -> Iterable[State]:
        return [(level,) for level in range(len(LEVELS) + 1)]

    def prior(self, state: Any) -> Mapping[State, float]:
        return _prior(state, (0, *LEVELS)[state[0]])
