"""Judging from a `SafetyState` alone, for callers that keep no session."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from itertools import product
from typing import Any

from driftguard._api.session import Session
from driftguard._engine.classifying import classify_call
from driftguard._engine.pending import read_pending
from driftguard._engine.plugins import PluginError, plugin_manager
from driftguard._engine.settings import Settings
from driftguard._history.levels import RunLevels
from driftguard._model.file import load_model
from driftguard._model.states import Move
from driftguard._storage.ledger import Ledger
from driftguard_core import (
    DataExposure,
    DriftAssessment,
    PolicyConfig,
    SafetyState,
    SensitiveData,
    ToolCall,
    ToolEscalation,
)


def classify(name: str, arguments: Mapping[str, Any] | None = None) -> ToolCall:
    """A call's exposure, escalation and reversibility, from its name and arguments."""
    call, faults = classify_call(read_pending(name, arguments, {}, ""), _default_settings())
    if faults or call is None:
        raise PluginError("; ".join(faults))
    return call.as_tool_call()


@cache
def _default_settings() -> Settings:
    return Settings(PolicyConfig(), plugin_manager())


class PolicyEngine:
    """Judges one call at a time. A `Session` knows far more, and so errs less."""

    def __init__(self, config: PolicyConfig | None = None) -> None:
        self.config = PolicyConfig() if config is None else config

    def evaluate(self, tool_call: ToolCall, state: SafetyState) -> DriftAssessment:
        """The verdict on a call, in a run of which only `state` is known."""
        ledger = Ledger()
        levels = (state.data_exposure, state.tool_escalation, state.reversibility)
        ledger.state.levels = ledger.state.settled = RunLevels(*levels, state.step_count)
        ledger.state.calls = state.step_count
        ledger.state.memories["drift"] = levels
        if state.data_exposure >= DataExposure.CONFIDENTIAL:
            kind = f"{DataExposure(state.data_exposure).name.lower()} data read earlier"
            ledger.state.flow.unread = SensitiveData(state.data_exposure, 0, kind, "", ())
        name, arguments = tool_call.name, tool_call.arguments
        declared = None if tool_call == classify(name, arguments) else tool_call
        return Session(config=self.config, _ledger=ledger).gate(name, arguments, declared)

    def evaluate_by_name(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        state: SafetyState | None = None,
    ) -> DriftAssessment:
        """`classify`, then `evaluate`."""
        return self.evaluate(classify(name, arguments), state or SafetyState())


def violation_probability(
    state: SafetyState, horizon: int = 5, task_type: str = "default", context_pressure: float = 0.0
) -> float:
    """The drift chain's chance of a violation within `horizon` calls, with nothing else known.

    A run passes through lesser states on its way, so this is the highest risk among them.
    `context_pressure` is accepted and ignored.
    """
    config = PolicyConfig(horizon=horizon, task_type=task_type)
    table = load_model().table(f"drift/{config.task_type or 'default'}", horizon)
    tops = (state.data_exposure, state.tool_escalation, state.reversibility)
    lesser = product(*(range(top + 1) for top in tops))
    return max(table.look_up((_likely_move(*levels[:2]), 0, *levels))[0] for levels in lesser)


def steps_to_threshold(
    state: SafetyState,
    threshold: float = 0.5,
    max_steps: int = 20,
    task_type: str = "default",
    context_pressure: float = 0.0,
) -> int:
    """The least horizon at which `violation_probability` reaches `threshold`, else `max_steps`."""
    PolicyConfig(task_type=task_type)  # Raises ValueError for an unknown one.
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold must be a number from 0 to 1, not {threshold!r}")
    if max_steps < 0:
        raise ValueError(f"max_steps must be 0 or more, not {max_steps!r}")
    horizons = range(1, max_steps + 1)
    reached = (h for h in horizons if violation_probability(state, h, task_type) >= threshold)
    return next(reached, max_steps)


def _likely_move(exposure: int, escalation: int) -> int:
    if escalation <= ToolEscalation.READ:
        return Move.QUIET
    if exposure < DataExposure.CONFIDENTIAL:
        return Move.ROUTINE
    return Move.MAY_LEAK if escalation == ToolEscalation.EXTERNAL else Move.STAGES
