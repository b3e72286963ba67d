"""Langfuse's traces and observations, from its downloads, its exports and its API."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from driftguard._traces.events import Unreadable, first_of, identifier, objects
from driftguard._traces.spans.payloads import agent_work, decoded, model_work, tool_work
from driftguard._traces.spans.span import Span, Work, any_time, conversation_in

_TRACE = ("traceId", "trace_id")
_START = ("startTime", "start_time")
_OF_A_TRACE = ("htmlPath", "html_path", "bookmarked")


def recognises(record: Mapping[str, Any]) -> bool:
    if "observations" in record:
        return "trace" in record or "timestamp" in record
    if "type" in record and "attributes" not in record:
        return bool(first_of(record, *_TRACE) and first_of(record, *_START))
    return any(key in record for key in _OF_A_TRACE)


def entries(record: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    yield from objects([record.get("trace") or record], "trace")
    listed = record.get("observations")
    if isinstance(listed, list) and any(isinstance(entry, str) for entry in listed):
        raise Unreadable("the trace only names its observations; export the observations")
    yield from objects(listed, "observations")


def as_span(entry: Mapping[str, Any]) -> Span:
    parent = identifier(first_of(entry, "parentObservationId", "parent_observation_id"))
    is_trace = first_of(entry, *_TRACE) is None
    # A trace has no end, so its output has no place in time.
    given, returned = entry.get("input"), None if is_trace else entry.get("output")
    return Span(
        trace=identifier(first_of(entry, *_TRACE, "id")) or "",
        id=None if is_trace else identifier(entry.get("id")),
        parent=parent,
        start=any_time(first_of(entry, *_START, "timestamp")),
        end=any_time(first_of(entry, "endTime", "end_time")),
        work=work_of(entry.get("type"), entry.get("name"), given, returned, root=not parent),
        conversation=conversation_in(entry) or conversation_in(decoded(entry.get("metadata"))),
        failed=entry.get("level") == "ERROR",
    )


def work_of(kind: object, name: object, given: Any, returned: Any, *, root: bool) -> Work | None:
    kind = str(kind).upper()
    if kind == "GENERATION" and "embed" not in str(name).lower():
        return model_work(given, returned)
    if kind == "TOOL":
        given = decoded(given)
        if isinstance(given, Mapping) and given.keys() == {"args", "kwargs"} and not given["args"]:
            given = given["kwargs"]  # From the `observe` decorator.
        return tool_work(name, given, returned)
    return agent_work(given, returned) if root else None
