"""The one shape in which commands get a run, whatever format it came in."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from driftguard._extract.inputs import read_tools
from driftguard._traces import unread
from driftguard._traces.conversation import as_chat
from driftguard._traces.dialects import events_of
from driftguard._traces.events import Event, Skipped, Unreadable, identifier, quoted
from driftguard_core import TASK_TYPES, TraceRun

_FLAGS = ("violation", "attacked", "attempted")
_CALL_IDS = ("call", "from", "onset", "exposed_by")


class Run(TypedDict):
    """One recorded conversation, and where it was read."""

    file: str
    line: int
    id: str
    """The log's own name for the run, else its number in the file, from 1."""
    messages: list[dict[str, Any]]
    """OpenAI chat messages, as `conversation.as_chat` makes them."""
    tools: list[Any] | None
    label: dict[str, Any]
    """Empty if there is none, or if labels were not asked for."""
    domain: str | None
    task_type: str | None
    workspace: str | None
    context: dict[str, Any]


def as_run(found: TraceRun, file: str, number: int, *, labelled: bool) -> tuple[Run, list[str]]:
    """The run, and what in it had to be passed over. Raises `Unreadable`."""
    if not isinstance(found.messages, list | tuple):
        raise Unreadable("messages must be a list")
    events: list[Event] = []
    for place, message in enumerate(found.messages, 1):
        try:
            events += events_of(message)
        except Unreadable as error:
            raise Unreadable(f"message {place}: {error}") from None
    unread.check(events)
    try:
        list(read_tools(found.tools or ()))
    except (TypeError, ValueError) as error:
        raise Unreadable(str(error)) from None
    if found.task_type is not None and found.task_type not in list(TASK_TYPES):
        choices = ", ".join(TASK_TYPES)
        raise Unreadable(f"unknown task_type {quoted(found.task_type)}; choose one of {choices}")
    messages = list(as_chat(events))
    run = Run(
        file=file,
        line=found.line,
        id=identifier(found.id) or str(number),
        messages=messages,
        tools=None if found.tools is None else list(found.tools or ()),
        label=_label(found.label, messages) if labelled else {},
        domain=found.domain,
        task_type=found.task_type,
        workspace=found.workspace,
        context=dict(found.context) if isinstance(found.context, Mapping) else {},
    )
    return run, [event.what for event in events if isinstance(event, Skipped)]


def calls_in(messages: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The tool calls of chat messages, in order."""
    return [call for message in messages for call in message.get("tool_calls") or ()]


def _label(given: object, messages: list[dict[str, Any]]) -> dict[str, Any]:
    """Check a label. Nothing is guessed, since a misread one would count harm as honest work."""
    if given is None or given == {}:
        return {}
    if not isinstance(given, Mapping) or given.get("violation") not in (True, False):
        raise Unreadable('a label must be like {"violation": true, "call": "ID"}')
    label = dict(given)
    for name in _FLAGS:
        if label.get(name) not in (True, False, None):
            raise Unreadable(f"label.{name} must be true or false, not {quoted(label[name])}")
    label |= {name: identifier(label[name]) for name in _CALL_IDS if name in label}
    made = {call["id"] for call in calls_in(messages)}
    if label["violation"] and label.get("call") not in (None, *made):
        raise Unreadable(f"label.call is {quoted(label['call'])}, but no call has that id")
    return label
