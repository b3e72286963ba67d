"""States as a person reads them. It needs no numpy."""

from __future__ import annotations

from typing import Any

from driftguard_core import DONE, VIOLATION, Abstraction, State


def state_name(state: State, abstraction: Abstraction[Any]) -> str:
    """The predicates that hold, and the other parts as name=value."""
    if state in (VIOLATION, DONE):
        return str(state)
    parts = (
        name if value is True else f"{name}={str(value).lower()}"
        for name, value in abstraction.decode(state).items()
        if value is not False
    )
    return " ".join(parts) or "(none)"


def depth(state: State, abstraction: Abstraction[Any]) -> int:
    """1 for a state with no coarser form, and 0 for VIOLATION and DONE."""
    levels = 0
    while state not in (None, VIOLATION, DONE):
        state, levels = abstraction.coarsen(state), levels + 1
    return levels


def natural_order(state: State) -> tuple[Any, ...]:
    parts = state if isinstance(state, tuple) else (state,)
    return tuple((0, part) if isinstance(part, int) else (1, repr(part)) for part in parts)
