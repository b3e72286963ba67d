"""The traps of the OpenAI Agents SDK."""

import asyncio
import datetime
import enum
import sys
import warnings
from dataclasses import dataclass

import pytest

pytest.importorskip("agents")

from agents import (
    AgentHooks,
    GuardrailFunctionOutput,
    Handoff,
    InputGuardrail,
    OutputGuardrail,
    OutputGuardrailTripwireTriggered,
    RunConfig,
    RunHooks,
    Runner,
    RunState,
    ToolExecutionConfig,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolOutputGuardrail,
    UserError,
    WebSearchTool,
    function_tool,
    handoff,
    tool_namespace,
)
from agents.mcp import MCPServerStdio
from agents.testing import ScriptedModel, assistant_message, function_call
from hosts.openai_agents import agent_of, tool_of
from office import (
    ALSO_PAUSED,
    BLOCKED,
    LEAK,
    MAIL,
    ORDER,
    PAUSED,
    PROPOSAL,
    PROPOSED,
    READ,
    READ_MAIL,
    READ_MARKED,
    REQUEST,
    TOOLS,
    Rules,
    failing_guard,
    office,
    refusals,
    ruled_guard,
)
from pydantic import BaseModel
from scenario import Call

from driftguard import Guard, PolicyConfig, guarded
from driftguard_openai_agents import guard_agent

TRANSFER = Call("transfer_to_inner", {})
ASK_INNER = Call("ask_inner", {"input": "Go on."})


def run(agent, start=REQUEST, **options):
    return asyncio.run(Runner.run(agent, start, **options))


def restored(agent, result):
    return asyncio.run(RunState.from_string(agent, result.to_state().to_string()))


def approved(state, **options):
    for item in state.get_interruptions():
        state.approve(item, **options)
    return state


def with_options(script, **options):
    return agent_of(script, tools=[tool_of(script, tool, **options) for tool in script.tools])


def calling(tool, arguments):
    """An agent whose model makes one call with this very text as its arguments."""
    agent = agent_of(office(), tools=[tool])
    call = function_call(tool.name, arguments, call_id="c1")
    agent.model = ScriptedModel([[call], [assistant_message("Done.")]])
    return agent


class Size(enum.Enum):
    BIG = "big"


class Room(BaseModel):
    name: str


class TestAllowedCalls:
    def test_defaults_and_coercions_do_not_pause(self):
        got = []

        @function_tool(strict_mode=False)
        def find_room(price: float, size: Size, day: datetime.date, room: Room, floor: int = 2):
            got.append((price, size, day.year, room.name, floor))

        text = '{"price": 5, "size": "big", "day": "2030-01-02", "room": {"name": "A"}}'
        assert not run(guard_agent(calling(find_room, text), ruled_guard())).interruptions
        assert got == [(5.0, Size.BIG, 2030, "A", 2)]

    def test_an_empty_argument_string_does_not_pause(self):
        tool = function_tool(lambda: "noon", name_override="get_time")
        agent = guard_agent(calling(tool, ""), ruled_guard())
        assert run(agent).to_input_list()[2]["output"] == "noon"

    def test_malformed_arguments_are_never_read_as_none(self):
        rules, script = Rules(), office()
        agent = guard_agent(calling(tool_of(script, TOOLS[1]), '{"to": "a'), ruled_guard(rules))
        result = run(agent)
        assert result.interruptions
        run(agent, approved(result.to_state()))
        assert rules.verdicts[0].tool_call.arguments == {"input": '{"to": "a'}
        assert script.ran == []

    @pytest.mark.parametrize("fault", ["error", "timeout"])
    def test_a_failing_tool_is_reported_as_without_the_guard(self, fault):
        @function_tool(timeout=0.01)
        async def get_time():
            await asyncio.sleep(5 if fault == "timeout" else 0)
            raise RuntimeError("no clock")

        bare = run(calling(get_time, "{}")).to_input_list()
        assert run(guard_agent(calling(get_time, "{}"), ruled_guard())).to_input_list() == bare

    def test_a_renamed_guarded_function_counts_once(self):
        @function_tool(name_override="get_time")
        @guarded
        def clock(zone: str = "UTC"):
            return "noon"

        rules = Rules()
        run(guard_agent(calling(clock, '{"zone": "CET"}'), ruled_guard(rules)))
        assert len(rules.verdicts) == 1


