"""Runs from the spans of OpenTelemetry, Phoenix, LangSmith and Langfuse."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from math import inf
from typing import Any, NamedTuple

from driftguard._traces.events import Called, Event, Unreadable, first_of, objects
from driftguard._traces.gathering import Line, gather
from driftguard._traces.spans import langfuse, langsmith, otel
from driftguard._traces.spans.joining import Joiner
from driftguard._traces.spans.merging import Merger
from driftguard._traces.spans.span import Span, Work
from driftguard._traces.spans.tree import Link, Tree, link_of
from driftguard._traces.spool import Spool
from driftguard_core import TraceProblem, TraceRecord, TraceRun

_OF_A_RUN = ("messages", "request", "role")
_FIRST = -(2**63)
_NOTHING = (
    "no span records a model's messages or a tool's call in a known way; "
    "export whole traces, with their inputs and outputs"
)


class _Moment(NamedTuple):
    """The start of a span's work or, for an agent, also its end."""

    line: int
    span: Span
    work: Work
    ended: bool = False


class SpanReader:
    name = "spans"

    def claims(self, record: TraceRecord) -> bool:
        return any(map(_source, _page(record.value)[:1]))

    def read(self, records: Iterator[TraceRecord]) -> Iterator[TraceRun | TraceProblem]:
        with closing(Spool()) as spool, closing(Joiner()) as joiner:
            has_work = False
            for record in records:
                problems: dict[str, None] = {}
                for span in _spans(record.value, problems):
                    has_work = has_work or _shows_calls(span.work)
                    _add(spool, span, record.line)
                    joiner.add(span)
                has_work = has_work or bool(problems)
                yield from (TraceProblem(message=why, line=record.line) for why in problems)
            if not has_work:
                yield TraceProblem(message=_NOTHING)
                return
            for trace, earlier in joiner.joins():
                spool.join(trace, earlier)
            for name, items in spool.groups():
                merger = Merger()
                for item in gather(_lines(merger, items), id=name or None):
                    tools = list(merger.tools.values()) or None
                    yield replace(item, tools=tools) if isinstance(item, TraceRun) else item


def _page(value: object) -> list[Any]:
    """The platforms' APIs wrap a list of records."""
    if not isinstance(value, Mapping) or "messages" in value:
        return []
    listed = first_of(value, "data", "runs", "spans")
    return listed if isinstance(listed, list) and not _source(value) else [value]


def _source(record: object) -> Any:
    """The module that knows a record, with its `entries` and `as_span`; or None."""
    if not isinstance(record, Mapping) or any(key in record for key in _OF_A_RUN):
        return None
    return next(
        (source for source in (langsmith, langfuse, otel) if source.recognises(record)), None
    )


def _spans(value: object, problems: dict[str, None]) -> Iterator[Span]:
    """A span that cannot be used is noted in `problems`, and the others are still read."""
    try:
        for record in objects(_page(value), "a page of spans"):
            if not (source := _source(record)):
                raise Unreadable("a page of spans holds something else")
            for entry in source.entries(record):
                try:
                    yield source.as_span(entry)
                except Unreadable as error:
                    problems[str(error)] = None
    except Unreadable as error:
        problems[str(error)] = None


def _shows_calls(work: Work | None) -> bool:
    """Whether a span would show a call. An export of only the outermost spans hides them all."""
    return work is not None and (
        work.kind != "agent" or any(isinstance(event, Called) for event in work.answer)
    )


def _add(spool: Spool, span: Span, line: int) -> None:
    """Spool a span: its link before all else, and its work in order of time."""
    if span.conversation:
        spool.assign(span.trace, span.conversation, span.start)
    if span.id:
        spool.add(span.trace, link_of(span), _FIRST)
    if work := span.work:
        bare = span._replace(work=None)
        if work.kind != "agent" or work.given:
            # An agent begins before the spans inside it, even if the clock cannot tell.
            spool.add(span.trace, _Moment(line, bare, work), span.start - (work.kind == "agent"))
        if work.kind == "agent" and work.answer:
            spool.add(span.trace, _Moment(line, bare, work, True), max(span.start, span.end) + 1)


def _lines(merger: Merger, items: Iterable[Link | _Moment]) -> Iterator[Line | TraceProblem]:
    """The events of one conversation's spans, each told once."""
    tree, line = Tree(), 0
    seen: set[object] = set()
    for item in items:
        if isinstance(item, Link):
            tree.add(item)
            continue
        line, span = item.line, item.span
        key = span.trace, span.id, item.ended
        if span.id and key in seen:  # Exports overlap.
            continue
        seen.add(key)
        events: list[Event] = []
        try:
            events += _new_events(merger, tree, item)
        except Unreadable as error:
            if str(error) not in seen:
                seen.add(str(error))
                yield TraceProblem(message=str(error), line=line)
        yield line, events
    yield line, [*merger.release(), *merger.reports(until=inf)]


def _new_events(merger: Merger, tree: Tree, moment: _Moment) -> Iterator[Event]:
    _, span, work, ended = moment
    tool, in_a_model = tree.around(span)
    tool_span = tool.id if tool else None
    if tool is None:
        yield from merger.reports(until=span.end if ended else span.start)
    if work.kind == "tool":
        is_copy = tool and tool.tool == link_of(span._replace(work=work)).tool
        if not (is_copy and merger.repeats(work)):
            yield from merger.tool(span, work, runs_an_agent=tree.holds_a_model(span))
    elif ended:
        yield from merger.agent_ended(span.trace, work, tool_span)
    elif work.kind == "agent":
        yield from () if tool else merger.agent_began(span.trace, work.given)
    elif in_a_model:
        yield from merger.model_again(work)
    elif not (work.lacks and tree.holds_a_model(span)):
        if work.lacks and not span.failed:
            raise Unreadable(work.lacks)
        yield from merger.model(span.trace, work, tool_span)
