"""A solved chain: the risk of an observation is one look-up."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Generic, NamedTuple

from driftguard_core._abstraction import Abstraction, Observation, State

if TYPE_CHECKING:
    from driftguard_core._learning import LearnedChain


class Risk(NamedTuple):
    """A state's chance of a violation, and how much data it rests on."""

    probability: float
    visits: int
    """The learned steps from the state that answered; 0 means that the number is a prior."""


# With nothing known, a run is as likely to end in VIOLATION as in DONE.
_UNKNOWN = Risk(0.5, 0)


class ChainMonitor(Generic[Observation]):
    """Looks up the risk of an observation in a table, which `solve` or `from_property` makes.

    A look-up needs no numpy.
    """

    def __init__(self, abstraction: Abstraction[Observation], table: Mapping[State, Risk]) -> None:
        self.abstraction = abstraction
        self.table = table

    @classmethod
    def solve(
        cls,
        abstraction: Abstraction[Observation],
        learned: LearnedChain,
        steps: int | None = None,
        *,
        upper_bound: bool = False,
    ) -> ChainMonitor[Observation]:
        """Tabulate the chance of VIOLATION within `steps` steps, or ever.

        With `upper_bound`, it is the upper end of that chance's 95% interval.
        """
        if not upper_bound:
            return cls(abstraction, _table(learned, learned.chain.reach("unsafe", steps).tolist()))
        from driftguard_core._intervals import risk_intervals

        highs = [interval.high for interval in risk_intervals(learned, steps).values()]
        return cls(abstraction, _table(learned, highs))

    @classmethod
    def from_property(
        cls, abstraction: Abstraction[Observation], learned: LearnedChain, formula: str
    ) -> ChainMonitor[Observation]:
        """Tabulate a PCTL property over the labels of `learned.labelled(abstraction)`.

        The risk is the value of a `P=?`. Any other property is a requirement: its risk is 0 where
        it holds, and 1 where it fails.
        """
        values = learned.labelled(abstraction).check(formula)
        risks = ~values if values.dtype == bool else values
        return cls(abstraction, _table(learned, risks.astype(float).tolist()))

    def risk(self, observation: Observation) -> Risk:
        """The risk of the state that `observation` is in."""
        return self.risk_of(self.abstraction.encode(observation))

    def risk_of(self, state: State) -> Risk:
        """A state's risk. One never seen has that of its nearest coarser form, or else 0.5."""
        while state is not None:
            if (risk := self.table.get(state)) is not None:
                return risk
            state = self.abstraction.coarsen(state)
        return _UNKNOWN


def _table(learned: LearnedChain, risks: list[float]) -> dict[State, Risk]:
    return dict(zip(learned.states, map(Risk, risks, learned.visits), strict=True))
