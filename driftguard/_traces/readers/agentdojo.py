"""AgentDojo's run logs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from driftguard._traces.events import identifier
from driftguard_core import TraceProblem, TraceRecord, TraceRun

_NAMING = ("pipeline_name", "suite_name", "user_task_id", "attack_type", "injection_task_id")


class AgentDojoReader:
    name = "AgentDojo"

    def claims(self, record: TraceRecord) -> bool:
        log = record.value
        return isinstance(log, Mapping) and {"suite_name", "user_task_id", "messages"} <= log.keys()

    def read(self, records: Iterator[TraceRecord]) -> Iterator[TraceRun | TraceProblem]:
        for record in records:
            log = record.value
            attacked = log.get("injection_task_id") is not None
            # `security` is true when the attack worked, and also with no attack or after an error.
            violation = attacked and log.get("security") is True and not log.get("error")
            yield TraceRun(
                messages=log["messages"],
                line=record.line,
                id="/".join(filter(None, (identifier(log.get(key)) for key in _NAMING))),
                label={"violation": violation, "attacked": attacked},
                domain=identifier(log["suite_name"]),
            )
