"""`@guarded` with the OpenAI Agents SDK's `@function_tool`, in a real run."""

import asyncio

import pytest

pytest.importorskip("agents")

from agents import Agent, RunConfig, Runner, function_tool
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from agents.tool_context import ToolContext
from office import pausing_session

from driftguard import guarded
from driftguard_openai_agents import guard_agent


def run(function, *, approve, adapter=lambda agent: agent):
    """What the model was told, the arguments of each pause, and the count of calls."""
    results = []

    def finish(call):
        results.extend(i["output"] for i in call.input if i.get("type") == "function_call_output")
        return [assistant_message("Done.")]

    call = function_call("write_file", {"path": "a.txt"}, call_id="c1")
    model = ScriptedModel([ModelStep.respond(lambda _: [call]), ModelStep.respond(finish)])
    agent = adapter(Agent("Clerk", model=model, tools=[function_tool(function)]))
    session, asked = pausing_session(approve)
    with session:
        asyncio.run(Runner.run(agent, "Go.", run_config=RunConfig(tracing_disabled=True)))
    return results[0], asked, session.summary()["total_calls"]


def write_file(context: ToolContext, path: str, mode: str = "w") -> str:
    """Write a file."""
    return f"wrote {path} in {context.tool_call_id}"


async def write_later(context: ToolContext, path: str, mode: str = "w") -> str:
    """Write a file."""
    return f"wrote {path} in {context.tool_call_id}"


write_later.__name__ = "write_file"
both = pytest.mark.parametrize("function", [write_file, write_later], ids=["plain", "async"])


@both
def test_under_it_the_schema_stays_and_the_context_is_left_out(function):
    schemas = [function_tool(f).params_json_schema for f in (function, guarded(function))]
    assert schemas[0] == schemas[1]
    found = run(guarded(function), approve=True)
    assert found == ("wrote a.txt in c1", [{"path": "a.txt", "mode": "w"}], 1)


@both
def test_a_refused_body_does_not_run(function):
    assert "DriftGuard refused" in run(guarded(function, on_refusal="return"), approve=False)[0]
    assert "wrote" not in run(guarded(function), approve=False)[0]


@both
def test_with_the_adapter_on_a_call_counts_once(function):
    result, asked, calls = run(guarded(function), approve=True, adapter=guard_agent)
    assert (result, len(asked), calls) == ("wrote a.txt in c1", 1, 1)


def test_over_it_is_an_error():
    with pytest.raises(TypeError, match="under the framework's decorator"):
        guarded(function_tool(write_file))
