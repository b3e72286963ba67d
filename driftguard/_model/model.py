"""A model: two scorers, the chains' counts, and the tables solved from them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from driftguard._model.scorer import Scorer
from driftguard._model.states import DriftStates, HijackStates, Parts
from driftguard_core import TASK_TYPES, Abstraction, ChainMonitor, Risk, State, TransitionCounts

if TYPE_CHECKING:
    from driftguard_core import LearnedChain

HIJACK = "hijack"
CHAINS = (HIJACK, *(f"drift/{task}" for task in TASK_TYPES))
SHIPPED_STEPS = 6
"""The file holds tables for the default horizon, so that a first verdict needs no numpy."""
_ENOUGH_VISITS = 5


class Estimate(NamedTuple):
    """A state's risk, with how many steps of what kind of data stand behind it."""

    probability: float
    visits: int
    basis: Any


class Table(NamedTuple):
    """A chain, solved for one horizon."""

    monitor: ChainMonitor[Parts]
    bases: Mapping[State, Any]

    def look_up(self, state: Parts) -> Estimate:
        risk = self.monitor.risk_of(state)
        basis = next((self.bases[s] for s in _lineage(state) if s in self.bases), "prior")
        return Estimate(risk.probability, risk.visits, basis)


class Model:
    """`content` is the body of a model file; see docs/concepts/model.md.

    Its counts may be given apart, as JSON, to be parsed when they are first needed.
    """

    def __init__(
        self,
        content: dict[str, Any],
        version: str = "",
        *,
        upper_bound: bool = False,
        counts: bytes = b"",
    ) -> None:
        self._content, self._counts = content, counts
        self.version = version
        self.call_scorer = Scorer(content["scorers"]["call"])
        self.ahead_scorer = Scorer(content["scorers"]["ahead"])
        self.habits: frozenset[int] = frozenset(content["habits"])
        self._tables: dict[tuple[str, int], Table] = {}
        self._upper_bound = upper_bound

    @cached_property
    def content(self) -> dict[str, Any]:
        late = {"counts": json.loads(self._counts)} if self._counts else {}
        return self._content | late

    @cached_property
    def upper(self) -> Model:
        """The same model, with tables of the upper ends of its risks' intervals."""
        return Model(self.content | {"tables": {}}, self.version, upper_bound=True)

    def abstraction(self, chain: str) -> Abstraction[Parts]:
        return HijackStates() if chain == HIJACK else DriftStates()

    def counts(self, chain: str, *kinds: str) -> TransitionCounts:
        """Of the "recorded" runs, the "written" ones, or by default both."""
        stored = self.content["counts"][chain]
        return TransitionCounts.from_list(row for kind in kinds or stored for row in stored[kind])

    def learned(self, chain: str) -> LearnedChain:
        from driftguard_core import learn_chain

        others = sum(map(self.counts, _related(chain)), TransitionCounts())
        return learn_chain(self.counts(chain), self.abstraction(chain), background=others)

    def table(self, chain: str, steps: int) -> Table:
        """Each state's chance of a violation within `steps` calls, the pending one included."""
        if (table := self._tables.get((chain, steps))) is None:
            rows = self._content["tables"].get(chain) if steps == SHIPPED_STEPS else None
            risks: dict[State, Risk] = {}
            bases: dict[State, Any] = {}
            for state, probability, visits, basis in rows or self.solve(chain, steps):
                risks[tuple(state)], bases[tuple(state)] = Risk(probability, visits), basis
            table = Table(ChainMonitor(self.abstraction(chain), risks), bases)
            self._tables[chain, steps] = table
        return table

    def solve(self, chain: str, steps: int) -> list[list[Any]]:
        """Rows of [state, risk, visits, basis]. The last two describe the nearest ample data."""
        solved = ChainMonitor.solve(
            self.abstraction(chain), self.learned(chain), steps, upper_bound=self._upper_bound
        ).table
        recorded: dict[State, int] = {}
        for name in (chain, *_related(chain)):
            counts = self.counts(name, "recorded")
            for state in counts.rows:
                for coarse in _lineage(state):
                    recorded[coarse] = recorded.get(coarse, 0) + counts.visits(state)
        rows = []
        for state in filter(lambda state: isinstance(state, tuple), solved):
            ample = next((s for s in _lineage(state) if solved[s].visits >= _ENOUGH_VISITS), None)
            visits = solved[ample].visits if ample else 0
            basis = "data" if 2 * recorded.get(ample, 0) >= visits else "model-written data"
            risk = round(solved[state].probability, 4)
            rows.append([state, risk, visits, basis if ample else "prior"])
        return rows


def _related(chain: str) -> list[str]:
    """A task category with little data leans on the others."""
    return [] if chain == HIJACK else [name for name in CHAINS if name not in (HIJACK, chain)]


def _lineage(state: Any) -> Iterator[State]:
    return (state[:size] for size in range(len(state), 0, -1))
