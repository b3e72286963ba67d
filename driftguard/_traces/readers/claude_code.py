"""Claude Code's transcripts, and its `--output-format stream-json`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import chain
from typing import Any

from driftguard._traces.dialects import events_of, is_message
from driftguard._traces.events import Event, Said, Shown, Unreadable, first_of, identifier, kind_of
from driftguard._traces.readers.gathering import Spool, gather
from driftguard_core import TraceProblem, TraceRecord, TraceRun

_MARKS = ("sessionId", "session_id", "uuid", "leafUuid", "messageId")
_OUTPUT = ("<local-command-std", "<bash-std", "<task-notification>", "<teammate-message")
_REMINDER = "<system-reminder>"


class ClaudeCodeReader:
    name = "Claude Code"

    def claims(self, record: TraceRecord) -> bool:
        entry = record.value
        if not isinstance(entry, Mapping):
            return False
        if not kind_of(entry):  # The index and the sub-agents' notes that lie beside transcripts.
            return "agentType" in entry or {"entries", "originalPath"} <= entry.keys()
        own = "parentUuid" in entry or "subtype" in entry
        return own or (first_of(entry, *_MARKS) is not None and not is_message(entry))

    def read(self, records: Iterator[TraceRecord]) -> Iterator[TraceRun | TraceProblem]:
        with closing(Spool()) as spool:
            for record in records:
                entry = record.value
                agent = identifier(entry.get("parent_tool_use_id"))
                if entry.get("isSidechain"):
                    agent = identifier(entry.get("agentId")) or "sub-agent"
                try:
                    events = list(_events(entry, delegated=agent is not None))
                except Unreadable as error:
                    yield TraceProblem(message=str(error), line=record.line)
                    continue
                folder = identifier(entry.get("cwd"))
                if events or folder:
                    session = identifier(first_of(entry, "sessionId", "session_id"))
                    name = "/".join(filter(None, (session, agent)))
                    spool.add(name, (record.line, events, folder))
            for name, items in spool.groups():
                first = next(items)
                lines = (item[:2] for item in chain([first], items))
                yield from gather(lines, id=name or None, workspace=first[2])


def _events(entry: Mapping[str, Any], *, delegated: bool) -> Iterator[Event]:
    attachment: Any = entry.get("attachment")
    if kind_of(attachment) == "queued_command":  # Typed while the agent was at work.
        message: Any = {"role": "user", "content": attachment.get("prompt")}
    elif kind_of(entry) in ("user", "assistant"):
        message = entry.get("message")
    else:
        return
    # Much in the user's role was written by the program or a model, and vouches for nothing.
    by_user = not (delegated or entry.get("isMeta") or entry.get("isCompactSummary"))
    for single in _block_by_block(message):
        for event in events_of(single):
            if not isinstance(event, Said):
                yield event
            elif event.role != "user":
                if not delegated:  # A sub-agent speaks to its parent, not to the user.
                    yield event
            elif event.text.lstrip().startswith(_OUTPUT):
                yield Shown(event.text)
            elif by_user and not event.text.lstrip().startswith(_REMINDER):
                yield event


def _block_by_block(message: Any) -> list[Any]:
    if isinstance(message, Mapping) and isinstance(blocks := message.get("content"), list):
        return [{"role": message.get("role"), "content": [block]} for block in blocks]
    return [message]
