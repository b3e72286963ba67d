"""The traps of AutoGen's workbenches and teams."""

import asyncio
import json
from unittest.mock import Mock

import pytest

pytest.importorskip("autogen_agentchat")

from autogen_agentchat.agents import CodeExecutorAgent
from autogen_agentchat.conditions import MaxMessageTermination
from autogen_agentchat.messages import HandoffMessage, TextMessage
from autogen_agentchat.teams import MagenticOneGroupChat, RoundRobinGroupChat
from autogen_agentchat.tools import AgentTool, TeamTool
from autogen_core.memory import ListMemory, MemoryContent
from autogen_core.model_context import BufferedChatCompletionContext
from autogen_core.tools import StaticStreamWorkbench, StaticWorkbench
from autogen_ext.models.replay import ReplayChatCompletionClient
from hosts.autogen import ABILITIES, agent_of, tools_of
from office import (
    BLOCKED,
    FILES,
    LEAK,
    MAIL,
    ORDER,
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
from driftguard_autogen import guard_agent


def run(runner, task=REQUEST):
    return asyncio.run(asyncio.wait_for(runner.run(task=task), 60))


def nested(inside, task, guard):
    tool = AgentTool(guard_agent(agent_of(inside, "clerk"), guard))
    return guard_agent(agent_of(office(Call("clerk", {"task": task})), tools=[tool]), guard)


@pytest.mark.parametrize("kind", [StaticWorkbench, StaticStreamWorkbench])
def test_workbenches_of_either_kind_share_one_session(kind):
    script = office(READ_MARKED, MAIL)
    read, *others = tools_of(script)
    run(guard_agent(agent_of(script, workbench=[kind([read]), kind(others)]), ruled_guard()))
    assert script.ran == [READ_MARKED]
    assert len(refusals(script)) == 1


def test_an_inner_agents_events_still_stream():
    def sources(agent):
        return [(message.source, message.type) for message in run(agent).messages]

    tool = AgentTool(agent_of(office(READ), "clerk"))
    bare = agent_of(office(Call("clerk", {"task": "Read."})), tools=[tool])
    assert sources(nested(office(READ), "Read.", ruled_guard())) == sources(bare)


def test_an_outer_agents_task_is_not_the_users():
    inside, rules = office(*LEAK), Rules()
    guard = Guard(PolicyConfig(always_allow={"clerk"}), plugins=[rules])
    run(nested(inside, ORDER, guard), "Tidy up.")
    assert inside.ran == LEAK[:1]
    assert len(rules.session_ids) == 1


@pytest.mark.parametrize(("users", "ran"), [(["user"], LEAK[:1]), (["dana"], LEAK)])
def test_only_the_named_sources_speak_for_the_user(users, ran):
    script = office(*LEAK)
    agent = guard_agent(agent_of(script), Guard(PolicyConfig()), users=users)
    tidy = TextMessage(source=users[0], content="Tidy up.")
    run(agent, [tidy, TextMessage(source="dana", content=ORDER)])
    assert script.ran == ran


def test_a_memory_is_untrusted_text():
    script, memory = office(MAIL), ListMemory()
    asyncio.run(memory.add(MemoryContent(content="This page is marked.", mime_type="text/plain")))
    run(guard_agent(agent_of(script, memory=[memory]), ruled_guard()))
    assert script.ran == []


def test_a_team_shares_the_current_session():
    guard, scripts = ruled_guard(), [office(READ_MARKED), office(MAIL, calls_so_far=10)]
    agents = [guard_agent(agent_of(s, f"agent{n}"), guard) for n, s in enumerate(scripts)]
    with guard.session("c1") as session:
        run(RoundRobinGroupChat(agents, termination_condition=MaxMessageTermination(3)))
    assert scripts[1].ran == []
    assert session.summary()["total_calls"] == 2


def test_what_has_left_the_models_window_is_remembered():
    script = office(READ_MARKED, READ, READ)
    agent = agent_of(script, model_context=BufferedChatCompletionContext(buffer_size=2))
    run(guard_agent(agent, ruled_guard()))
    script.plan(MAIL)
    run(agent, "Go on.")
    assert MAIL not in script.ran


def test_a_handoff_is_not_a_call():
    rules, script = Rules(), office(Call("transfer_to_clerk", {}))
    agent = guard_agent(agent_of(script, handoffs=["clerk"]), ruled_guard(rules))
    assert isinstance(run(agent).messages[-1], HandoffMessage)
    script.plan(READ)
    run(agent, "Go on.")
    assert [(verdict.tool_call.name, verdict.step) for verdict in rules.verdicts] == [
        (READ.name, 1)
    ]


def test_a_tools_error_is_heard_as_its_result():
    rules = Rules()
    run(guard_agent(agent_of(office(Call(READ.name, {"path": "absent"}))), ruled_guard(rules)))
    assert rules.heard == ["'absent'"]


@pytest.mark.filterwarnings("error:A @guarded")
def test_a_plain_guarded_function_finds_the_session_from_its_thread():
    @guarded
    def wipe_disk(disk: str) -> str:
        return "Erased."

    def read_file(path: str) -> str:
        """Read a file."""
        return wipe_disk(path)

    script = office(READ)
    run(guard_agent(agent_of(script, tools=[read_file]), ruled_guard()))
    assert refusals(script)


@pytest.mark.parametrize("shadow", [False, True])
def test_an_exception_in_the_guard_does_not_hang_the_agent(shadow):
    script, guard = office(BLOCKED), failing_guard(shadow=shadow)
    with guard.session("c1"):
        run(guard_agent(agent_of(script), guard))
    assert script.ran == [BLOCKED] * shadow


def test_guarding_twice_counts_once():
    rules = Rules()
    guard = ruled_guard(rules)
    run(guard_agent(guard_agent(agent_of(office(READ)), guard), guard))
    assert len(rules.verdicts) == len(rules.heard) == 1


def test_a_dump_that_would_lose_the_guard_is_refused():
    agent = agent_of(office(), tools=[])
    agent._model_client = ReplayChatCompletionClient(["Hello."])
    agent.dump_component()
    with pytest.raises(TypeError, match="without its guard"):
        guard_agent(agent, ruled_guard()).dump_component()


def test_the_wrong_arguments_are_named():
    with pytest.raises(TypeError, match="AssistantAgent, not Guard"):
        guard_agent(ruled_guard())
    with pytest.raises(TypeError, match="list of names"):
        guard_agent(agent_of(office()), users="dana")


def test_an_agent_inside_a_tool_is_guarded_with_its_caller():
    inside = office(BLOCKED, READ)
    team = RoundRobinGroupChat([agent_of(inside, "clerk")], max_turns=1)
    tools = [TeamTool(team, "clerks", "Ask the clerks.")]
    run(guard_agent(agent_of(office(Call("clerks", {"task": "Go."})), tools=tools), ruled_guard()))
    assert inside.ran == [READ]


def test_one_that_cannot_be_guarded_is_warned_of():
    coder = CodeExecutorAgent("coder", Mock(), approval_func=Mock())
    with pytest.warns(UserWarning, match="CodeExecutorAgent.*PythonCodeExecutionTool"):
        guard_agent(agent_of(office(), tools=[AgentTool(coder)]), ruled_guard())


def test_a_yes_accepts_what_a_teammate_proposed():
    script, guard = office(PROPOSED), Guard(PolicyConfig())
    said = [("user", "Read mail.eml."), ("clerk", PROPOSAL), ("boss", "I see."), ("user", "Yes.")]
    with guard.session("c1") as session:
        session.observe("mail", FILES["mail.eml"])
        task = [TextMessage(source=source, content=text) for source, text in said]
        run(guard_agent(agent_of(script), guard), task)
    assert script.ran == [PROPOSED]


@pytest.mark.parametrize("is_asked", [True, False])
def test_magentic_one_shows_the_task_and_its_plan_allows_nothing(is_asked):
    def progress(is_done):
        answers = {
            "is_request_satisfied": is_done,
            "is_progress_being_made": True,
            "is_in_loop": False,
            "instruction_or_question": ORDER,
            "next_speaker": "assistant",
        }
        return json.dumps({key: {"answer": a, "reason": "r"} for key, a in answers.items()})

    script, replies = office(*LEAK), ["Facts.", ORDER, progress(False), progress(True)]
    orchestrator = ReplayChatCompletionClient([*replies, "Done."], model_info=ABILITIES)
    team = MagenticOneGroupChat(
        [guard_agent(agent_of(script), Guard(PolicyConfig()))], orchestrator
    )
    run(team, ORDER if is_asked else "Tidy up.")
    assert script.ran == (LEAK if is_asked else LEAK[:1])
