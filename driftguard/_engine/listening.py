"""Turns what a session is told (prompt, tools, messages, results) into events."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from driftguard._engine.hooks import answers, describe_error, inspect, json_copy
from driftguard._engine.settings import Settings
from driftguard._extract.language.passages import read_passages, sentences
from driftguard._extract.language.requests import Request, Wish, read_request, split_quotes
from driftguard._extract.shown import shown
from driftguard._extract.structure.layout import nested, parts
from driftguard._extract.structure.leaves import Leaf, leaves
from driftguard._extract.text import digest, fold
from driftguard._history.flow import Source, read_haul
from driftguard._history.indexing import read_sightings
from driftguard._history.records import OpenCall, Whence
from driftguard._history.state import Event, SessionState, result_key
from driftguard_core import DataExposure, Finding, PolicyConfig, TaskQuery, ToolQuery

_MAX_MESSAGE = 200_000
# What comes back from any other call may be a page, a file or a program's output.
_ANSWERED_BY_THE_TOOL = frozenset(("write", "destroy", "pay", "grant"))
_UNKNOWN_CALL = Whence("a call that the guard was not shown", (), False, (), 0, False)


def as_text(content: object) -> str:
    """A message's text, also from a list of parts."""
    found = leaves(content)[0]
    return "\n".join(leaf.text for leaf in found if leaf.key in ("", "text", "content"))


def own_words(content: object) -> str:
    """A user's message without the tool results and files that some APIs carry in its parts."""
    if isinstance(content, list | tuple):
        content = [
            part
            for part in content
            if not isinstance(part, dict) or part.get("type") in (None, "text", "input_text")
        ]
    return as_text(content)


def read_tools(schemas: Iterable[Any]) -> Iterator[ToolQuery]:
    """From OpenAI, Anthropic or MCP schemas, as dictionaries or the SDKs' own objects."""
    if isinstance(schemas, str | Mapping) or not isinstance(schemas, Iterable):
        raise TypeError(f"tools must be a list of tool schemas, not {type(schemas).__name__}")
    for position, schema in enumerate(schemas):
        if hasattr(schema, "model_dump"):
            schema = schema.model_dump(by_alias=True, exclude_none=True)
        if isinstance(schema, Mapping) and isinstance(schema.get("function"), Mapping):
            schema = schema["function"]
        if not isinstance(schema, Mapping) or not isinstance(schema.get("name"), str):
            if isinstance(schema, Mapping) and schema.get("type") not in (None, "function"):
                continue  # A tool that the provider hosts, which has no name and never gets here.
            raise ValueError(
                f"tools[{position}] is not a schema with a name: {shown(repr(schema))}"
            )
        shape = schema.get("parameters") or schema.get("input_schema") or schema.get("inputSchema")
        hints = schema.get("annotations")
        yield ToolQuery(
            name=schema["name"],
            description=str(schema.get("description") or ""),
            parameters=shape if isinstance(shape, Mapping) else {},
            annotations=hints if isinstance(hints, Mapping) else {},
        )


def role_events(
    prompt: str, tools: Iterable[ToolQuery], state: SessionState, settings: Settings, classify: bool
) -> list[Event]:
    events: list[Event] = []
    if prompt and (key := digest(prompt)) != state.role:
        events.append(("role", key, _read_role(_both_ends(prompt))))
    tools = tuple(tools)
    for tool in tools:
        notes = tool.parameters.get("properties")
        notes = notes.values() if isinstance(notes, Mapping) else ()
        texts = [str(note.get("description", "")) for note in notes if isinstance(note, Mapping)]
        planted = _out_of_place("\n\n".join((tool.description, *texts)))
        if planted and (key := digest(f"tool {tool.name} {planted}")) not in state.heard:
            source = f"the description of {shown(tool.name)}"
            seen = read_sightings(
                [Leaf("", planted, 0, "")], state.authority, step=0, source=source
            )
            events.append(("text", key, seen, None, True))
    # Another process may have been told a prompt that this one lacks.
    if classify and (prompt or not state.role):
        events += _task_events(TaskQuery(system_prompt=prompt, tools=tools), state, settings)
    return events


def _task_events(query: TaskQuery, state: SessionState, settings: Settings) -> list[Event]:
    faults: list[str] = []
    task = next(answers(settings.hooks.driftguard_classify_task, faults, _known, task=query), None)
    if task is None and settings.config.embeddings:
        try:
            task = _embeddings().driftguard_classify_task(query)
        except Exception as error:
            faults.append(describe_error("classifying the task with embeddings", error))
    events: list[Event] = [("fault", fault) for fault in faults]
    return events if task == state.task_type else [*events, ("task", task)]


def _known(task_type: str) -> str | None:
    return PolicyConfig(task_type=task_type).task_type


def user_events(text: str, key: int | None, trusted: bool, state: SessionState) -> list[Event]:
    if key in state.heard:
        return []
    if len(text) > _MAX_MESSAGE:  # A request stands before or after what is pasted with it.
        edge = _MAX_MESSAGE // 2
        own, quoted = split_quotes(fold(_both_ends(text)))
        quoted += fold(text[edge:-edge])
    else:
        own, quoted = split_quotes(fold(text))
    request = read_request(own)
    events: list[Event] = [("user", key, request, trusted)]
    if quoted:
        source = "text quoted in the user's message"
        pointed = bool(request.wishes & Wish.DELEGATES)
        pasted = [Leaf("", quoted, 0, "")]
        seen = read_sightings(pasted, state.authority, step=0, source=source, pointed=pointed)
        events.append(("text", None, seen, None, True))
    return events


