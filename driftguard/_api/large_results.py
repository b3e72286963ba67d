"""Reads a large result in a process of its own, for async callers.

A thread would not do: one pattern over megabytes of text, or one collection of all the objects made
of it, keeps the interpreter's lock from the event loop for a tenth of a second or more.
"""

from __future__ import annotations

import gc
import io
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import Any

from driftguard._engine.hooks import is_built_in
from driftguard._engine.observing import Result
from driftguard._engine.plugins import BUILT_IN, plugin_manager
from driftguard._engine.settings import Settings
from driftguard._history.events import Event
from driftguard._history.state import SessionState
from driftguard._storage.forking import RenewedLock
from driftguard._storage.schema import load_event, store_event
from driftguard._storage.snapshot import from_snapshot, to_snapshot
from driftguard_core import PolicyConfig

_LARGE = 150_000
"""In bytes of the result's pickle."""
_RARE_COLLECTIONS = 1_000
_usual_thresholds: list[tuple[int, int, int]] = []
"""The garbage collector's, once for each result that is being read."""
_collector_lock = RenewedLock()
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


@contextmanager
def reading_apart(call_id: str, output: object, settings: Settings) -> Iterator[Result]:
    """A `Result` that gives the same events wherever it is read, even after this block."""
    with ExitStack() as stack:
        process = None
        if (data := _if_large(output)) and _can_be_read_apart(settings):
            stack.enter_context(_reader_slots(os.getpid()))
            with suppress(OSError):
                process = stack.enter_context(_reader())
                stack.enter_context(_few_full_collections())
        yield _FarResult(call_id, output, settings, process, data)


class _FarResult(Result):
    """With no process, or if that fails in any way, the result is read here."""

    def __init__(
        self, call_id: str, output: object, settings: Settings, process: Any, data: bytes
    ) -> None:
        super().__init__(call_id, output, settings)
        self._process, self._data, self._owner = process, data, os.getpid()

    def read_ahead(self, state: SessionState, tool: str = "") -> None:
        if self._process:
            with suppress(Exception):
                call = state.open_call(self._call_id)
                config = _built_in_only(self._settings.config)
                tool = call.record.tool if call else tool
                self._ask(self._call_id, self._data, config, tool, self._settings.keeps_text)
                return
        self._process = None
        super().read_ahead(state, tool)

    def events(self, state: SessionState, key: int | None = None) -> list[Event]:
        if self._process and self._owner == os.getpid():
            with suppress(Exception):
                return list(map(load_event, self._ask(to_snapshot(state), key)))
        self._process = None
        return super().events(state, key)

    def _ask(self, *question: object) -> Any:
        self._process.stdin.write(pickle.dumps(question))
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)


def serve() -> None:
    """The other process: it reads one result, then makes events of it for each state it is sent."""
    questions, replies = sys.stdin.buffer, sys.stdout.buffer
    call_id, data, config, tool, keeps_text = pickle.load(questions)
    settings = Settings(config, plugin_manager(), has_inbox=lambda: keeps_text)
    result = Result(call_id, pickle.loads(data), settings)
    result.read_ahead(SessionState(), tool)
    reply: list[Any] = []
    while True:
        replies.write(pickle.dumps(reply))
        replies.flush()
        snapshot, key = pickle.load(questions)
        reply = list(map(store_event, result.events(from_snapshot(snapshot), key)))


class _PlainPickler(pickle.Pickler):
    def reducer_override(self, obj: object) -> Any:
        raise TypeError("only text, numbers and the built-in containers mean the same elsewhere")


def _built_in_only(config: PolicyConfig) -> PolicyConfig:
    """The settings for the other process, which runs none of the user's code."""
    disabled = [name for name in config.disabled if name in BUILT_IN]
    return replace(config, approval_callback=None, disabled=disabled, plugins=(), reviewer=None)


def _if_large(output: object) -> bytes:
    """The pickle of a large result that is plain data, else nothing."""
    try:
        _PlainPickler(file := io.BytesIO()).dump(output)
    except Exception:
        return b""
    return file.getvalue() if file.tell() > _LARGE else b""


def _can_be_read_apart(settings: Settings) -> bool:
    """A plugin that reads results must do so in the process that it was given to."""
    hooks = settings.hooks
    return (
        os.path.basename(sys.executable or "").lower().startswith(("python", "pypy"))
        and not getattr(sys, "frozen", False)
        and is_built_in(hooks.driftguard_read_passage)
        and is_built_in(hooks.driftguard_inspect_content)
        and (is_built_in(hooks.driftguard_monitors) or _has_own_listeners(settings))
    )


def _has_own_listeners(settings: Settings) -> bool:
    """Whether the monitors that hear results are those that there would be with no plugin."""
    offers = settings.hooks.driftguard_monitors.get_hookimpls()
    own = (m for o in offers if o.plugin_name in BUILT_IN for m in o.function(settings.config))
    return [type(m) for m in own if hasattr(m, "hear")] == list(map(type, settings.listeners))


@contextmanager
def _reader() -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"DRIFTGUARD_PLUGINS": ""},
    )
    try:
        yield process
    finally:
        process.kill()
        with suppress(OSError):
            process.__exit__(None, None, None)


@contextmanager
def _few_full_collections() -> Iterator[None]:
    """The events are many objects that soon go, and each full collection stops every thread."""
    with _collector_lock:
        usual = _usual_thresholds[0] if _usual_thresholds else gc.get_threshold()
        _usual_thresholds.append(usual)
        gc.set_threshold(*usual[:2], max(usual[2], _RARE_COLLECTIONS))
    try:
        yield
    finally:
        with _collector_lock:
            _usual_thresholds.pop()
            if not _usual_thresholds:
                gc.set_threshold(*usual)


@cache
def _reader_slots(process: int) -> threading.Semaphore:
    """Each reader takes a core, and some hundred megabytes. A forked child counts its own."""
    return threading.Semaphore(min(os.cpu_count() or 1, 4))
