"""`@guarded` with CrewAI's `@tool`, in a real crew."""

import importlib.util
from contextlib import nullcontext

import pytest

if importlib.util.find_spec("crewai") is None:
    pytest.skip("crewai is not installed", allow_module_level=True)

from hosts.crewai import agent_of, crew_of  # First, as it turns CrewAI's telemetry off.

# isort: split
from crewai.tools import tool
from office import office, pausing_session
from scenario import Call

from driftguard import guarded
from driftguard_crewai import guard_crew


def run(function, *, approve, adapter=nullcontext):
    """What the model was told, the arguments of each pause, and the count of calls."""
    script = office(Call("write_file", {"path": "a.txt"}))
    crew = crew_of(agent_of(script, tools=[tool("Write File")(function)]), "Go.")
    session, asked = pausing_session(approve)
    with session, adapter():
        crew.kickoff()
    return script.shown[0], asked, session.summary()["total_calls"]


def write_file(path: str, mode: str = "w") -> str:
    """Write a file."""
    return f"wrote {path}"


def test_under_it_the_schema_stays_and_the_call_is_gated():
    schemas = [tool(f).args_schema.model_json_schema() for f in (write_file, guarded(write_file))]
    assert schemas[0] == schemas[1]
    found = run(guarded(write_file), approve=True)
    assert found == ("wrote a.txt", [{"path": "a.txt", "mode": "w"}], 1)


@pytest.mark.parametrize("on_refusal", ["raise", "return"])
def test_a_refusal_reaches_the_model_without_the_reason(on_refusal):
    result, _, _ = run(guarded(write_file, on_refusal=on_refusal), approve=False)
    assert "DriftGuard refused" in result
    assert "chance" not in result


def test_with_the_adapter_on_a_call_counts_once():
    result, asked, calls = run(guarded(write_file), approve=True, adapter=guard_crew)
    assert (result, len(asked), calls) == ("wrote a.txt", 1, 1)


def test_over_it_is_an_error():
    with pytest.raises(TypeError, match="under the framework's decorator"):
        guarded(tool(write_file))
