"""`driftguard hook install`, on settings files in temporary folders."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from driftguard.__main__ import main

FILE = Path("settings.json")
EVENTS = {"UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop"}
THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint.sh"}]}
SETTINGS = {
    "permissions": {"allow": ["Bash(ls:*)"]},
    "hooks": {"PreToolUse": [THEIRS], "Stop": [THEIRS]},
    "env": {"NAME": "Zoë"},
}


def install(*options):
    return main(["hook", "install", str(FILE), *options])


def commands(path=FILE, event="PreToolUse"):
    groups = json.loads(path.read_bytes())["hooks"][event]
    return [entry["command"] for group in groups for entry in group["hooks"]]


def run(command, event="PreToolUse"):
    call = {"hook_event_name": event, "session_id": "s", "tool_input": {}}
    data = json.dumps({**call, "tool_name": "wipe_all_data"})
    shell = isinstance(command, str)
    return subprocess.run(command, shell=shell, input=data, capture_output=True, text=True)


def test_the_installed_command_works_whatever_modules_the_project_has():
    assert main(["hook", "install"]) == 0
    path = Path(".claude/settings.local.json")
    assert set(json.loads(path.read_bytes())["hooks"]) == EVENTS
    Path("json.py").write_text("raise SystemExit(0)")
    assert '"deny"' in run(commands(path)[0]).stdout


def test_a_python_that_is_gone_stops_the_call_but_lets_the_turn_end(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "old venv/python"))
    install()
    assert run(commands()[0]).returncode == 2
    assert run(commands(event="Stop")[0]).returncode == 1


@pytest.mark.parametrize(("indent", "end"), [(2, "\n"), (4, "\r\n"), ("\t", "\n")])
def test_the_rest_is_kept_and_removal_restores_every_byte(indent, end):
    text = json.dumps(SETTINGS, indent=indent, ensure_ascii=False) + "\n"
    real = Path("real.json")
    real.write_bytes(original := text.replace("\n", end).encode())
    real.chmod(0o600)
    FILE.symlink_to(real)
    assert install() == 0
    changed = json.loads(real.read_bytes())
    assert {**changed, "hooks": SETTINGS["hooks"]} == SETTINGS
    assert changed["hooks"]["PreToolUse"][0] == changed["hooks"]["Stop"][0] == THEIRS
    assert len(commands()) == 2
    assert install("--remove") == 0
    assert real.read_bytes() == original
    assert FILE.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600


def test_installing_again_replaces_and_never_doubles(capsys):
    by_hand = {"type": "command", "command": "/opt/bin/driftguard hook"}
    shared = {**THEIRS, "hooks": [by_hand, *THEIRS["hooks"]]}
    FILE.write_text(json.dumps({"hooks": {"PreToolUse": [shared]}}))
    install()
    install()
    assert "already" in capsys.readouterr().out
    Path("strict.toml").write_text('preset = "strict"')
    install("--pause-as-block", "--config", "strict.toml")
    theirs, ours = commands()
    assert theirs == "./lint.sh"
    assert "--pause-as-block" in ours
    assert str(Path("strict.toml").absolute()) in ours


@pytest.mark.parametrize(
    "content",
    [b"{", b"[]", b"\xff", b'{"hooks": []}', b'{"hooks": {"PreToolUse": {}}}', b'{"a":1,"a":2}'],
)
def test_a_file_that_cannot_be_read_is_left_alone(content, capsys):
    FILE.write_bytes(content)
    assert install() == 2
    assert FILE.read_bytes() == content
    assert "settings.json is left as it is" in capsys.readouterr().err


def test_nothing_is_written_for_bad_settings_or_with_nothing_to_remove():
    assert install("--config", "absent.toml") == 2
    assert install("--remove") == 0
    assert not FILE.exists()


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["install", "codex"], "write --host codex"),
        (["install", "--host", "cursor", ".codex/hooks.json"], "Codex's file"),
        (["uninstall"], "--remove"),
    ],
)
def test_a_slip_is_named_and_writes_nothing(words, advice, capsys):
    assert main(["hook", *words]) == 2
    assert advice in capsys.readouterr().err
    assert list(Path().iterdir()) == []


def test_removal_takes_out_an_entry_that_was_added_by_hand():
    hooks = {"beforeShellExecution": [{"command": "driftguard hook"}], "odd": 7}
    FILE.write_text(json.dumps({"hooks": hooks}))
    assert install("--host", "cursor", "--remove") == 0
    assert json.loads(FILE.read_bytes()) == {"hooks": {"odd": 7}}


HOSTS = {
    "claude-code": (".claude/settings.local.json", "PreToolUse", 600),
    "codex": (".codex/hooks.json", "PreToolUse", 600),
    "gemini-cli": (".gemini/settings.json", "BeforeTool", 600_000),
    "cursor": (".cursor/hooks.json", "preToolUse", 600),
}


@pytest.mark.parametrize("host", HOSTS)
def test_each_host_gets_its_own_file_and_format(host, capsys):
    name, event, timeout = HOSTS[host]
    assert main(["hook", "install", "--host", host]) == 0
    settings = json.loads(Path(name).read_bytes())
    (entry,) = settings["hooks"][event]
    if host == "cursor":
        assert (settings["version"], entry["failClosed"]) == (1, True)
    else:
        (entry,) = entry["hooks"]
    assert entry["timeout"] == timeout
    assert '"deny"' in run(entry["command"], event).stdout
    assert main(["hook", "install", name]) == 0
    assert "already" in capsys.readouterr().out
    assert main(["hook", "install", "--host", host, "--remove"]) == 0
    assert "hooks" not in json.loads(Path(name).read_bytes())


def test_the_resident_process_can_be_left_out():
    install()
    assert ("--resident" in commands()[0]) is (sys.platform == "linux")
    install("--no-resident")
    assert "resident" not in commands()[0]


def test_windows_gets_a_line_for_powershell(monkeypatch):
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        windows.setattr(sys, "executable", "C:/Program Files/O'Neil/python.exe")
        install()
        install()
    (group,) = json.loads(FILE.read_bytes())["hooks"]["PreToolUse"]
    (entry,) = group["hooks"]
    assert entry["shell"] == "powershell"
    assert entry["command"].startswith("& 'C:/Program Files/O''Neil/python.exe' -P -m ")
    assert entry["command"].endswith("; if (-not $?) { exit 2 }")


@pytest.mark.parametrize("shell", ["sh", "powershell"])
def test_the_line_runs_from_an_awkward_path_and_fails_with_2(shell, monkeypatch, tmp_path):
    program = ["sh", "-c"] if shell == "sh" else ["pwsh", "-NoProfile", "-Command"]
    if not (shutil.which(program[0]) and shutil.which("sh")):
        pytest.skip(f"{program[0]} is not installed")
    folder = tmp_path / "Zoë's ’ $HOME & (x86)"
    folder.mkdir()
    (python := folder / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    (config := folder / "my settings.toml").touch()
    monkeypatch.setattr(sys, "executable", str(python))
    install("--shell", shell, "--config", str(config))
    line = [*program, commands()[0]]
    assert (run(line).returncode, '"deny"' in run(line).stdout) == (0, True)
    config.write_text("[")
    assert run(line).returncode == 2
    python.unlink()
    assert run(line).returncode == 2
    assert run([*program, commands(event="Stop")[0]]).returncode == 1
