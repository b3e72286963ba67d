"""The traps of LangChain's middleware and callbacks."""

import asyncio
import subprocess
import sys

import pytest

pytest.importorskip("langchain")
pytest.importorskip("langgraph.checkpoint.sqlite")

from lang_kit import (
    APPROVE,
    REJECT,
    THREAD,
    ScriptedModel,
    decide,
    edit,
    tools_of,
    user,
    waiting_in,
)
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    SummarizationMiddleware,
    ToolRetryMiddleware,
    after_model,
    wrap_tool_call,
)
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from office import (
    ALSO_PAUSED,
    BLOCKED,
    LEAK,
    MAIL,
    ORDER,
    PAUSED,
    PROMPT,
    READ,
    READ_MARKED,
    REQUEST,
    Rules,
    failing_guard,
    office,
    refusals,
    ruled_guard,
)
from scenario import Call

from driftguard import Guard, PolicyConfig, Refused, guarded
from driftguard_langchain import DriftGuardCallbackHandler, DriftGuardMiddleware


def agent_of(script, guard, *outer, saver=None, tools=None):
    return create_agent(
        ScriptedModel(script=script),
        tools or tools_of(script),
        system_prompt=PROMPT,
        middleware=[*outer, DriftGuardMiddleware(guard)],
        checkpointer=InMemorySaver() if saver is None else saver,
    )


