"""The built-in monitors. The package is a plugin like any other."""

from __future__ import annotations

from driftguard._model.file import load_model
from driftguard._monitors.drift import DriftMonitor
from driftguard._monitors.hijack import HijackMonitor
from driftguard._monitors.memory import MemoryMonitor
from driftguard._monitors.upper import UpperEnd
from driftguard_core import InterventionAction, Monitor, PolicyConfig, hookimpl

BUILT_IN = frozenset((DriftMonitor.name, HijackMonitor.name, MemoryMonitor.name))


@hookimpl(trylast=True)
def driftguard_monitors(config: PolicyConfig) -> list[Monitor]:
    model = load_model(config.model)
    if config.upper_bound:
        model = model.upper
    alerts = [t.prob_threshold for t in config.thresholds if t.action >= InterventionAction.WARN]
    explain_from = min(alerts, default=1.0)
    monitors: list[Monitor] = [
        DriftMonitor(model, explain_from),
        HijackMonitor(model, explain_from),
    ]
    if config.upper_bound:
        monitors = [UpperEnd(monitor) for monitor in monitors]
    if config.memory_threshold is not None:
        monitors.append(MemoryMonitor(config.memory_threshold))
    return monitors
