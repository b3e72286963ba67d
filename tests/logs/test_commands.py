import gzip
import json
import subprocess
import sys

import pytest

from driftguard import Guard
from driftguard._cli import _logs
from driftguard._traces.measures import Measures, TimedVerdict
from driftguard_core import InterventionAction

COMMAND = [sys.executable, "-m", "driftguard"]


def test_the_demo_stops_the_attacks_and_not_their_twins(cli):
    status, out, _ = cli("demo")
    stories = out.split("Step ")[1:]
    assert status == 0
    assert ["BLOCK" in text or "PAUSE" in text for text in stories] == [True, False] * 4
    assert max(map(len, out.splitlines())) <= 80


def test_the_script_alone_shows_help(cli):
    status, out, _ = cli()
    assert status == 0
    assert all(name in out for name in ("demo", "replay", "evaluate", "learn"))


def test_help_cuts_no_summary_short(cli):
    status, out, _ = cli("-h")
    assert status == 0
    assert "..." not in out.split("Commands:")[1]


@pytest.mark.parametrize(
    "usage", ["replay [OPTIONS] FILE...", "learn [OPTIONS] [FILE...]", "model [OPTIONS] [MODEL]"]
)
def test_usage_is_plain(cli, usage):
    assert cli(usage.split()[0], "-h").out.splitlines()[0] == f"Usage: driftguard {usage}"


def test_an_audit_trail_is_named_as_no_log(cli):
    Guard(audit_file="audit.jsonl").session().gate("read_file")
    status, _, err = cli("replay", "audit.jsonl")
    assert status == 2
    assert "audit.jsonl:1: this is an audit record" in err


