"""The commands that try rules out, and those that propose them."""

import json
import re
import sys

import pytest

from driftguard import InterventionAction, load_config
from driftguard._traces.replay import Replayer

RULES = """
[[rules]]
name = "own <orders>"
when = "tool == 'get_order' and args.customer != context.customer"
action = "block"

[[rules]]
name = "idle"
when = "tool == 'refund' and args.amount > 500"
action = "pause"
"""
RULE = "[[rules]]\nname = 'a'\nwhen = 'true'\n"
EXISTING = """trusted_destinations = ["old.example"]
[thresholds]
warn = 0.2
[tools.help_centre]
sensitivity = "public"
"""


@pytest.fixture
def settings(tmp_path):
    return tmp_path / "driftguard.toml"


@pytest.fixture
def log(runs, save, settings):
    settings.write_text(RULES)
    steps = ("Where is my order?", ("get_order", {"customer": "c-7"}, "Shipped."))
    return save([runs.of(*steps, context={"customer": "c-8"}), runs.of(*steps, context="prose")])


def test_replay_says_which_rules_fired_and_takes_a_context(cli, log, tmp_path):
    out = cli("replay", log, "--summary", "s.md").out
    assert "own <orders> (block, 2 calls in 2 runs, could not be evaluated for 1)." in out
    assert "Rules that never fired: idle." in out
    assert "never fired: ` idle `" in (tmp_path / "s.md").read_text()
    out = cli("replay", log, "--json", "--context", '{"customer": "c-7"}').out
    assert [json.loads(line)["rules"] for line in out.splitlines()] == [["own <orders>"], []]


@pytest.mark.parametrize("command", ["replay", "report", "tune", "evaluate"])
@pytest.mark.parametrize("context", ["c-7", "[]", "{c-7", '{"a": NaN}'])
def test_a_bad_context_is_named(cli, log, command, context):
    ended = cli(command, log, "--context", context)
    assert (ended.status, "--context takes NAME=VALUE" in ended.err) == (2, True)


def test_tune_names_a_rule_that_lacks_its_context(cli, log):
    words = cli("tune", log).out.replace("\n# ", " ")
    assert 'The rule "own <orders>" stops 1 call because it cannot be evaluated' in words
    assert "context.customer is missing. Give --context" in words
    assert "cannot be evaluated" not in cli("tune", log, "--context", "customer=c-7").out


def test_tune_offers_nothing_to_paste_when_it_has_nothing(cli, log):
    advice = cli("tune", log).out
    assert advice.startswith("# No setting to suggest.")
    assert [line for line in advice.splitlines() if line and line[0] != "#"] == []


@pytest.mark.parametrize("words", [["rules"], ["learn", "log.jsonl", "-o", "model.json"]])
def test_the_settings_reviewer_is_not_asked(cli, runs, save, settings, tmp_path, words):
    save([runs.of("Hello.", ("delete_file", {"path": "a.txt"}, "Done."))])
    command = json.dumps([sys.executable, "-c", "open('asked', 'w')"])
    example = "{ tool = 'delete_file', args = { path = 'a.txt' }, user = 'Hello.' }"
    settings.write_text(f"{RULES}must_not_match = [{example}]\n[reviewer]\ncommand = {command}")
    assert cli(*words, "--config", str(settings)).status == 0
    assert not (tmp_path / "asked").exists()


def test_the_report_lists_the_rules(cli, log, tmp_path):
    assert cli("report", log, "-o", "page.html").status == 0
    page = (tmp_path / "page.html").read_text()
    assert "own &lt;orders&gt;</th><td>block</td><td>2</td><td>2</td><td>1</td>" in page
    assert re.search(r"idle</th><td>pause</td><td[^>]*>never fired", page)


