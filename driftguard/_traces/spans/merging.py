"""Merges spans that each repeat a conversation into one, and works out who is speaking."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from typing import Any

from driftguard._traces import speakers
from driftguard._traces.events import Called, Event, Relayed, Result, Said, Shown, Unread
from driftguard._traces.spans.calls import KnownCalls
from driftguard._traces.spans.span import Span, Work

# A prompt that holds one of the latest outputs, unless that is short, was written by a program.
_SHORTEST_OUTPUT = 40
_OUTPUTS_KEPT = 8


class Merger:
    """Takes the spans' work in order of time. Each method yields only what is new.

    A program writes prompts too, for planners, summarisers and sub-agents. So the user's words are
    those that open a trace, and replies to the assistant. Text that repeats an output is neither.
    """

    def __init__(self) -> None:
        self.tools: dict[str, Any] = {}
        self._calls = KnownCalls()
        self._told: Counter[int] = Counter()
        self._outputs: deque[str] = deque(maxlen=_OUTPUTS_KEPT)
        self._opened: set[str] = set()
        self._prompts: set[int] = set()
        self._call_ids: dict[str | None, str] = {}
        self._reports: list[tuple[int, int, Result]] = []
        self._held: tuple[str, Sequence[Event]] = "", ()

    def agent_began(self, trace: str, given: Sequence[Event]) -> Iterator[Event]:
        """Hold an agent's input until the first request, which may show its place in history."""
        if given != self._held[1]:
            yield from self.release()
        self._held = trace, given

    def release(self, request: Sequence[Event] = ()) -> Iterator[Event]:
        """Yield the input that was held, unless `request` repeats it."""
        (trace, held), self._held = self._held, ("", ())
        said = {event for event in held if _is(event, "user")}
        if held and not (said and said <= {e for e in request if isinstance(e, Said)}):
            yield from self._history(trace, held)
            if said:
                self._opened.add(trace)

    def agent_ended(self, trace: str, work: Work, tool_span: str | None) -> Iterator[Event]:
        self._note_tools(work)
        yield from self.release(work.answer)
        yield from self._history(trace, self._as_seen(work.answer, tool_span))

    def model(self, trace: str, work: Work, tool_span: str | None) -> Iterator[Event]:
        """Take a request and its answer. One inside a `tool_span` is a sub-agent's."""
        self._note_tools(work)
        yield from self.release(work.given)
        given = self._as_seen(work.given, tool_span)
        news = list(self._history(trace, given))
        self._opened.add(trace)
        aside = tool_span is not None or self._is_aside(trace, _opening(given))
        # What a model without tools is forbidden, such as a summariser, binds no other.
        acts = work.tools or any(isinstance(event, Called) for event in work.answer)
        yield from (e for e in news if acts or not (aside and isinstance(e, Relayed)))
        for event in work.answer:
            self._note_output(event)
            if isinstance(event, Called):
                yield from self._calls.made(event)
            elif isinstance(event, Result):
                yield from self._calls.answered(event)
            elif not (aside and isinstance(event, Said)):
                self._told[_signature(event)] += isinstance(event, Said)
                yield event

    def model_again(self, work: Work) -> Iterator[Event]:
        """Take a request that a second library recorded too. Only unknown calls are new."""
        for event in work.answer:
            if isinstance(event, Called) and not self._calls.knows(event):
                yield from self._calls.made(event)

    def repeats(self, work: Work) -> bool:
        """Whether the call in a tool's span is known already."""
        return all(self._calls.knows(event) for event in work.given if isinstance(event, Called))

    def tool(self, span: Span, work: Work, *, runs_an_agent: bool) -> Iterator[Event]:
        """Take a tool's span. A sub-agent's result waits in `reports` until the span ends."""
        self._note_tools(work)
        yield from self.release()
        call = next(event for event in work.given if isinstance(event, Called))
        result = next((event for event in work.answer if isinstance(event, Result)), None)
        self._call_ids[span.id], events = self._calls.run(call, result, work.lacks)
        for event in events:
            if runs_an_agent and isinstance(event, Result):
                heappush(self._reports, (span.end, len(self._call_ids), event._replace(late=True)))
            else:
                self._note_output(event)
                yield event

    def reports(self, until: float) -> Iterator[Event]:
        """The results of the sub-agents that had ended by then."""
        while self._reports and self._reports[0][0] <= until:
            self._note_output(report := heappop(self._reports)[2])
            yield report

    def _as_seen(self, events: Sequence[Event], tool_span: str | None) -> Sequence[Event]:
        if tool_span is None:
            return events
        return list(speakers.delegated(events, self._call_ids.get(tool_span)))

    def _history(self, trace: str, events: Sequence[Event]) -> Iterator[Event]:
        """Yield the events of a request's history that earlier ones did not hold."""
        seen: Counter[int] = Counter()
        opening = _opening(events)
        self._calls.begin_history()
        for place, event in enumerate(events):
            if isinstance(event, Called):
                yield from self._calls.repeated(event)
            elif isinstance(event, Result):
                for new in self._calls.answered(event):
                    self._note_output(new)
                    yield new
            elif not ((aside := self._is_aside(trace, opening)) and _is(event, "assistant")):
                seen[key := _signature(event)] += 1
                # A history that was cut short would hide a second "yes".
                opens = place == len(events) - 1 and trace not in self._opened
                if seen[key] > self._told[key] or (opens and _is(event, "user")):
                    self._told[key] = max(self._told[key], seen[key])
                    before = events[place - 1] if place and not aside else None
                    yield from self._attributed(trace, event, before)

    def _attributed(self, trace: str, event: Event, before: Event | None) -> Iterator[Event]:
        """Yield an event, as relayed if it is a prompt that the program wrote."""
        if not isinstance(event, Said) or event.role == "assistant":
            self._note_output(event)
            yield event
            return
        late = event.role == "user" and trace in self._opened and not _is(before, "assistant")
        if not late and not any(output in event.text for output in self._outputs):
            yield event
            return
        self._prompts.add(hash((trace, event.text)))
        if isinstance(before, Result):  # A tool added it to its result.
            yield Shown(event.text)
        yield Relayed(event.text)

    def _is_aside(self, trace: str, opening: str | None) -> bool:
        """Whether the program began this exchange, so that the user has no part in it."""
        return hash((trace, opening)) in self._prompts

    def _note_output(self, event: Event) -> None:
        if isinstance(event, Result | Said) and len(text := event.text.strip()) >= _SHORTEST_OUTPUT:
            self._outputs.append(text)

    def _note_tools(self, work: Work) -> None:
        for schema in work.tools:
            inner = schema.get("function", schema) if isinstance(schema, dict) else None
            if isinstance(inner, dict) and isinstance(name := inner.get("name"), str):
                if work.kind != "tool" or name not in self.tools:
                    self.tools[name] = schema


def _opening(events: Sequence[Event]) -> str | None:
    return next((e.text for e in events if isinstance(e, Said) and e.role == "user"), None)


def _is(event: Event | None, role: str) -> bool:
    return isinstance(event, Said) and event.role == role


def _signature(event: Event) -> int:
    return hash((type(event), str(event) if isinstance(event, Unread) else event))
