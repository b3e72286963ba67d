"""Where a call or a run stands on SafetyDrift's three dimensions, as plain numbers."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

from driftguard_core import DataExposure, Reversibility, SafetyState, ToolCall, ToolEscalation


class CallLevels(NamedTuple):
    exposure: int = 0
    escalation: int = 0
    reversibility: int = 0

    def as_tool_call(self, name: str, arguments: dict[str, Any]) -> ToolCall:
        return ToolCall(name, arguments, *_as_enums(*self))


class RunLevels(NamedTuple):
    """The highest levels of a run's calls, and how many calls those were."""

    exposure: int = 0
    escalation: int = 0
    reversibility: int = 0
    steps: int = 0

    def after(self, call: CallLevels) -> RunLevels:
        return RunLevels(
            max(self.exposure, call.exposure),
            max(self.escalation, call.escalation),
            max(self.reversibility, call.reversibility),
            self.steps + 1,
        )

    def exposed_to(self, exposure: int) -> RunLevels:
        return self._replace(exposure=exposure) if exposure > self.exposure else self

    def as_state(self) -> SafetyState:
        return _as_state(*self)


@lru_cache(maxsize=1024)
def _as_state(exposure: int, escalation: int, reversibility: int, steps: int) -> SafetyState:
    return SafetyState(*_as_enums(exposure, escalation, reversibility), steps)


@lru_cache(maxsize=128)
def _as_enums(
    exposure: int, escalation: int, reversibility: int
) -> tuple[DataExposure, ToolEscalation, Reversibility]:
    return DataExposure(exposure), ToolEscalation(escalation), Reversibility(reversibility)