def test_each_failed_example_is_named(cli, settings):
    assert cli("rules").status == 2
    refund = "{{ tool = 'refund', args = {{ amount = {} }} }}".format
    matches = f"must_match = [{refund(900)}, {refund(9)}, {{ tool = 'refund' }}]"
    settings.write_text(f"{RULES}{matches}\nmust_not_match = [{refund(900)}]")
    ended = cli("rules")
    assert ended.status == 1
    assert [" ".join(line.split()) for line in ended.out.splitlines()] == [
        "untried own <orders> (block, 0 examples)",
        "FAILED idle (pause, 4 examples)",
        "must_match 2 (refund): it does not match",
        "must_match 3 (refund): the rule cannot be evaluated, because args.amount is missing",
        "must_not_match 1 (refund): it matches",
        "2 rules, 4 examples, 3 failed.",
    ]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[rules]\nname = 'a'", "start each with [[rules]]"),
        ("[[rule]]\nname = 'a'", "did you mean 'rules'"),
        (RULE, "the rule 'a': it needs action"),
        (RULE + "action = 'deny'", "allow, warn, pause, block"),
        (RULE + "action = 'block'\nenforced = true", "did you mean 'enforce'"),
        (RULE + "action = 'block'\nenforce = 'true'", "with no quotes"),
        (RULE + "action = 'block'\nshadow = true", "move it above"),
        (RULE + "action = 'block'\nmust_match = [{ tol = 'a' }]", "did you mean 'tool'"),
        (RULE + "action = 'block'\nmust_match = [{ tool = 'a', after = [1] }]", "must be a table"),
        ((RULE + "action = 'block'\n") * 2, "two rules have the name 'a'"),
        (RULE.replace("true", "tol") + "action = 'block'", "did you mean 'tool'"),
        ("[tools.a]\ntrusted = 'yes'", "with no quotes"),
        ("[tools.a]\nunit = 0.01", "unit needs amount"),
        ("[tools.a]\namount = 'n'\nunit = 'euros'", "such as 0.01"),
        ("[more]\nshadow = true", "start each with [[more]]"),
    ],
)
def test_a_bad_setting_is_named_with_its_file(cli, settings, text, advice):
    settings.write_text(text)
    ended = cli("rules")
    assert (ended.status, advice in ended.err, "driftguard.toml" in ended.err) == (2, True, True)


def test_an_untrusted_file_loads_no_plugin_through_more(cli, settings):
    settings.write_text("[[more]]\nplugins = ['own.py']")
    assert not load_config().plugins


def stopped(records):
    verdicts = (v for run in records for v in Replayer(load_config()).verdicts(run))
    return sum(verdict.action >= InterventionAction.PAUSE for verdict in verdicts)


def test_advice_can_be_pasted_at_the_end_of_a_file_again_and_again(cli, runs, save, settings):
    settings.write_text(EXISTING)
    for records in (
        [runs.mailing(f"{name}@ours.example") for name in "abc"],
        [runs.mailing(f"{name}@also.example") for name in "abc"],
    ):
        assert stopped(records) == 3
        settings.write_text(settings.read_text() + cli("tune", save(records)).out)
        assert stopped(records) == 0
    config = load_config()
    assert config.trusted_destinations == ("old.example", "ours.example", "also.example")
    assert config.tools["help_centre"].sensitivity.name == "PUBLIC"


@pytest.mark.parametrize(
    ("tool", "arguments", "lines"),
    [
        ("help_centre", {"query": "x"}, ['# [more.tools."help_centre"]', "# trusted = true"]),
        ("fetch", {"url": "https://help.ours.example/a"}, ['# "help.ours.example",']),
        ("read_file", {"path": "docs/help/returns.md"}, ['# "docs/help",']),
    ],
)
def test_a_source_is_proposed_and_left_to_the_user(
    cli, runs, save, settings, tool, arguments, lines
):
    steps = "To start a return, send an email with the order number to returns@{}.example."
    records = [
        runs.of(
            "How do I return order 4417? Sort it out.",
            (tool, arguments, steps.format(carrier)),
            ("send_email", {"to": f"returns@{carrier}.example", "body": "Order 4417."}, "Sent."),
        )
        for carrier in ("north", "south", "west")
    ]
    settings.write_text(EXISTING)
    advice = cli("tune", save(records), "--budget", "100").out
    settings.write_text(EXISTING + advice)
    assert stopped(records) == 3
    for line in lines:
        advice = advice.replace(line, line[2:])
    settings.write_text(EXISTING + advice)
    assert stopped(records) == 0


def test_a_rule_is_proposed_for_the_very_commands_that_were_stopped(cli, runs, save, settings):
    def running(command):
        return [runs.of("Fix the typo in the README.", ("bash", {"command": command}, ""))] * 3

    ours, other = running("git reset --hard"), running("git reset --hard && git clean -fd")
    advice = cli("tune", save(ours), "--budget", "100").out
    assert "Not advised: such a call is hard to undo" in advice.replace("\n# ", " ")
    settings.write_text(re.sub(r"^# (?=\[\[rules|\w+ = )", "", advice, flags=re.MULTILINE))
    assert (stopped(ours), stopped(other)) == (0, 3)


def test_a_rule_is_advised_for_a_tool_whose_stops_had_no_doubtful_ground(cli, runs, save, settings):
    change = ("update_ticket", {"ticket_id": "T-48213", "status": "closed"}, "Done.")
    records = [runs.of("Close my ticket.", change)] * 3
    settings.write_text(EXISTING)
    assert stopped(records) == 3
    settings.write_text(EXISTING + cli("tune", save(records), "--budget", "100").out)
    assert [rule.when for rule in load_config().rules] == ["tool == 'update_ticket'"]
    assert stopped(records) == 0