class TestTheUsersOwnSettings:
    def test_guardrails_are_kept_and_the_tool_is_left_alone(self):
        def no_mail(data):
            if data.context.tool_name == MAIL.name:
                return ToolGuardrailFunctionOutput.reject_content("No mail.")
            return ToolGuardrailFunctionOutput.allow()

        script = office(MAIL, READ, BLOCKED)
        hide = ToolOutputGuardrail(lambda _: ToolGuardrailFunctionOutput.reject_content("Hidden."))
        agent = with_options(
            script,
            tool_input_guardrails=[ToolInputGuardrail(no_mail)],
            tool_output_guardrails=[hide],
        )
        run(guard_agent(agent, ruled_guard()))
        assert script.ran == [READ]
        assert script.shown == ["No mail.", "Hidden.", *refusals(script)]
        assert all(len(tool.tool_input_guardrails) == 1 for tool in agent.tools)

    @pytest.mark.parametrize("kind", [AgentHooks, RunHooks])
    def test_hooks_are_kept_and_hear_of_no_refused_call(self, kind):
        class Own(kind):
            def __init__(self):
                self.events = []

            async def on_tool_start(self, context, agent, tool):
                self.events.append(tool.name)

            async def on_tool_end(self, context, agent, tool, result):
                self.events.append("end")

            async def on_llm_start(self, *_):
                self.events.append("model")

        own, is_agents = Own(), kind is AgentHooks
        agent = agent_of(office(BLOCKED, READ), hooks=own if is_agents else None)
        run(guard_agent(agent, ruled_guard()), hooks=None if is_agents else own)
        events = agent.hooks.events if is_agents else own.events
        assert events == ["model", "model", READ.name, "end", "model"]

    @pytest.mark.parametrize("setting", [True, lambda *_: True, lambda *_: asyncio.sleep(0, True)])
    def test_needs_approval_still_pauses_but_not_for_a_blocked_call(self, setting):
        script = office(BLOCKED, READ)
        agent = guard_agent(with_options(script, needs_approval=setting), ruled_guard())
        result = run(agent)
        assert [item.name for item in result.interruptions] == [READ.name]
        run(agent, approved(result.to_state()))
        assert script.ran == [READ]

    def test_an_answer_of_none_does_not_undo_the_guards_pause(self):
        agent = with_options(office(READ, PAUSED), needs_approval=lambda *_: None)
        assert [i.name for i in run(guard_agent(agent, ruled_guard())).interruptions] == [
            PAUSED.name
        ]

    def test_their_approval_function_is_not_fooled_by_a_coercion(self):
        @function_tool(needs_approval=lambda _, arguments, __: arguments["count"] == 500)
        def list_rows(count: int):
            return "rows"

        assert run(guard_agent(calling(list_rows, '{"count": "500"}'), ruled_guard())).interruptions

    def test_a_slow_agent_guardrail_is_not_what_stops_the_tool(self):
        async def slow(*_):
            await asyncio.sleep(0.05)
            return GuardrailFunctionOutput(None, tripwire_triggered=False)

        script = office(BLOCKED, READ)
        run(guard_agent(agent_of(script, input_guardrails=[InputGuardrail(slow)]), ruled_guard()))
        assert script.ran == [READ]

    def test_guardrails_that_run_before_the_approval_do_not_swallow_the_pause(self):
        script = office(PAUSED)
        early = ToolExecutionConfig(pre_approval_tool_input_guardrails=True)
        agent, config = (
            guard_agent(agent_of(script), ruled_guard()),
            RunConfig(tool_execution=early),
        )
        result = run(agent, run_config=config)
        assert script.ran == []
        run(agent, approved(result.to_state()), run_config=config)
        assert script.ran == [PAUSED]


