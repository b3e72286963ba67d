"""Turns the system prompt and the tools' descriptions into events."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from driftguard._digest import digest
from driftguard._engine.hooks import answers, sentence_reader
from driftguard._engine.messages import both_ends, kept_text, read_message
from driftguard._engine.settings import Settings
from driftguard._extract.language.passages import read_passages, sentences
from driftguard._extract.results import parse_prose
from driftguard._extract.shown import describe_error, shown
from driftguard._extract.text import fold
from driftguard._history.calls import ResultSource
from driftguard._history.events import (
    Event,
    Fault,
    RoleHeard,
    TaskClassified,
    TextRead,
)
from driftguard._history.indexing import index_result
from driftguard._history.state import Plan, SessionState
from driftguard_core import (
    Addressee,
    PolicyConfig,
    TaskQuery,
    ToolQuery,
)

_MAPPINGS = (dict, Mapping)  # The test for a dict is far quicker.


def hear_role(prompt: str, tools: Sequence[ToolQuery], settings: Settings, classify: bool) -> Plan:
    """Read the agent's role. `classify` says whether the task's category is ours to find."""
    faults: list[str] = []
    role = read_message(fold(both_ends(prompt)), "system", settings, faults) if prompt else None
    read = sentence_reader(settings.hooks, faults)
    planted = {
        tool.name: parse_prose(text, read)
        for tool in tools
        if (text := _out_of_place(_description(tool), settings.hooks, faults))
    }
    task = (
        _classify(TaskQuery(system_prompt=prompt, tools=tuple(tools)), settings, faults)
        if classify
        else None
    )

    def plan(state: SessionState) -> list[Event]:
        events: list[Event] = [*map(Fault, faults)]
        if role and (key := digest(prompt)) != state.role:
            events.append(RoleHeard(key, role))
        if prompt and settings.keeps_text:
            kept = kept_text("system", prompt, state)
            events += () if kept.excerpt in state.excerpts[:1] else [kept]
        for name, result in planted.items():
            if (key := digest(f"tool {name} {result.text}")) not in state.heard:
                source = ResultSource(f"the description of {shown(name)}")
                events.append(TextRead(key, index_result(result, source, state.authority)))
        # Another process may have been told a prompt that this one lacks.
        if classify and (prompt or not state.role) and task != state.task_type:
            events.append(TaskClassified(task))
        return events

    return plan


def _classify(query: TaskQuery, settings: Settings, faults: list[str]) -> str | None:
    task = next(answers(settings.hooks.driftguard_classify_task, faults, _known, task=query), None)
    if task is None and settings.config.embeddings:
        try:
            task = _embeddings().driftguard_classify_task(query)
        except Exception as error:
            faults.append(describe_error("classifying the task with embeddings", error))
    return task


def _known(task_type: str) -> str | None:
    return PolicyConfig(task_type=task_type).task_type


def _description(tool: ToolQuery) -> str:
    """The tool's own, and those of its arguments."""
    notes = tool.parameters.get("properties")
    notes = notes.values() if isinstance(notes, _MAPPINGS) else ()
    texts = [str(note.get("description", "")) for note in notes if isinstance(note, _MAPPINGS)]
    return "\n\n".join((tool.description, *texts))


def _out_of_place(description: str, hooks: Any, faults: list[str]) -> str:
    """The sentences that do more than say what the tool is for."""
    text, errors = _read_description(description, hooks)
    faults += errors
    return text


@lru_cache(maxsize=1024)
def _read_description(description: str, hooks: Any) -> tuple[str, Iterable[str]]:
    faults: list[str] = []
    read, kept = sentence_reader(hooks, faults), []
    for sentence in sentences(fold(both_ends(description))):
        passages = read_passages(sentence, read).passages
        if any(p.addresses or p.addressee is Addressee.AGENT for p in passages):
            kept.append(sentence)
    return ". ".join(kept), faults


@lru_cache(maxsize=1)
def _embeddings() -> Any:
    from driftguard._extract.task.embeddings import EmbeddingTaskClassifier

    return EmbeddingTaskClassifier()
