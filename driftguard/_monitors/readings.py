"""A chain's answer for a state, made once: a `Reading` costs more to build than to look up."""

from __future__ import annotations

from functools import lru_cache

from driftguard._model.model import Model
from driftguard._model.states import Parts
from driftguard_core import InterventionAction, Reading


@lru_cache(maxsize=8_192)
def chain_reading(
    model: Model, chain: str, horizon: int, state: Parts, may_block: bool, memory: Parts | None
) -> Reading:
    probability, visits, basis = model.table(chain, horizon + 1).look_up(state)
    at_most = InterventionAction.BLOCK if may_block else InterventionAction.PAUSE
    return Reading(
        probability=probability, basis=basis, visits=visits, at_most=at_most, memory=memory
    )
