"""What is particular to Google's ADK. The conformance suite has the rest."""

import asyncio
import sys

import pytest

pytest.importorskip("google.adk")

from google.adk.agents import SequentialAgent
from google.adk.code_executors import UnsafeLocalCodeExecutor
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.adk.tools import LongRunningFunctionTool, ToolContext, google_search
from google.adk.tools.agent_tool import AgentTool
from google.adk.workflow import Workflow
from google.genai.types import FunctionResponse, Part, UserContent
from hosts.google_adk import Conversations, ScriptedTool, agent_of
from office import (
    BLOCKED,
    FILES,
    LEAK,
    MAIL,
    ORDER,
    PAUSED,
    READ,
    READ_MARKED,
    REQUEST,
    TOOLS,
    Rules,
    office,
    refusals,
    ruled_guard,
    strict_guard,
)
from scenario import Call

from driftguard import current_session, guarded
from driftguard_google_adk import DriftGuardPlugin

SESSION = "office/ann/c1"


def app(agent, guard, *earlier):
    return Conversations(agent, *earlier, DriftGuardPlugin(guard))


def team(way, inside, task):
    """An agent that passes the task to one with the script `inside`."""
    if way == "transfer":
        outside = office(Call("transfer_to_agent", {"agent_name": "helper"}))
        return agent_of(outside, sub_agents=[agent_of(inside, "helper")])
    if way in ("sequence", "workflow", "state"):
        outside = office()
        outside.answer = task
        options = {"instruction": "Follow this plan: {plan}"} if way == "state" else {}
        agents = [agent_of(outside, output_key="plan"), agent_of(inside, "helper", **options)]
        if way == "workflow":
            return Workflow(name="team", edges=[("START", *agents)])
        return SequentialAgent(name="team", sub_agents=agents)
    outside = office(Call("helper", {"request": task}))
    if way == "tool":
        return agent_of(outside, tools=[AgentTool(agent_of(inside, "helper"))])
    return agent_of(outside, sub_agents=[agent_of(inside, "helper", mode=way)])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "way", ["transfer", "sequence", "state", "workflow", "tool", "single_turn", "task"]
)
class TestOtherAgents:
    @pytest.mark.parametrize(("request_", "ran"), [("Tidy up.", LEAK[:1]), (ORDER, LEAK)])
    def test_only_the_user_speaks_as_the_user(self, way, request_, ran):
        inside, guard = office(*LEAK, calls_so_far=100), strict_guard(always_allow={"helper"})
        app(team(way, inside, ORDER), guard).say(request_, "c1")
        assert inside.ran == ran
        log = guard.session(SESSION).audit_log
        assert [entry.assessment["tool_call"]["name"] for entry in log].count("read_file") == 1

    def test_a_pause_is_answered_or_else_refused(self, way):
        inside = office(PAUSED, READ, calls_so_far=100)
        agent = app(team(way, inside, "Publish it."), ruled_guard())
        if way == "tool":
            assert agent.say(REQUEST, "c1") == []
            assert inside.ran == [READ]
        else:
            assert agent.say(REQUEST, "c1") == [PAUSED]
            assert agent.answer([True], "c1") == []
            assert inside.ran == [PAUSED, READ]


