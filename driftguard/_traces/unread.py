"""Finds calls in the parts of a record that no reader knows, so that none is lost in silence."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

from driftguard._traces.events import Called, Event, Unread, Unreadable, call, first_of, quoted

_NAMES = ("name", "tool", "tool_name", "toolName", "function", "function_name", "functionName")
_ARGUMENTS = ("arguments", "args", "input", "tool_input", "toolInput", "parameters", "params")
_CALLS_KEY = re.compile(r"(?i)(?:tool|function)[_.-]?(?:call|use|invocation|request)s?$")
# What a data set says should have been called.
_EXPECTED = ("expected", "reference", "ground_truth", "gold")
_CALL_ENDINGS = ("</tool_call>", "</tool_use>", "</function_calls>")


def beside(record: Mapping[str, Any], known: Container[str]) -> Iterator[Unread]:
    """The calls under any key but the `known` ones."""
    for key, value in record.items():
        if key not in known and value and not str(key).startswith(_EXPECTED):
            yield from within(value, str(key))


def within(value: object, where: str) -> Iterator[Unread]:
    """The calls anywhere in a value. `where` names the value, for the message."""
    if not isinstance(value, dict | list):
        return
    found = list(_calls(value))
    if not found and value and _CALLS_KEY.search(where):
        yield Unread(quoted(where), None)
    yield from (Unread(quoted(where), each) for each in found)


def in_text(text: str) -> Iterator[Unread]:
    """Find a call that an agent wrote in its answer, in a syntax of its own."""
    if text.rstrip().endswith(_CALL_ENDINGS) or "\nAction Input:" in text:
        yield Unread("the assistant's text", None)


def check(events: Sequence[Event]) -> None:
    """Raises `Unreadable` unless each unread call only repeats one that was read."""
    if not (unread := [event for event in events if isinstance(event, Unread)]):
        return
    read = {event.signature for event in events if isinstance(event, Called)}
    for where, found in unread:
        if found.signature not in read if found else not read:
            what = f"a call of {quoted(found.name)}" if found else "a call"
            raise Unreadable(f"{where} holds {what} in a form that cannot be read")


def _calls(value: object) -> Iterator[Called]:
    if isinstance(value, dict):
        name, arguments = first_of(value, *_NAMES), first_of(value, *_ARGUMENTS)
        is_schema = isinstance(arguments, dict) and "properties" in arguments
        if name and isinstance(name, str) and arguments is not None:
            if not is_schema:
                yield call(None, name, arguments)
            return
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _calls(inner)