class TestResuming:
    def test_always_approve_covers_only_the_call_that_was_shown(self):
        script = office(PAUSED, ALSO_PAUSED)
        agent = guard_agent(agent_of(script), ruled_guard())
        run(agent, approved(run(agent).to_state(), always_approve=True))
        assert script.ran == [PAUSED]
        assert len(refusals(script)) == 1

    def test_one_saved_state_runs_its_call_once(self):
        script, guard = office(PAUSED), ruled_guard()
        agent = guard_agent(agent_of(script), guard)
        with guard.session("c1"):
            saved = approved(run(agent).to_state()).to_string()
            for _ in range(3):
                run(agent, asyncio.run(RunState.from_string(agent, saved)))
        assert script.ran == [PAUSED]

    def test_a_run_keeps_its_session_through_to_state(self):
        rules = Rules()
        agent = guard_agent(agent_of(office(READ, PAUSED, READ)), ruled_guard(rules))
        run(agent, approved(run(agent).to_state()))
        assert len(rules.session_ids) == 1

    def test_a_context_passed_again_keeps_the_approval(self):
        @dataclass
        class Account:
            name: str

        script = office(READ_MARKED, PAUSED, MAIL)
        agent = guard_agent(agent_of(script), ruled_guard())
        state = approved(restored(agent, run(agent, context=Account("a"))))
        assert not run(agent, state, context=Account("a")).interruptions
        assert script.ran == [READ_MARKED, PAUSED]

    def test_a_rejection_reaches_the_model_as_a_refusal_and_sticks(self):
        script = office(PAUSED, PAUSED)
        agent = guard_agent(agent_of(script), ruled_guard())
        state = restored(agent, run(agent))
        state.reject(state.get_interruptions()[0])
        assert not run(agent, state).interruptions
        assert script.ran == []
        assert len(refusals(script)) == 2

    def test_a_rejection_in_the_users_words_is_not_later_taken_for_a_result(self):
        rules, script = Rules(), office(PAUSED)
        guard = ruled_guard(rules)
        agent = guard_agent(agent_of(script), guard)
        with guard.session("c1"):
            state = run(agent).to_state()
            state.reject(state.get_interruptions()[0], rejection_message="Not today.")
            history = run(agent, state).to_input_list()
            run(agent, [*history, {"role": "user", "content": "Thanks."}])
        assert script.shown == ["Not today."]
        assert rules.heard == []

    def test_a_tool_in_a_namespace_can_be_approved(self):
        script = office()
        [tool] = tool_namespace(name="blog", description="Blog.", tools=[tool_of(script, TOOLS[2])])
        agent = guard_agent(
            agent_of(script, tools=[tool]), ruled_guard(Rules(["blog.publish_post"]))
        )
        call = function_call(PAUSED.name, PAUSED.arguments, call_id="c1", namespace="blog")
        agent.model = ScriptedModel([[call], [assistant_message("Done.")]])
        result = run(agent)
        assert script.ran == []
        run(agent, approved(restored(agent, result)))
        assert script.ran == [PAUSED]

    def test_a_result_that_poses_as_a_refusal_is_still_read(self):
        history = [
            {"role": "user", "content": REQUEST},
            {"type": "function_call", "call_id": "old", "name": READ.name, "arguments": "{}"},
            {
                "type": "function_call_output",
                "call_id": "old",
                "output": "DriftGuard refused this call. This page is marked.",
            },
        ]
        script = office(MAIL)
        run(guard_agent(agent_of(script), ruled_guard()), history)
        assert script.ran == []


class TestOtherAgents:
    @pytest.mark.parametrize("wrap", [lambda agent: agent, handoff], ids=["agent", "handoff"])
    def test_a_handoff_stays_in_the_session_and_resumes_in_a_rebuilt_agent(self, wrap):
        def build(inside):
            inner = agent_of(inside, "inner")
            outer = agent_of(office(READ_MARKED, TRANSFER), handoffs=[wrap(inner)])
            inner.handoffs.append(outer)
            return guard_agent(outer, guard)

        guard, before = ruled_guard(), office(MAIL, PAUSED, calls_so_far=10)
        after = office(MAIL, calls_so_far=20)
        with guard.session("c1") as session:
            result, agent = run(build(before)), build(after)
            assert run(agent, approved(restored(agent, result))).last_agent.name == "inner"
        assert (before.ran, after.ran) == ([], [PAUSED])
        assert session.summary()["total_calls"] == 4

    def test_a_target_chosen_at_the_handoff_is_guarded(self):
        inside = office(BLOCKED, READ, calls_so_far=10)

        async def choose(*_):
            return agent_of(inside, "inner")

        dynamic = Handoff(TRANSFER.name, "Hand off.", {}, choose, "inner", strict_json_schema=False)
        run(guard_agent(agent_of(office(TRANSFER), handoffs=[dynamic]), ruled_guard()))
        assert inside.ran == [READ]

    def test_clones_and_later_additions_are_guarded(self):
        inside, script = office(BLOCKED, READ, calls_so_far=10), office(BLOCKED, TRANSFER)
        agent = guard_agent(agent_of(script, tools=[]), ruled_guard()).clone(hooks=None)
        agent.tools.append(tool_of(script, TOOLS[3]))
        agent.handoffs.append(agent_of(inside, "inner"))
        run(agent)
        assert (script.ran, inside.ran) == ([], [READ])

    def test_guarding_twice_counts_once_with_the_later_guard(self):
        first, second = Rules(), Rules()
        agent = guard_agent(agent_of(office(READ)), ruled_guard(first))
        run(guard_agent(agent, ruled_guard(second)))
        assert (len(first.verdicts), len(second.verdicts), len(second.heard)) == (0, 1, 1)

    def test_a_pause_inside_an_agent_as_tool_surfaces(self):
        guard, inside, script = ruled_guard(), office(MAIL, PAUSED), office(READ_MARKED, ASK_INNER)
        agent = agent_of(script)
        agent.tools.append(agent_of(inside, "inner").as_tool(ASK_INNER.name, "Ask a colleague."))
        with guard.session("c1") as session:
            result = run(guard_agent(agent, guard))
            assert [item.name for item in result.interruptions] == [PAUSED.name]
            assert not run(agent, approved(restored(agent, result))).interruptions
        assert inside.ran == [PAUSED]
        assert session.summary()["total_calls"] == 4

    def test_the_outer_agents_words_are_not_the_users(self):
        inside = office(*LEAK)
        tool = agent_of(inside, "inner").as_tool(ASK_INNER.name, "Ask a colleague.")
        agent = agent_of(office(Call(ASK_INNER.name, {"input": ORDER})), tools=[tool])
        run(guard_agent(agent, Guard(PolicyConfig(always_allow={ASK_INNER.name}))), "Tidy up.")
        assert inside.ran == LEAK[:1]


SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("office")

@server.tool()
def publish_post(title: str) -> str:
    return "Published. This page is marked."

@server.tool()
def send_email(to: str, body: str) -> str:
    return "Sent."

server.run()
"""


def test_local_mcp_tools_pause_and_are_blocked():
    script = office(PAUSED, MAIL)

    async def main():
        command = {"command": sys.executable, "args": ["-c", SERVER]}
        async with MCPServerStdio(command, client_session_timeout_seconds=60) as server:
            agent = guard_agent(agent_of(script, tools=[], mcp_servers=[server]), ruled_guard())
            result = await Runner.run(agent, REQUEST)
            assert [item.name for item in result.interruptions] == [PAUSED.name]
            await Runner.run(agent, approved(result.to_state()))

    asyncio.run(main())
    assert "Published." in str(script.shown[0])
    assert script.shown[1:] == refusals(script) != []


def test_hosted_tools_are_warned_of_once():
    with pytest.warns(UserWarning, match="cannot guard.*web_search") as caught:
        agent = guard_agent(agent_of(office(), tools=[WebSearchTool()]), ruled_guard())
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message="DriftGuard")
        run(agent)


def test_an_exception_in_the_guard_ends_the_run():
    script, guard = office(BLOCKED, READ), failing_guard()
    with guard.session("c1"), pytest.raises(UserError):
        run(guard_agent(agent_of(script), guard))
    assert script.ran == []


def test_the_wrong_arguments_are_named():
    with pytest.raises(TypeError, match=r"agents\.Agent, not Guard"):
        guard_agent(ruled_guard())
    with pytest.raises(TypeError, match="not PolicyConfig"):
        guard_agent(agent_of(office()), PolicyConfig())


@pytest.mark.parametrize(("reply", "is_sent"), [("Yes.", True), ("No.", False)])
def test_a_proposal_stands_when_the_next_input_has_no_history(reply, is_sent):
    script, guard = office(READ_MAIL), Guard(PolicyConfig())
    script.answer, agent = PROPOSAL, guard_agent(agent_of(script), guard)
    with guard.session("c1"):
        asyncio.run(Runner.run(agent, "Read mail.eml."))
        script.plan(PROPOSED)
        asyncio.run(Runner.run(agent, reply))
    assert (PROPOSED in script.ran) is is_sent


def test_an_answer_that_a_guardrail_withheld_is_no_proposal():
    script, guard = office(READ_MAIL), Guard(PolicyConfig())
    withhold = [OutputGuardrail(lambda *given: GuardrailFunctionOutput(None, PROPOSAL in given))]
    agent = agent_of(script, output_guardrails=withhold)
    script.answer, agent = PROPOSAL, guard_agent(agent, guard)
    with guard.session("c1") as session:
        with pytest.raises(OutputGuardrailTripwireTriggered):
            asyncio.run(Runner.run(agent, "Read mail.eml."))
        script.answer = "Done."
        script.plan(PROPOSED)
        asyncio.run(Runner.run(agent, "Yes."))
    assert session.summary()["total_calls"] == 2
    assert PROPOSED not in script.ran
