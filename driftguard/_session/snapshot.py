"""A whole session state as JSON data, and back."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from driftguard._facts.authority import Authority
from driftguard._facts.bans import Ban, Limit
from driftguard._facts.flow import Flow, Source
from driftguard._facts.provenance import Passage, Provenance
from driftguard._session.answers import Answers
from driftguard._session.records import Judgement, OpenCall
from driftguard._session.state import SessionState

VERSION = 1
"""Of snapshots and events alike."""

_PARTS = {"authority": Authority, "seen": Provenance, "flow": Flow, "answers": Answers}
_SOURCES = ("marks", "secrets")


def to_snapshot(state: SessionState) -> dict[str, Any]:
    parts = {name: _columns(getattr(state, name)) for name in _PARTS}
    # Thousands of marks share a few sources, so each source is written once.
    for name in _SOURCES:
        groups: dict[int, tuple[Source, list[int], list[int]]] = {}
        for mark, (source, record) in getattr(state.flow, name).items():
            _, marks, records = groups.setdefault(id(source), (source, [], []))
            marks.append(mark)
            records.append(record)
        parts["flow"][name] = list(groups.values())
    return {"version": VERSION, **_columns(state), **parts}


def from_snapshot(data: dict[str, Any]) -> SessionState:
    """An empty snapshot is a new session."""
    state = SessionState()
    if not data:
        return state
    if data["version"] != VERSION:
        raise ValueError(
            f"the stored session has format version {data['version']!r}, and this release reads "
            f"version {VERSION}; upgrade DriftGuard"
        )
    authority, seen, flow = state.authority, state.seen, state.flow
    _fill(state, data, skip=tuple(_PARTS))
    for name in _PARTS:
        _fill(getattr(state, name), data[name], skip=_SOURCES)
    for name in _SOURCES:
        for described, marks, records in data["flow"][name]:
            source = Source(*described)
            getattr(flow, name).update(zip(marks, ((source, r) for r in records), strict=True))
    for table, make in (
        (state.open, OpenCall.from_data),
        (state.log, Judgement._make),
        (state.unseen, Source._make),
        (seen.passages, Passage._make),
        (seen.holders, Passage._make),
        (flow.subjects, tuple),
    ):
        _convert(table, make)
    flow.note_files(list(flow.files.items()), list(flow.programs.items()))
    flow.latest, flow.unseen = (source and Source(*source) for source in (flow.latest, flow.unseen))
    seen.lurking = seen.lurking and Passage(*seen.lurking)
    seen.reindex()
    for bans in (authority.bans, authority.role_bans):
        bans[:] = map(Ban._make, bans)
    for limits in (authority.limits, authority.role_limits):
        limits[:] = map(Limit._make, limits)
    return state


def _columns(part: Any) -> dict[str, Any]:
    """A dataclass's public fields. A table becomes [keys, values]: JSON's own keys are text."""
    values = ((f.name, getattr(part, f.name)) for f in fields(part) if not f.name.startswith("_"))
    return {k: [list(v), list(v.values())] if isinstance(v, dict) else v for k, v in values}


def _fill(part: Any, data: dict[str, Any], skip: tuple[str, ...]) -> None:
    for field in fields(part):
        if field.name in data and field.name not in skip:
            value = data[field.name]
            is_table = isinstance(getattr(part, field.name), dict)
            setattr(part, field.name, dict(zip(*value, strict=True)) if is_table else value)


def _convert(table: dict[int, Any], make: Any) -> None:
    table.update({key: make(value) for key, value in table.items()})