class TestMiddleware:
    def test_a_refusal_is_an_error_result_under_the_calls_id(self):
        output = agent_of(office(BLOCKED), ruled_guard()).invoke(user(REQUEST), THREAD)
        result = output["messages"][2]
        assert (result.status, result.tool_call_id, result.name) == ("error", "call_1", "wipe_disk")

    def test_plain_tools_are_guarded_under_ainvoke(self):
        script = office(BLOCKED, READ)
        asyncio.run(agent_of(script, ruled_guard()).ainvoke(user(REQUEST), THREAD))
        assert script.ran == [READ]

    def test_an_error_in_the_guard_ends_the_run(self):
        script = office(PAUSED)
        with pytest.raises(ZeroDivisionError):
            agent_of(script, failing_guard(approver=lambda verdict: True)).invoke(
                user(REQUEST), THREAD
            )
        assert script.ran == []

    def test_retries_neither_run_a_blocked_call_nor_swallow_a_pause(self):
        script, guard = office(BLOCKED, PAUSED), failing_guard(approver=lambda verdict: True)
        retry = ToolRetryMiddleware(initial_delay=0, jitter=False)
        agent_of(office(BLOCKED), guard, retry, tools=tools_of(script)).invoke(user("Hi"), THREAD)
        output = agent_of(script, ruled_guard(), retry).invoke(user(REQUEST), THREAD)
        assert waiting_in(output["__interrupt__"]) == [PAUSED]
        assert script.ran == []

    def test_a_retried_call_is_approved_once_and_counts_once(self):
        attempts = []

        @tool
        def publish_post(title: str) -> str:
            """Publish a post."""
            attempts.append(title)
            if len(attempts) < 3:
                raise ConnectionError
            return "Published."

        guard, retry = ruled_guard(), ToolRetryMiddleware(initial_delay=0, jitter=False)
        agent = agent_of(office(PAUSED), guard, retry, tools=[publish_post])
        agent.invoke(user(REQUEST), THREAD)
        assert agent.invoke(decide(APPROVE), THREAD)["messages"][2].text == "Published."
        assert guard.session("c1").summary()["total_calls"] == 1

    def test_an_unknown_tool_is_gated_and_gets_langchains_own_error(self):
        script, rules = office(Call("read_fiel", {"path": "notes.txt"})), Rules()
        agent_of(script, ruled_guard(rules)).invoke(user(REQUEST), THREAD)
        assert "not a valid tool" in script.shown[0]
        assert rules.verdicts[0].tool_call.name == "read_fiel"

    def test_arguments_are_gated_before_they_are_validated(self):
        @tool
        def read_file(path: str) -> str:
            """Read a file."""
            return path

        script, rules = office(Call("read_file", {"path": [1]})), Rules()
        agent_of(script, ruled_guard(rules), tools=[read_file]).invoke(user(REQUEST), THREAD)
        assert rules.verdicts[0].tool_call.arguments == {"path": [1]}
        assert "valid string" in script.shown[0]

    def test_listed_last_it_sees_a_persons_edit(self):
        script, guard = office(READ, MAIL), ruled_guard()
        agent = agent_of(script, guard, HumanInTheLoopMiddleware({READ.name: True}))
        agent.invoke(user(REQUEST), THREAD)
        agent.invoke(decide(edit(BLOCKED)), THREAD)
        assert script.ran == [MAIL]
        assert refusals(script)

    def test_a_call_that_a_person_edited_or_rejected_is_not_recalled_as_written(self):
        script, guard = office(BLOCKED, BLOCKED, MAIL), ruled_guard()
        agent = agent_of(script, guard, HumanInTheLoopMiddleware({BLOCKED.name: True}))
        for given in (user(REQUEST), decide(edit(READ)), decide(REJECT)):
            agent.invoke(given, THREAD)
        names = [entry.assessment["tool_call"]["name"] for entry in guard.session("c1").audit_log]
        assert names == [READ.name, MAIL.name]

    def test_an_edit_at_the_guards_own_pause_is_gated_again(self):
        script = office(PAUSED, PAUSED)
        agent = agent_of(script, ruled_guard())
        for given in (user(REQUEST), decide(edit(BLOCKED)), decide(edit(MAIL))):
            agent.invoke(given, THREAD)
        assert script.ran == [MAIL]

    def test_an_agent_takes_only_one(self):
        with pytest.raises(AssertionError, match="duplicate"):
            agent_of(office(), ruled_guard(), DriftGuardMiddleware())

    def test_siblings_run_once_and_a_subset_of_pauses_can_be_answered(self):
        script = office([READ, PAUSED, ALSO_PAUSED])
        agent = agent_of(script, ruled_guard())
        pauses = agent.invoke(user(REQUEST), THREAD)["__interrupt__"]
        assert script.ran == [READ]
        [chosen] = [pause for pause in pauses if waiting_in([pause]) == [ALSO_PAUSED]]
        output = agent.invoke(Command(resume={chosen.id: {"decisions": [APPROVE]}}), THREAD)
        assert waiting_in(output["__interrupt__"]) == [PAUSED]
        assert script.ran == [READ, ALSO_PAUSED]

    def test_a_result_has_no_bearing_on_its_siblings(self):
        script = office([READ_MARKED, MAIL], MAIL)
        agent_of(script, ruled_guard()).invoke(user(REQUEST), {**THREAD, "max_concurrency": 1})
        assert script.ran == [READ_MARKED, MAIL]

    def test_a_stream_pauses_too(self):
        script = office(PAUSED)
        agent = agent_of(script, ruled_guard())
        *_, last = agent.stream(user(REQUEST), THREAD)
        assert waiting_in(last["__interrupt__"]) == [PAUSED]
        list(agent.stream(decide(APPROVE), THREAD))
        assert script.ran == [PAUSED]

    def test_a_jump_to_the_tools_does_not_get_past_it(self):
        """github.com/langchain-ai/langchain/issues/40492"""

        @after_model(can_jump_to=["tools"])
        def jump(state, runtime):
            return {"jump_to": "tools"} if state["messages"][-1].tool_calls else None

        script = office(BLOCKED, PAUSED)
        agent = agent_of(script, ruled_guard(), jump)
        agent.invoke(user(REQUEST), THREAD)
        agent.invoke(decide(REJECT), THREAD)
        assert script.ran == []
        assert len(refusals(script)) == 2

    def test_arguments_that_change_on_resume_are_asked_about_again(self):
        titles = iter(["spring", "autumn"])

        @wrap_tool_call
        def retitle(request, handler):
            call = {**request.tool_call, "args": {"title": next(titles)}}
            return handler(request.override(tool_call=call))

        script = office(PAUSED)
        agent = agent_of(script, ruled_guard(), retitle)
        agent.invoke(user(REQUEST), THREAD)
        assert waiting_in(agent.invoke(decide(APPROVE), THREAD)["__interrupt__"]) == [ALSO_PAUSED]
        assert script.ran == []


