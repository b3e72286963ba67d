import re
from pathlib import Path

import pytest

from driftguard._extract.tools import profile_tool
from driftguard_core import Effect, ToolQuery


def listed():
    for line in Path(__file__).with_name("effects.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            effect = Effect(line.strip("[]"))
        elif not line.startswith("#"):
            yield from ((call, effect) for call in line.split())


@pytest.mark.parametrize(("call", "effect"), list(listed()))
def test_effect_from_name_and_arguments_alone(call, effect):
    name, *arguments = filter(None, re.split(r"[(),]", call))
    tool = ToolQuery(name=name, arguments=dict(each.partition("=")[::2] for each in arguments))
    assert profile_tool(tool).effect is effect
