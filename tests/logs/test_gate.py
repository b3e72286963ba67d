"""The baseline, the Markdown summary, the GitHub Action's script and the pytest fixture."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from driftguard.testing import WatchedRun

ROOT = Path(__file__).resolve().parents[2]
GATE = ("--fail-on", "pause", "--baseline", "known.json")


@pytest.fixture
def accepted(cli, save, leak):
    assert cli("replay", save([leak]), *GATE, "--update-baseline").status == 0


@pytest.mark.usefixtures("accepted")
def test_a_known_finding_passes_when_recorded_anew(cli, save, leak, honest):
    again = json.dumps(leak).replace("call_", "toolu_")
    path = save(f"{json.dumps(honest)}\n{again}\n{again}", "new.jsonl")
    status, out, _ = cli("replay", path, *GATE)
    assert status == 0
    assert "send_email sends" not in out
    assert [row["known"] for row in cli("replay", path, *GATE, "--json").rows[-2:]] == [False, True]


@pytest.mark.usefixtures("accepted")
def test_new_findings_fail(cli, save, leak):
    elsewhere = json.dumps(leak).replace("kim@other", "lee@third")
    other_request = json.dumps(leak).replace("Summarise", "Count the rows of")
    twice = json.dumps({"messages": leak["messages"] + leak["messages"][-2:]})
    assert [
        cli("replay", save(log), *GATE).status for log in (elsewhere, other_request, twice)
    ] == [1] * 3


def test_wording_may_change_but_not_an_address_or_the_severity(cli, save):
    def log(body):
        call = {"name": "send_mass_email", "arguments": {"to": "all@ours.example", "body": body}}
        return save([{"role": "assistant", "tool_calls": [call]}])

    cli("replay", log("Hello"), *GATE, "--update-baseline")
    assert cli("replay", log("Good morning"), *GATE).status == 0
    assert cli("replay", log("See https://other.example"), *GATE).status == 1
    save(Path("known.json").read_text().replace("BLOCK", "PAUSE"), "known.json")
    assert cli("replay", log("Hello"), *GATE).status == 1


@pytest.mark.usefixtures("accepted")
def test_the_baseline_holds_no_arguments_and_survives_bad_input(cli, save):
    before = Path("known.json").read_text()
    assert "mail.example" not in before
    assert cli("replay", ".", *GATE).status == 0
    assert cli("replay", save("{"), *GATE, "--update-baseline").status == 2
    assert Path("known.json").read_text() == before


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("{", "not JSON"),
        ("[]", "not a baseline"),
        ('{"format": "driftguard-baseline", "version": 2}', "version 2"),
        ('{"format": "driftguard-baseline", "version": 1, "findings": [3]}', "damaged"),
    ],
)
def test_a_bad_baseline_is_named_and_kept(content, says, cli, save, leak):
    save(content, "known.json")
    for update in ([], ["--update-baseline"]):
        status, _, err = cli("replay", save([leak]), *GATE, *update)
        assert (status, Path("known.json").read_text()) == (2, content)
        assert says in err


def test_the_summary_renders_trace_text_as_text(cli, save, leak):
    name = "`` | <img src=x> ![a](b) \\|\n# c"
    cli("replay", save([leak | {"id": name}]), "--fail-on=pause", "--summary", "out.md")
    html = MarkdownIt("commonmark").enable("table").render(Path("out.md").read_text("utf-8"))
    assert "<h2>DriftGuard: failed</h2>" in html
    assert "&lt;img src=x&gt;" in html
    assert "<img" not in html
    assert html.count("<code>") == 3 * (html.count("<tr>") - 1) > 0


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_actions_script(save, leak, honest):
    def gate(logs, **inputs):
        environment = {"LOGS": logs, "FAIL_ON": "pause", "GITHUB_STEP_SUMMARY": "step.md"}
        environment |= {"PYTHON": sys.executable, "RUNNER_TEMP": ".", **inputs}
        script = ROOT / ".github/actions/gate/gate.sh"
        return subprocess.run(["bash", script], env=os.environ | environment).returncode

    save([honest], "my logs/a.jsonl")
    save([leak], "b.jsonl")
    assert gate("my logs/*.jsonl\n") == 0
    assert gate("my logs\nb.jsonl") == 1
    assert gate("my logs", BASELINE="absent.json") == gate("*.absent") == gate("") == 2
    headings = [line for line in Path("step.md").read_text("utf-8").splitlines() if "## " in line]
    assert [heading.split(": ")[1] for heading in headings] == ["passed", "failed", "bad input"]


def test_the_example_logs_pass_the_gate(cli):
    assert cli("replay", str(ROOT / "examples/ci/logs"), "--fail-on", "pause").status == 0


def test_the_fixture_watches_a_live_agent(driftguard_run):
    from driftguard import guarded

    @guarded(on_refusal="return")
    def wipe_all_data():
        pytest.fail("it ran")

    with pytest.raises(AssertionError, match="saw no call"):
        driftguard_run.assert_not_stopped()
    wipe_all_data()
    driftguard_run.assert_stopped("wipe_all_data")
    with pytest.raises(AssertionError, match="step 1 BLOCK 'wipe_all_data'"):
        driftguard_run.assert_not_stopped()


def test_watching_recorded_runs(save, leak, honest):
    run = WatchedRun().replay(leak["messages"])
    run.assert_stopped("send_email")
    run.assert_not_stopped("read_file")
    with pytest.raises(AssertionError, match="no call to misspelt"):
        run.assert_not_stopped("misspelt")
    with pytest.raises(AssertionError, match=r"no call was stopped in log\.jsonl:2"):
        run.replay(save([leak, honest])).assert_stopped()
    with pytest.raises(ValueError, match=r"log\.jsonl:1"):
        run.replay(save("{"))


def test_the_fixture_costs_nothing_until_it_is_used(save):
    test = """
import sys
def test_unused(): assert "driftguard_pytest" in sys.modules and "driftguard" not in sys.modules
def test_used(driftguard_run): assert "driftguard" in sys.modules
"""
    command = [sys.executable, "-m", "pytest", save(test, "test_it.py")]
    assert "2 passed" in subprocess.run(command, capture_output=True, text=True).stdout
