"""Claude Code's transcripts, and its `--output-format stream-json`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from driftguard._traces import speakers, unread
from driftguard._traces.dialects import events_of, is_message
from driftguard._traces.events import Event, Said, Shown, Unreadable, first_of, identifier, kind_of
from driftguard._traces.readers.coding_agent import CodingAgentReader, Transcripts
from driftguard_core import TraceProblem, TraceRecord

_OWN_KEYS = ("sessionId", "session_id", "uuid", "leafUuid", "messageId")
# These hold no call, or a copy of one that is recorded elsewhere.
_BOOKKEEPING = ("attachment", "progress", "result", "stream_event", "system")


class ClaudeCodeReader(CodingAgentReader):
    name = "Claude Code"

    def claims(self, record: TraceRecord) -> bool:
        entry = record.value
        if not isinstance(entry, Mapping):
            return False
        if not kind_of(entry):  # The index and the sub-agents' notes that lie beside transcripts.
            return "agentType" in entry or {"entries", "originalPath"} <= entry.keys()
        own = "parentUuid" in entry or "subtype" in entry
        return own or (first_of(entry, *_OWN_KEYS) is not None and not is_message(entry))

    def collect(
        self, records: Iterator[TraceRecord], transcripts: Transcripts
    ) -> Iterator[TraceProblem]:
        for record in records:
            entry = record.value
            agent = identifier(entry.get("parent_tool_use_id"))
            if entry.get("isSidechain"):
                agent = identifier(entry.get("agentId")) or "sub-agent"
            try:
                events = list(speakers.delegated(_events(entry)) if agent else _events(entry))
            except Unreadable as error:
                yield TraceProblem(message=str(error), line=record.line)
                continue
            session = identifier(first_of(entry, "sessionId", "session_id"))
            name = "/".join(filter(None, (session, agent)))
            transcripts.begin(name, identifier(entry.get("cwd")))
            typed = any(isinstance(event, Said) and event.role == "user" for event in events)
            parent = identifier(entry.get("parentUuid"))
            if parent and typed and kind_of(entry) == "user" and "uuid" in entry:
                # An edited message has the same parent as the one that it replaces.
                transcripts.rewind(parent)
                transcripts.bookmark(parent)
            transcripts.add(record.line, events)


def _events(entry: Mapping[str, Any]) -> Iterable[Event]:
    kind, attachment = kind_of(entry), entry.get("attachment", {})
    if kind_of(attachment) == "queued_command":  # It came while the agent was at work.
        entry = {**entry, **attachment}
        events = events_of({"role": "user", "content": attachment.get("prompt")})
    elif kind in ("user", "assistant"):
        events = events_of(entry.get("message"))
    else:
        return () if kind in _BOOKKEEPING else unread.within(entry, kind)
    origin = entry.get("origin") or "human"
    if (origin.get("kind") if isinstance(origin, Mapping) else origin) != "human":
        return speakers.untrusted(events)
    if entry.get("commandMode") not in (None, "prompt", "bash"):
        return speakers.untrusted(events)
    if entry.get("isCompactSummary"):  # What it sums up is in the transcript, and has been read.
        return speakers.delegated(event for event in events if not isinstance(event, Shown))
    if kind != "assistant" and (entry.get("isMeta") or entry.get("isSynthetic")):
        return speakers.delegated(events)
    return events
