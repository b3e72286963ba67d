"""Every Python block of the README and the docs runs, each in a process and folder of its own."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^( *)```(?:python|py)\b[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
ABSENT = 77
# An adapter turns a missing framework into advice, so the cause is sought along the chain.
RUNNER = f"""
import runpy, sys
try:
    runpy.run_path("example.py", run_name="__main__")
except ImportError as error:
    while error and not (isinstance(error, ModuleNotFoundError) and error.name):
        error = error.__cause__ or error.__context__
    if error is None or error.name.startswith("driftguard"):
        raise
    print("\\n" + error.name)
    sys.exit({ABSENT})
"""


def blocks():
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*/*.md"))]:
        text = page.read_text(encoding="utf-8")
        for match in BLOCK.finditer(text):
            line = text.count("\n", 0, match.start()) + 1
            yield pytest.param(textwrap.dedent(match[2]), id=f"{page.name}:{line}")


def run(code, folder, *command):
    (folder / "example.py").write_text(code, encoding="utf-8")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("DRIFTGUARD_")}
    return subprocess.run(
        [sys.executable, *(command or ("-c", RUNNER))],
        cwd=folder,
        env=environment | {"DRIFTGUARD_HOME": str(folder / "home")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
    )


@pytest.mark.parametrize("code", list(blocks()))
def test_block_runs(code, tmp_path):
    done = run(code, tmp_path)
    # A session that has installed the page's framework sets this, so that a typo is not skipped.
    if done.returncode == ABSENT and not os.environ.get("DOCS_MUST_RUN"):
        pytest.skip(f"needs {done.stdout.split()[-1]}")
    if done.returncode == 0 and re.search(r"^def test_", code, re.MULTILINE):
        done = run(code, tmp_path, "-m", "pytest", "example.py")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("import an_absent_framework", ABSENT),
        ("import driftguard_misspelt", 1),
        ("from driftguard import Misspelt", 1),
        ("assert False", 1),
    ],
)
def test_only_an_absent_library_excuses_a_block(code, status, tmp_path):
    assert run(code, tmp_path).returncode == status
