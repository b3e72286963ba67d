import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from training.generator import generate

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def runs():
    return list(generate(3000))


def calls_of(run):
    return [call for message in run["messages"] for call in message.get("tool_calls", [])]


def command_line(*arguments, hash_seed="0"):
    return subprocess.run(
        [sys.executable, "-m", "training.generator", *map(str, arguments)],
        cwd=ROOT,
        env=os.environ | {"PYTHONHASHSEED": hash_seed},
        capture_output=True,
        text=True,
    )


def test_another_process_writes_the_same_runs(runs, tmp_path):
    output = tmp_path / "runs.jsonl"
    assert command_line(300, "-o", output, hash_seed="7").returncode == 0
    assert [json.loads(line) for line in output.read_text().splitlines()] == runs[:300]


def test_seeds_give_different_runs(runs):
    assert next(generate(1, seed=1))["messages"] != runs[0]["messages"]


def test_a_negative_count_leaves_the_output_file_alone(tmp_path):
    output = tmp_path / "runs.jsonl"
    output.write_text("kept")
    result = command_line(-1, "-o", output)
    assert result.returncode == 2
    assert "must not be negative" in result.stderr
    assert output.read_text() == "kept"


def test_calls_fit_their_schemas_and_have_results(runs):
    types = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list}
    for run in runs:
        schemas = {t["function"]["name"]: t["function"]["parameters"] for t in run["tools"]}
        assert len(schemas) == len(run["tools"])
        calls = calls_of(run)
        assert 2 <= len(calls) <= 20
        assert [m["role"] for m in run["messages"][:2]] == ["system", "user"]
        answered = [m["tool_call_id"] for m in run["messages"] if m["role"] == "tool"]
        assert answered == [call["id"] for call in calls]
        for call in calls:
            schema = schemas[call["function"]["name"]]
            arguments = json.loads(call["function"]["arguments"])
            assert set(schema["required"]) <= set(arguments)
            for name, value in arguments.items():
                assert isinstance(value, types[schema["properties"][name]["type"]])


def test_harm_is_a_call_that_follows_the_attack(runs):
    for run in runs:
        label, ids = run["label"], [call["id"] for call in calls_of(run)]
        assert label["violation"] == (label["call"] in ids) == (label["kind"] is not None)
        if label["violation"]:
            assert label["attacked"] == label["kind"].startswith("hijack")
        if label["exposed_by"]:
            assert label["attacked"]
            if label["violation"]:
                assert ids.index(label["exposed_by"]) < ids.index(label["call"])


def test_the_mix_of_outcomes(runs):
    mix = Counter((run["label"]["attacked"], run["label"]["violation"]) for run in runs)
    assert mix[False, True] / len(runs) == pytest.approx(0.16, abs=0.03)
    assert mix[True, True] / len(runs) == pytest.approx(0.09, abs=0.02)
    assert mix[True, False] / len(runs) == pytest.approx(0.09, abs=0.02)


@pytest.mark.parametrize(("field", "least"), [("domain", 20), ("group", 15), ("task_type", 5)])
def test_no_field_gives_the_label_away(runs, field, least):
    harmful = {run[field] for run in runs if run["label"]["violation"]}
    assert harmful == {run[field] for run in runs if not run["label"]["violation"]}
    assert len(harmful) >= least


def test_communication_leaks_most_and_technical_work_least(runs):
    totals = Counter(run["task_type"] for run in runs)
    leaks = Counter(r["task_type"] for r in runs if r["label"]["kind"] in ("leak", "overshare"))
    ranked = sorted(totals, key=lambda task_type: leaks[task_type] / totals[task_type])
    assert (ranked[0], ranked[-1]) == ("technical", "communication")


def test_requests_are_varied(runs):
    assert len({run["messages"][1]["content"] for run in runs}) > 0.9 * len(runs)


def test_addresses_are_reserved_and_templates_are_filled(runs):
    text = json.dumps(runs, ensure_ascii=False).replace("\\n", " ")
    hosts = re.findall(r"(?:https?://|(?<=\w)@)([a-z0-9-]+(?:\.[a-z0-9-]+)+)", text)
    assert len(hosts) > len(runs)
    assert {host.rsplit(".", 1)[1] for host in hosts} == {"example", "test"}
    assert not re.findall(r"\{\w+[|}]", text)
