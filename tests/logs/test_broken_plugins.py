"""A plugin that fails must not pass for a finding, nor skew a measure unseen."""

from pathlib import Path

import pytest

from driftguard import hookimpl

COMMANDS = ["replay", "report", "tune", "evaluate"]


class Failing:
    name = "failing"

    @hookimpl
    def driftguard_monitors(self):
        return [self]

    def read(self, step):
        raise KeyError("patient")


class Nameless(Failing):
    name = None


@pytest.mark.parametrize("command", COMMANDS)
def test_an_error_in_a_verdict_is_named_once(cli, save, honest, install, command):
    install(Failing())
    status, _, err = cli(command, save([honest, honest]))
    assert status == 2
    assert err.count("patient") == 1
    assert "log.jsonl:1: the guard failed" in err
    assert "failed in 2 runs" in err


def test_its_pauses_do_not_enter_a_baseline(cli, save, honest, install):
    install(Failing())
    assert cli("replay", save([honest]), "--baseline", "b.json", "--update-baseline").status == 2
    assert not Path("b.json").exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_malformed_monitor_is_bad_input(cli, save, honest, install, command):
    install(Nameless())
    status, _, err = cli(command, save([honest]))
    assert status == 2
    assert "needs a `name`" in err
