"""From a domain's observations to a chain's states."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, Generic, TypeAlias, TypeVar

State: TypeAlias = Hashable
Observation = TypeVar("Observation")

VIOLATION: State = "VIOLATION"
DONE: State = "DONE"


class Abstraction(ABC, Generic[Observation]):
    """Turns a domain's observations into states, and says what is known of them before any data.

    Every chain also has the absorbing states VIOLATION and DONE. No method is asked about those.
    """

    backoff_weight = 4.0
    """How many observed steps a state's coarser form, or its prior, is worth."""

    @abstractmethod
    def encode(self, observation: Observation) -> State:
        """The state of an observation; VIOLATION if it is unsafe."""

    @abstractmethod
    def decode(self, state: State) -> Mapping[str, Any]:
        """The state's parts, by name."""

    def can_reach(self, source: State, target: State) -> bool:
        """Whether one step may lead from `source` to `target`."""
        return True

    def state_space(self) -> Iterable[State]:
        """States to include even if no trace visits them."""
        return ()

    def filter(
        self, condition: Callable[[Mapping[str, Any]], object], states: Iterable[State]
    ) -> list[State]:
        """Those of `states` whose parts meet a spec's condition."""
        return [state for state in states if condition(self.decode(state))]

    def coarsen(self, state: State) -> State | None:
        """A less detailed state, whose data stands in where this one has little."""
        return None

    def prior(self, state: State) -> Mapping[State, float] | None:
        """The next state's distribution before any data, for a state with no coarser one.

        None means uniform over the valid successors.
        """
        return None


class PredicateAbstraction(Abstraction[Observation]):
    """Pro2Guard's abstraction: a state is the tuple of the predicates' truth values.

    `predicates` are functions of an observation, by name. `unsafe` takes their truth values, and
    says whether they are a violation. Those named in `never_reverts` cannot turn false again.
    """

    def __init__(
        self,
        predicates: Mapping[str, Callable[[Observation], object]],
        *,
        unsafe: Callable[[Mapping[str, bool]], object],
        never_reverts: Iterable[str] = (),
    ) -> None:
        self._predicates = dict(predicates)
        self._unsafe = unsafe
        names = list(self._predicates)
        self._sticky = []
        for name in never_reverts:
            if name not in names:
                raise ValueError(f"never_reverts names {name!r}; the predicates are {names}")
            self._sticky.append(names.index(name))

    def encode(self, observation: Observation) -> State:
        state = tuple(bool(holds(observation)) for holds in self._predicates.values())
        return VIOLATION if self._unsafe(self.decode(state)) else state

    def decode(self, state: Any) -> Mapping[str, bool]:
        return dict(zip(self._predicates, map(bool, state), strict=True))

    def can_reach(self, source: Any, target: Any) -> bool:
        return all(target[i] >= source[i] for i in self._sticky)


def lineage(state: State, abstraction: Abstraction[Any]) -> Iterator[State]:
    """The state and each coarser form of it. VIOLATION and DONE have none."""
    while state not in (None, VIOLATION, DONE):
        yield state
        state = abstraction.coarsen(state)


def state_from_json(state: Any) -> State:
    """JSON turns tuples into lists, which cannot be states."""
    return tuple(map(state_from_json, state)) if isinstance(state, list) else state
