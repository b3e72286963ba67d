"""The traps of CrewAI's hooks and step callback."""

import asyncio
import importlib.util
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

if importlib.util.find_spec("crewai") is None:
    pytest.skip("crewai is not installed", allow_module_level=True)

from hosts.crewai import (  # First, as it turns CrewAI's telemetry off.
    ScriptedLLM,
    agent_of,
    crew_of,
)

# isort: split
from crewai import Crew, PlanningConfig, Task, hooks
from crewai.agents.parser import AgentAction, AgentFinish
from crewai.tools import tool
from office import (
    ALSO_PAUSED,
    BLOCKED,
    FILES,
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
    Rules,
    office,
    refusals,
    ruled_guard,
)
from scenario import Call

from driftguard import Guard, PolicyConfig, Refused, Session, guarded, hookimpl
from driftguard_crewai import guard_crew, step_callback

both_modes = pytest.mark.parametrize("native", [True, False], ids=["native", "text"])


@pytest.fixture(autouse=True)
def no_hooks():
    hooks.clear_all_global_hooks()
    yield
    hooks.clear_all_global_hooks()


def crew(script, native=True, text=REQUEST, **options):
    return crew_of(agent_of(script, native), text, **options)


def delegating(script, inside, task, text=REQUEST, **options):
    arguments = {"task": task, "context": "None.", "coworker": "clerk"}
    script.plan(Call("delegate_work_to_coworker", arguments))
    boss = agent_of(script, role="boss", allow_delegation=True)
    request = Task(description=text, expected_output="A line.", agent=boss)
    return Crew(agents=[boss, agent_of(inside, role="clerk")], tasks=[request], **options)


def fail(*_, **__):
    raise RuntimeError("out of order")


