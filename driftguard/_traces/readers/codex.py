"""Codex's session files, and the output of `codex exec --json`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from driftguard._traces import speakers, unread
from driftguard._traces.dialects import events_of, is_message
from driftguard._traces.events import (
    Event,
    Relayed,
    Said,
    Shown,
    Skipped,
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

_STREAM = ("thread.", "turn.", "item.")
# These repeat the items, or keep the program's books.
_BOOKKEEPING = ("compacted", "event_msg", "ghost_snapshot", "turn_context", "world_state")
_NOT_ARGUMENTS = ("id", "type", "status", "tool", "agents_states")
_NO_PROMPT = Skipped("the user's prompt, which is not in the stream")
# Codex wraps what it adds to the user's message in a tag.
_OPENING_TAG = re.compile(r"\s*<([a-z]\w{0,63})[\s>]")


class CodexReader(CodingAgentReader):
    name = "Codex"

    def __init__(self) -> None:
        self._in_session = False

    def claims(self, record: TraceRecord) -> bool:
        kind = kind_of(record.value)
        # Other logs have payloads too, so a new kind of line is Codex's only after a known one.
        is_known = kind in ("session_meta", "response_item", *_BOOKKEEPING)
        self._in_session = (
            bool(kind) and "payload" in record.value and (is_known or self._in_session)
        )
        return self._in_session or kind.startswith(_STREAM)

    def collect(
        self, records: Iterator[TraceRecord], transcripts: Transcripts
    ) -> Iterator[TraceProblem]:
        delegated = False
        for number, record in enumerate(records):
            entry, kind, line = record.value, kind_of(record.value), record.line
            try:
                (body,) = objects([first_of(entry, "payload", "item") or {}], "payload")
                if kind == "session_meta":
                    source = body.get("source")
                    delegated = isinstance(source, Mapping) and "subagent" in source
                    transcripts.begin(identifier(body.get("id")), identifier(body.get("cwd")))
                elif kind == "thread.started":
                    transcripts.begin(identifier(entry.get("thread_id")))
                    transcripts.add(line, [_NO_PROMPT])
                elif kind.startswith("item."):
                    transcripts.add(line, _streamed(body, kind == "item.completed"), body.get("id"))
                elif kind_of(body) == "thread_rolled_back":
                    transcripts.rewind_by(_turns_undone(body))
                elif kind not in _BOOKKEEPING and kind_of(body) not in _BOOKKEEPING:
                    events = list(_recorded(kind, body))
                    if body.get("role") == "user" and _begins_a_turn(events):
                        transcripts.bookmark(f"turn {number}")
                    transcripts.add(line, speakers.delegated(events) if delegated else events)
            except Unreadable as error:
                yield TraceProblem(message=str(error), line=line)


def _turns_undone(rollback: Mapping[str, Any]) -> int:
    if not isinstance(turns := rollback.get("num_turns"), int) or turns < 0:
        raise Unreadable("a rollback's num_turns must be a whole number")
    return turns


def _begins_a_turn(events: list[Event]) -> bool:
    """Codex's own notes in the user's role begin none. A picture alone, with no event, does."""
    return not events or any(isinstance(event, Said) for event in events)


def _recorded(kind: str, item: Mapping[str, Any]) -> Iterator[Event]:
    if kind == "inter_agent_communication" or kind_of(item) == "agent_message":
        yield Shown(output_text(item.get("content")))
    elif kind != "response_item" or not is_message(item):
        yield from unread.within(item, kind)
    elif item.get("role") == "user":
        parts = item.get("content")
        for part in parts if isinstance(parts, list) else [parts]:
            for event in events_of({"role": "user", "content": [part]}):
                if isinstance(event, Said) and _is_wrapped(event.text):
                    event = Relayed(event.text)
                yield event
    else:
        yield from events_of(item)


def _is_wrapped(text: str) -> bool:
    tag = _OPENING_TAG.match(text)
    return tag is not None and text.rstrip().endswith(f"</{tag[1]}>")


def _streamed(item: Mapping[str, Any], completed: bool) -> Iterable[Event]:
    kind, key = kind_of(item), item.get("id")
    if kind in ("agent_message", "plan"):
        return [Said("assistant", output_text(item.get("text")))] if completed else []
    if kind in ("reasoning", "todo_list", "error"):
        return []
    name, output = item.get("tool") or kind, first_of(item, "result", "error", "agents_states")
    arguments: Any = {k: v for k, v in item.items() if k not in _NOT_ARGUMENTS}
    if kind == "command_execution":
        name, arguments = "shell", {"command": item.get("command")}
        output = item.get("aggregated_output")
    elif kind == "mcp_tool_call":
        arguments = item.get("arguments")
        output = output.get("content", output) if isinstance(output, Mapping) else output
    elif kind == "file_change":
        # The stream names the files but not the text, so this is the patch's outline.
        changes = objects(item.get("changes"), "changes")
        lines = [f"*** {str(c.get('kind')).title()} File: {c.get('path')}" for c in changes]
        name, arguments = "apply_patch", "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
    elif not completed:  # Its arguments may still change.
        return []
    asked = call(key, name, arguments, parallel=False)
    return [asked] if output is None or not completed else [asked, result(key, output)]
