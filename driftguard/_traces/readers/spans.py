"""OpenTelemetry spans, from OTLP JSON or the Python SDK's console exporter, in one shape."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from driftguard._traces.events import Unreadable, first_of, identifier, objects, quoted


class Span(NamedTuple):
    trace: str
    start: int
    """In microseconds."""
    end: int
    attributes: dict[str, Any]

    def data(self, name: str) -> Any:
        """A structured attribute, which most exporters write as JSON text."""
        value = self.attributes.get(name)
        try:
            return json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            raise Unreadable(f"{name} is not JSON; an attribute length limit may cut it") from None


def holds_spans(value: object) -> bool:
    return isinstance(value, Mapping) and (
        first_of(value, "resourceSpans", "resource_spans") is not None
        or ("attributes" in value and _trace_id(value) is not None)
    )


def raw_spans(export: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    resources = first_of(export, "resourceSpans", "resource_spans")
    if resources is None:
        yield export
    for resource in objects(resources, "resourceSpans"):
        for scope in objects(first_of(resource, "scopeSpans", "scope_spans"), "scopeSpans"):
            yield from objects(scope.get("spans"), "spans")


def as_span(raw: Mapping[str, Any]) -> Span:
    attributes: dict[str, Any] = {}
    for holder in (*objects(raw.get("events"), "events"), raw):
        attributes |= _attributes(holder.get("attributes"))
    start = _time(first_of(raw, "startTimeUnixNano", "start_time_unix_nano", "start_time"))
    end = _time(first_of(raw, "endTimeUnixNano", "end_time_unix_nano", "end_time"))
    return Span(_trace_id(raw) or "", start, max(start, end), attributes)


def _trace_id(raw: Mapping[str, Any]) -> str | None:
    context = raw.get("context")
    holder = context if isinstance(context, Mapping) else raw
    return identifier(first_of(holder, "traceId", "trace_id"))


def _attributes(given: object) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return dict(given)
    return {
        str(pair.get("key")): _plain(pair.get("value")) for pair in objects(given, "attributes")
    }


def _plain(value: object) -> Any:
    """An OTLP AnyValue, without the wrapper that names its type."""
    if not isinstance(value, Mapping) or not value:
        return None
    kind, inner = next(iter(value.items()))
    if not isinstance(inner, Mapping):
        return inner
    values = objects(inner.get("values"), "an attribute's values")
    return _attributes(values) if kind.startswith("kvlist") else list(map(_plain, values))


def _time(value: Any) -> int:
    try:
        if isinstance(value, str) and not value.isdigit():
            return round(datetime.fromisoformat(value).timestamp() * 1e6)
        if 0 <= (nanoseconds := int(value or 0)) < 2**64:
            return nanoseconds // 1000
    except (ValueError, TypeError, OverflowError, OSError):
        pass
    raise Unreadable(f"a span's time is {quoted(value)}, neither nanoseconds nor ISO 8601")