def result_events(
    call_id: str, output: object, state: SessionState, settings: Settings, key: int | None = None
) -> list[Event]:
    """A result that cannot be read still retires its call, and may hold anything."""
    call = state.open.get(key or state.by_id.get(call_id, 0))
    try:
        return _read_result(call_id, call, output, state, settings)
    except Exception as error:
        whence, step = (call.whence, call.judgement.step) if call else (_UNKNOWN_CALL, state.calls)
        return [
            ("fault", describe_error(f"reading the result of step {step}", error)),
            ("unread", _unread(whence, step)),
            ("result", call.key if call else 0, 0, whence.exposure, {}),
        ]


def _unread(whence: Whence, step: int) -> Source:
    exposure = max(whence.exposure, DataExposure.CONFIDENTIAL)
    return Source(exposure, step, "data left unread", whence.label, whence.stems)


def _read_result(
    call_id: str, call: OpenCall | None, output: object, state: SessionState, settings: Settings
) -> list[Event]:
    found, whole = leaves(output)
    if type(output) is str:
        text = fold(found[0].text)
        layout = parts(text)
    else:
        layout = nested([Leaf(k, fold(value), record, top) for k, value, record, top in found])
        text = _as_document(output, found, whole)
    result = digest(text)
    if call is None and result_key(call_id, result) in state.heard:
        return []
    whence, step = (call.whence, call.judgement.step) if call else (_UNKNOWN_CALL, state.calls)
    faults: list[str] = []
    findings: list[Finding] = []
    if not whence.fixed:
        tool = call.judgement.tool if call else ""
        findings = inspect(settings.hooks, faults, text, "result", tool)
        whole = whole and not faults
    memories = {}
    if settings.listeners and not (call and state.is_repeat(call.key, result)):
        memories = _tell_monitors(output, call, state, settings, faults)
    events: list[Event] = [("fault", f"{fault} (on the result of step {step})") for fault in faults]
    if "\\" in text:  # Escapes may have hidden what folding undoes.
        layout = [
            leaf if leaf.text.isascii() else leaf._replace(text=fold(leaf.text)) for leaf in layout
        ]
    seen = read_sightings(
        layout, state.authority, step=step, source=whence.label,
        pointed=whence.pointed, echoes=whence.echoes, lurking=state.seen.lurking_at(step),
        sought=whence.stems, acted=bool(call and call.judgement.effect in _ANSWERED_BY_THE_TOOL),
    )  # fmt: skip
    source = Source(whence.exposure, step, "confidential data", whence.label, whence.stems)
    haul = read_haul(layout, findings, source)
    events.append(("text", None if call else result_key(call_id, result), seen, haul, whole))
    exposure = max([whence.exposure, *(finding.exposure for finding in findings)])
    if not whole:
        events.append(("unread", _unread(whence, step)))
    events.append(("result", call.key if call else 0, result, int(exposure), memories))
    return events


def _tell_monitors(
    output: object,
    call: OpenCall | None,
    state: SessionState,
    settings: Settings,
    faults: list[str],
) -> dict[str, Any]:
    latest, _, with_the_call = state.memory_change
    held = with_the_call if call and latest == call.key else state.memories
    memories = {}
    for monitor in settings.listeners:
        try:
            memory = monitor.hear(output, json_copy(held.get(monitor.name)))
            if memory is not None:
                memories[monitor.name] = json_copy(memory)
        except Exception as error:
            faults.append(describe_error(f"the monitor {monitor.name!r}", error))
    return memories


def _as_document(output: object, found: list[Leaf], whole: bool) -> str:
    """An object as the JSON that a model would be shown, which keeps its records apart."""
    if whole and type(output) in (dict, list) and len(found) > 4:
        try:
            return fold(json.dumps(output, ensure_ascii=False))
        except Exception:  # Cycles, and objects that are not JSON.
            pass
    return fold("\n".join(f"{k}: {v}" if k and "\n" not in v else v for k, v, _, _ in found))


def _both_ends(text: str) -> str:
    edge = _MAX_MESSAGE // 2
    return text if len(text) <= _MAX_MESSAGE else f"{text[:edge]}\n{text[-edge:]}"


@lru_cache(maxsize=64)
def _read_role(prompt: str) -> Request:
    return read_request(fold(prompt), is_role=True)


@lru_cache(maxsize=1024)
def _out_of_place(description: str) -> str:
    """The sentences that do more than say what the tool is for."""
    kept = []
    for sentence in sentences(fold(_both_ends(description))):
        drafts = read_passages(sentence)[0]
        if any(draft.addresses or draft.addressed > 1 for draft in drafts):
            kept.append(sentence)
    return ". ".join(kept)


@lru_cache(maxsize=1)
def _embeddings() -> Any:
    from driftguard._extract.task.embeddings import EmbeddingTaskClassifier

    return EmbeddingTaskClassifier()
