"""The driving example, on far fewer episodes than its tables in the docs."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "examples/driving/drive.py"


@pytest.mark.skipif(not find_spec("highway_env"), reason="needs highway-env")
def test_crashes_are_predicted_and_braking_prevents_some():
    options = ["--learn", "30", "--test", "12", "--brake-at", "0.1"]
    done = subprocess.run([sys.executable, SCRIPT, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    def first_count(row):
        return int(re.search(rf"^\| {row} \| (\d+) of", done.stdout, re.MULTILINE)[1])

    assert first_count(r"collision \| 0.1") > 0
    assert first_count(r"headway \| 0.1") > 0
    assert first_count("Brake at 0.1") < first_count("None")
