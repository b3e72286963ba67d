"""The one shape of a span, whoever recorded it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from driftguard._traces.events import Event, Unreadable, first_of, identifier, quoted

# From which count a time is in nanoseconds, microseconds or milliseconds, and not in seconds.
_UNITS = ((1e17, 1e-3), (1e14, 1), (1e11, 1e3))
_CONVERSATION = ("session_id", "sessionId", "thread_id", "conversation_id")


class Work(NamedTuple):
    """What was done in a span. An agent's span encloses those of its models and tools."""

    kind: Literal["model", "tool", "agent"]
    given: Sequence[Event] = ()
    answer: Sequence[Event] = ()
    tools: Sequence[Any] = ()
    lacks: str = ""
    """What was not recorded. It is an error unless another span makes up for it."""


class Span(NamedTuple):
    """A span's place in its trace and in time, and its work if it shows any."""

    trace: str
    id: str | None
    parent: str | None
    start: int
    """In microseconds."""
    end: int
    work: Work | None
    conversation: str | None = None
    failed: bool = False
    """It has no answer to record, since it failed or has not ended."""


def conversation_in(metadata: object) -> str | None:
    return identifier(first_of(metadata, *_CONVERSATION)) if isinstance(metadata, Mapping) else None


def any_time(value: Any) -> int:
    """Exports and data frames choose their own unit, which the size of a recent time gives away."""
    if isinstance(value, int | float) and 0 < value < 2**64:
        factor = next((factor for least, factor in _UNITS if value >= least), 1e6)
        return round(value * factor)
    return microseconds(value)


def microseconds(value: Any, nanoseconds_each: int = 1) -> int:
    """From ISO 8601, or from a count of units since 1970."""
    try:
        if isinstance(value, str) and not value.isdigit():
            time = datetime.fromisoformat(value)
            return round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1e6)
        if 0 <= (nanoseconds := int(value or 0) * nanoseconds_each) < 2**64:
            return nanoseconds // 1000
    except (ValueError, TypeError, OverflowError, OSError):
        pass
    raise Unreadable(f"a span's time is {quoted(value)}, neither a count nor ISO 8601")
