"""Audit records as OpenTelemetry spans."""

from __future__ import annotations

from typing import Any

from driftguard._extras import missing_extra

try:
    from opentelemetry import trace
except ImportError as error:
    raise missing_extra("opentelemetry") from error

_COPIED = "action allowed approved shadow violation_probability reason step effect model error"
_tracer = trace.get_tracer("driftguard")


def emit_span(record: dict[str, Any]) -> None:
    """A span of no length under the current one, sent through the global tracer provider."""
    attributes = {f"driftguard.{key}": record.get(key) for key in _COPIED.split()} | {
        "gen_ai.conversation.id": record["session_id"],
        "gen_ai.tool.call.id": record.get("call_id"),
        "gen_ai.tool.name": record.get("tool_call", {}).get("name"),
    }
    known = {key: value for key, value in attributes.items() if value is not None}
    span = _tracer.start_span(f"driftguard.{record['event']}", attributes=known)
    if record.get("error"):
        span.set_status(trace.StatusCode.ERROR, record["error"])
    span.end()
