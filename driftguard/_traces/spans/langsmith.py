"""LangSmith's runs, each of which is a span."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from driftguard._traces.events import first_of, identifier, objects
from driftguard._traces.spans.attributes import Attributes
from driftguard._traces.spans.payloads import agent_work, decoded, model_work, tool_work
from driftguard._traces.spans.span import Span, Work, any_time, conversation_in


def recognises(record: Mapping[str, Any]) -> bool:
    return "run_type" in record


def entries(run: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    yield run
    for child in objects(run.get("child_runs"), "child_runs"):
        place = {"trace_id": first_of(run, "trace_id", "id"), "parent_run_id": run.get("id")}
        yield from entries({**child, **place})


def as_span(run: Mapping[str, Any]) -> Span:
    get = Attributes({**run, "extra": decoded(run.get("extra"))}).get
    given, returned, parent = run.get("inputs"), run.get("outputs"), run.get("parent_run_id")
    work: Work | None
    if run.get("run_type") == "llm":
        work = model_work(given, returned, get("extra.invocation_params.tools"))
    elif run.get("run_type") == "tool":
        key, description = get("extra.tool_call_id"), get("serialized.description")
        work = tool_work(run.get("name"), given, returned, key, description)
    else:
        work = None if parent else agent_work(given, returned)
    return Span(
        trace=identifier(first_of(run, "trace_id", "id")) or "",
        id=identifier(run.get("id")),
        parent=identifier(parent),
        start=any_time(run.get("start_time")),
        end=any_time(run.get("end_time")),
        work=work,
        # A run's own `session_id` is its project.
        conversation=conversation_in(get("extra.metadata", "metadata")),
        failed=bool(run.get("error")) or run.get("status") == "pending",
    )
