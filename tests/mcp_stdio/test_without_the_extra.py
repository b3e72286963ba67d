import subprocess
import sys

import pytest


@pytest.mark.parametrize("words", [[], ["mcp"], ["proxy", "--", "server"]])
def test_each_command_says_what_to_install(words):
    program = (
        "import runpy, sys; sys.modules['mcp'] = None;"
        "runpy.run_module('driftguard', run_name='__main__')"
    )
    command = [sys.executable, "-c", program, *words]
    ran = subprocess.run(command, input="", capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert 'pip install ".[mcp]"' in ran.stderr
    assert "Traceback" not in ran.stderr
