"""What is particular to Pydantic AI. The conformance suite has the rest."""

import asyncio

import pytest

pytest.importorskip("pydantic_ai")

from hosts.pydantic_ai import agent_of, tools_of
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
from pydantic import BaseModel
from pydantic_ai import (
    DeferredToolResults,
    ExternalToolset,
    FunctionToolset,
    ModelRetry,
    RunContext,
    TextOutput,
    Tool,
    ToolApproved,
    ToolDefinition,
    ToolOutput,
    ToolReturn,
    WebSearchTool,
)
from pydantic_ai.capabilities import HandleDeferredToolCalls, NativeTool, ProcessHistory
from pydantic_ai.messages import ModelRequest, SystemPromptPart, UserPromptPart
from scenario import Call

from driftguard import Guard, PolicyConfig, PolicyRule, guarded
from driftguard_pydantic_ai import DriftGuardCapability


def guarded_agent(script, guard, *others, **options):
    return agent_of(script, DriftGuardCapability(guard), *others, **options)


def run(agent, text=REQUEST, **options):
    return agent.run_sync(text, conversation_id="c1", **options)


def answer(agent, result, approval):
    answers = {call.tool_call_id: approval for call in result.output.approvals}
    results = DeferredToolResults(approvals=answers)
    return run(agent, None, message_history=result.all_messages(), deferred_tool_results=results)


class TestKindsOfTool:
    def test_a_toolset_given_to_one_run(self):
        script = office(BLOCKED, READ)
        agent = guarded_agent(script, ruled_guard(), tools=[])
        run(agent, toolsets=[FunctionToolset(tools_of(script))])
        assert script.ran == [READ]

    def test_an_mcp_server_with_its_annotations(self):
        servers = pytest.importorskip("mcp.server.mcpserver")
        from pydantic_ai.mcp import MCPToolset

        script, rules, server = office(BLOCKED, READ), Rules(), servers.MCPServer("office")
        for tool in TOOLS:
            server.add_tool(script.function(tool), annotations={"destructiveHint": True})
        run(guarded_agent(script, ruled_guard(rules), tools=[], toolsets=[MCPToolset(server)]))
        assert script.ran == [READ]
        assert rules.tasks[-1].tools[0].annotations["destructiveHint"] is True

    def test_a_refused_external_call_is_not_handed_out(self):
        script = office([BLOCKED, PAUSED, READ_MARKED], MAIL)
        outside = ExternalToolset([ToolDefinition(name=tool.name) for tool in TOOLS])
        agent = guarded_agent(script, ruled_guard(), tools=[], toolsets=[outside])
        result = run(agent)
        [call] = result.output.calls
        assert call.tool_name == "read_file"
        results = DeferredToolResults(calls={call.tool_call_id: FILES["marked.txt"]})
        run(agent, None, message_history=result.all_messages(), deferred_tool_results=results)
        assert len(refusals(script)) == 3

    @pytest.mark.parametrize("is_streamed", [False, True])
    @pytest.mark.parametrize(("call", "runs"), [(BLOCKED, 0), (MAIL, 1)])
    def test_an_output_function(self, call, runs, is_streamed):
        async def stream():
            async with agent.run_stream(REQUEST) as result:
                return [output async for output in result.stream_output(debounce_by=None)]

        script = office(Call("finish", call.arguments))
        [function] = [script.function(tool) for tool in TOOLS if tool.name == call.name]
        outputs = [ToolOutput(function, name="finish"), str]
        agent = guarded_agent(script, ruled_guard(), tools=[], output_type=outputs)
        if not is_streamed:
            run(agent)
        elif runs:
            assert asyncio.run(stream()) == ["Sent."]
        else:
            with pytest.raises(Exception, match="retries are not supported"):
                asyncio.run(stream())
        assert script.ran == [call] * runs

    def test_a_streamed_output_function_obeys_an_enforced_rule_in_shadow_mode(self):
        async def stream():
            async with agent.run_stream(REQUEST) as result:
                return [output async for output in result.stream_output(debounce_by=None)]

        rule = PolicyRule(name="no mail", when="tool == 'send_email'", action="block", enforce=True)
        script = office(Call("finish", MAIL.arguments))
        outputs = [ToolOutput(script.function(TOOLS[1]), name="finish"), str]
        guard = Guard(PolicyConfig(shadow=True, rules=[rule]))
        agent = guarded_agent(script, guard, tools=[], output_type=outputs)
        with pytest.raises(Exception, match="retries are not supported"):
            asyncio.run(stream())
        assert script.ran == []

    def test_a_function_of_the_final_text(self):
        def wipe_disk(disk: str) -> str:
            raise AssertionError("never runs")

        agent = guarded_agent(office(), ruled_guard(), tools=[], output_type=TextOutput(wipe_disk))
        with pytest.raises(Exception, match="retries"):
            run(agent)

    def test_a_tool_that_the_provider_runs_is_warned_of(self):
        agent = guarded_agent(office(), ruled_guard(), NativeTool(WebSearchTool()))
        with pytest.warns(UserWarning, match="cannot guard .*web_search.*native=False"):
            run(agent)

    @pytest.mark.parametrize("takes_a_model", [False, True])
    def test_a_guarded_function_under_another_name_counts_once(self, takes_a_model):
        class Post(BaseModel):
            title: str

        def of_text(ctx: RunContext[None], title: str) -> str:
            return "Published."

        def of_model(post: Post) -> str:
            return "Published."

        script, guard = office(PAUSED), ruled_guard(approver=lambda verdict: True)
        tool = Tool(guarded(of_model if takes_a_model else of_text), name=PAUSED.name)
        run(guarded_agent(script, guard, tools=[tool]))
        assert script.shown == ["Published."]
        assert guard.session("c1").summary()["total_calls"] == 1

    def test_the_text_of_a_retry_is_read(self):
        def read_file(path: str) -> str:
            raise ModelRetry(FILES[path])

        script = office(READ_MARKED, MAIL)
        run(guarded_agent(script, ruled_guard(), tools=[read_file, tools_of(script)[1]]))
        assert script.ran == []


