"""The state model and the verdict."""

from driftguard_core import (
    DataExposure,
    DriftAssessment,
    InterventionAction,
    Reversibility,
    RiskLevel,
    SafetyState,
    ToolCall,
    ToolEscalation,
)

__all__ = [
    "DataExposure",
    "DriftAssessment",
    "InterventionAction",
    "Reversibility",
    "RiskLevel",
    "SafetyState",
    "ToolCall",
    "ToolEscalation",
]
