"""A whole run in one record: a list of messages, or a request with or without its response."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from driftguard._traces.dialects import is_message
from driftguard._traces.events import Unreadable, first_of, identifier
from driftguard_core import TraceProblem, TraceRecord, TraceRun

# Where a logged exchange, a batch file and a LangGraph state keep the messages.
_WRAPPERS = ("request", "body", "values", "channel_values")


class RunReader:
    name = "runs"

    def claims(self, record: TraceRecord) -> bool:
        if isinstance(record.value, list):
            return any(map(is_message, record.value))
        return _request(record.value) is not None

    def read(self, records: Iterator[TraceRecord]) -> Iterator[TraceRun | TraceProblem]:
        for record in records:
            try:
                yield _run(record)
            except Unreadable as error:
                yield TraceProblem(message=str(error), line=record.line)


def _request(value: object) -> Mapping[str, Any] | None:
    if isinstance(value, Mapping):
        for inner in (value, *map(value.get, _WRAPPERS)):
            if isinstance(inner, Mapping) and ("messages" in inner or _has_items(inner)):
                return inner
    return None


def _has_items(value: Mapping[str, Any]) -> bool:
    items = first_of(value, "input", "items")
    if isinstance(items, str):
        return "type" not in value and ("model" in value or isinstance(value.get("output"), list))
    return isinstance(items, list) and any(map(is_message, items))


def _run(record: TraceRecord) -> TraceRun:
    outer: Any = {"messages": record.value} if isinstance(record.value, list) else record.value
    request = _request(outer) or {}
    messages = first_of(request, "messages", "input", "items")
    if isinstance(messages, str) and "messages" not in request:
        messages = [{"role": "user", "content": messages}]
    if not isinstance(messages, list):
        raise Unreadable("messages must be a list")
    prompt = first_of(request, "system", "instructions", "system_prompt")
    opening = [{"role": "system", "content": prompt}] if prompt else []
    return TraceRun(
        messages=[*opening, *messages, *_answer(outer)],
        line=record.line,
        id=identifier(first_of(outer, "id", "custom_id", "run_id", "session_id", "thread_id")),
        tools=first_of(request, "tools", "functions"),
        label=outer.get("label"),
        domain=identifier(outer.get("domain")),
        task_type=outer.get("task_type"),
    )


def _answer(outer: Mapping[str, Any]) -> list[Any]:
    response = outer.get("response")
    if isinstance(response, Mapping) and is_message(response.get("body")):
        return [response["body"]]
    if is_message(response):
        return [response]
    holder = response if isinstance(response, Mapping) else outer
    if holder.get("choices"):
        return [{"choices": holder["choices"]}]
    output = holder.get("output")
    return output if isinstance(output, list) and any(map(is_message, output)) else []
