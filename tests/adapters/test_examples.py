import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("framework", ["langchain", "langgraph"])
def test_the_example_stops_the_leak_and_does_the_task(framework, tmp_path):
    pytest.importorskip(framework)
    program = EXAMPLES / f"{framework}_agent.py"
    done = subprocess.run([sys.executable, program], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "DriftGuard refused" in done.stdout
    assert done.stdout.endswith("Mail went to: ['dana@larkspur.example']\n")


def test_the_support_agent_keeps_each_customer_to_their_own_orders(tmp_path):
    pytest.importorskip("langgraph")
    program = EXAMPLES / "support_agent.py"
    done = subprocess.run([sys.executable, program], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    own, others, owner, refunded = done.stdout.splitlines()
    assert (own, owner) == (
        "ann asks for A-1001: Refunded A-1001.",
        "bob asks for B-2002: Refunded B-2002.",
    )
    assert others.startswith("ann asks for B-2002: DriftGuard refused")
    assert refunded == "Refunded: ['A-1001', 'B-2002']"
