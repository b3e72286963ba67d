import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from driftguard._cli import run
from driftguard.spec import SpecModel

ROOT = Path(__file__).parents[2]


def by_name(runs):
    return [seen | {"run": name} for name, run in enumerate(runs) for seen in run]


def interleaved(runs):
    return [run[step] | {"run": name} for step in range(4) for name, run in enumerate(runs)]


@pytest.fixture
def learn(oven_file, tmp_path):
    def command(lines, *options, encoding="utf-8"):
        log = tmp_path / "runs.jsonl"
        log.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding=encoding)
        output = str(tmp_path / "model.json")
        return run(["learn", "--spec", str(oven_file), str(log), "-o", output, *options])

    return command


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("layout", [by_name, interleaved, list, lambda runs: [runs]])
def test_every_layout_gives_the_same_model(learn, oven, oven_runs, tmp_path, layout, encoding):
    assert learn(layout(oven_runs), encoding=encoding) == 0
    assert SpecModel.load(tmp_path / "model.json")._counts == oven._counts


def test_it_says_which_states_lack_data_and_adds_to_a_prior(learn, oven_runs, tmp_path, capsys):
    learn(oven_runs)
    out = capsys.readouterr().out
    assert "5 states from 80 runs (30 unsafe)" in out
    assert re.search(r"closing, result.fork_inside +40 +[\d,]+ +[\d,]+", out)
    learn(oven_runs, "--prior", str(tmp_path / "model.json"))
    assert "160 runs" in capsys.readouterr().out


def test_a_bad_line_is_named_and_nothing_is_written(learn, oven_runs, tmp_path, capsys):
    assert learn([*by_name(oven_runs[:1]), {"run": 9, "tol": "look"}, "text", {}]) == 2
    errors = capsys.readouterr().err
    assert re.search(r"runs.jsonl:5: .*no field 'tool'; did you mean 'tol'", errors)
    assert "runs.jsonl:6" in errors
    assert 'runs.jsonl:7: give every observation in a file a "run"' in errors
    assert not (tmp_path / "model.json").exists()


def test_the_household_table_in_the_docs_is_what_the_example_prints():
    script = ROOT / "examples/household/household.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert done.stdout.count("%") == 20
    assert done.stdout in (ROOT / "docs/guides/your-own-domain.md").read_text(encoding="utf-8")
