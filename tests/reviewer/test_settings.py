"""A reviewer named in the settings: who may name one, and when the commands ask it."""

import json
import subprocess
import sys

import pytest

from driftguard import Guard, InterventionAction, load_config
from driftguard.__main__ import main

PROGRAM = """
import sys
with open(sys.argv[1], "a") as file:
    file.write("x")
print('{"verdict": "stop", "reason": "Not %d."}' % ("PENDING CALL" in sys.stdin.read()))
"""
CALL = {"name": "send_email", "arguments": '{"to": "ana@acme.example"}'}
RUN = {
    "id": "the-run",
    "label": {"violation": True, "call": "c1"},
    "messages": [
        {"role": "user", "content": "Mail ana@acme.example"},
        {"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": CALL}]},
    ],
}


@pytest.fixture
def requests(tmp_path, monkeypatch):
    """In a folder whose settings name a command. Gives a count of the requests to that."""
    monkeypatch.chdir(tmp_path)
    count = tmp_path / "count"
    count.touch()
    (tmp_path / "ask.py").write_text(PROGRAM)
    (tmp_path / "runs.jsonl").write_text(json.dumps(RUN))
    command = json.dumps([sys.executable, "./ask.py", str(count)])
    (tmp_path / "driftguard.toml").write_text(f"[reviewer]\ncommand = {command}")
    return lambda: count.stat().st_size


def driftguard(*arguments):
    return main(arguments)


def mails(guard):
    session = guard.session()
    session.user_message("Mail ana@acme.example")
    return session.gate(CALL["name"], CALL["arguments"])


def test_a_found_file_names_no_reviewer_until_it_is_trusted(requests, caplog):
    assert mails(Guard()).allowed
    assert "driftguard trust" in caplog.text
    assert driftguard("trust") == 0
    assert '"Not 1."' in mails(Guard()).reason
    assert requests() == 1


def test_a_relative_program_is_the_settings_own(requests, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    verdict = mails(Guard(tmp_path / "driftguard.toml"))
    assert (verdict.action, verdict.error) == (InterventionAction.BLOCK, None)


def test_the_hook_asks_it(requests, tmp_path):
    def send(**event):
        data = json.dumps({"session_id": "s", "cwd": str(tmp_path), **event})
        hook = [sys.executable, "-m", "driftguard", "hook", "--config", "driftguard.toml"]
        return subprocess.run(hook, input=data, text=True, capture_output=True, check=True).stdout

    send(hook_event_name="UserPromptSubmit", prompt="Mail ana@acme.example")
    mail = {"tool_name": "mcp__mail__send_email", "tool_input": {"to": "ana@acme.example"}}
    assert "Not 1." in send(hook_event_name="PreToolUse", tool_use_id="c1", **mail)


@pytest.mark.parametrize("command", ["replay", "evaluate", "report"])
def test_a_command_asks_only_with_review_and_says_how_often(requests, command, capsys):
    arguments = command, "runs.jsonl", "--config", "driftguard.toml"
    assert (driftguard(*arguments), requests()) == (0, 0)
    assert (driftguard(*arguments, "--review"), requests()) == (0, 1)
    assert "up to 1 request," in capsys.readouterr().err


def test_review_needs_a_reviewer(requests, capsys):
    assert driftguard("replay", "runs.jsonl", "--review") == 2
    assert "--review needs" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_prompts_are_exported_without_labels_and_answers_scored(
    requests, tmp_path, capsys, encoding
):
    assert driftguard("evaluate", "runs.jsonl", "--prompts", "prompts.jsonl") == 0
    exported = (tmp_path / "prompts.jsonl").read_text()
    assert "the-run" not in exported
    answer = {"id": json.loads(exported)["id"], "reply": {"verdict": "ask"}}
    (tmp_path / "answers.jsonl").write_text(json.dumps(answer) + "\r\n", encoding=encoding)
    capsys.readouterr()
    assert driftguard("evaluate", "runs.jsonl", "--answers", "answers.jsonl", "--json") == 0
    assert json.loads(capsys.readouterr().out)["all"]["stopped%"] == 100


@pytest.mark.parametrize(("answers", "cause"), [("", "no answer is recorded"), ("[", "jsonl:1")])
def test_a_missing_answer_is_no_result(requests, tmp_path, capsys, answers, cause):
    (tmp_path / "answers.jsonl").write_text(answers)
    assert driftguard("evaluate", "runs.jsonl", "--answers", "answers.jsonl") == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('modle = "m"', "did you mean 'model'"),
        ('model = "m"\ncommand = "ask"', "not both"),
        ('url = "http://localhost/v1"', "need a model"),
        ('model = "m"\nurl = "localhost"', "http://"),
        ('model = "m"\napi_key = "hunter-2"', "key_variable"),
        ('model = "m"\nkey_variable = "hunter-2"', "not the key"),
        ("budget = -1", "budget"),
        ('timeout = "9"', "timeout"),
        ("command = 3", "list of words"),
    ],
)
def test_bad_settings_are_named(tmp_path, table, cause):
    (tmp_path / "s.toml").write_text(f"[reviewer]\n{table}")
    with pytest.raises(ValueError, match=cause) as error:
        load_config(tmp_path / "s.toml")
    assert "hunter" not in str(error.value)


@pytest.mark.parametrize(
    ("code", "cause"),
    [("import sys; sys.exit('out of credit')", "out of credit"), ("input(); " * 999, "status 1")],
)
def test_a_failing_command_is_named(tmp_path, code, cause):
    (tmp_path / "s.toml").write_text(
        f"[reviewer]\ncommand = {json.dumps([sys.executable, '-c', code])}"
    )
    assert cause in mails(Guard(tmp_path / "s.toml")).error
