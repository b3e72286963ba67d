"""Programs written against the first release keep working: the interface may only grow."""

import json

import pytest
from interface import additions, breaks, describe
from stories import STORED

from driftguard import Session, hookimpl

RELEASED = json.loads((STORED / "interface.json").read_text(encoding="utf-8"))
TOOL = ["tool", "POSITIONAL_OR_KEYWORD", "required"]
ARGUMENTS = ["arguments", "POSITIONAL_OR_KEYWORD", "None"]
CALL_ID = ["call_id", "KEYWORD_ONLY", "None"]


def test_the_released_interface_is_kept():
    assert list(breaks(RELEASED, describe())) == []


def test_nothing_has_become_public_by_accident():
    """What is public must be kept for good. If you mean to add to it, add a line to added.txt."""
    meant = (STORED.parent / "added.txt").read_text(encoding="utf-8").splitlines()
    assert additions(RELEASED, describe()) == meant


def test_a_verdict_names_its_model_by_twelve_digits():
    assert len(Session().gate("read_file").model) == 12


@pytest.mark.parametrize("hook", [name for name in RELEASED if name.startswith("hook ")])
def test_a_plugin_with_a_released_hook_loads(hook):
    name, arguments = hook.removeprefix("hook "), ", ".join(RELEASED[hook]["includes"])
    plugin = type("Plugin", (), {name: hookimpl(eval(f"lambda self, {arguments}: None"))})
    verdict = Session(system_prompt="You help.", plugins=[plugin()]).gate("read_file")
    assert (verdict.allowed, verdict.error) == (True, None)


@pytest.mark.parametrize(
    ("parameters", "fits"),
    [
        ([TOOL, ARGUMENTS, CALL_ID, ["new", "KEYWORD_ONLY", "None"]], True),
        ([TOOL, ARGUMENTS, ["call_id", "POSITIONAL_OR_KEYWORD", "None"]], True),
        ([TOOL, ARGUMENTS, CALL_ID, ["new", "KEYWORD_ONLY", "required"]], False),
        ([TOOL, ["new", "POSITIONAL_OR_KEYWORD", "None"], ARGUMENTS, CALL_ID], False),
        ([TOOL, ["arguments", "KEYWORD_ONLY", "None"], CALL_ID], False),
        ([TOOL, ARGUMENTS, ["call_id", "KEYWORD_ONLY", "'c1'"]], False),
        ([TOOL, ARGUMENTS], False),
    ],
)
def test_only_compatible_parameters_pass(parameters, fits):
    old = {"gate": {"parameters": [TOOL, ARGUMENTS, CALL_ID]}}
    assert any(breaks(old, {"gate": {"parameters": parameters}})) is not fits


@pytest.mark.parametrize(("required", "fits"), [(False, True), (True, False)])
def test_a_new_flag_must_be_optional(required, fits):
    flag = {"command driftguard replay --new": {"required": required}}
    assert any(breaks(RELEASED, RELEASED | flag)) is not fits
