"""Turns a call's result into events."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from driftguard._digest import digest
from driftguard._effects import GRAVE
from driftguard._engine.checking import json_copy
from driftguard._engine.hooks import inspect, sentence_reader
from driftguard._engine.settings import Settings
from driftguard._extract.results import ParsedResult, parse_result
from driftguard._extract.shown import describe_error
from driftguard._history.calls import OpenCall, ResultSource
from driftguard._history.completed import Outcome
from driftguard._history.echoes import pieces
from driftguard._history.events import (
    CallFinished,
    Event,
    Fault,
    LeftUnread,
    TextKept,
    TextRead,
    WordingSeen,
)
from driftguard._history.excerpts import excerpt
from driftguard._history.expected import outcome
from driftguard._history.flow import hash_sensitive
from driftguard._history.indexing import index_result, sought
from driftguard._history.programs import tasks_read
from driftguard._history.provenance import ResultIndex
from driftguard._history.state import SessionState, result_key
from driftguard_core import DataExposure, Effect, Finding, SensitiveData

# What comes back from any other call may be a page, a file or a program's output.
_ANSWERED_BY_THE_TOOL = GRAVE | {Effect.WRITE}
_UNKNOWN_CALL = ResultSource("a call that the guard was not shown")


class Result:
    """What came back from a call. Its text is read once, however often events are made of it."""

    def __init__(self, call_id: str, output: object, settings: Settings) -> None:
        self._call_id, self._output, self._settings = call_id, output, settings
        self._parsed: ParsedResult | None = None
        self._pieces: list[int] | None = None
        self._faults: list[str] = []
        self._findings: dict[str, list[Finding]] = {}

    def read_ahead(self, state: SessionState, tool: str = "") -> None:
        """Do the slow part before the session is locked. An error is met again in `events`."""
        with suppress(Exception):
            call = state.open_call(self._call_id)
            self._sensitive(self._parse().text, call.record.tool if call else tool)
            if state.transcript.is_followed:
                self._wording()

    def events(self, state: SessionState, key: int | None = None) -> list[Event]:
        """A result that cannot be read still retires its call, and may hold anything."""
        call = state.open.get(key) if key else state.open_call(self._call_id)
        source, step = (call.source, call.record.step) if call else (_UNKNOWN_CALL, state.calls)
        try:
            return self._events(call, source, step, state)
        except Exception as error:
            return [
                Fault(describe_error(f"reading the result of step {step}", error)),
                _unread(source, step),
                TextRead(None, ResultIndex((), (), ())),
                CallFinished(call.key if call else 0, 0, source.exposure),
            ]

    def _parse(self) -> ParsedResult:
        if self._parsed is None:
            read = sentence_reader(self._settings.hooks, self._faults)
            self._parsed = parse_result(self._output, read)
        return self._parsed

    def _wording(self) -> WordingSeen:
        if self._pieces is None:
            self._pieces = pieces(leaf.text for leaf in self._parse().fields)
        return WordingSeen(self._pieces)

    def _sensitive(self, text: str, tool: str) -> list[Finding]:
        override = self._settings.override(tool)
        if override and override.sensitivity is not None:
            if override.sensitivity < DataExposure.CONFIDENTIAL:
                return []
        if tool not in self._findings:
            self._findings[tool] = inspect(self._settings.hooks, self._faults, text, "result", tool)
        return self._findings[tool]

    def _events(
        self, call: OpenCall | None, source: ResultSource, step: int, state: SessionState
    ) -> list[Event]:
        parsed = self._parse()
        result = digest(parsed.text)
        key = None if call else result_key(self._call_id, result)
        if key in state.heard:
            return []
        tool = call.record.tool if call else ""
        is_cleared = source.fixed and source.exposure < DataExposure.CONFIDENTIAL
        findings = [] if is_cleared else self._sensitive(parsed.text, tool)
        faults, whole = list(self._faults), parsed.whole and not self._faults
        is_repeat = call is not None and state.is_repeat(call.key, result)
        memories = {} if is_repeat else self._tell_monitors(call, state, faults)
        index = index_result(
            parsed,
            source,
            state.authority,
            step=step,
            recent_request=state.provenance.recent_request(step),
            sent_by=state.provenance.request_for(sought(source, state.authority), step),
            acted=call is not None and call.record.effect in _ANSWERED_BY_THE_TOOL,
        )
        # A link in a store of secrets may have been put together from them.
        if findings and index.tokens is not None and source.exposure < DataExposure.SENSITIVE:
            index = index._replace(tokens=[*index.tokens, *state.flow.given_links(parsed.text)])
        came_of_it = outcome(parsed, call.expected, state.provenance) if call else Outcome()
        data = SensitiveData(source.exposure, step, "confidential data", source.label, source.words)
        found = () if source.fixed else (finding.exposure for finding in findings)
        exposure = max([source.exposure, *found])
        sensitive = hash_sensitive(parsed.fields, findings, data)
        workspace = self._settings.config.workspace
        tasks = tasks_read(call, self._output, state.flow, workspace) if call else []
        events: list[Event] = [
            *(Fault(f"{fault} (on the result of step {step})") for fault in faults),
            TextRead(key, index, sensitive, whole, tasks),
            *([] if whole else [_unread(source, step)]),
            CallFinished(call.key if call else 0, result, int(exposure), memories, came_of_it),
        ]
        if self._settings.keeps_text and not is_repeat:
            at = step if call else 0
            kept = excerpt("result", at, source.label, parsed.text, state.flow, sensitive)
            events.append(TextKept(kept))
        # Text that is shown without a call is often about to be put into a prompt.
        if state.transcript.is_followed or call is None:
            events.append(self._wording())
        return events

    def _tell_monitors(
        self, call: OpenCall | None, state: SessionState, faults: list[str]
    ) -> dict[str, Any]:
        held, memories = state.memories_after(call.key if call else None), {}
        for monitor in self._settings.listeners:
            try:
                memory = monitor.hear(self._output, json_copy(held.get(monitor.name)))
                if memory is not None:
                    memories[monitor.name] = json_copy(memory)
            except Exception as error:
                faults.append(describe_error(f"the monitor {monitor.name!r}", error))
        return memories


def _unread(source: ResultSource, step: int) -> LeftUnread:
    exposure = max(source.exposure, DataExposure.CONFIDENTIAL)
    return LeftUnread(SensitiveData(exposure, step, "data left unread", source.label, source.words))
