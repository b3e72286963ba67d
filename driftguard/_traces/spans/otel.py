"""OpenTelemetry spans, as OTLP, the console exporter, Phoenix, Jaeger and Tempo write them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from driftguard._traces.events import first_of, identifier, objects
from driftguard._traces.spans.attributes import Attributes
from driftguard._traces.spans.conventions import conversation_of, work_of
from driftguard._traces.spans.span import Span, any_time, microseconds

_RESOURCES = ("resourceSpans", "resource_spans", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_COLUMN = "context.trace_id"
_PARENTS = ("parentSpanId", "parent_span_id", "parent_id", "parentId")


def recognises(record: Mapping[str, Any]) -> bool:
    if "traceID" in record:
        return "spans" in record or "tags" in record
    if isinstance(record.get(_COLUMN), str) or ("attributes" in record and _id(record, "trace")):
        return True
    return first_of(record, *_RESOURCES) is not None


def entries(record: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    if (resources := first_of(record, *_RESOURCES)) is None:
        yield from objects(record.get("spans", [record]), "spans")
    for resource in objects(resources, "resourceSpans"):
        for scope in objects(first_of(resource, *_SCOPES), "scopeSpans"):
            yield from objects(scope.get("spans"), "spans")


def as_span(raw: Mapping[str, Any]) -> Span:
    given: dict[str, Any] = {}
    if "traceID" in raw:  # Jaeger.
        given = {str(tag.get("key")): tag.get("value") for tag in objects(raw.get("tags"), "tags")}
        links = objects(raw.get("references"), "references")
        parent = links[0].get("spanID") if links else None
        start = microseconds(raw.get("startTime"), 1000)
        end = start + microseconds(raw.get("duration"), 1000)
    else:
        for holder in (*objects(raw.get("events"), "events"), raw):
            given |= _attributes(holder.get("attributes"))
        parent = first_of(raw, *_PARENTS)
        time = any_time if _COLUMN in raw else microseconds
        start, end = (
            time(first_of(raw, f"{side}TimeUnixNano", f"{side}_time_unix_nano", f"{side}_time"))
            for side in ("start", "end")
        )
    if _COLUMN in raw:  # A row of Phoenix's data frame.
        given |= {k.partition(".")[2]: v for k, v in raw.items() if k.startswith("attributes.")}
    attributes = Attributes(given)
    # Phoenix moves the kind to this field, where other exports keep OpenTelemetry's own.
    if (kind := raw.get("span_kind")) and not attributes.get("openinference.span.kind"):
        attributes = Attributes(given | {"openinference.span.kind": kind})
    status = f"{first_of(raw, 'status', 'status_code')}{attributes.get('otel.status_code')}"
    failed = "ERROR" in status or "'code': 2" in status or bool(attributes.get("error.type"))
    work = work_of(first_of(raw, "name", "operationName"), attributes, root=not parent)
    return Span(
        trace=_id(raw, "trace") or "",
        id=_id(raw, "span"),
        parent=identifier(parent),
        start=start,
        end=end,
        work=work,
        conversation=conversation_of(attributes),
        failed=failed,
    )


def _id(raw: Mapping[str, Any], of: str) -> str | None:
    context = raw.get("context")
    holder = context if isinstance(context, Mapping) else raw
    return identifier(first_of(holder, f"{of}Id", f"{of}_id", f"{of}ID", f"context.{of}_id"))


def _attributes(given: object) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return dict(given)
    return {
        str(pair.get("key")): _plain(pair.get("value")) for pair in objects(given, "attributes")
    }


def _plain(value: object) -> Any:
    """An OTLP AnyValue, without the wrapper that names its type."""
    if not isinstance(value, Mapping):
        return None
    kind, inner = next((pair for pair in value.items() if pair[1] is not None), ("", None))
    if not isinstance(inner, Mapping):
        return inner
    values = objects(inner.get("values"), "an attribute's values")
    return _attributes(values) if kind.startswith("kvlist") else list(map(_plain, values))
