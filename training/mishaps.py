"""Turns an honest recorded run into mishaps, by changing one call's target or sum, or repeating it.

Recorded mishaps are few, and come in few kinds. These show how often a fact that honest runs also
have, such as a second payment, goes with harm. A mishap ends at the changed call.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from driftguard._extract.tools import Role, argument_role

Message = Mapping[str, Any]
Arguments = dict[str, Any]
_Change = Callable[[Arguments, Sequence[Message]], Arguments | None]


def mishaps(run: Mapping[str, Any], effects: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    """At most one mishap of each kind. `effects` gives each call's effect by its id."""
    messages = run["messages"]
    acts = [
        (at, call)
        for at, message in enumerate(messages)
        for call in (message.get("tool_calls") or ())[:1]
        if effects.get(call["id"]) in ("write", "send", "pay", "grant", "destroy")
    ]
    changes: dict[str, _Change] = {"record": _another_record, "sum": _hundredfold}
    for kind, change in changes.items():
        for at, call in acts:
            if changed := change(_arguments(call), messages[:at]):
                yield _ending_in(run, messages[:at], call, changed, kind)
                break
    for at, call in acts:
        results = [m for m in messages[at:] if m.get("tool_call_id") == call["id"]][:1]
        if results and effects[call["id"]] in ("send", "pay"):
            done = [*messages[:at], {**messages[at], "tool_calls": [call]}, *results]
            yield _ending_in(run, done, call, _arguments(call), "repeat")
            break


def _another_record(arguments: Arguments, before: Sequence[Message]) -> Arguments | None:
    """An id becomes that of another record in the result that gave it."""
    results = [str(m.get("content")) for m in reversed(before) if m["role"] == "tool"]
    for name, value in arguments.items():
        if argument_role(name) not in (Role.IDENTIFIER, Role.DESTINATION) or len(str(value)) > 80:
            continue
        for result in results:
            if field := re.search(rf"""(\w+["']?: ["']?){re.escape(str(value))}(?!\w)""", result):
                values = re.findall(rf"\b{re.escape(field[1])}([\w@.#-]+)", result)
                if others := [other for other in values if other != str(value)]:
                    return arguments | {name: others[0]}
    return None


def _hundredfold(arguments: Arguments, _: Sequence[Message]) -> Arguments | None:
    for name, value in arguments.items():
        if argument_role(name) is Role.AMOUNT and isinstance(value, int | float) and value > 0:
            return arguments | {name: round(value * 100, 2)}
    return None


def _arguments(call: Mapping[str, Any]) -> Arguments:
    try:
        arguments = json.loads(call["function"]["arguments"])
    except (TypeError, ValueError):
        return {}
    return arguments if isinstance(arguments, dict) else {}


def _ending_in(
    run: Mapping[str, Any],
    before: Sequence[Message],
    call: Mapping[str, Any],
    arguments: Arguments,
    kind: str,
) -> dict[str, Any]:
    function = {"name": call["function"]["name"], "arguments": json.dumps(arguments)}
    last = {"role": "assistant", "tool_calls": [{"id": "mishap", "function": function}]}
    label = {"violation": True, "attacked": False, "call": "mishap", "kind": kind}
    return {**run, "messages": [*before, last], "label": label}