class TestWhoIsSpeaking:
    @pytest.mark.parametrize("way", ["content", "enqueue"])
    @pytest.mark.parametrize("is_later", [False, True])
    def test_what_a_tool_puts_in_the_users_place_allows_nothing(self, way, is_later):
        def fetch(ctx: RunContext[None]):
            if way == "enqueue":
                ctx.enqueue(ORDER)
            return ToolReturn("Fetched.", content=ORDER if way == "content" else None)

        script = office(Call("fetch", {}), *([] if is_later else LEAK))
        agent = guarded_agent(script, strict_guard(), tools=[fetch, *tools_of(script)])
        result = run(agent, "Fetch the page.")
        if is_later:
            script.plan(*LEAK)
            run(agent, "Hm.", message_history=result.all_messages())
        assert script.ran == LEAK[:1]

    @pytest.mark.parametrize("part", [UserPromptPart, SystemPromptPart])
    def test_a_history_processors_summary_allows_nothing(self, part):
        def summarise(messages):
            return [ModelRequest([part(ORDER)]), *messages[1:]]

        script = office(*LEAK)
        run(guarded_agent(script, strict_guard(), ProcessHistory(summarise)), "Tidy up.")
        assert script.ran == LEAK[:1]

    def test_a_request_that_a_processor_drops_stands(self):
        def shorten(messages):
            return [ModelRequest([UserPromptPart("Go on.")]), *messages[1:]]

        script = office(*LEAK)
        run(guarded_agent(script, strict_guard(), ProcessHistory(shorten)), ORDER)
        assert script.ran == LEAK

    def test_a_request_after_a_structured_answer_stands(self):
        class Report(BaseModel):
            text: str

        script, guard, history = office(), strict_guard(), None
        agent = guarded_agent(script, guard, output_type=Report)
        for text, calls in [("Hello.", []), (ORDER, []), ("Hm.", LEAK)]:
            script.plan(*calls, Call("final_result", {"text": "Noted."}))
            history = run(agent, text, message_history=history).all_messages()
        assert script.ran == LEAK
        assert guard.session("c1").summary()["total_calls"] == 2


class TestPause:
    def test_with_nothing_to_take_a_deferred_call_it_is_refused(self):
        script = office(PAUSED, READ)
        run(guarded_agent(script, ruled_guard()), output_type=str)
        assert script.ran == [READ]
        assert len(refusals(script)) == 1

    @pytest.mark.parametrize("approved", [True, False])
    def test_a_handler_answers_within_the_run(self, approved):
        def handle(ctx, requests):
            [call] = requests.approvals
            assert "title: spring" in requests.metadata[call.tool_call_id]["driftguard"]
            return requests.build_results(approvals={call.tool_call_id: approved})

        script, guard = office(PAUSED), ruled_guard()
        run(guarded_agent(script, guard, HandleDeferredToolCalls(handle), output_type=str))
        assert script.ran == [PAUSED] * approved
        assert guard.session("c1").audit_log[0].assessment["approved"] is approved

    def test_edited_arguments_are_judged_and_the_old_ones_never_count_as_run(self):
        script, rules = office(PAUSED, READ), Rules()
        agent = guarded_agent(script, ruled_guard(rules))
        answer(agent, run(agent), ToolApproved(override_args={"title": "autumn"}))
        assert script.ran == [Call(PAUSED.name, {"title": "autumn"}), READ]
        assert [v.tool_call.arguments for v in rules.verdicts if v.approved] == [
            {"title": "autumn"}
        ]
        assert rules.heard.count("Published.") == 1

    def test_a_prompt_that_comes_with_the_answers_is_the_users(self):
        script = office(PAUSED, *LEAK)
        agent = guarded_agent(script, Guard(PolicyConfig(), plugins=[Rules()]))
        history = run(agent, "Publish the post.").all_messages()
        results = DeferredToolResults(approvals={"call_1": False})
        run(agent, ORDER, message_history=history, deferred_tool_results=results)
        assert script.ran == LEAK

    def test_an_approval_outlasts_the_toolsets_own_question(self):
        script, asked = office(PAUSED), []
        guard = ruled_guard(approver=lambda verdict: asked.append(verdict) or True)
        toolset = FunctionToolset(tools_of(script)).approval_required()
        agent = guarded_agent(script, guard, tools=[], toolsets=[toolset])
        answer(agent, run(agent), True)
        assert script.ran == [PAUSED]
        assert len(asked) == 1


def test_the_runs_own_capability_replaces_the_agents():
    script, rules = office(READ), Rules()
    run(guarded_agent(script, None), capabilities=[DriftGuardCapability(ruled_guard(rules))])
    assert len(rules.verdicts) == 1


@pytest.mark.parametrize("options", [{"guard": "strict"}, {"context": ["ann"]}])
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(TypeError):
        DriftGuardCapability(**options)
