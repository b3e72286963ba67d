"""What the two monitors that rest on a chain share: from a state to a reading."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from driftguard._model.file import load_model
from driftguard._model.model import Model
from driftguard._model.states import Parts
from driftguard_core import Evidence, InterventionAction, PolicyConfig, Reading

_UPPER_END = Evidence(text="is judged by the upper end of its risk's 95% interval (upper_bound)")


class Chains:
    def __init__(self, config: PolicyConfig, model: Model | None = None) -> None:
        """`model` stands in for the one that the settings name."""
        model = model or load_model(config.model)
        self.model = model.upper if config.upper_bound else model
        self._notes = (_UPPER_END,) if config.upper_bound else ()
        alerts = (t for t in config.thresholds if t.action >= InterventionAction.WARN)
        self._explain_from = min((t.prob_threshold for t in alerts), default=1.0)

    def reading(
        self,
        chain: str,
        horizon: int,
        states: tuple[Parts, ...],
        explain: Callable[[], tuple[Evidence, ...]],
        *,
        at_most: InterventionAction,
        memory: Parts | None = None,
    ) -> Reading:
        """The highest risk among `states`. `explain` is called only if it will be reported."""
        reading = _reading(self.model, chain, horizon, states, at_most, memory)
        if (reading.probability or 0) < self._explain_from:
            return reading
        return replace(reading, evidence=(*explain(), *self._notes))


@lru_cache(maxsize=8_192)
def _reading(
    model: Model,
    chain: str,
    horizon: int,
    states: tuple[Parts, ...],
    at_most: InterventionAction,
    memory: Parts | None,
) -> Reading:
    risks = map(model.table(chain, horizon + 1).look_up, states)
    probability, visits, basis = max(risks, key=lambda risk: risk.probability)
    return Reading(
        probability=probability,
        basis=basis,
        visits=visits,
        at_most=at_most,
        memory=memory,
        yields_to_approval=True,
    )