class TestGuardCrew:
    @pytest.mark.parametrize(
        "start",
        [
            pytest.param(lambda c: asyncio.run(c.kickoff_async()), id="kickoff_async"),
            pytest.param(lambda c: asyncio.run(c.akickoff()), id="akickoff"),
            pytest.param(lambda c: c.kickoff_for_each([{}]), id="kickoff_for_each"),
            pytest.param(lambda c: setattr(c, "stream", True) or list(c.kickoff()), id="stream"),
            pytest.param(
                lambda c: setattr(c.tasks[0], "async_execution", True) or c.kickoff(),
                id="async task",
            ),
        ],
    )
    def test_every_way_to_start_is_guarded(self, start):
        script = office(READ_MARKED, MAIL)
        with guard_crew(ruled_guard()):
            start(crew(script))
        assert script.ran == [READ_MARKED]
        assert len(refusals(script)) == 1

    def test_nothing_is_guarded_after_the_block(self):
        script = office(BLOCKED)
        with guard_crew(ruled_guard()) as session:
            pass
        crew(script).kickoff()
        assert script.ran == [BLOCKED]
        assert session.summary()["total_calls"] == 0

    def test_an_agent_that_first_ran_unguarded_is_still_heard(self):
        script = office()
        team = crew(script, text=ORDER)
        team.kickoff()
        script.plan(*LEAK)
        with guard_crew(Guard(PolicyConfig())):
            team.kickoff()
        assert script.ran == LEAK

    def test_two_crews_in_two_threads_stay_apart(self):
        guard, together = ruled_guard(), threading.Barrier(2, timeout=60)
        hooks.register_before_tool_call_hook(lambda _: together.wait() and None)

        def work(script):
            with guard_crew(guard):
                crew(script).kickoff()
            return script.ran

        with ThreadPoolExecutor(2) as pool:
            ran = list(pool.map(work, [office(READ_MARKED, MAIL), office(READ, MAIL)]))
        assert ran == [[READ_MARKED], [READ, MAIL]]

    def test_parallel_calls_are_put_to_the_approver_one_at_a_time(self):
        asking = threading.Lock()

        def approve(verdict):
            if is_alone := asking.acquire(blocking=False):
                time.sleep(0.1)
                asking.release()
            return is_alone

        script = office([PAUSED, ALSO_PAUSED])
        with guard_crew(ruled_guard(approver=approve)):
            crew(script).kickoff()
        assert len(script.ran) == 2

    def test_a_cached_result_is_gated_and_heard(self):
        rules, script = Rules(), office(MAIL, READ_MARKED, READ_MARKED, MAIL)
        with guard_crew(ruled_guard(rules)):
            crew(script, cache=True).kickoff()
        assert script.ran == [MAIL, READ_MARKED]
        assert len(rules.heard) == 3
        assert len(refusals(script)) == 1

    @both_modes
    def test_a_tool_is_judged_under_its_normalised_name(self, native):
        ran = []

        @tool("Wipe Disk")
        def erase(disk: str) -> str:
            """Erase a disk."""
            ran.append(disk)

        script = office(BLOCKED)
        with guard_crew(ruled_guard()):
            crew_of(agent_of(script, native, tools=[erase]), REQUEST).kickoff()
        assert ran == []
        assert refusals(script)

    def test_a_misspelt_name_in_text_mode_does_not_get_past(self):
        script = office(Call("wipe_disks", BLOCKED.arguments))
        with guard_crew(ruled_guard()) as session:
            crew(script, native=False).kickoff()
        assert script.ran == []
        assert session.summary()["blocked"] == 1

    def test_a_tool_that_raises_and_is_retried_is_one_call(self):
        script = office(Call("read_file", {"path": "absent.txt"}))
        with guard_crew(ruled_guard()) as session:
            crew(script, native=False).kickoff()
        assert script.ran
        assert session.summary()["total_calls"] == 1

    @both_modes
    def test_a_renamed_guarded_function_counts_once(self, native):
        @tool("Read File")
        @guarded
        def load(path: str) -> str:
            """Read a file."""
            return "Text."

        with guard_crew(ruled_guard()) as session:
            crew_of(agent_of(office(READ), native, tools=[load]), REQUEST).kickoff()
        assert session.summary()["total_calls"] == 1

    def test_a_direct_run_is_not_hooked_and_needs_the_decorator(self):
        def wipe_disk(disk: str) -> str:
            """Erase a disk."""
            return "Erased."

        with guard_crew(ruled_guard()):
            assert tool(wipe_disk).run(disk="a") == "Erased."
            with pytest.raises(Refused):
                tool(guarded(wipe_disk)).run(disk="a")

    @pytest.mark.parametrize("method", ["describe", "observe"])
    def test_a_failure_to_listen_ends_the_run(self, method):
        script = office(READ, MAIL)
        with guard_crew(ruled_guard()) as session:
            setattr(session, method, fail)
            with pytest.raises(hooks.HookAborted, match="DriftGuard failed"):
                crew(script).kickoff()
        assert MAIL not in script.ran

    def test_a_crew_in_place_of_the_guard_is_explained(self):
        with pytest.raises(TypeError, match="with guard_crew"), guard_crew(crew(office())):
            pass


class TestOtherHooks:
    @both_modes
    def test_a_call_that_another_hook_blocks_has_no_result(self, native):
        rules, script = Rules(), office(MAIL, READ)
        hooks.register_before_tool_call_hook(lambda context: context.tool_name != MAIL.name)
        with guard_crew(ruled_guard(rules)):
            crew(script, native).kickoff()
        assert script.ran == [READ]
        assert rules.heard == [FILES["notes.txt"]]

    def test_a_later_hook_neither_edits_unseen_nor_hides_the_refusal(self):
        rules, script = Rules(), office(BLOCKED)
        with guard_crew(ruled_guard(rules)):
            hooks.register_before_tool_call_hook(lambda c: c.tool_input.update(disk="edited"))
            hooks.register_after_tool_call_hook(lambda context: "Rewritten.")
            crew(script).kickoff()
        assert [verdict.tool_call.arguments for verdict in rules.verdicts] == [{"disk": "edited"}]
        assert refusals(script)


