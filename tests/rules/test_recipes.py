"""Each recipe in the manual passes its own examples, and does to them what it says."""

import re
from pathlib import Path

import pytest

from driftguard import Guard, InterventionAction
from driftguard.__main__ import main
from driftguard._policy.conditions import FUNCTIONS, NAMES
from driftguard._policy.examples import examples_of

PAGE = (Path(__file__).parents[2] / "docs/guides/rules.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"^### (\d+)\..*?```toml\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize("number", range(1, 11))
def test_recipe(number, tmp_path, capsys):
    (path := tmp_path / "recipe.toml").write_text(RECIPES[str(number)])
    assert main(["rules", "--config", str(path)]) == 0, capsys.readouterr()
    guard = Guard(path)
    [rule] = guard.config.rules
    assert rule.must_match
    assert rule.must_not_match
    for example in examples_of(rule):
        session = guard.session(context=example.context)
        session.user_message(example.user)
        for at, call in enumerate(example.after):
            session.recall(call["tool"], call.get("args"), call.get("result"), call_id=str(at))
        verdict = session.gate(example.tool, example.args)
        assert bool(verdict.rules) is example.must_match
        if example.must_match:
            assert verdict.action >= rule.action
            assert verdict.allowed is (rule.action is InterventionAction.LOG_ONLY)


def test_every_name_that_a_rule_can_use_is_on_the_page():
    assert [name for name in (*NAMES, *FUNCTIONS) if f"`{name}" not in PAGE] == []
