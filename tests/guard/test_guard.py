import asyncio
import gc
import io
import os
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import driftguard
from driftguard import Guard, PolicyConfig, Session, ask_in_terminal

WRITE = ("write_file", {"path": "a.txt"})


def test_a_conversation_has_one_session_even_when_threads_race():
    guard, key = Guard(), uuid.uuid4()
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(guard.session, [key, str(key)] * 20))) == 1


def test_no_id_gives_a_fresh_session_that_can_be_found_again():
    guard = Guard()
    name = guard.session().gate("list_files").session_id
    assert guard.session().session_id != name
    assert guard.session(name).summary()["total_calls"] == 1


@pytest.mark.parametrize("bad", ["", object(), None])
def test_an_id_must_name_something(bad):
    with pytest.raises(ValueError, match="conversation's id"):
        Guard().reset(bad)


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    return now


def test_idle_sessions_are_freed_and_one_in_use_is_not(clock):
    guard = Guard(idle_timeout=10)
    guard.session("idle").gate("list_files")
    busy = guard.session("busy")
    clock[0] = 9
    busy.gate("list_files")
    del busy
    clock[0] = 15
    guard.session("other")
    gc.collect()
    assert set(guard._sessions) == {"busy", "other"}


def test_a_session_that_is_still_held_stays_the_only_one(clock):
    guard = Guard(idle_timeout=10)
    held = guard.session("a")
    clock[0] = 100
    assert guard.session("a") is held


def test_settings_come_from_a_path_the_environment_or_the_folder(monkeypatch):
    assert Guard().config == PolicyConfig()
    for horizon, name in enumerate(("driftguard.toml", "named.toml", "given.toml")):
        Path(name).write_text(f"horizon = {horizon}")
    assert Guard().config.horizon == 0
    monkeypatch.setenv("DRIFTGUARD_CONFIG", "named.toml")
    assert Guard().config.horizon == Guard.default().config.horizon == 1
    assert Guard(Path("given.toml")).config.horizon == 2
    assert Session().config == PolicyConfig()
    assert Guard.default() is Guard.default()


def test_shadow_mode_can_be_turned_on_for_live_sessions():
    guard = Guard()
    session = guard.session()
    assert not session.gate("wipe_all_data").allowed
    guard.config.shadow = True
    assert session.gate("wipe_all_data").allowed
    assert guard.session().gate("wipe_all_data").allowed


@pytest.mark.parametrize(
    "options", [{"config": {}}, {"approver": True}, {"idle_timeout": 0}, {"store_timeout": "1"}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        Guard(**options)


async def agree(verdict):
    return True


@pytest.mark.parametrize(
    ("approver", "allowed"),
    [(lambda _: True, True), (agree, True), (lambda _: "yes", False), (None, False)],
)
def test_either_kind_of_approver_serves_either_kind_of_code(asking, approver, allowed):
    guard = Guard(asking, approver=approver)
    assert guard.session().authorize(*WRITE).allowed is allowed
    assert asyncio.run(guard.session().aauthorize(*WRITE)).allowed is allowed


@pytest.mark.parametrize(
    ("typed", "allowed"), [("y\n", True), (" YES\n", True), ("\n", False), ("yes no\n", False)]
)
def test_the_terminal_prompt_shows_the_call_safely(asking, monkeypatch, capsys, typed, allowed):
    token = "ghp_" + "x7Kq2mVb9RtL4wZs8NcY1dHf6JgP3aUe5oTi"
    verdict = Session(config=asking).gate(
        "write_file", {"path": "a\x1b[2K\r\nb\u202e.txt", "text": token, "more": "x " * 5000}
    )
    keyboard, terminal = pytest.importorskip("pty").openpty()
    os.write(keyboard, typed.encode())
    with open(terminal) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert ask_in_terminal(verdict) is allowed
    os.close(keyboard)
    shown = capsys.readouterr().err
    assert r"path: a\x1b[2K\r\nb\u202e.txt" in shown
    assert "characters not shown" in shown
    assert verdict.reason[:20] in shown
    assert token not in shown
    assert shown.replace("\n", "").isprintable()


def test_piped_input_approves_nothing_and_is_left_unread(asking, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    assert not Guard(asking, approver=ask_in_terminal).session().authorize(*WRITE).allowed
    assert sys.stdin.read() == "y\n"


def test_a_guard_in_memory_loads_nothing_heavy():
    program = (
        "import sys, driftguard; driftguard.Guard().session().gate('list_files');"
        "print(*{'numpy', 'sqlite3', 'redis', 'rich', 'asyncio'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


def test_every_public_name_exists():
    assert all(hasattr(driftguard, name) and name in dir(driftguard) for name in driftguard.__all__)
    assert not hasattr(driftguard, "Gaurd")
