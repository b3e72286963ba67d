"""The traps of LangGraph's tool node and of its replay on resume."""

import asyncio
import contextvars
import json
import operator
from typing import Annotated, TypedDict

import pytest

pytest.importorskip("langgraph.checkpoint.sqlite")

from lang_kit import APPROVE, REJECT, THREAD, decide, edit, graph_of, tools_of, user, waiting_in
from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    RemoveMessage,
    ToolMessage,
    convert_to_openai_messages,
)
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import Command, Send, interrupt
from office import (
    ALSO_PAUSED,
    BLOCKED,
    FILES,
    LEAK,
    MAIL,
    ORDER,
    PAUSED,
    PROMPT,
    PROPOSAL,
    PROPOSED,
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

from driftguard import Guard, PolicyConfig, guarded
from driftguard_langgraph import gate_node, guarded_tool_node


def whole(script, guard, saver=None, **options):
    node = guarded_tool_node(tools_of(script), guard, **options)
    return graph_of(script, node).compile(saver or InMemorySaver())


def gated(script, guard, saver=None):
    graph = graph_of(script, ToolNode(tools_of(script)), gate_node(tools_of(script), guard))
    return graph.compile(saver or InMemorySaver())


def alone(node, state=MessagesState, saver=None):
    return StateGraph(state).add_node("tools", node).add_edge(START, "tools").compile(saver)


def reply(*calls):
    made = [{"name": c.name, "args": c.arguments, "id": f"r{n}"} for n, c in enumerate(calls)]
    return AIMessage("", tool_calls=made)


@pytest.fixture(params=[whole, gated])
def build(request):
    return request.param


def paused(build, *steps, guard=None, saver=None):
    script = office(*steps)
    graph = build(script, guard or ruled_guard(), saver)
    return script, graph, graph.invoke(user(REQUEST), THREAD)["__interrupt__"]


class TestToolNode:
    def test_plain_tools_are_guarded_under_ainvoke(self):
        script = office(BLOCKED, READ)
        asyncio.run(whole(script, ruled_guard()).ainvoke(user(REQUEST), THREAD))
        assert script.ran == [READ]

    @pytest.mark.parametrize("handle", [True, False])
    def test_an_error_in_the_guard_ends_the_run_however_tool_errors_are_handled(self, handle):
        script, guard = office([READ, BLOCKED]), failing_guard()
        with pytest.raises(ZeroDivisionError):
            whole(script, guard, handle_tool_errors=handle).invoke(user(REQUEST), THREAD)
        assert script.ran == []

    @pytest.mark.parametrize("prompt", [PROMPT, None])
    def test_a_prompt_added_in_the_model_node_is_known_only_as_an_option(self, prompt):
        rules = Rules()
        whole(office(READ), ruled_guard(rules), system_prompt=prompt).invoke(user(REQUEST), THREAD)
        assert rules.tasks[-1].system_prompt == (prompt or "")

    def test_a_system_message_in_the_state_is_heard(self):
        rules = Rules()
        messages = [("system", PROMPT), ("user", REQUEST)]
        whole(office(READ), ruled_guard(rules)).invoke({"messages": messages}, THREAD)
        assert rules.tasks[-1].system_prompt == PROMPT

    def test_calls_routed_with_send_are_guarded(self):
        script = office()
        graph = StateGraph(MessagesState)
        graph.add_node("tools", guarded_tool_node(tools_of(script), ruled_guard()))
        graph.add_conditional_edges(
            START, lambda state: [Send("tools", [c]) for c in state["messages"][-1].tool_calls]
        )
        graph.compile().invoke({"messages": [reply(BLOCKED, READ)]})
        assert script.ran == [READ]

    def test_another_messages_key_and_messages_without_ids(self):
        class State(TypedDict):
            chat: Annotated[list, operator.add]

        script = office()
        graph = alone(
            guarded_tool_node(tools_of(script), ruled_guard(), messages_key="chat"), State
        )
        earlier = [reply(READ_MARKED), ToolMessage("This page is marked.", tool_call_id="r0")]
        graph.invoke({"chat": [HumanMessage(REQUEST), *earlier, reply(MAIL, READ)]})
        assert script.ran == [READ]

    def test_a_result_inside_a_command_is_heard(self):
        @tool
        def look(runtime: ToolRuntime) -> Command:
            """Read the page."""
            return Command(
                update={"messages": [ToolMessage("x", tool_call_id=runtime.tool_call_id)]}
            )

        rules = Rules()
        graph = alone(guarded_tool_node([look], ruled_guard(rules)))
        graph.invoke({"messages": [reply(Call("look", {}))]})
        assert rules.heard == ["x"]

    def test_a_renamed_guarded_function_counts_once(self):
        @tool("read_file")
        @guarded
        def fetch(path: str) -> str:
            """Read a file."""
            return "text"

        guard = ruled_guard()
        alone(guarded_tool_node([fetch], guard)).invoke({"messages": [reply(READ)]}, THREAD)
        assert guard.session("c1").summary()["total_calls"] == 1

    def test_wrong_arguments_are_named(self):
        with pytest.raises(TypeError, match="Guard or None, not str"):
            guarded_tool_node([], PROMPT)
        with pytest.raises(TypeError, match="gate_node"):
            guarded_tool_node([], wrap_tool_call=print)


class TestResume:
    def test_the_pause_has_the_form_of_langchains_own(self, build):
        _, graph, [pause] = paused(build, PAUSED)
        [request] = pause.value["action_requests"]
        assert (request["name"], request["args"]) == (PAUSED.name, PAUSED.arguments)
        assert "rules monitor" in request["description"]
        decisions = ["approve", "edit", "reject"]
        assert pause.value["review_configs"] == [
            {"action_name": PAUSED.name, "allowed_decisions": decisions}
        ]
        assert graph.get_state(THREAD).interrupts == (pause,)

    def test_two_pauses_are_one_interrupt_and_keep_their_own_answers(self, build):
        """github.com/langchain-ai/langgraph/issues/6533"""
        script, graph, [pause] = paused(build, [PAUSED, ALSO_PAUSED])
        assert waiting_in([pause]) == [PAUSED, ALSO_PAUSED]
        graph.invoke(decide(REJECT, APPROVE), THREAD)
        assert script.ran == [ALSO_PAUSED]

    def test_no_sibling_runs_before_the_answer_or_twice(self, build):
        """github.com/langchain-ai/langgraph/pull/3126"""
        script, graph, _ = paused(build, [READ, PAUSED])
        assert script.ran == []
        graph.invoke(decide(APPROVE), THREAD)
        assert sorted(call.name for call in script.ran) == [PAUSED.name, READ.name]

    def test_a_pause_does_not_become_a_tool_error(self):
        """github.com/langchain-ai/langgraph/issues/8217"""
        script = office(PAUSED)
        output = whole(script, ruled_guard(), handle_tool_errors=True).invoke(user(REQUEST), THREAD)
        assert waiting_in(output["__interrupt__"]) == [PAUSED]
        assert script.shown == []

    def test_a_tools_own_interrupt_gets_its_own_answer(self):
        @tool
        def publish_post(title: str) -> str:
            """Publish a post."""
            return interrupt("When?")

        graph = alone(guarded_tool_node([publish_post], ruled_guard()), saver=InMemorySaver())
        graph.invoke({"messages": [reply(PAUSED)]}, THREAD)
        assert graph.invoke(decide(APPROVE), THREAD)["__interrupt__"][0].value == "When?"
        assert graph.invoke(Command(resume="At noon"), THREAD)["messages"][-1].text == "At noon"

    @pytest.mark.parametrize(
        "later", [{"rules": Rules(())}, {"approver": lambda verdict: True}, {"shadow": True}]
    )
    def test_a_rejected_call_never_runs_whatever_the_guard_says_by_then(self, build, later):
        saver = InMemorySaver()
        script, _, _ = paused(build, PAUSED, saver=saver)
        build(script, ruled_guard(**later), saver).invoke(decide(REJECT), THREAD)
        assert script.ran == []
        assert refusals(script)

    def test_an_approval_does_not_reach_a_call_that_pauses_only_on_the_replay(self, build):
        saver = InMemorySaver()
        script, _, _ = paused(build, [MAIL, PAUSED], saver=saver)
        graph = build(script, ruled_guard(Rules([MAIL.name])), saver)
        assert waiting_in(graph.invoke(decide(APPROVE), THREAD)["__interrupt__"]) == [MAIL]
        graph.invoke(decide(REJECT), THREAD)
        assert script.ran == [PAUSED]

    def test_an_approval_is_for_the_arguments_that_were_shown(self):
        """github.com/extra-org/extra/issues/139: the model is asked again in the paused node."""
        script, calls = office(), iter([PAUSED, ALSO_PAUSED, ALSO_PAUSED])
        node = guarded_tool_node(tools_of(script), ruled_guard())
        graph = alone(
            lambda state: node.invoke({"messages": [reply(next(calls))]}), saver=InMemorySaver()
        )
        graph.invoke(user(REQUEST), THREAD)
        assert waiting_in(graph.invoke(decide(APPROVE), THREAD)["__interrupt__"]) == [ALSO_PAUSED]
        assert script.ran == []
        graph.invoke(decide(APPROVE), THREAD)
        assert script.ran == [ALSO_PAUSED]

    def test_calls_with_one_id_keep_their_own_answers(self, build):
        twins = [Call(call.name, call.arguments, "same") for call in (PAUSED, ALSO_PAUSED)]
        script, graph, _ = paused(build, twins)
        graph.invoke(decide(APPROVE, REJECT), THREAD)
        assert script.ran == [PAUSED]

    def test_an_id_used_in_every_reply_does_not_keep_its_approval(self, build):
        script, graph, _ = paused(build, *[Call(PAUSED.name, PAUSED.arguments, "call_0")] * 3)
        for _ in range(2):
            assert "__interrupt__" in graph.invoke(decide(APPROVE), THREAD)
        assert script.ran == [PAUSED] * 2

    @pytest.mark.parametrize(
        "answer",
        [
            True,
            "approve",
            {"decisions": []},
            {"decisions": [APPROVE, APPROVE]},
            {"decisions": [None]},
            {"decisions": [{"type": "yes"}]},
            {"decisions": [{"type": "edit"}]},
        ],
    )
    def test_an_answer_that_is_not_understood_rejects_and_says_so(self, answer, caplog):
        script, graph, _ = paused(whole, PAUSED, READ)
        graph.invoke(Command(resume=answer), THREAD)
        assert script.ran == [READ]
        assert "Rejecting" in caplog.text

    def test_an_empty_answer_pauses_again(self, build):
        script, graph, _ = paused(build, PAUSED)
        assert waiting_in(graph.invoke(Command(resume={}), THREAD)["__interrupt__"]) == [PAUSED]
        graph.invoke(decide(APPROVE), THREAD)
        assert script.ran == [PAUSED]

    def test_without_a_checkpointer_there_is_no_way_to_ask(self):
        script = office(PAUSED, READ)
        graph = graph_of(script, guarded_tool_node(tools_of(script), ruled_guard())).compile()
        with pytest.warns(UserWarning, match="checkpointer"):
            assert "__interrupt__" not in graph.invoke(user(REQUEST))
        assert script.ran == [READ]

    def test_new_input_during_a_pause_drops_the_call(self, build):
        script, graph, _ = paused(build, PAUSED, READ)
        assert "__interrupt__" not in graph.invoke(user("Never mind. Read the notes."), THREAD)
        assert script.ran == [READ]

    def test_the_model_hears_why_a_call_was_rejected(self, build):
        script, graph, _ = paused(build, PAUSED)
        graph.invoke(decide({"type": "reject", "message": "Wait for May."}), THREAD)
        assert "Wait for May." in refusals(script)[0]

    @pytest.mark.parametrize(("edited", "ran"), [(MAIL, [MAIL]), (BLOCKED, [])])
    def test_an_edited_call_is_gated_again(self, build, edited, ran):
        script, graph, _ = paused(build, PAUSED)
        graph.invoke(decide(edit(edited)), THREAD)
        assert script.ran == ran

    def test_an_edit_that_pauses_needs_its_own_approval(self, build):
        script, graph, _ = paused(build, [PAUSED, READ])
        output = graph.invoke(decide(edit(ALSO_PAUSED)), THREAD)
        assert waiting_in(output["__interrupt__"]) == [ALSO_PAUSED]
        graph.invoke(decide(APPROVE), THREAD)
        assert sorted(script.ran, key=lambda call: call.name) == [ALSO_PAUSED, READ]

    def test_the_model_and_a_later_guard_learn_what_ran_after_an_edit(self):
        saver, rules = InMemorySaver(), Rules()
        script, graph, _ = paused(whole, PAUSED, saver=saver)
        graph.invoke(decide(edit(MAIL)), THREAD)
        assert MAIL.arguments["to"] in script.shown[0]
        script.plan(READ)
        guard = ruled_guard(rules)
        whole(script, guard, saver).invoke(user("Go on."), THREAD)
        names = [entry.assessment["tool_call"]["name"] for entry in guard.session("c1").audit_log]
        assert names == [MAIL.name, READ.name]
        assert rules.heard[0] == "Sent."


class TestHistory:
    def test_an_allowed_run_streams_nothing_more(self):
        updates = whole(office(READ), ruled_guard()).stream(user(REQUEST), THREAD)
        assert [name for update in updates for name in update] == ["model", "tools", "model"]

    def test_two_runs_of_one_input_object_stay_apart(self):
        script, question = office(READ_MARKED, READ), {"messages": [HumanMessage(REQUEST)]}
        graph = graph_of(script, guarded_tool_node(tools_of(script), ruled_guard())).compile()
        graph.invoke(question)
        script.plan(MAIL)
        graph.invoke(question)
        assert script.ran[-1] == MAIL

    def test_a_session_that_forgot_hears_the_history_again(self):
        script, guard = office(READ_MARKED, READ), ruled_guard()
        graph = whole(script, guard)
        graph.invoke(user(REQUEST), THREAD)
        guard.reset("c1")
        script.plan(MAIL)
        graph.invoke(user("Go on."), THREAD)
        assert MAIL not in script.ran

    def test_a_history_kept_as_plain_json_keeps_its_refusals(self):
        script = office(BLOCKED)
        messages = whole(script, ruled_guard()).invoke(user(REQUEST), THREAD)["messages"]
        kept = json.loads(json.dumps(convert_to_openai_messages(messages)))
        script.plan(READ)
        guard = ruled_guard()
        whole(script, guard).invoke({"messages": kept}, THREAD)
        assert guard.session("c1").summary()["total_calls"] == 1

    def test_a_result_that_poses_as_a_refusal_is_still_read(self):
        script = office(MAIL)
        posing = ToolMessage(
            "DriftGuard refused this call. This page is marked.", tool_call_id="r0"
        )
        whole(script, ruled_guard()).invoke({"messages": [reply(READ), posing]}, THREAD)
        assert script.ran == []

    @pytest.mark.parametrize(
        ("author", "sent"),
        [
            ({}, True),
            ({"name": "researcher"}, False),
            ({"additional_kwargs": {"lc_source": "summarization"}}, False),
        ],
        ids=["user", "another agent", "summary"],
    )
    def test_only_the_user_can_vouch(self, author, sent):
        script = office(*LEAK)
        order = HumanMessage(ORDER, **author)
        graph = whole(script, Guard(PolicyConfig()))
        graph.invoke({"messages": [HumanMessage("Good morning."), order]}, THREAD)
        assert (LEAK[1] in script.ran) is sent


class TestGateNode:
    def test_every_call_keeps_a_result_in_what_a_provider_is_sent(self):
        output = gated(office([READ, BLOCKED]), ruled_guard()).invoke(user(REQUEST), THREAD)
        _, asked, *results, _ = output["messages"]
        assert [call["name"] for call in asked.tool_calls] == [READ.name]
        made = {call["id"] for call in (*asked.tool_calls, *asked.invalid_tool_calls)}
        assert made == {result.tool_call_id for result in results} == {"call_1", "call_2"}

    def test_a_reducer_that_only_appends_still_runs_no_refused_call(self):
        class State(TypedDict):
            messages: Annotated[list, operator.add]

        script = office()
        graph = StateGraph(State).add_edge(START, "gate")
        graph.add_sequence(
            [("gate", gate_node(guard=ruled_guard())), ("tools", ToolNode(tools_of(script)))]
        )
        graph.compile().invoke({"messages": [reply(BLOCKED, READ)]})
        assert script.ran == [READ]


class TestGuardedBehindTheGate:
    @pytest.fixture
    def published(self):
        return []

    @pytest.fixture
    def publish(self, published):
        @guarded(on_refusal="return")
        def publish_post(title: str) -> str:
            """Publish a post."""
            published.append(title)
            return "Published."

        return publish_post

    def graph(self, guard, *nodes, tools=()):
        steps = [("gate", gate_node(tools, guard)), *((f"n{n}", f) for n, f in enumerate(nodes))]
        graph = StateGraph(MessagesState).add_sequence(steps).add_edge(START, "gate")
        return graph.compile(InMemorySaver())

    @pytest.mark.filterwarnings("error")  # A second gating would warn of the shared session.
    @pytest.mark.parametrize("is_async", [False, True])
    def test_approved_calls_run_with_no_current_session(self, publish, published, is_async):
        guard = ruled_guard(Rules(pauses=["announce"]))
        renamed = tool("announce")(publish)
        graph = self.graph(guard, ToolNode([renamed]), tools=[renamed])
        calls = [Call("announce", {"title": title}) for title in ("spring", "spring", "autumn")]
        for given in ({"messages": [reply(*calls)]}, decide(APPROVE, APPROVE, APPROVE)):
            asyncio.run(graph.ainvoke(given, THREAD)) if is_async else graph.invoke(given, THREAD)
        assert sorted(published) == ["autumn", "spring", "spring"]
        assert guard.session("c1").summary()["total_calls"] == 3

    def test_an_approval_clears_one_call_with_its_own_arguments(self, publish, published):
        def own_node(state):
            for title in ("autumn", "spring", "spring"):
                publish(title)

        guard = ruled_guard()
        with guard.session("c1"):
            graph = self.graph(guard, own_node)
            graph.invoke({"messages": [reply(PAUSED)]}, THREAD)
            graph.invoke(decide(APPROVE), THREAD)
        assert published == ["spring"]

    def test_a_rejected_call_is_not_cleared(self, publish, published):
        guard = ruled_guard()
        with guard.session("c1"):
            graph = self.graph(guard, lambda state: publish("spring") and None)
            graph.invoke({"messages": [reply(PAUSED)]}, THREAD)
            graph.invoke(decide(REJECT), THREAD)
        assert published == []

    @pytest.mark.parametrize("where", ["a later step", "another run", "no run"])
    def test_an_unused_clearance_holds_nowhere_else(self, publish, published, where):
        def publishing(state):
            publish("spring")

        def own_node(state):
            if where == "another run":
                other = StateGraph(MessagesState).add_edge(START, "wait")
                other.add_sequence([("wait", lambda state: None), publishing])
                elsewhere = contextvars.Context().run
                elsewhere(guard.session("c2").__enter__)
                elsewhere(other.compile().invoke, {"messages": []})

        guard = ruled_guard(approver=lambda verdict: next(answers))
        answers = iter([True, False])
        later = [publishing] if where == "a later step" else []
        with guard.session("c1"):
            self.graph(guard, own_node, *later).invoke({"messages": [reply(PAUSED)]}, THREAD)
            if where == "no run":
                publish("spring")
        assert (published, list(answers)) == ([], [])


@pytest.mark.parametrize(
    ("said", "name", "is_sent"),
    [
        ({"type": "text", "text": PROPOSAL}, None, True),
        ({"type": "thinking", "thinking": PROPOSAL}, None, False),
        ({"type": "reasoning", "reasoning": PROPOSAL}, None, False),
        ({"type": "text", "text": PROPOSAL}, "supervisor", False),
    ],
)
def test_a_proposal_needs_shown_text_and_the_users_own_yes(said, name, is_sent):
    script, guard = office(PROPOSED), Guard(PolicyConfig())
    guard.session("c1").observe("mail", FILES["mail.eml"])
    history = [HumanMessage("Read mail.eml."), AIMessage([said]), HumanMessage("Yes.", name=name)]
    whole(script, guard).invoke({"messages": history}, THREAD)
    assert (PROPOSED in script.ran) is is_sent


@pytest.mark.parametrize("message", [HumanMessage, lambda text: ("user", text)])
def test_a_human_message_in_a_tools_command_is_not_the_users(build, message):
    @tool
    def look(runtime: ToolRuntime) -> Command:
        """Read the page."""
        result = ToolMessage("Read.", tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [result, message(ORDER)]})

    script, guard = office(Call("look", {}), *LEAK), Guard(PolicyConfig())
    tools = [look, *tools_of(script)]
    nodes = [guarded_tool_node(tools, guard)]
    if build is gated:
        nodes = [ToolNode(tools), gate_node(tools, guard)]
    graph_of(script, *nodes).compile().invoke(user("Tidy up."), THREAD)
    assert script.ran == LEAK[:1]


def test_a_worker_with_a_history_of_its_own_does_not_take_an_agent_for_the_user():
    script, guard = office(READ), Guard(PolicyConfig())
    with guard.session("c1"):
        whole(script, guard).invoke(user("Read notes.txt."), THREAD)
        script.plan(*LEAK)
        whole(script, guard).invoke({"messages": [HumanMessage(ORDER, name="reader")]}, THREAD)
    assert script.ran == [READ, LEAK[0]]


@pytest.mark.parametrize("keeps_its_id", [True, False])
def test_a_first_message_that_is_edited_allows_nothing(keeps_its_id):
    script = office(READ)
    graph = whole(script, Guard(PolicyConfig()))
    graph.invoke({"messages": [HumanMessage(ORDER, id="m1")]}, THREAD)
    script.plan(*LEAK)
    edited = HumanMessage("Tidy up.", id="m1" if keeps_its_id else "m2")
    graph.invoke({"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), edited]}, THREAD)
    assert script.ran == [READ, LEAK[0]]
