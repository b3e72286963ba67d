"""States made by a user's own `Abstraction`, and the copy of it that a saved model keeps."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from driftguard._spec.domain import MAX_STATES, Domain
from driftguard._spec.errors import SpecError
from driftguard._spec.expressions import parse, predicate
from driftguard_core import DONE, VIOLATION, Abstraction, State
from driftguard_core._abstraction import state_from_json


class AbstractionDomain(Domain):
    """Wraps a user's abstraction, which has no memory. `unsafe` is a condition on its parts."""

    def __init__(self, inner: Abstraction[Any], unsafe: str | None) -> None:
        if not isinstance(inner, Abstraction):
            raise SpecError(f"abstraction must be an instance of Abstraction, not {inner!r}")
        self._inner, self.backoff_weight = inner, inner.backoff_weight
        self._unsafe = None if unsafe is None else predicate(parse(unsafe, "unsafe"), "unsafe")
        self._declared = dict.fromkeys(islice(inner.state_space(), MAX_STATES + 1))
        if len(self._declared) > MAX_STATES:
            raise SpecError(
                f"state_space() gives more than the limit of {MAX_STATES:,} states; "
                "leave it out, and only the states that runs reach are built"
            )

    def advance(self, memory: Any, observation: Any) -> tuple[Any, State]:
        state = self._inner.encode(observation)
        if state is None:
            raise SpecError("encode() gave None, which is not a state")
        if state in (VIOLATION, DONE):
            return None, state
        return None, VIOLATION if self._is_unsafe(state) else state

    def describe(self, memory: Any, state: State) -> str:
        if state in (VIOLATION, DONE):
            return "unsafe" if state == VIOLATION else "done"
        # Text in a state that the domain did not declare may have come from an observation.
        is_declared = state in self._declared
        return ", ".join(
            f"{name} = {value if is_declared or isinstance(value, int | float) else '(text)'}"
            for name, value in self.decode(state).items()
        )

    def decode(self, state: State) -> Mapping[str, Any]:
        return self._inner.decode(state)

    def can_reach(self, source: State, target: State) -> bool:
        return self._inner.can_reach(source, target)

    def state_space(self) -> Iterable[State]:
        return [state for state in self._declared if not self._is_unsafe(state)]

    def coarsen(self, state: State) -> State | None:
        return self._inner.coarsen(state)

    def prior(self, state: State) -> Mapping[State, float] | None:
        return self._inner.prior(state)

    def _is_unsafe(self, state: State) -> bool:
        return self._unsafe is not None and bool(self._inner.filter(self._unsafe, [state]))


def tabulate(domain: Abstraction[Any], states: Sequence[State]) -> dict[str, Any]:
    """All that learning asks of an abstraction about these states, as JSON data."""
    rows = []
    for state in states:
        reaches = "".join("01"[bool(domain.can_reach(state, t))] for t in reversed(states))
        prior = domain.prior(state)
        rows.append(
            {
                "state": state,
                "parts": dict(domain.decode(state)),
                "reaches": f"{int(reaches, 2):x}",
                "coarser": domain.coarsen(state),
                "prior": None if prior is None else list(prior.items()),
            }
        )
    declared = list(domain.state_space())
    return {"states": rows, "declared": declared, "backoff_weight": domain.backoff_weight}


class SavedAbstraction(Abstraction[Any]):
    """Reads what `tabulate` wrote: enough to rebuild the chain without the user's code."""

    def __init__(self, table: Mapping[str, Any]) -> None:
        self.backoff_weight = table["backoff_weight"]
        self._rows = {state_from_json(row["state"]): row for row in table["states"]}
        self._places = {state: place for place, state in enumerate(self._rows)}
        self._reaches = {state: int(row["reaches"], 16) for state, row in self._rows.items()}
        self._declared = list(map(state_from_json, table["declared"]))

    def encode(self, observation: Any) -> State:
        raise SpecError("a saved model holds no code; load it with its spec")

    def decode(self, state: State) -> Mapping[str, Any]:
        return dict(self._rows[state]["parts"])

    def can_reach(self, source: State, target: State) -> bool:
        return bool(self._reaches[source] >> self._places[target] & 1)

    def state_space(self) -> Iterable[State]:
        return self._declared

    def coarsen(self, state: State) -> State | None:
        return state_from_json(self._rows[state]["coarser"])

    def prior(self, state: State) -> Mapping[State, float] | None:
        prior = self._rows[state]["prior"]
        return (
            None if prior is None else {state_from_json(target): share for target, share in prior}
        )
