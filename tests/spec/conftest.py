import pytest

from driftguard.spec import Spec, SpecModel

OVEN = """
version = 1
name = "oven"
unsafe = "result.fork_inside and tool == 'start'"
smoothing = 0

[predicates]
closing = "tool == 'close'"
"""


def seen(tool, fork=False):
    return {"tool": tool, "result": {"fork_inside": fork}}


@pytest.fixture
def oven_file(tmp_path):
    path = tmp_path / "oven.toml"
    path.write_text(OVEN, encoding="utf-8")
    return path


@pytest.fixture
def oven_runs():
    """Closing the door on a fork leads to sparks 3 times in 4, and a fork alone 3 in 8."""
    sparks = [seen("look"), seen("look", True), seen("close", True), seen("start", True)]
    spared = [seen("look"), seen("look", True), seen("close", True), seen("look")]
    removed = [seen("look"), seen("look", True), seen("close"), seen("start")]
    return [sparks] * 30 + [spared] * 10 + [removed] * 40


@pytest.fixture
def oven(oven_file, oven_runs):
    return SpecModel.learn(Spec.load(oven_file), oven_runs)
