"""Your own domain: say what is unsafe, learn from runs, and intervene ahead of time."""

from driftguard._spec.errors import SpecError
from driftguard._spec.model import SpecModel
from driftguard._spec.monitor import SpecMonitor, SpecRun, SpecVerdict
from driftguard._spec.predicates import TimedRule
from driftguard._spec.spec import Spec
from driftguard_core import DONE, VIOLATION, Abstraction

__all__ = [
    "DONE",
    "VIOLATION",
    "Abstraction",
    "Spec",
    "SpecError",
    "SpecModel",
    "SpecMonitor",
    "SpecRun",
    "SpecVerdict",
    "TimedRule",
]
