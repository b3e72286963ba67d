"""`@guarded` with LangChain's `@tool`, in a real agent."""

import asyncio
from typing import Annotated

import pytest

pytest.importorskip("langchain")

from langchain.agents import create_agent
from langchain.tools import InjectedState, InjectedToolCallId, ToolRuntime, tool
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from office import pausing_session

from driftguard import Refused, guarded
from driftguard_langchain import DriftGuardMiddleware


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


def run(function, *, approve, is_async=False, middleware=()):
    """The tool's message, the arguments of each pause, and the count of calls."""
    call = {"name": "write_file", "args": {"path": "a.txt"}, "id": "c1"}
    model = Scripted(messages=iter([AIMessage("", tool_calls=[call]), AIMessage("Done.")]))
    agent = create_agent(model, [tool(function)], middleware=middleware)

    request = {"messages": [("user", "Go.")]}
    session, asked = pausing_session(approve)
    with session:
        state = asyncio.run(agent.ainvoke(request)) if is_async else agent.invoke(request)
    return state["messages"][2].content, asked, session.summary()["total_calls"]


def write_file(
    path: str,
    runtime: ToolRuntime,
    config: RunnableConfig,
    state: Annotated[dict, InjectedState],
    call_id: Annotated[str, InjectedToolCallId],
    mode: str = "w",
) -> str:
    """Write a file."""
    return f"wrote {path} in {runtime.tool_call_id}"


async def write_later(path: str, runtime: ToolRuntime, mode: str = "w") -> str:
    """Write a file."""
    return f"wrote {path} in {runtime.tool_call_id}"


write_later.__name__ = "write_file"
both = pytest.mark.parametrize("function", [write_file, write_later], ids=["plain", "async"])


@both
def test_under_it_the_schema_stays_and_injected_objects_are_left_out(function):
    schemas = [tool(f).tool_call_schema.model_json_schema() for f in (function, guarded(function))]
    assert schemas[0] == schemas[1]
    found = run(guarded(function), approve=True, is_async=function is write_later)
    assert found == ("wrote a.txt in c1", [{"path": "a.txt", "mode": "w"}], 1)


@both
def test_a_refusal_reaches_the_model_or_ends_the_run(function):
    options = {"approve": False, "is_async": function is write_later}
    assert "refused" in run(guarded(function, on_refusal="return"), **options)[0]
    with pytest.raises(Refused):
        run(guarded(function), **options)


@both
def test_with_the_adapter_on_a_call_counts_once(function):
    options = {"is_async": function is write_later, "middleware": [DriftGuardMiddleware()]}
    result, asked, calls = run(guarded(function), approve=True, **options)
    assert (result, len(asked), calls) == ("wrote a.txt in c1", 1, 1)


def test_over_it_is_an_error():
    with pytest.raises(TypeError, match="under the framework's decorator"):
        guarded(tool(write_file))
