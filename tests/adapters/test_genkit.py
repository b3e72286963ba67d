"""What is particular to Genkit. The conformance suite has the rest."""

import asyncio

import pytest

pytest.importorskip("genkit")

from genkit import (
    Document,
    Interrupt,
    Message,
    Part,
    ToolRunContext,
    exp,
    respond_to_interrupt,
    response,
    restart_tool,
    tool,
)
from genkit.middleware import BaseMiddleware
from hosts.genkit import Conversations, genkit_of
from office import (
    ALSO_PAUSED,
    BLOCKED,
    FILES,
    LEAK,
    MAIL,
    ORDER,
    PAUSED,
    READ,
    READ_MARKED,
    REQUEST,
    Rules,
    office,
    refusals,
    ruled_guard,
    strict_guard,
)
from pydantic import BaseModel
from scenario import Call

from driftguard import guarded
from driftguard_genkit import guard_middleware


class Post(BaseModel):
    title: str


def agent_of(script, guard, *earlier):
    return Conversations(script, *earlier, guard_middleware(guard))


class TestKindsOfTool:
    def test_a_tool_that_another_middleware_adds(self):
        async def wipe_disk(arguments: dict) -> str:
            raise AssertionError("never runs")

        class Adding(BaseMiddleware):
            def tools(self, ctx):
                return [tool(wipe_disk).action()]

        script = office(BLOCKED)
        agent_of(script, ruled_guard(), Adding()).say(REQUEST, tools=[])
        assert refusals(script)

    def test_the_further_parts_of_a_result_are_read(self):
        async def fetch(address: str):
            return response("Fetched.", parts=[Part.from_text(FILES["marked.txt"])])

        script, rules = office(Call("fetch", "page"), MAIL), Rules()
        agent_of(script, ruled_guard(rules)).say(REQUEST, tools=[tool(fetch), "send_email"])
        assert rules.verdicts[0].tool_call.arguments == {"input": "page"}
        assert script.ran == []

    @pytest.mark.parametrize(
        ("options", "warning"),
        [
            ({"config": {"code_execution": True}}, "provider runs: code_execution"),
            ({"return_tool_requests": True}, "@guarded"),
        ],
    )
    def test_what_cannot_be_gated_is_warned_of(self, options, warning):
        with pytest.warns(UserWarning, match=f"cannot guard .*{warning}"):
            agent_of(office(), ruled_guard()).say(REQUEST, **options)

    @pytest.mark.parametrize(("given", "kind"), [(PAUSED.arguments, Post), ("spring", str)])
    def test_a_guarded_function_of_the_whole_input_counts_once(self, given, kind):
        @guarded
        async def publish_post(post) -> str:
            return "Published."

        async def body(post: kind) -> str:
            return await publish_post(post)

        script, guard = office(Call(PAUSED.name, given)), ruled_guard(approver=lambda verdict: True)
        with guard.session("c1") as session:
            agent_of(script, guard).say(REQUEST, tools=[tool(body, name=PAUSED.name)])
        assert script.shown == ["Published."]
        assert session.summary()["total_calls"] == 1


class TestWhoIsSpeaking:
    def test_a_document_is_read_and_allows_nothing(self):
        script, documents = office(*LEAK), [Document.from_text(ORDER)]
        agent_of(script, strict_guard()).say("Tidy up.", docs=documents)
        assert script.ran == LEAK[:1]
        script = office(MAIL)
        agent_of(script, ruled_guard()).say(REQUEST, docs=[Document.from_text(FILES["marked.txt"])])
        assert script.ran == []

    @pytest.mark.parametrize("role", ["user", "system"])
    def test_what_a_middleware_adds_during_the_run_allows_nothing(self, role):
        class Adding(BaseMiddleware):
            async def wrap_generate(self, params, ctx, next_fn):
                if params.iteration == 1:
                    params.options.messages.append(
                        Message(role=role, content=[Part.from_text(ORDER)])
                    )
                return await next_fn(params, ctx)

        script = office(READ, *LEAK)
        agent_of(script, strict_guard(), Adding()).say("Tidy up.")
        assert script.ran == [READ, LEAK[0]]


class TestInterrupts:
    def paused(self, *steps, **options):
        self.script, self.rules = office(*steps), Rules()
        self.agent = agent_of(self.script, ruled_guard(self.rules))
        self.agent.say(REQUEST, "c1", **options)
        [interrupt] = self.agent.waiting("c1")
        return interrupt

    @pytest.mark.parametrize("answer", [None, {}, {"approved": "yes"}, {"approved": False}])
    def test_only_an_explicit_yes_approves(self, answer):
        restart = restart_tool(interrupt=self.paused(PAUSED), resumed_metadata=answer)
        assert self.agent.run("c1", resume_restart=restart) == []
        assert self.script.ran == []
        assert refusals(self.script)

    def test_a_response_is_a_no_in_the_applications_words(self):
        interrupt = self.paused(PAUSED, READ)
        assert "title: spring" in interrupt.metadata["interrupt"]["message"]
        self.agent.run("c1", resume_respond=respond_to_interrupt("Not now.", interrupt=interrupt))
        assert self.script.ran == [READ]
        assert [verdict.approved for verdict in self.rules.verdicts] == [None, False, None]

    def test_edited_arguments_are_judged_and_the_old_ones_never_count_as_run(self):
        options = {"replace_input": ALSO_PAUSED.arguments, "resumed_metadata": {"approved": True}}
        restart = restart_tool(interrupt=self.paused(PAUSED, READ), **options)
        self.agent.run("c1", resume_restart=restart)
        assert self.script.ran == [ALSO_PAUSED, READ]
        assert self.rules.heard.count("Published.") == 1

    def test_a_run_with_no_named_session_is_resumed_in_its_own_and_once(self):
        self.paused(PAUSED)
        go_back = self.agent.bookmark("c1")
        for _ in range(2):
            self.agent.answer([True], "c1")
            go_back()
        assert self.script.ran == [PAUSED]
        assert len(self.rules.session_ids) == 1

    def test_a_yes_to_the_guard_does_not_answer_the_tools_own_question(self):
        async def publish_post(post: Post, ctx: ToolRunContext) -> str:
            if not ctx.is_resumed():
                raise Interrupt({"question": "Today?"})
            return "Published."

        tools = [tool(publish_post)]
        self.paused(PAUSED, tools=tools)
        self.agent.options["tools"] = tools
        assert self.agent.answer([True], "c1") == [PAUSED]
        assert self.agent.answer([True], "c1") == []
        assert self.script.shown == ["Published."]


def test_an_agents_session_id_names_the_session():
    async def talk():
        chat = agent.chat()
        await chat.send(REQUEST)
        script.plan(MAIL)
        await chat.send("Go on.")
        return chat.session_id

    script, rules = office(READ_MARKED), Rules()
    ai, use = genkit_of(script, exp.Genkit), [guard_middleware(ruled_guard(rules))]
    agent = ai.define_agent("assistant", tools=["read_file", "send_email"], use=use)
    session_id = asyncio.run(talk())
    assert script.ran == [READ_MARKED]
    assert rules.session_ids == {session_id}


@pytest.mark.parametrize("options", [{"guard": "strict"}, {"context": ["ann"]}])
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(TypeError):
        guard_middleware(**options)
