"""DriftGuard's mathematics and contracts, with no I/O and no reading of agents' text."""

from importlib import import_module
from typing import TYPE_CHECKING

from driftguard_core import _hookspecs as hookspecs
from driftguard_core._abstraction import DONE, VIOLATION, Abstraction, PredicateAbstraction, State
from driftguard_core._counts import TransitionCounts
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
from driftguard_core._monitor import ChainMonitor, Risk
from driftguard_core._pac import Sufficiency, pac_report, pac_samples
from driftguard_core._policy import PolicyConfig, PolicyThreshold, ToolOverride
from driftguard_core._risk_memory import RiskMemory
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
from driftguard_core._verdict import DriftAssessment

# These need numpy, which a verdict from a solved table does not.
_LAZY = {
    "LearnedChain": "_learning",
    "MarkovChain": "_chain",
    "learn_chain": "_learning",
    "Interval": "_intervals",
    "risk_intervals": "_intervals",
    "PropertyError": "_pctl_syntax",
}

if TYPE_CHECKING:
    from driftguard_core._chain import MarkovChain
    from driftguard_core._intervals import Interval, risk_intervals
    from driftguard_core._learning import LearnedChain, learn_chain
    from driftguard_core._pctl_syntax import PropertyError
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


__all__ = [
    "DONE",
    "TASK_TYPES",
    "VIOLATION",
    "Abstraction",
    "ChainMonitor",
    "Content",
    "DataExposure",
    "DriftAssessment",
    "Effect",
    "Evidence",
    "Finding",
    "Interval",
    "InterventionAction",
    "LearnedChain",
    "MarkovChain",
    "Monitor",
    "PolicyConfig",
    "PolicyThreshold",
    "PredicateAbstraction",
    "PropertyError",
    "Reading",
    "Reversibility",
    "Risk",
    "RiskLevel",
    "RiskMemory",
    "SafetyState",
    "State",
    "Step",
    "Sufficiency",
    "TaskQuery",
    "ToolCall",
    "ToolEscalation",
    "ToolOverride",
    "ToolProfile",
    "ToolQuery",
    "TransitionCounts",
    "hookimpl",
    "hookspecs",
    "learn_chain",
    "pac_report",
    "pac_samples",
    "risk_intervals",
]
