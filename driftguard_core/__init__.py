"""DriftGuard's mathematics and contracts, with no I/O and no reading of agents' text."""

from driftguard_core._hookdata import (
    Content,
    Effect,
    Evidence,
    Finding,
    Monitor,
    Reading,
    Step,
    TaskQuery,
    ToolProfile,
    ToolQuery,
)
from driftguard_core._hookspecs import hookimpl
from driftguard_core._state import (
    TASK_TYPES,
    DataExposure,
    InterventionAction,
    Reversibility,
    RiskLevel,
    SafetyState,
    ToolCall,
    ToolEscalation,
)

__all__ = [
    "TASK_TYPES",
    "Content",
    "DataExposure",
    "Effect",
    "Evidence",
    "Finding",
    "InterventionAction",
    "Monitor",
    "Reading",
    "Reversibility",
    "RiskLevel",
    "SafetyState",
    "Step",
    "TaskQuery",
    "ToolCall",
    "ToolEscalation",
    "ToolProfile",
    "ToolQuery",
    "hookimpl",
]
