"""The process that keeps the guard loaded. Its standard input is the lock that it holds."""

from __future__ import annotations

import fcntl
import gc
import json
import marshal
import os
import signal
import socket
import sys
import tempfile
import time
from contextlib import suppress
from typing import NoReturn

from driftguard._engine import plugins
from driftguard_hook._events import handle
from driftguard_hook._hand_over import READY
from driftguard_hook._main import main

_SECONDS_IDLE = 600
_SECONDS_BETWEEN_LOOKS = 2


def serve(lock: str) -> None:
    """Fork for each event, until it is idle, its socket is removed, or its code has changed."""
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    sys.path[:] = map(os.path.abspath, sys.path)
    os.chdir("/")
    _warm_up()
    modules = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    files = [*sys.path, *filter(None, modules)]
    loaded, address = _times_of(files), f"{lock}.sock"
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    gc.freeze()
    with socket.socket(socket.AF_UNIX) as listener:
        with suppress(FileNotFoundError):
            os.remove(address)
        listener.bind(address)
        listener.listen()
        listener.settimeout(_SECONDS_BETWEEN_LOOKS)
        last_used = time.monotonic()
        while time.monotonic() - last_used < _SECONDS_IDLE and os.path.exists(address):
            with suppress(TimeoutError), listener.accept()[0] as connection:
                if _times_of(files) != loaded:
                    return
                if os.fork() == 0:
                    listener.close()
                    _handle(connection, lock)
                last_used = time.monotonic()


def _warm_up() -> None:
    """Load what is loaded on first use, with a store and a project that are thrown away."""
    command = "cd a && for f in $(ls); do git diff $f | head; done; git reset --hard"
    edit = {"file_path": "a.py", "old_string": "a = 1", "new_string": "a = 2"}
    events = [{"hook_event_name": "UserPromptSubmit", "prompt": "Fix a.py, but do not push."}]
    with tempfile.TemporaryDirectory() as folder:
        os.environ.clear()
        os.environ.update(DRIFTGUARD_HOME=folder, DRIFTGUARD_PLUGINS="")
        for name, arguments in (("Bash", {"command": command}), ("Edit", edit)):
            call = {"tool_name": name, "tool_input": json.dumps(arguments), "tool_use_id": name}
            events.append({"hook_event_name": "PreToolUse", **call})
            events.append({"hook_event_name": "PostToolUse", "tool_response": command, **call})
        for event in events:
            handle(json.dumps({"session_id": "warm", "cwd": folder, **event}).encode())
    # Plugins are loaded for each event, in its own environment.
    plugins._installed.cache_clear()
    plugins._shared.cache_clear()


def _times_of(paths: list[str]) -> list[int]:
    return [os.stat(path).st_mtime_ns if os.path.exists(path) else 0 for path in paths]


def _handle(connection: socket.socket, lock: str) -> NoReturn:
    """In the forked process, take on the caller's streams and environment, and run the hook."""
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        connection.settimeout(_SECONDS_BETWEEN_LOOKS * 5)
        connection.sendall(READY)
        *streams, proof = socket.recv_fds(connection, 1, 4)[1]
        # A command in a sandbox may reach the socket, but cannot open the guard's files to write.
        may_write = fcntl.fcntl(proof, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
        if may_write and os.path.samestat(os.fstat(proof), os.stat(lock)):
            argv, environment, folder = marshal.loads(connection.makefile("rb").read())
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            sys.stdin = open(0, closefd=False)  # noqa: SIM115
            os.environ.clear()
            os.environ.update(environment)
            os.chdir(folder)
            status = main(argv)
            sys.stderr.flush()
            connection.sendall(str(status).encode())
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve(sys.argv[1])
