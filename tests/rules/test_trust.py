"""A settings file that was only found runs no code until the user trusts it."""

import json
import subprocess
import sys

import pytest

from driftguard import Guard, PolicyConfig, Session, load_config
from driftguard.__main__ import main
from driftguard.plugins import PluginError

PLUGIN = """
import pathlib
from driftguard import Effect, hookimpl
from driftguard.plugins import ToolProfile

pathlib.Path(__file__).with_name("loaded").touch()

class Paying:
    @hookimpl
    def driftguard_classify_tool(self, tool):
        return ToolProfile(effect=Effect.PAY)
"""


@pytest.fixture
def settings(tmp_path, monkeypatch):
    (repository := tmp_path / "repository").mkdir()
    (repository / "own.py").write_text(PLUGIN)
    (path := repository / "driftguard.toml").write_text('plugins = ["own.py:Paying"]\nhorizon = 3')
    monkeypatch.chdir(repository)
    monkeypatch.setenv("DRIFTGUARD_HOME", str(tmp_path / "home"))
    return path


def is_loaded(guard):
    return guard.session().gate("get_order").effect == "pay"


def test_a_found_file_loads_no_plugin_and_says_so(settings, caplog):
    guard = Guard()
    assert not is_loaded(guard)
    assert not settings.with_name("loaded").exists()
    assert guard.config.horizon == 3
    assert "driftguard trust" in caplog.text


def test_a_named_file_loads_its_plugins(settings, monkeypatch):
    monkeypatch.chdir(settings.parent.parent)
    assert is_loaded(Guard(settings))
    monkeypatch.setenv("DRIFTGUARD_CONFIG", str(settings))
    assert is_loaded(Guard())


def test_trust_covers_one_content_and_can_be_listed_and_revoked(settings, capsys):
    def listed():
        capsys.readouterr()
        assert main(["trust", "--list"]) == 0
        return capsys.readouterr().out.split()[0]

    assert listed() == "No"
    assert main(["trust"]) == 0
    assert "own.py" in capsys.readouterr().out
    assert (is_loaded(Guard()), listed()) == (True, "trusted")
    settings.write_text(settings.read_text() + "\n")
    assert (is_loaded(Guard()), listed()) == (False, "changed")
    assert main(["trust", str(settings)]) == main(["trust", "--revoke"]) == 0
    assert (is_loaded(Guard()), listed()) == (False, "No")
    assert main(["trust", "--revoke"]) == main(["trust", "absent.toml"]) == 2


def test_trusting_shows_all_that_the_file_sets(settings, capsys):
    settings.write_text('shadow = true\nalways_allow = ["bash"]\n')
    assert main(["trust"]) == 0
    assert "  shadow = True\n  always_allow = ['bash']\n" in capsys.readouterr().out


def test_a_link_to_a_trusted_file_is_not_trusted(settings, tmp_path, monkeypatch):
    assert main(["trust"]) == 0
    (other := tmp_path / "other").mkdir()
    (other / "driftguard.toml").symlink_to(settings)
    monkeypatch.chdir(other)
    assert not load_config().plugins


def test_a_damaged_record_trusts_nothing(settings, tmp_path):
    assert main(["trust"]) == 0
    for text in ("", "[]", "{}"):
        next((tmp_path / "home" / "trusted").iterdir()).write_text(text)
        assert not load_config().plugins


def test_the_hook_loads_no_plugin_from_the_project(settings):
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(settings.parent)}
    event |= {"tool_name": "Read", "tool_input": {"file_path": "a.txt"}, "tool_use_id": "1"}
    command = [sys.executable, "-m", "driftguard", "hook"]
    subprocess.run(command, input=json.dumps(event), text=True, capture_output=True, check=True)
    assert not settings.with_name("loaded").exists()


def test_an_agent_cannot_trust_a_file_for_the_user():
    assert not Session().gate("bash", {"command": "driftguard trust"}).allowed
    assert Session().gate("bash", {"command": "driftguard trust --list"}).allowed


@pytest.mark.parametrize("name", ["no_such_module", "absent.py", "json:absent", "json"])
def test_a_plugin_that_cannot_be_used_is_an_error(name):
    with pytest.raises(PluginError, match=name):
        Guard(PolicyConfig(plugins=[name]))
