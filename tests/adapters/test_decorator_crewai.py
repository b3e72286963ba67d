"""`@guarded` with CrewAI's `@tool`, in a real crew."""

import json
import os
from contextlib import nullcontext
from typing import Any

import pytest

os.environ.update(
    CREWAI_DISABLE_TELEMETRY="true", CREWAI_TRACING_ENABLED="false", OTEL_SDK_DISABLED="true"
)
pytest.importorskip("crewai")

from crewai import Agent, BaseLLM, Crew, Task
from crewai.tools import tool

from driftguard import PolicyConfig, PolicyThreshold, Session, guarded
from driftguard_crewai import guard_crew


class Scripted(BaseLLM):
    results: Any = None

    def supports_function_calling(self):
        return True

    def call(self, messages, *_, **__):
        self.results += [m["content"] for m in messages if m["role"] == "tool"]
        call = {"name": "write_file", "arguments": json.dumps({"path": "a.txt"})}
        return "Done." if self.results else [{"id": "c1", "function": call}]


def run(function, *, approve, adapter=nullcontext):
    """What the model was told, the arguments of each pause, and the count of calls."""
    llm, asked = Scripted(model="scripted", results=[]), []
    agent = Agent(
        role="Clerk", goal="", backstory="", llm=llm, tools=[tool("Write File")(function)]
    )
    crew = Crew(agents=[agent], tasks=[Task(description="Go.", expected_output="", agent=agent)])

    def approver(verdict):
        asked.append(verdict.tool_call.arguments)
        return approve

    session = Session(config=PolicyConfig([PolicyThreshold(0, "pause")]), approver=approver)
    with session, adapter():
        crew.kickoff()
    return llm.results[0], asked, session.summary()["total_calls"]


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
