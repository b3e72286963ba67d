"""The process that keeps the guard loaded between events."""

import json
import marshal
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from local_servers import until

fcntl = pytest.importorskip("fcntl")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it runs on Linux only")
HOOK = [sys.executable, "-X", "importtime", "-P", "-m", "driftguard", "hook", "--resident"]
CALL = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Grep", "tool_input": {}}


def run(event=CALL, *options, **environment):
    """The status, the output, and whether the event was handed over."""
    streams = {"input": json.dumps(event), "capture_output": True, "text": True}
    ran = subprocess.run([*HOOK, *options], env=os.environ | environment, **streams)
    return ran.returncode, ran.stdout, "driftguard_hook._events" not in ran.stderr


def has_ended(address):
    with open(address.with_suffix("")) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@pytest.fixture
def address(monkeypatch, tmp_path):
    (code := tmp_path / "code").mkdir()
    monkeypatch.setenv(
        "PYTHONPATH", str(code), prepend=os.pathsep if os.getenv("PYTHONPATH") else None
    )
    with tempfile.TemporaryDirectory() as home:  # A socket's path must be short.
        monkeypatch.setenv("DRIFTGUARD_HOME", home)
        assert run() == (0, "", False)
        until(lambda: list(Path(home).glob("resident/*.sock")))
        (path,) = Path(home).glob("resident/*.sock")
        yield path
        path.unlink()
        until(lambda: has_ended(path))


def test_each_event_has_its_own_environment_folder_and_status(address):
    Path("mine.toml").write_text('always_block = ["Grep"]')
    for options, environment in [
        (["--config", "mine.toml"], {}),
        ([], {"DRIFTGUARD_CONFIG": "mine.toml"}),
    ]:
        status, output, was_handed_over = run(CALL, *options, **environment)
        assert (status, '"deny"' in output, was_handed_over) == (0, True, True)
    assert run(CALL | {"session_id": "t"}) == (0, "", True)
    assert run({}) == (2, "", True)
    assert run(CALL, DRIFTGUARD_PLUGINS="absent") == (2, "", True)
    Path("crash.py").write_text("import os; os._exit(0)")
    Path("mine.toml").write_text('plugins = ["crash.py"]')
    assert run(CALL, "--config", "mine.toml") == (2, "", True)


def test_it_makes_way_when_something_is_installed(address, tmp_path):
    (tmp_path / "code/new.py").touch()
    assert run() == (0, "", False)
    until(lambda: run()[2])


@pytest.mark.parametrize(("mode", "reply"), [("ab", b"0"), ("rb", b"")])
def test_it_serves_only_who_may_write_the_guards_files(address, mode, reply):
    with (
        socket.socket(socket.AF_UNIX) as connection,
        open(address.with_suffix(""), mode) as proof,
        open(os.devnull, "r+") as nothing,
    ):
        connection.connect(str(address))
        connection.recv(1)
        request = b"r" + marshal.dumps((["--help"], {}, "/"))
        socket.send_fds(connection, [request], [*[nothing.fileno()] * 3, proof.fileno()])
        connection.shutdown(socket.SHUT_WR)
        received = b""
        with suppress(ConnectionResetError):
            received = connection.recv(1)
        assert received == reply
