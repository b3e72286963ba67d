"""Gemini CLI's session files, and its `--output-format stream-json`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from driftguard._traces import speakers, unread
from driftguard._traces.dialects.parts import part_events
from driftguard._traces.events import (
    Event,
    Result,
    Unreadable,
    call,
    first_of,
    identifier,
    kind_of,
    objects,
    output_text,
    result,
)
from driftguard._traces.readers.coding_agent import CodingAgentReader, Transcripts
from driftguard_core import TraceProblem, TraceRecord

_ROLES = {"user": "user", "gemini": "assistant"}
_STORED = (*_ROLES, "info", "error", "warning")
_STREAMED = ("init", "message", "tool_use", "tool_result", "error", "result")


class GeminiCliReader(CodingAgentReader):
    name = "Gemini CLI"

    def __init__(self) -> None:
        self._in_stream = False

    def claims(self, record: TraceRecord) -> bool:
        entry, kind = record.value, kind_of(record.value)
        if not isinstance(entry, Mapping):
            return False
        # Other logs have such events too, so only those that follow an `init` are the stream's.
        is_event = kind in _STREAMED and "timestamp" in entry
        self._in_stream = is_event and (self._in_stream or kind == "init")
        if kind in _STORED and {"id", "timestamp", "content"} <= entry.keys():
            return "role" not in entry
        return self._in_stream or "projectHash" in entry or "$set" in entry or "$rewindTo" in entry

    def collect(
        self, records: Iterator[TraceRecord], transcripts: Transcripts
    ) -> Iterator[TraceProblem]:
        delegated = False
        pieces: list[str] = []  # Of the assistant's streamed text.
        line = 0
        for record in records:
            entry, line = record.value, record.line
            if entry.get("delta") and entry.get("role") == "assistant":
                pieces.append(output_text(entry.get("content")))
                continue
            transcripts.add(line, part_events("assistant", "".join(pieces)))
            pieces.clear()
            if "projectHash" in entry or kind_of(entry) == "init":
                transcripts.begin(identifier(first_of(entry, "sessionId", "session_id")))
                delegated = entry.get("kind") == "subagent"
            try:
                if "$rewindTo" in entry:
                    transcripts.rewind(entry["$rewindTo"])
                for message in _messages(entry):
                    events = speakers.delegated(_events(message)) if delegated else _events(message)
                    transcripts.add(line, events, message.get("id"))
            except Unreadable as error:
                yield TraceProblem(message=str(error), line=line)
        transcripts.add(line, part_events("assistant", "".join(pieces)))


def _messages(entry: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    if kind_of(entry):
        return [entry]
    (holder,) = objects([entry.get("$set", entry)], "$set")
    return objects(holder.get("messages"), "messages")


def _events(message: Mapping[str, Any]) -> Iterator[Event]:
    kind, content = kind_of(message), message.get("content")
    if kind == "tool_use":
        yield call(message.get("tool_id"), message.get("tool_name"), message.get("parameters"))
    elif kind == "tool_result":
        yield result(message.get("tool_id"), first_of(message, "output", "error"))
    elif kind == "message":
        yield from part_events("user" if message.get("role") == "user" else "assistant", content)
    elif kind in _ROLES:
        calls = objects(message.get("toolCalls"), "toolCalls")
        listed = {identifier(entry.get("id")) for entry in calls}
        for event in part_events(_ROLES[kind], content):
            if not calls or getattr(event, "id", "") not in listed:
                yield event
        for place, entry in enumerate(calls):
            yield call(entry.get("id"), entry.get("name"), entry.get("args"), parallel=place > 0)
        for entry in calls:
            if (output := entry.get("result")) is not None:
                texts = [getattr(event, "text", "") for event in part_events("tool", output)]
                yield Result(identifier(entry.get("id")), "\n".join(texts), entry["name"])
    else:
        yield from unread.beside(message, ("stats",))
