"""Puts a run's events into one shape: chat messages, with each result right after its call."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from driftguard._traces.events import Called, Event, Relayed, Result, Said, Shown


@dataclass
class _Slot:
    """A call and its result. Either may be missing."""

    id: str
    call: Called | None = None
    output: str | None = None


class _Pairing:
    """Matches each result to its call: by id, else by the tool's name, else in order."""

    def __init__(self) -> None:
        self.entries: list[Said | Relayed | _Slot | list[_Slot]] = []
        self._turn: list[_Slot] | None = None
        self._turn_ids: set[str] = set()
        self._calls = 0
        self._prompts: set[str] = set()
        self._open: dict[str, _Slot] = {}
        self._early: dict[str, _Slot] = {}
        # The latest turn's calls, under each name and under None, for results that give no id.
        self._waiting: dict[str | None, deque[_Slot]] = {}

    def add(self, event: Event) -> None:
        if isinstance(event, Called):
            self._add_call(event)
        elif isinstance(event, Result):
            self._add_result(event)
        elif isinstance(event, Shown):
            self._add_loose(event.text)
        elif isinstance(event, Relayed) and event.text:
            self.entries.append(event)
            self._turn = None
        elif isinstance(event, Said) and event.text:
            if event.role == "system":  # Some formats repeat it with every request.
                if event.text in self._prompts:
                    return
                self._prompts.add(event.text)
            self.entries.append(event)
            if event.role != "assistant":
                self._turn = None

    def _add_call(self, call: Called) -> None:
        self._calls += 1
        if self._turn is None or not call.parallel:
            self._turn, self._turn_ids, self._waiting = [], set(), {}
            self.entries.append(self._turn)
        slot = _Slot(call.id or f"call_{self._calls}", call)
        if slot.id in self._turn_ids:  # Some providers give every call the same id.
            slot.id = f"{slot.id}#{self._calls}"
        self._turn_ids.add(slot.id)
        self._turn.append(slot)
        if call.id and (early := self._early.pop(call.id, None)):
            slot.output, early.output = early.output, None
            return
        self._open[slot.id] = slot
        for name in (None, call.name):
            self._waiting.setdefault(name, deque()).append(slot)

    def _add_result(self, result: Result) -> None:
        slot = self._open.get(result.id or "") or self._next_waiting(result)
        if slot is None:
            loose = self._add_loose(result.text)
            if result.id:
                self._early[result.id] = loose
            return
        if result.late:
            self.entries.append(_Slot(slot.id, output=result.text))
        else:
            slot.output = result.text
        self._turn = None
        self._open.pop(slot.id, None)

    def _next_waiting(self, result: Result) -> _Slot | None:
        waiting = self._waiting.get(result.name) or self._waiting.get(None) or deque()
        while waiting and waiting[0].output is not None:
            waiting.popleft()
        if waiting and (call := waiting[0].call):
            if result.id is None or call.id in (None, result.id):
                return waiting[0]
        return None

    def _add_loose(self, text: str) -> _Slot:
        self.entries.append(slot := _Slot(f"text_{len(self.entries)}", output=text))
        return slot


def as_chat(events: Iterable[Event]) -> Iterator[dict[str, Any]]:
    """Events as chat messages. Content is text, arguments are an object, and calls have ids.

    Words in the user's role that no user typed have the role "relayed".
    """
    pairing = _Pairing()
    for event in events:
        pairing.add(event)
    for entry in pairing.entries:
        if isinstance(entry, Said):
            yield {"role": entry.role, "content": entry.text}
            continue
        if isinstance(entry, Relayed):
            yield {"role": "relayed", "content": entry.text, "within": entry.within}
            continue
        slots = entry if isinstance(entry, list) else [entry]
        if calls := [_tool_call(slot.id, slot.call) for slot in slots if slot.call]:
            yield {"role": "assistant", "content": "", "tool_calls": calls}
        for slot in slots:
            if slot.output is not None:
                yield {"role": "tool", "tool_call_id": slot.id, "content": slot.output}


def _tool_call(id: str, call: Called) -> dict[str, Any]:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": id, "type": "function", "function": function}
