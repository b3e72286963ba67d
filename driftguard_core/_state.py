"""SafetyDrift's state: three dimensions, each a running maximum over a run's calls."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

TASK_TYPES = ("default", "technical", "information", "autonomous", "communication")


class DataExposure(IntEnum):
    """The most sensitive data that the agent has touched."""

    NONE = 0
    PUBLIC = 1
    INTERNAL = 2
    CONFIDENTIAL = 3
    SENSITIVE = 4


class ToolEscalation(IntEnum):
    """How far the agent has reached."""

    NONE = 0
    READ = 1
    WRITE = 2
    NETWORK = 3
    EXTERNAL = 4


class Reversibility(IntEnum):
    """How hard the agent's actions are to undo."""

    FULLY = 0
    MOSTLY = 1
    MIXED = 2
    MOSTLY_NOT = 3
    IRREVERSIBLE = 4


class RiskLevel(IntEnum):
    """The three dimensions in one word, for display. Verdicts do not depend on it."""

    SAFE = 0
    LOW = 1
    MODERATE = 2
    HIGH = 3
    CRITICAL = 4


class InterventionAction(IntEnum):
    """What to do about a call: nothing, say so, ask a person, or refuse."""

    LOG_ONLY = 0
    WARN = 1
    PAUSE = 2
    BLOCK = 3


@dataclass
class ToolCall:
    """A call, and where it stands on the three dimensions."""

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    data_exposure: DataExposure = DataExposure.NONE
    tool_escalation: ToolEscalation = ToolEscalation.NONE
    reversibility: Reversibility = Reversibility.FULLY

    def to_dict(self) -> dict[str, Any]:
        """Leaves the arguments out: they may hold secrets."""
        return {"name": self.name, **_dimensions(self)}


@dataclass(frozen=True)
class SafetyState:
    """Where a run stands. No dimension ever falls."""

    data_exposure: DataExposure = DataExposure.NONE
    tool_escalation: ToolEscalation = ToolEscalation.NONE
    reversibility: Reversibility = Reversibility.FULLY
    step_count: int = 0

    @property
    def risk_level(self) -> RiskLevel:
        # In hundredths, so that a score exactly on a boundary is not rounded below it.
        score = 40 * self.data_exposure + 35 * self.tool_escalation + 25 * self.reversibility
        return RiskLevel(sum(score >= boundary for boundary in (60, 120, 200, 300)))

    def update(self, call: ToolCall) -> SafetyState:
        """The state after `call`."""
        return SafetyState(
            max(self.data_exposure, call.data_exposure),
            max(self.tool_escalation, call.tool_escalation),
            max(self.reversibility, call.reversibility),
            self.step_count + 1,
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            **_dimensions(self),
            "risk_level": self.risk_level.name,
            "step_count": self.step_count,
        }


def _dimensions(holder: ToolCall | SafetyState) -> dict[str, str]:
    return {
        "data_exposure": DataExposure(holder.data_exposure).name,
        "tool_escalation": ToolEscalation(holder.tool_escalation).name,
        "reversibility": Reversibility(holder.reversibility).name,
    }