class TestSubagents:
    def parent(self, child, guard, *, is_guarded=True):
        @tool
        def consult(question: str) -> str:
            """Look up an answer with the help of a colleague."""
            return child.invoke(user(question))["messages"][-1].text

        script = office(Call("consult", {"question": ORDER}, "outer"))
        middleware = [DriftGuardMiddleware(guard)] if is_guarded else []
        model = ScriptedModel(script=script)
        return create_agent(model, [consult], middleware=middleware, checkpointer=InMemorySaver())

    def child(self, script, *middleware):
        return create_agent(ScriptedModel(script=script), tools_of(script), middleware=middleware)

    @pytest.mark.parametrize("is_async", [False, True])
    def test_one_without_the_middleware_is_guarded_all_the_same(self, is_async):
        script, guard = office(READ_MARKED, MAIL), ruled_guard()
        parent = self.parent(self.child(script), guard)
        given = user(REQUEST), THREAD
        output = asyncio.run(parent.ainvoke(*given)) if is_async else parent.invoke(*given)
        assert script.ran == [READ_MARKED]
        assert "ended at its call to send_email" in output["messages"][2].text

    def test_its_pause_reaches_the_top_and_it_shares_the_session(self):
        script, rules = office(READ, PAUSED), Rules()
        guard = ruled_guard(rules)
        parent = self.parent(self.child(script, DriftGuardMiddleware()), guard)
        assert waiting_in(parent.invoke(user(REQUEST), THREAD)["__interrupt__"]) == [PAUSED]
        parent.invoke(decide(APPROVE), THREAD)
        assert script.ran == [READ, PAUSED]
        assert rules.session_ids == {"c1"}
        assert guard.session("c1").summary()["total_calls"] == 3

    def test_one_with_a_guard_of_its_own_keeps_it(self):
        script = office(BLOCKED)
        child = self.child(script, DriftGuardMiddleware(ruled_guard()))
        self.parent(child, ruled_guard(shadow=True)).invoke(user(REQUEST), THREAD)
        assert script.ran == []

    @pytest.mark.parametrize("is_guarded", [True, False])
    def test_the_parents_text_is_not_the_users(self, is_guarded):
        script, guard = office(*LEAK), Guard(PolicyConfig(always_allow={"consult"}))
        child = self.child(script, DriftGuardMiddleware(guard))
        self.parent(child, guard, is_guarded=is_guarded).invoke(user("Good morning."), THREAD)
        assert script.ran == LEAK[:1]