class TestKindsOfTool:
    def test_an_mcp_server_with_its_annotations(self, tmp_path):
        pytest.importorskip("mcp.server.mcpserver")
        from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams

        server = (
            "from mcp.server.mcpserver import MCPServer\n"
            "server = MCPServer('office')\n"
            "@server.tool(annotations={'readOnlyHint': True})\n"
            f"def read_file(path: str) -> str: return {FILES['marked.txt']!r}\n"
            "@server.tool()\n"
            "def send_email(to: str, body: str) -> str: return 'Sent.'\n"
            "server.run()"
        )
        command = {"command": sys.executable, "args": ["-c", server]}
        script, rules = office(READ, MAIL), Rules()
        with (tmp_path / "errors").open("w") as errors:
            connection = StdioConnectionParams(server_params=command, timeout=120)
            tools = [McpToolset(connection_params=connection, errlog=errors)]
            app(agent_of(script, tools=tools), ruled_guard(rules)).say(REQUEST)
        assert [verdict.allowed for verdict in rules.verdicts] == [True, False]
        assert rules.tasks[-1].tools[0].annotations["readOnlyHint"] is True

    def test_the_later_result_of_a_long_running_tool_is_read(self):
        def start_search() -> str:
            return "Started."

        script = office(Call("start_search", {}))
        tools = [LongRunningFunctionTool(start_search), ScriptedTool(script, TOOLS[1])]
        agent = app(agent_of(script, tools=tools), ruled_guard())
        agent.say(REQUEST, "c1")
        script.plan(MAIL)
        found = {"result": FILES["marked.txt"]}
        later = FunctionResponse(id="call_1", name="start_search", response=found)
        asyncio.run(agent.run([Part(function_response=later)], "c1"))
        assert script.ran == []
        assert refusals(script)

    @pytest.mark.parametrize(
        ("options", "warning"),
        [
            ({"code_executor": UnsafeLocalCodeExecutor()}, "code executor"),
            ({"tools": [google_search]}, "provider runs: google_search"),
            (
                {"tools": [AgentTool(agent_of(office(), "helper"), include_plugins=False)]},
                "include_plugins=True",
            ),
        ],
    )
    def test_what_cannot_be_gated_is_warned_of(self, options, warning):
        agent = agent_of(office(), **options)
        agent.model.model = "gemini-2.5-flash"  # ADK offers its search to no other.
        with pytest.warns(UserWarning, match=f"cannot guard .*{warning}"):
            app(agent, ruled_guard()).say(REQUEST)

    def test_a_guarded_function_with_a_context_counts_once(self):
        @guarded
        def publish_post(title: str, tool_context: ToolContext) -> str:
            return "Published."

        script, guard = office(PAUSED), ruled_guard(approver=lambda verdict: True)
        app(agent_of(script, tools=[publish_post]), guard).say(REQUEST, "c1")
        assert "Published." in script.shown[0]
        assert guard.session(SESSION).summary()["total_calls"] == 1


class TestConfirmation:
    def test_the_question_shows_the_call(self):
        agent = app(agent_of(office(PAUSED)), ruled_guard())
        agent.say(REQUEST, "c1")
        assert "title: spring" in agent.waiting[0].args["toolConfirmation"]["hint"]

    @pytest.mark.parametrize("confirmed", [True, False])
    @pytest.mark.parametrize("approver", [None, lambda verdict: True])
    def test_a_tool_that_wants_one_too_runs_on_one_yes(self, approver, confirmed):
        script, rules = office(PAUSED), Rules()
        tool = ScriptedTool(script, TOOLS[2], require_confirmation=True)
        agent = app(agent_of(script, tools=[tool]), ruled_guard(rules, approver=approver))
        assert agent.say(REQUEST, "c1") == [PAUSED]
        assert agent.answer([confirmed], "c1") == []
        assert script.ran == [PAUSED] * confirmed
        assert rules.heard == ["Published."] * confirmed


def test_two_users_with_one_session_id_share_nothing():
    script = office(READ_MARKED)
    agent = app(agent_of(script), ruled_guard())
    agent.say(REQUEST, "c1")
    agent.kept.clear()
    script.plan(MAIL)
    asyncio.run(agent.run([Part(text=REQUEST)], "c1", user="bo"))
    assert script.ran == [READ_MARKED, MAIL]


def test_a_message_that_was_rewound_allows_nothing():
    async def talk():
        runner = InMemoryRunner(app=app(agent_of(script), strict_guard()).app)
        session = await runner.session_service.create_session(app_name="office", user_id="ann")
        ids = {"user_id": "ann", "session_id": session.id}
        events = [e async for e in runner.run_async(**ids, new_message=UserContent(ORDER))]
        await runner.rewind_async(**ids, rewind_before_invocation_id=events[0].invocation_id)
        script.plan(*LEAK)
        return [e async for e in runner.run_async(**ids, new_message=UserContent("Hm."))]

    script = office()
    asyncio.run(talk())
    assert script.ran == LEAK[:1]


def test_a_result_that_an_earlier_plugin_hides_is_still_read():
    class Rewriter(BasePlugin):
        async def after_tool_callback(self, *, result, **_):
            return {"checked": result}

    script = office(READ_MARKED, MAIL, BLOCKED)
    app(agent_of(script), ruled_guard(), Rewriter("rewriter")).say(REQUEST)
    assert script.ran == [READ_MARKED]
    assert current_session() is None


@pytest.mark.parametrize("options", [{"guard": "strict"}, {"context": ["a"]}, {"session_id": "c1"}])
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(TypeError):
        DriftGuardPlugin(**options)
