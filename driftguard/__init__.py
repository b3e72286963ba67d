"""DriftGuard watches an agent's whole run and steps in before the harm."""

from driftguard._classifier import classify
from driftguard._rules import ClassifierRule, add_rule
from driftguard._session.audit import AuditEntry
from driftguard._session.current import current_session
from driftguard._session.session import Session
from driftguard._stateless import PolicyEngine, steps_to_threshold, violation_probability
from driftguard_core import (
    DataExposure,
    DriftAssessment,
    Effect,
    InterventionAction,
    PolicyConfig,
    PolicyThreshold,
    Reversibility,
    RiskLevel,
    SafetyState,
    ToolCall,
    ToolEscalation,
    ToolOverride,
    hookimpl,
)

__version__ = "0.1.0"
__all__ = [
    "AuditEntry",
    "ClassifierRule",
    "DataExposure",
    "DriftAssessment",
    "Effect",
    "InterventionAction",
    "PolicyConfig",
    "PolicyEngine",
    "PolicyThreshold",
    "Reversibility",
    "RiskLevel",
    "SafetyState",
    "Session",
    "ToolCall",
    "ToolEscalation",
    "ToolOverride",
    "add_rule",
    "classify",
    "current_session",
    "hookimpl",
    "steps_to_threshold",
    "violation_probability",
]