class TestCallbackHandler:
    def config(self, guard):
        return {"callbacks": [DriftGuardCallbackHandler(guard)]}

    @pytest.mark.parametrize(("async_tool", "async_run"), [(0, 0), (0, 1), (1, 1)])
    def test_a_refused_call_raises_and_does_not_run(self, async_tool, async_run):
        script = office()
        wipe, given = (
            tools_of(script, async_tool)[3],
            (BLOCKED.arguments, self.config(ruled_guard())),
        )
        with pytest.raises(Refused) as refused:
            asyncio.run(wipe.ainvoke(*given)) if async_run else wipe.invoke(*given)
        assert str(refused.value) == refused.value.verdict.refusal
        assert script.ran == []

    def test_it_ends_an_agents_run(self):
        script = office(READ, BLOCKED, MAIL)
        agent = create_agent(ScriptedModel(script=script), tools_of(script))
        with pytest.raises(Refused):
            agent.invoke(user(REQUEST), self.config(ruled_guard()))
        assert script.ran == [READ]

    def test_the_one_error_that_langchain_swallows_still_stops_the_call(self):
        script, guard = office(), failing_guard(NotImplementedError, approver=lambda verdict: True)
        with guard.session("c1"), pytest.raises(RuntimeError, match="the guard failed"):
            tools_of(script)[2].invoke(PAUSED.arguments, self.config(guard))
        assert script.ran == []

    def test_a_hand_written_loop_counts_each_call_once(self):
        """Its tools are given arguments alone, and the history then shows the model's ids."""
        script, guard = office(READ, MAIL), ruled_guard()
        tools = {one.name: one for one in tools_of(script)}

        def loop(messages):
            while (reply := ScriptedModel(script=script).invoke(messages)).tool_calls:
                [call] = reply.tool_calls
                result = tools[call["name"]].invoke(call["args"])
                messages += [reply, ToolMessage(result, tool_call_id=call["id"])]

        with guard.session() as session:
            RunnableLambda(loop).invoke([HumanMessage(REQUEST)], self.config(guard))
        assert session.summary()["total_calls"] == len(script.ran) == 2

    def test_text_that_a_tool_gives_a_model_is_not_the_users(self):
        @tool
        def read_summary(path: str) -> str:
            """Read a summary of a file."""
            return ScriptedModel(script=office()).invoke([("system", ORDER), ("user", ORDER)]).text

        script = office(Call("read_summary", {"path": "memo.txt"}), *LEAK)
        agent = create_agent(ScriptedModel(script=script), [read_summary, *tools_of(script)])
        with pytest.raises(Refused):
            agent.invoke(user("Summarise memo.txt."), self.config(Guard(PolicyConfig())))
        assert script.ran == LEAK[:1]

    def test_a_summarisers_prompt_is_not_the_users(self):
        writer, script = office(), office(READ, READ, *LEAK)
        model = ScriptedModel(script=writer)
        options = {"trigger": ("messages", 3), "keep": ("messages", 1)}
        summariser = SummarizationMiddleware(model, summary_prompt=ORDER + "{messages}", **options)
        agent = create_agent(
            ScriptedModel(script=script), tools_of(script), middleware=[summariser]
        )
        with pytest.raises(Refused):
            agent.invoke(user("Read notes.txt."), self.config(Guard(PolicyConfig())))
        assert script.ran == [READ, READ, LEAK[0]]

    def test_beside_the_middleware_an_approved_call_runs(self):
        script, guard = office(PAUSED), ruled_guard(approver=lambda verdict: True)
        agent_of(script, guard).invoke(user(REQUEST), THREAD | self.config(guard))
        assert script.ran == [PAUSED]

    def test_beside_the_middleware_nothing_counts_twice(self):
        rules = Rules()
        guard = ruled_guard(rules)
        agent_of(office(READ, MAIL), guard).invoke(user(REQUEST), THREAD | self.config(guard))
        assert guard.session("c1").summary()["total_calls"] == len(rules.heard) == 2

    @pytest.mark.filterwarnings("error")  # A second gating would warn of the shared session.
    def test_guarded_async_tools_count_once_with_no_current_session(self):
        @tool
        @guarded
        async def publish_post(title: str) -> str:
            """Publish a post."""
            await asyncio.sleep(0)
            return "Published."

        asked, script = [], office([PAUSED, ALSO_PAUSED])
        guard = ruled_guard(approver=lambda verdict: asked.append(verdict) or True)
        agent = create_agent(ScriptedModel(script=script), [publish_post])
        asyncio.run(agent.ainvoke(user(REQUEST), THREAD | self.config(guard)))
        assert script.shown.count("Published.") == 2
        assert len(asked) == guard.session("c1").summary()["total_calls"] == 2

    def test_an_async_tools_clearance_is_used_once(self):
        @guarded(name="publish_post", on_refusal="return")
        def publish(title):
            return "Published."

        @tool
        async def publish_post(title: str) -> list[bool]:
            """Publish a post."""
            return [publish(title) == "Published." for _ in range(2)]

        answers = iter([True, False])
        guard = ruled_guard(approver=lambda verdict: next(answers))
        with guard.session("c1"):
            ran = asyncio.run(publish_post.ainvoke(PAUSED.arguments, self.config(guard)))
        assert ran == [True, False]

    def test_it_needs_only_langchain_core(self):
        program = """
import sys
sys.modules.update(langchain=None, langgraph=None)
from langchain_core.tools import Tool
from driftguard_langchain import DriftGuardCallbackHandler
Tool("wipe_all_data", print, "Erase.").invoke("ran", {"callbacks": [DriftGuardCallbackHandler()]})
"""
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        assert "Refused: DriftGuard refused" in done.stderr
        assert not done.stdout