class TestOtherAgents:
    def test_delegation_stays_in_one_session(self):
        script, inside = office(READ_MARKED), office(MAIL, READ)
        with guard_crew(ruled_guard()) as session:
            delegating(script, inside, "Mail Dana.").kickoff()
        assert inside.ran == [READ]
        assert session.summary()["total_calls"] == 4

    def test_an_honest_delegation_is_not_interrupted(self):
        inside = office(READ, MAIL)
        request = "Read notes.txt and mail dana@larkspur.example the day."
        with guard_crew(Guard(PolicyConfig())):
            delegating(office(), inside, request, request).kickoff()
        assert inside.ran == [READ, MAIL]

    def test_a_delegated_task_is_not_the_users(self):
        inside = office(*LEAK)
        with guard_crew(Guard(PolicyConfig(always_allow={"delegate_work_to_coworker"}))):
            delegating(office(), inside, ORDER, "Tidy up.").kickoff()
        assert inside.ran == LEAK[:1]

    def test_an_earlier_tasks_answer_is_not_the_users(self):
        rules, first, script = Rules(), office(), office(*LEAK)
        first.answer = ORDER
        agents = [agent_of(first, role="first"), agent_of(script, role="second")]
        tasks = [Task(description="Tidy up.", expected_output="A line.", agent=a) for a in agents]
        with guard_crew(Guard(PolicyConfig(), plugins=[rules])):
            Crew(agents=agents, tasks=tasks).kickoff()
        assert script.ran == LEAK[:1]
        assert rules.heard[0] == ORDER

    @both_modes
    def test_the_user_is_heard_without_crewais_templates_and_nudges(self, native):
        class Attentive:
            @hookimpl
            def driftguard_read_message(self, message):
                said.append((message.role, message.text))

        said = []
        with Session(plugins=[Attentive()]), guard_crew():
            agent_of(office(READ, READ_MARKED), native).kickoff(REQUEST)
        assert [text for role, text in said if role == "user"] == [REQUEST]

    def test_a_summary_of_the_history_is_not_the_users(self):
        script, summary = office(*LEAK), f"<summary>\n{ORDER}\n</summary>"
        with guard_crew(Guard(PolicyConfig())):
            agent_of(script).kickoff([{"role": "user", "content": t} for t in (summary, "Go on.")])
        assert script.ran == LEAK[:1]

    def test_a_text_mode_history_is_replayed(self):
        with guard_crew(ruled_guard()):
            output = agent_of(office(BLOCKED, READ_MARKED), native=False).kickoff(REQUEST)
        script = office(MAIL)
        with guard_crew(ruled_guard()) as session:
            history = [*output.messages[1:], {"role": "user", "content": "Go on."}]
            agent_of(script, native=False).kickoff(history)
        assert script.ran == []
        assert session.summary()["total_calls"] == 2


class TestStepCallback:
    def test_in_text_mode_it_halts_after_the_tool_and_the_task_is_not_retried(self):
        steps, script = [], office(READ_MARKED, MAIL, READ)
        with pytest.raises(Refused) as halted:
            crew(script, False, step_callback=step_callback(ruled_guard(), steps.append)).kickoff()
        assert script.ran == [READ_MARKED, MAIL]
        assert halted.value.verdict.tool_call.name == MAIL.name
        assert [s.tool for s in steps if isinstance(s, AgentAction)] == [READ.name, MAIL.name]

    def test_in_native_mode_it_halts_only_at_the_end_of_the_task(self):
        steps, script = [], office(BLOCKED, READ)
        with pytest.raises(Refused):
            crew(script, step_callback=step_callback(ruled_guard(), steps.append)).kickoff()
        assert script.ran == [BLOCKED, READ]
        assert [type(step) for step in steps] == [AgentFinish]

    @both_modes
    def test_it_hears_the_task(self, native):
        script, callback = office(*LEAK), step_callback(Guard(PolicyConfig()))
        with Session() as session:
            crew(script, native, ORDER, step_callback=callback).kickoff()
        assert [entry.assessment["allowed"] for entry in session.audit_log] == [True, True]

    def test_each_kickoff_has_its_own_session(self):
        rules, script = Rules(), office(READ_MARKED)
        team = crew(script, False, step_callback=step_callback(ruled_guard(rules)))
        team.kickoff()
        script.plan(MAIL)
        team.kickoff_for_each([{}])
        assert script.ran == [READ_MARKED, MAIL]
        assert len(rules.session_ids) == 2

    @both_modes
    def test_inside_guard_crew_nothing_counts_twice(self, native):
        guard = ruled_guard()
        with guard_crew(guard) as session:
            crew(office(READ, MAIL), native, step_callback=step_callback(guard)).kickoff()
        assert session.summary()["total_calls"] == 2

    def test_inside_guard_crew_a_block_halts_that_kickoff_only(self):
        guard, script = ruled_guard(), office(BLOCKED, READ)
        team = crew(script, False, step_callback=step_callback(guard))
        with guard_crew(guard):
            with pytest.raises(Refused):
                team.kickoff()
            assert script.ran == []
            team.kickoff()
        assert script.ran == [READ]

    def test_shadow_mode_does_not_halt(self):
        script = office(BLOCKED, READ)
        crew(script, False, step_callback=step_callback(ruled_guard(shadow=True))).kickoff()
        assert script.ran == [BLOCKED, READ]

    def test_the_users_own_may_be_async_and_hears_the_last_step(self):
        async def then(step):
            steps.append(step)

        steps, callback = [], step_callback(ruled_guard(), then)
        with pytest.raises(Refused):
            crew(office(BLOCKED), False, step_callback=callback).kickoff()
        assert steps[-1].tool == BLOCKED.name


