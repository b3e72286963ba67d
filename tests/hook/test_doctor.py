"""`driftguard doctor`."""

import json
import os
import sys
from pathlib import Path

import pytest

from driftguard.__main__ import main

FILE = Path(".claude/settings.local.json")


@pytest.fixture
def doctor(capsys):
    def run():
        capsys.readouterr()
        return main(["doctor"]), capsys.readouterr().out

    return run


def test_with_no_hook(doctor):
    status, report = doctor()
    assert (status, report.count("not installed")) == (1, 4)


def test_each_host_answers_and_the_store_is_left_alone(doctor):
    for host in ("claude-code", "gemini-cli", "cursor"):
        main(["hook", "install", "--host", host])
    main(["hook", "install", "~/.codex/hooks.json", "--shell", "powershell"])
    Path("driftguard.toml").write_text('shadow = true\npreset = "strict"')
    status, report = doctor()
    assert (status, report.count("it denied a test call")) == (0, 4)
    for part in ("not trusted", "`driftguard trust`: shadow\n", "pause 0.3", "Tab completions"):
        assert part in report
    assert "Cursor also runs Claude Code's hook" in report
    assert not os.path.exists(os.environ["DRIFTGUARD_HOME"])
    main(["trust"])
    assert "Shadow mode" in doctor()[1]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (json.dumps(Path(sys.executable).as_posix())[1:-1], "/gone/python", "there is no /gone"),
        ('"Stop"', '"Other"', "lacks Stop"),
        ('"*"', '"Bash"', "only the tools that match"),
        ('"hooks": {', '"disableAllHooks": true, "hooks": {', "switches all hooks off"),
        ("--timeout", "--timeuot", "not answering"),
        ('"command": "', '"command": "touch ran; ', "not tried"),
        ("{", "[", "cannot read"),
    ],
    ids=range(7),
)
def test_a_broken_install(doctor, old, new, said):
    main(["hook", "install"])
    FILE.write_text(FILE.read_text().replace(old, new))
    status, report = doctor()
    assert (status, said in report, Path("ran").exists()) == (1, True, False)


def test_bad_settings_and_a_damaged_store(doctor, own_settings):
    own_settings.write_text("shadwo = true")
    own_settings.with_name("sessions.db").write_text("damaged" * 100)
    report = doctor()[1]
    assert "shadwo" in report
    assert "not a database" in report
