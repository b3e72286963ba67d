"""A solved chain: the risk of an observation is one look-up."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Generic, NamedTuple

from driftguard_core._abstraction import Abstraction, Observation, State

if TYPE_CHECKING:
    from driftguard_core._learning import LearnedChain


class Risk(NamedTuple):
    probability: float
    visits: int
    """The learned steps from the state that answered; 0 means that the number is a prior."""


class ChainMonitor(Generic[Observation]):
    """An abstraction, and a table of each state's risk. Using it needs no numpy."""

    def __init__(self, abstraction: Abstraction[Observation], table: Mapping[State, Risk]) -> None:
        self.abstraction = abstraction
        self.table = table

    @classmethod
    def solve(
        cls, abstraction: Abstraction[Observation], learned: LearnedChain, steps: int | None = None
    ) -> ChainMonitor[Observation]:
        """Tabulate the chance of VIOLATION within `steps` steps, or ever."""
        risks = map(Risk, learned.chain.reach("unsafe", steps).tolist(), learned.visits)
        return cls(abstraction, dict(zip(learned.states, risks, strict=True)))

    def risk(self, observation: Observation) -> Risk:
        return self.risk_of(self.abstraction.encode(observation))

    def risk_of(self, state: State) -> Risk:
        """A state never seen takes its nearest coarser state's risk, and failing that a coin's."""
        while state is not None:
            if (risk := self.table.get(state)) is not None:
                return risk
            state = self.abstraction.coarsen(state)
        return _UNKNOWN


# With nothing known, a run is as likely to end in VIOLATION as in DONE.
_UNKNOWN = Risk(0.5, 0)
