"""Says so in the evidence when a monitor's number is an upper end, not an estimate."""

from __future__ import annotations

from dataclasses import replace

from driftguard_core import Evidence, Monitor, Reading, Step

_NOTE = Evidence(text="is judged by the upper end of its risk's 95% interval (upper_bound)")


class UpperEnd:
    def __init__(self, monitor: Monitor) -> None:
        self.name = monitor.name
        self._monitor = monitor

    def read(self, step: Step) -> Reading | None:
        reading = self._monitor.read(step)
        if reading is None or not reading.evidence:
            return reading
        return replace(reading, evidence=(*reading.evidence, _NOTE))
