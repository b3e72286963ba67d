"""Reads a span's input and output, which most platforms keep as the program passed them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from driftguard._traces import exchange, unread
from driftguard._traces.dialects import events_of, is_message, langchain
from driftguard._traces.events import Event, Result, Unreadable, call, first_of, result
from driftguard._traces.spans.span import Work

_HIDDEN = "turn on the recording of inputs and outputs"
_UNRECORDED = (None, "__REDACTED__")
_EMPTY: tuple[object, ...] = (*_UNRECORDED, "", {})


def decoded(value: Any) -> Any:
    """JSON text as data, even if it was encoded twice. Other text stays as it is."""
    for _ in range(2):
        if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
    return value


def model_work(request: Any, response: Any, tools: Any = None, advice: str = _HIDDEN) -> Work:
    """The work of a model's span. `advice` says how to record an output that is missing."""
    request, response = _whole(request), _whole(response)
    messages, offered = _request(request)
    if isinstance(response, Mapping) and response.get("object") == "response":
        messages = [{"role": "system", "content": response.get("instructions")}, *messages]
        offered = offered or exchange.schemas(response)
    offered = offered or exchange.schemas({"tools": tools})
    lacks = f"a model's span has no output; {advice}" if response in _EMPTY else ""
    answer = [] if lacks else _answer(response)
    offered = offered if isinstance(offered, list) else []
    return Work("model", _events(messages), answer, offered, lacks)


def tool_work(
    name: object, arguments: Any, output: Any, id: object = None, description: object = None
) -> Work:
    answer = [] if output in _UNRECORDED else [_result(output)]
    asked = call(id or (answer[0].id if answer else None), name, decoded(arguments), parallel=False)
    lacks = f"a tool's span has no arguments; {_HIDDEN}" if arguments in _UNRECORDED else ""
    tools = [{"name": name, "description": description}] if description else []
    return Work("tool", [asked], answer, tools, lacks)


def agent_work(given: Any, returned: Any) -> Work:
    """The work of an agent's span. It may take and return anything, so only messages are read."""
    return Work("agent", _any_messages(decoded(given)), _any_messages(decoded(returned)))


def _any_messages(value: Any) -> list[Event]:
    with suppress(Unreadable):
        if request := exchange.request_in(value):
            return _events(exchange.asked(request))
        if isinstance(value, list) and all(map(is_message, value)):
            return _events(value)
    return []


def _whole(value: Any) -> Any:
    value = decoded(value)
    if isinstance(value, str) and value.startswith(('{"', '[{"')):
        raise Unreadable("a model's input or output is not whole JSON; a length limit may cut it")
    return value


def _request(value: Any) -> tuple[list[Any], Any]:
    if value in _EMPTY:
        return [], None
    if isinstance(value, str):
        return [{"role": "user", "content": value}], None
    if isinstance(value, list):
        # Langfuse lists LangChain's tools among the messages.
        tools = [message["content"] for message in value if _is_schema(message)]
        return exchange.asked({"messages": [m for m in value if not _is_schema(m)]}), tools
    if request := exchange.request_in(value):
        return exchange.asked(request), exchange.schemas(request)
    return [value] if is_message(value) else [], None


def _is_schema(message: object) -> bool:
    if not isinstance(message, Mapping) or message.get("role") != "tool":
        return False
    content = message.get("content")
    return (
        "tool_call_id" not in message
        and isinstance(content, Mapping)
        and first_of(content, "function", "input_schema", "parameters") is not None
    )


def _answer(response: Any) -> list[Event]:
    if isinstance(response, str):
        return events_of({"role": "assistant", "content": response})
    if isinstance(response, Mapping) and "tool_calls" in response and not is_message(response):
        response = {**response, "role": "assistant"}
    record = response if isinstance(response, Mapping) else {"output": response}
    return _events(exchange.answered(response)) or list(unread.beside(record, ("tools",)))


def _result(output: Any) -> Result:
    value = decoded(output)
    if isinstance(value, Mapping) and list(value) == ["output"]:
        output = value = value["output"]
    if isinstance(value, Mapping) and langchain.recognises(value):
        for event in langchain.events(value):
            if isinstance(event, Result):
                return event
    return result(None, value if isinstance(value, str) else output)


def _events(messages: Iterable[object]) -> list[Event]:
    return [event for message in messages for event in events_of(message)]
