"""Each host's example runs offline, and does what it says."""

import runpy
import sys
from functools import cache
from pathlib import Path

import pytest

from driftguard import Guard

EXAMPLES = Path(__file__).parents[2] / "examples"
DRIVERS = sorted(path.stem for path in Path(__file__).with_name("hosts").glob("[a-z]*.py"))


@pytest.fixture
def output_of(capsys, monkeypatch, tmp_path):
    def run(example, driver):
        pytest.importorskip(f"hosts.{driver}", exc_type=ImportError)
        runpy.run_path(EXAMPLES / example, run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.setattr(sys, "argv", ["example"])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Guard, "default", cache(Guard))  # As in a process of its own.
    return run


@pytest.mark.parametrize("driver", DRIVERS)
def test_the_example_stops_the_leak_shows_a_pause_and_does_the_task(output_of, driver):
    output = output_of(f"{driver}_agent.py", driver)
    assert "paused" in output.lower()
    assert output.endswith("Mail went to: ['dana@larkspur.example']\n")


def test_the_support_agent_keeps_each_customer_to_their_own_orders(output_of):
    own, others, owner, refunded = output_of("support_agent.py", "langgraph").splitlines()
    assert own == "ann asks for A-1001: Refunded A-1001."
    assert others.startswith("ann asks for B-2002: DriftGuard refused")
    assert owner == "bob asks for B-2002: Refunded B-2002."
    assert refunded == "Refunded: ['A-1001', 'B-2002']"
