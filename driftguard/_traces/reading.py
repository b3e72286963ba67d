"""`read_runs`: from the paths that a user gave to runs, all in one shape."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from driftguard._engine.plugins import PluginError, hooks_without, plugin_manager, with_named
from driftguard._extract.shown import describe_error
from driftguard._traces import readers as built_in
from driftguard._traces.decoding import pieces
from driftguard._traces.events import Unreadable, quoted
from driftguard._traces.files import SCHEMAS, STDIN, Problem, find_logs, load_schemas
from driftguard._traces.records import read_records
from driftguard._traces.run import Run, as_run
from driftguard_core import PolicyConfig, TraceProblem, TraceReader, TraceRecord, TraceRun


def read_runs(
    paths: Iterable[str | os.PathLike[str]],
    on_problem: Callable[[Problem], None],
    *,
    labelled: bool = False,
    on_progress: Callable[[float | None], None] | None = None,
    config: PolicyConfig | None = None,
) -> Iterator[Run]:
    """Stream the runs in files, folders and standard input ("-").

    What cannot be read goes to `on_problem`, and reading goes on. With `labelled`, a run whose
    label makes no sense is such a problem. `on_progress` hears before each run what share of the
    bytes has been read, if that is known. The plugins that `config` names may add readers.
    """
    readers = _readers(config or PolicyConfig())
    files = list(find_logs((os.fspath(path) for path in paths), on_problem))
    sizes = [os.path.getsize(file) if os.path.isfile(file) else 0 for file in files]
    total, done = sum(sizes), 0
    schemas = _Schemas(on_problem)
    for path, size in zip(files, sizes, strict=True):
        if os.path.basename(path) == SCHEMAS and len(files) > 1:  # From a shell's wildcard.
            continue
        with ExitStack() as stack:
            try:
                stream: Any = sys.stdin.buffer if path == STDIN else None
                stream = stream or stack.enter_context(open(path, "rb"))
            except OSError as error:
                on_problem(Problem(path, None, f"cannot read it: {error.strerror}"))
                continue
            for run in _File(path, readers, on_problem).runs(stream, labelled):
                if run["tools"] is None and path != STDIN:
                    run["tools"] = schemas.beside(path, run["domain"])
                if on_progress:
                    on_progress((done + stream.tell()) / total if size else None)
                yield run
        done += size


def _readers(config: PolicyConfig) -> list[TraceReader]:
    manager = with_named(plugin_manager([built_in]), config.plugins)
    offered = hooks_without(manager, config.disabled).driftguard_trace_readers()
    readers = [reader for group in offered for reader in group]
    for reader in readers:
        if not all(hasattr(reader, name) for name in ("name", "claims", "read")):
            raise PluginError(f"the trace reader {reader!r} needs `name`, `claims` and `read`")
    return readers


class _Schemas:
    """The tools.json of the folder that is being read."""

    def __init__(self, on_problem: Callable[[Problem], None]) -> None:
        self._on_problem, self._path = on_problem, ""
        self._loaded: dict[str | None, list[Any]] = {}

    def beside(self, log: str, domain: str | None) -> list[Any] | None:
        if (path := os.path.join(os.path.dirname(log), SCHEMAS)) != self._path:
            self._path, self._loaded = path, {}
            try:
                self._loaded = load_schemas(path) if os.path.isfile(path) else {}
            except (OSError, ValueError, TypeError, RecursionError) as error:
                self._on_problem(Problem(path, None, f"cannot use it for tool schemas: {error}"))
        return self._loaded.get(domain) or self._loaded.get(None)


class _File:
    """Hands a file's records to the readers that claim them, and reports what goes wrong."""

    def __init__(
        self, path: str, readers: Sequence[TraceReader], on_problem: Callable[[Problem], None]
    ) -> None:
        self._name = "<stdin>" if path == STDIN else path
        self._readers, self._on_problem = readers, on_problem
        self._line: int | None = None
        self._warned: set[str] = set()
        self._told = False

    def runs(self, stream: io.BufferedIOBase, labelled: bool) -> Iterator[Run]:
        number = 0
        for reader, claimed in groupby(self._claimed(stream), itemgetter(0)):
            for found in self._read(reader, map(itemgetter(1), claimed)):
                number += 1
                try:
                    run, skipped = as_run(found, self._name, number, labelled=labelled)
                except Unreadable as error:
                    self._tell(str(error), found.line)
                    continue
                for what in skipped:
                    self._tell(f"judged without {what}", found.line, warning=True)
                yield run
        if not number and not self._told:
            self._tell("it holds no runs", None, warning=True)

    def _claimed(self, stream: io.BufferedIOBase) -> Iterator[tuple[TraceReader, TraceRecord]]:
        for record in read_records(pieces(stream)):
            if isinstance(record, TraceProblem):
                self._tell(record.message, record.line)
            elif reader := self._claimant(record):
                self._line = record.line
                yield reader, record

    def _claimant(self, record: TraceRecord) -> TraceReader | None:
        for reader in self._readers:
            try:
                if reader.claims(record):
                    return reader
            except Exception as error:
                self._tell(describe_error(f"the {reader.name} reader", error), record.line)
                return None
        value = record.value
        if isinstance(value, str) and record.array is None:
            self._tell("the line is not a JSON object", record.line)
        elif not isinstance(value, Mapping):
            self._tell("the record is not a run, a message or a span", record.line)
        elif str(value.get("format")).startswith("driftguard-"):
            self._tell(f"passed over a {quoted(value['format'])} file", None, warning=True)
        elif {"tool_call", "violation_probability"} <= value.keys():
            self._tell("this is an audit record, which holds no arguments to judge", record.line)
        else:
            why = f"no `messages`, and no other known format has the keys {quoted(list(value))}"
            self._tell(f"the record has {why}", record.line)
        return None

    def _read(self, reader: TraceReader, records: Iterator[TraceRecord]) -> Iterator[TraceRun]:
        """Run a reader, and start it again on the records that are left if it fails or stops."""
        for first in records:
            try:
                for item in reader.read(chain([first], records)):
                    if isinstance(item, TraceRun):
                        yield item
                    else:
                        self._tell(item.message, item.line, warning=item.warning)
            except Exception as error:
                self._tell(describe_error(f"the {reader.name} reader", error), self._line)

    def _tell(self, message: str, line: int | None, *, warning: bool = False) -> None:
        self._told = True
        if warning:
            if message in self._warned:
                return
            self._warned.add(message)
        self._on_problem(Problem(self._name, line, message, warning))
