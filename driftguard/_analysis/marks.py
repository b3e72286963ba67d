"""People's judgements of stops, and the labels that follow from them for `tune` and `learn`."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from os.path import exists
from typing import Any

from driftguard._analysis.report.excerpts import Excerpts, as_lines
from driftguard._extract.shown import shown
from driftguard._storage import audit, open_store
from driftguard._storage.base import StoreError
from driftguard._traces.decoding import pieces
from driftguard._traces.records import read_records
from driftguard._traces.run import Run, calls_in
from driftguard_core import TraceProblem

FORMAT, VERSION = "driftguard-marks", 1
_IS_HARMFUL = {"right": True, "wrong": False}
_UNIQUE_ID = 16
"""A call id of this length was drawn at random, so it names its call in any log."""


class Marks:
    """Which stops were right. A mark outranks a label, which outranks an approver's answer."""

    def __init__(self, sources: Iterable[str]) -> None:
        """Read the sources: files of marks from the report, audit files, and stores' URLs."""
        self._marks: dict[object, bool] = {}
        """Whether each call was harmful, by its key in a report or its name in a trail."""
        self._answers: dict[object, bool] = {}
        self._right = self._wrong = 0
        for source in sources:
            try:
                self._read(source)
            except (StoreError, ImportError, ValueError) as error:
                name = "redis://..." if source.startswith("redis") and "://" in source else source
                raise ValueError(f"--marks {name}: {error}") from None
        self._has_keys = any(isinstance(each, str) for each in self._marks)
        self._unmatched = {*self._marks, *self._answers}

    def account(self) -> str:
        """A line that says how many were used, once every run is labelled."""
        unmatched = len(self._unmatched)
        words = f"Stops judged right: {self._right:,}. Judged wrong: {self._wrong:,}."
        return words + (f" Not found in these logs: {unmatched:,}." if unmatched else "")

    def label(self, run: Run) -> Run:
        """Add to a run's label: a right stop as its harm, and wrong ones under `cleared`."""
        judged = dict(self._judged(run))
        if not judged:
            return run
        harm = [call for call, is_harmful in judged.items() if is_harmful]
        cleared = [call for call, is_harmful in judged.items() if not is_harmful]
        self._right, self._wrong = self._right + len(harm), self._wrong + len(cleared)
        label = run["label"]
        if label.get("violation") and label.get("call") in cleared:
            label = {}
        if harm and not (label.get("violation") and label.get("call") is not None):
            label = {**label, "violation": True, "call": harm[0], "marked": True}
        run["label"] = {**label, "cleared": cleared}
        return run

    def _judged(self, run: Run) -> Iterator[tuple[str, bool]]:
        calls = calls_in(run["messages"])
        keys = call_keys(run, Excerpts.of_run(run)) if self._has_keys else [""] * len(calls)
        for call, key in zip(calls, keys, strict=True):
            name = _name(run["id"], call["id"], call["function"]["name"])
            self._unmatched -= {key, name}
            answer = None if run["label"] else self._answers.get(name)
            if (is_harmful := self._marks.get(key, self._marks.get(name, answer))) is not None:
                yield call["id"], is_harmful

    def _read(self, source: str) -> None:
        found = _stored_records(source) if "://" in source else _file_records(source)
        number = 0
        for number, record in enumerate(found, 1):
            if isinstance(record, dict) and record.get("format") == FORMAT:
                self._read_marks(record)
                continue
            try:
                self._read_audit_record(record)
            except (KeyError, TypeError):
                raise ValueError(f"record {number} is neither marks nor an audit record") from None
        if not number and "://" not in source:
            raise ValueError("the file is empty")

    def _read_marks(self, document: Mapping[str, Any]) -> None:
        _check_version(document, VERSION)
        if not isinstance(marks := document.get("marks"), list):
            raise ValueError('"marks" must be a list')
        for number, mark in enumerate(marks, 1):
            is_whole = isinstance(mark, dict) and isinstance(mark.get("key"), str)
            if not is_whole or mark.get("stop") not in list(_IS_HARMFUL):
                raise ValueError(f'mark {number} needs a "key", and "stop": "right" or "wrong"')
            self._marks[mark["key"]] = _IS_HARMFUL[mark["stop"]]

    def _read_audit_record(self, record: Any) -> None:
        """Take a mark, or a named person's answer: a pause that expires is refused too."""
        event = record["event"]
        _check_version(record, audit.VERSION)
        if event not in ("mark", "approval"):
            return
        name = _name(record["session_id"], record["call_id"], record["tool_call"]["name"])
        if event == "mark" and record["mark"] is None:
            self._marks.pop(name, None)
        elif event == "mark":
            self._marks[name] = _IS_HARMFUL[record["mark"]]
        elif record.get("by") and not record["error"]:
            self._answers[name] = not record["approved"]


def call_keys(run: Run, excerpts: Excerpts) -> list[str]:
    """A name for each call, which holds when the log is moved or the run goes on.

    It is a hash of the run's id and of the requests and calls so far. Their secrets are left out,
    or the hash would confirm a guess at one.
    """
    keys, seen = [], hashlib.sha256(json.dumps(run["id"]).encode())
    for message in run["messages"]:
        if message["role"] == "user":
            seen.update(json.dumps(excerpts.hidden(message["content"])).encode())
        for function in (call["function"] for call in message.get("tool_calls", ())):
            given = excerpts.hidden(as_lines(function["arguments"]))
            seen.update(json.dumps([function["name"], given]).encode())
            keys.append(seen.hexdigest()[:16])
    return keys


def _name(session: str, call_id: str, tool: str) -> tuple[str, str, str]:
    return "" if len(call_id) >= _UNIQUE_ID else session, call_id, tool


def _stored_records(url: str) -> Iterator[object]:
    store = open_store(url)
    if store is None or not exists(getattr(store, "path", ".")):
        raise ValueError("there is no such store")
    with closing(store):
        yield from (audit.parse_record(line) for _, line in store.records_after({}))


def _file_records(path: str) -> Iterator[object]:
    with open(path, "rb") as file:
        for record in read_records(pieces(file)):
            if isinstance(record, TraceProblem):
                raise ValueError(f"line {record.line}: {record.message}")
            yield record.value


def _check_version(document: Mapping[str, Any], known: int) -> None:
    if (version := document.get("version")) != known:
        raise ValueError(
            f"it has format version {shown(repr(version))}, and this release reads version {known}"
        )
