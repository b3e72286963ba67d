"""States as a person reads them. It needs no numpy."""

from __future__ import annotations

from typing import Any

from driftguard_core import DONE, VIOLATION, Abstraction, State
from driftguard_core._abstraction import lineage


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
    """A state's levels of detail: 1 if it has no coarser form, and 0 for VIOLATION and DONE."""
    return len(list(lineage(state, abstraction)))


def natural_order(state: State) -> tuple[Any, ...]:
    """A key that sorts states part by part, and numbers as numbers."""
    parts = state if isinstance(state, tuple) else (state,)
    return tuple((0, part) if isinstance(part, int) else (1, repr(part)) for part in parts)