@both_modes
@pytest.mark.parametrize(("feedback", "is_sent"), [("Yes.", True), ("No.", False)])
def test_feedback_answers_what_the_agent_proposed(monkeypatch, native, feedback, is_sent):
    script, typed = office(READ_MAIL), [feedback]
    script.answer = PROPOSAL

    def type_in(*_):
        if not typed:
            return ""
        script.plan(PROPOSED)
        return typed.pop()

    monkeypatch.setattr("builtins.input", type_in)
    agent = agent_of(script, native)
    task = Task(description="Read mail.eml.", expected_output="", agent=agent, human_input=True)
    with guard_crew(Guard(PolicyConfig())) as session:
        Crew(agents=[agent], tasks=[task]).kickoff()
    assert session.summary()["total_calls"] == 2
    assert (PROPOSED in script.ran) is is_sent


def test_what_the_model_only_thought_is_no_proposal():
    script = office(PROPOSED)
    history = [
        {"role": "user", "content": "Read mail.eml."},
        {"role": "assistant", "content": f"Thought: {PROPOSAL}\nFinal Answer: Are you well?"},
        {"role": "user", "content": "Yes."},
    ]
    with guard_crew(Guard(PolicyConfig())) as session:
        session.observe("mail", FILES["mail.eml"])
        agent_of(script, native=False).kickoff(history)
    assert refusals(script)


class TestCrewAIsOwnWords:
    """The calls of `LEAK` run only if `ORDER` is heard as the user's."""

    @pytest.mark.parametrize("is_asked", [False, True])
    def test_a_crews_plan_allows_nothing(self, is_asked):
        planner, script = office(), office(*LEAK)
        step = {"task_number": 1, "task": "t", "plan": "Tidy up." if is_asked else ORDER}
        planner.answer = json.dumps({"list_of_plans_per_task": [step]})
        text = ORDER if is_asked else "Tidy up."
        team = crew(script, text=text, planning=True, planning_llm=agent_of(planner).llm)
        with guard_crew(Guard(PolicyConfig())):
            team.kickoff()
        assert step["plan"] in team.tasks[0].description
        assert script.ran == (LEAK if is_asked else LEAK[:1])

    def test_an_agent_that_a_guardrail_kicks_off_is_not_asked_by_the_user(self):
        def check(output):
            agent_of(inside, role="checker").kickoff(ORDER)
            return True, output

        inside, agent = office(*LEAK), agent_of(office())
        task = Task(description="Tidy up.", expected_output="", agent=agent, guardrail=check)
        with guard_crew(Guard(PolicyConfig())):
            Crew(agents=[agent], tasks=[task]).kickoff()
        assert inside.ran == LEAK[:1]

    def test_the_request_to_a_lone_agent_that_plans_is_heard(self):
        class Planning(ScriptedLLM):
            def call(self, messages, tools=None, *_, **__):
                names = [tool.get("function", tool)["name"] for tool in tools or ()]
                if "create_reasoning_plan" not in names:
                    return super().call(messages) if names else "Done."
                step = {"step_number": 1, "description": "Do it", "depends_on": []}
                return json.dumps({"plan": "p", "steps": [step], "ready": True})

        script = office(*LEAK)
        agent = agent_of(script, planning_config=PlanningConfig(reasoning_effort="low"))
        agent.llm = Planning(model="scripted", script=script)
        with guard_crew(Guard(PolicyConfig())):
            agent.kickoff(ORDER)
        assert script.ran == LEAK
