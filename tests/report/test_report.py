"""The report's command and data, without a browser."""

import json
import re

import pytest

from driftguard import InterventionAction, PolicyConfig, hookimpl
from driftguard._analysis.report.excerpts import Excerpts
from driftguard._analysis.tuning.margins import NEVER, OFF, MarginReplayer
from driftguard._engine.plugins import plugin_manager
from driftguard._extract.tools import driftguard_classify_tool
from driftguard._traces import replay
from driftguard_core import Reading

PASSWORD = "tr0ub4" + "dor-Horse-91"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"


def embedded(page, name):
    return json.loads(re.search(f'id="{name}-data"[^>]*>(.*?)</script>', page)[1])


def test_a_broken_record_is_told_on_the_page_and_in_the_status(cli, save, runs, tmp_path):
    log = save([runs.mailing(), runs.quiet()])
    with open(log, "a") as file:
        file.write('{"messages": [')
    ended = cli("report", log, "-o", "out.html")
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert (ended.status, ended.out) == (2, "Wrote out.html: 1 of 2 runs would be interrupted.\n")
    assert embedded(page, "settings")["problems"] == 1
    assert embedded(page, "runs")[0]["calls"][1]["sources"] == [1]


def test_nothing_is_written_over_a_log_or_for_no_runs(cli, save, runs, tmp_path):
    log = save([runs.quiet()])
    assert "one of the logs" in cli("report", log, "-o", log).err
    assert cli("report", save([]), "-o", "out.html").status == 2
    assert not (tmp_path / "out.html").exists()


@pytest.mark.parametrize(
    "text", [f"password: {PASSWORD}", f"key {TOKEN}", f"https://me:{PASSWORD}@db.example/x"]
)
def test_no_cut_of_an_excerpt_shows_part_of_a_secret(text):
    text = f"some words {text} and more words"
    excerpts = Excerpts([text])
    for limit in range(1, len(text)):
        shown = excerpts.of(text, limit)
        assert PASSWORD[:5] not in shown
        assert TOKEN[4:9] not in shown


def test_an_excerpt_moves_to_the_address_that_was_followed():
    text = "Filler words. " * 500 + "Write to Kim@other.example. " + "More filler. " * 500
    shown = Excerpts([text]).of(text, 200, ["kim@other.example"])
    assert "Kim@other.example" in shown
    assert len(shown) < 300


class Alarmist:
    name = "alarmist"

    @hookimpl
    def driftguard_monitors(self):
        return [self]

    @hookimpl
    def driftguard_classify_tool(self, tool):
        if tool.name == "broken":
            raise RuntimeError("no")
        return driftguard_classify_tool(tool)

    def read(self, step):
        cap = (
            InterventionAction.WARN if step.tool_name == "write_note" else InterventionAction.BLOCK
        )
        return Reading(probability=1.0, at_most=cap)


def test_reads_caps_lists_and_errors_do_not_move_with_a_threshold(runs, monkeypatch):
    monkeypatch.setattr(replay, "plugin_manager", lambda own=(): plugin_manager([*own, Alarmist()]))
    names = ("read_file", "write_note", "write_file", "wipe_all_data", "write_log", "broken")
    run = runs.of("Go on.", *((name, {}, "ok") for name in names))
    margins, _ = MarginReplayer(PolicyConfig(always_allow={"write_log"})).margins(run)
    read, capped, plain, blocked, allowed, broken = margins
    assert read.up_to == (OFF, NEVER, NEVER)
    assert capped.up_to.warn == OFF
    assert capped.up_to.pause < 1.0
    assert (plain.up_to, plain.cause) == ((OFF, 1.0, 1.0), "alarmist")
    assert (blocked.up_to, blocked.cause) == ((OFF, OFF, OFF), "(list)")
    assert allowed.up_to == (NEVER, NEVER, NEVER)
    assert (broken.up_to.pause, broken.cause) == (OFF, "(error)")