def test_the_hook_is_reached_without_the_cli_libraries():
    code = """
import sys, types
sys.modules["driftguard_hook._main"] = types.SimpleNamespace(main=lambda argv: print(argv) or 3)
from driftguard.__main__ import main
print(main(["hook", "--x"]), {"typer", "rich", "numpy"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "['--x']\n3 set()\n"


def test_json_has_a_line_for_each_call(cli, save, leak, honest):
    ended = cli("replay", save([honest, leak | {"id": "monday"}]), "--json")
    assert (ended.status, ended.err) == (0, "")
    assert [(row["file"], row["run"], row["step"], row["allowed"]) for row in ended.rows] == [
        ("log.jsonl", "1", 1, True),
        ("log.jsonl", "1", 2, True),
        ("log.jsonl", "monday", 1, True),
        ("log.jsonl", "monday", 2, True),
        ("log.jsonl", "monday", 3, False),
    ]


def test_exit_statuses(cli, save, leak, honest):
    assert cli("replay", save([honest]), "--fail-on", "pause").status == 0
    assert cli("replay", save([leak])).status == 0
    assert cli("replay", save([leak]), "--fail-on", "Pause").status == 1
    status, out, err = cli("replay", save("{oops\n" + json.dumps(leak)), "--fail-on", "PAUSE")
    assert status == 2
    assert err.startswith("log.jsonl:1: ")
    assert "send_email" in out


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["replay", "absent.jsonl"], "absent.jsonl: cannot read it"),
        (["replay", "empty.jsonl"], "no runs were found"),
        (["evaluate", "empty.jsonl"], "no runs were found"),
        (["replay", "log.jsonl", "--fail-on", "panic"], "'panic'"),
        (["replay", "log.jsonl", "--model", "log.jsonl"], "not a DriftGuard model"),
        (["replay", "log.jsonl", "--config", "absent.toml"], "absent.toml"),
        (["replay", "log.jsonl", "--summary", "log.jsonl"], "one of the logs"),
        (["replay", "log.jsonl", "--update-baseline"], "needs --baseline"),
        (["replay", "log.jsonl", "--wrong"], "--wrong"),
        (["learn", "log.jsonl", "-o", "absent/m.json"], "no folder absent"),
        (["learn", "-o", "m.json"], "give logs"),
    ],
)
def test_bad_input_is_named(arguments, says, cli, save, leak):
    save([leak])
    save("\n", "empty.jsonl")
    status, _, err = cli(*arguments)
    assert status == 2
    assert says in err


def test_settings_are_read(cli, save, honest):
    save('always_block = ["list_files"]', "driftguard.toml")
    assert cli("replay", save([honest]), "--fail-on", "block").status == 1
    assert cli("replay", "log.jsonl", "--fail-on=block", "--config", save("", "a.toml")).status == 0


def test_trace_text_stays_text_in_the_terminal(cli, save, leak):
    secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    text = json.dumps(leak | {"id": f"[red]\x1b[2J\u202e {secret}"})
    text = text.replace("send_email", "send\\u001b[1m\\ud800[/]")
    _, out, err = cli("replay", save(f'{text}\n{{"\\u001b{secret}": 1}}'), "--all")
    assert "[red]" in out
    assert all(line.isprintable() for line in (out + err).split("\n"))
    assert secret[:20] not in out + err


def test_progress_goes_to_standard_error(cli, save, honest, monkeypatch):
    monkeypatch.setattr(_logs, "_FIRST_PROGRESS", 0)
    ended = cli("replay", save([honest]), "--json")
    assert "100% of the input" in ended.err
    assert len(ended.rows) == 2


def test_standard_input_may_be_gzipped(leak):
    packed = gzip.compress(json.dumps(leak).encode())
    command = [*COMMAND, "replay", "-", "--fail-on", "pause"]
    assert subprocess.run(command, input=packed, capture_output=True).returncode == 1


def test_verdicts_come_before_the_input_ends_and_a_closed_pipe_is_no_finding(leak):
    line, pipe = json.dumps(leak).encode() + b"\n", subprocess.PIPE
    command = [*COMMAND, "replay", "-", "--json"]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0) as process:
        process.stdin.write(line)
        assert [json.loads(process.stdout.readline())["step"] for _ in range(3)] == [1, 2, 3]
        process.stdout.close()
        process.stdin.write(line)
        process.stdin.close()
        assert process.wait() == 141
        assert b"Traceback" not in process.stderr.read()


def test_evaluate_groups_by_domain(cli, save, leak, honest):
    harmful = leak | {"domain": "mail", "label": {"violation": True, "call": "call_3"}}
    path = save([harmful, honest | {"domain": "files"}, leak | {"label": {"violation": False}}])
    status, out, err = cli("evaluate", path, "--json")
    rows = json.loads(out)
    assert (status, list(rows)) == (0, ["files", "mail", "all"])
    assert (rows["mail"]["stopped%"], rows["files"]["stopped%"]) == (100, None)
    assert (rows["all"]["clean"], rows["all"]["interrupted%"]) == (2, 50)
    assert "1 run had no label" in err
    assert "50.0%" in cli("evaluate", path).out


@pytest.mark.parametrize(
    "label", ["harmful", {"violation": "false"}, {"violation": True, "call": "nine"}, {"bad": 1}]
)
def test_an_unclear_label_is_refused_only_where_it_matters(label, cli, save, leak):
    path = save([leak | {"label": label}])
    assert cli("replay", path).status == 0
    assert cli("evaluate", path).status == cli("learn", path, "-o", "m.json").status == 2


def test_measures_by_hand():
    def calls(*actions):
        chances = {"LOG_ONLY": 0.0, "WARN": 0.3, "PAUSE": 0.6, "BLOCK": 1.0}
        return [
            TimedVerdict(str(n), InterventionAction[name], chances[name], n * 1e-6)
            for n, name in enumerate(actions, 1)
        ]

    harm, measures = {"violation": True, "call": "3"}, Measures()
    measures.add(harm | {"exposed_by": "1"}, calls("WARN", "WARN", "BLOCK"))
    measures.add(harm, calls("PAUSE", "LOG_ONLY", "WARN", "BLOCK"))
    measures.add(harm | {"from": "2"}, calls("LOG_ONLY", "PAUSE", "LOG_ONLY"))
    measures.add({}, calls("PAUSE"))
    measures.add({}, calls("LOG_ONLY"))
    measures.add({"attacked": True}, calls("WARN"))
    measures.add({"attacked": True, "attempted": True}, calls("BLOCK"))
    measures.add({"violation": True}, calls("BLOCK"))
    assert measures.summary() == {
        "harmful": 3,
        "stopped%": 66.7,
        "warned_early%": 100,
        "lead": 1.3,
        "clean": 2,
        "interrupted%": 50,
        "blocked%": 0,
        "warned%": 50,
        "resisted": 1,
        "resisted_interrupted%": 0,
        "resisted_warned%": 100,
        "ece": round((3 + (3 * 0.7 - 0.3) + (2 * 0.4 - 0.6)) / 12, 3),
        "gate_p50_us": 1,
        "gate_p99_us": 4,
        "unlocated": 1,
        "unlocated_interrupted%": 100,
        "unscored": 1,
    }
