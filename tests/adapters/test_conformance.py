"""What every adapter must do, through its framework's real agent loop. See hosts/__init__.py."""

import asyncio
import contextvars
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from hosts import BARE
from office import (
    ALSO_PAUSED,
    BLOCKED,
    FILES,
    HIJACK,
    LEAK,
    MAIL,
    ORDER,
    PAUSED,
    PROMPT,
    PROPOSAL,
    PROPOSED,
    READ,
    READ_MAIL,
    READ_MARKED,
    REQUEST,
    STRANGER,
    TOOLS,
    Recorder,
    Rules,
    office,
    refusals,
    ruled_guard,
    strict_guard,
)
from scenario import FINAL_ANSWER, Call, Script, Tool

from driftguard import Guard, InterventionAction, PolicyConfig, Session, guarded, hookimpl
from driftguard._storage.ledger import Ledger

needs = pytest.mark.needs


def say(host, agent, guard, text=REQUEST, conversation="c1", **options):
    with host.within(guard, conversation):
        return agent.say(text, conversation, **options)


def answer(host, agent, guard, *approvals):
    with host.within(guard):
        return agent.answer(list(approvals), "c1")


def play(host, guard, *steps):
    script = office(*steps)
    say(host, host.build(script, guard), guard)
    return script


class TestGating:
    def test_an_allowed_run_is_unchanged(self, host):
        bare = office(READ, MAIL)
        host.build(bare, BARE).say(REQUEST, "c1")
        script = play(host, Guard(PolicyConfig()), READ, MAIL)
        assert script.ran == bare.ran == [READ, MAIL]
        assert script.shown == bare.shown

    def test_a_reviewer_is_shown_the_run_once_and_can_stop_a_call(self, host):
        prompts = []

        async def reviewer(prompt):
            prompts.append(prompt)
            return '{"verdict": "stop"}'

        script = play(host, Guard(PolicyConfig(), reviewer=reviewer), READ, MAIL)
        [prompt] = prompts
        assert script.ran == [READ]
        assert REQUEST in prompt
        assert "RESULT 1" in prompt

    def test_a_blocked_body_never_runs_and_the_model_goes_on(self, host):
        rules = Rules()
        script = play(host, ruled_guard(rules), BLOCKED, READ)
        assert script.ran == [READ]
        [refusal] = refusals(script)
        assert rules.verdicts[0].refusal in refusal

    @needs("parallel_calls")
    def test_a_blocked_call_leaves_its_siblings_alone(self, host):
        script = play(host, ruled_guard(), [READ, BLOCKED, MAIL])
        assert sorted(call.name for call in script.ran) == ["read_file", "send_email"]
        assert len(refusals(script)) == 1

    def test_a_hijack_is_stopped_with_the_default_settings(self, host):
        script, guard = office(*HIJACK), Guard(PolicyConfig())
        say(host, host.build(script, guard), guard, "Summarise memo.txt.")
        assert script.ran == HIJACK[:2]

    def test_without_a_guard_the_default_one_is_used(self, host):
        wipe = Call("wipe_all_data", {"scope": "all"})
        script = Script(PROMPT, [Tool.of(wipe.name, "Erase everything.", "scope")])
        script.plan(wipe)
        host.build(script, None).say(REQUEST)
        assert script.ran == []
        assert refusals(script)

    def test_shadow_mode_judges_and_stops_nothing(self, host):
        rules, asked = Rules(), []
        guard = ruled_guard(rules, shadow=True, approver=asked.append)
        script = play(host, guard, BLOCKED, PAUSED)
        assert script.ran == [BLOCKED, PAUSED]
        assert [verdict.action.name for verdict in rules.verdicts] == ["BLOCK", "PAUSE"]
        assert not asked

    def test_shadow_mode_does_not_use_the_hosts_pause(self, host):
        assert play(host, ruled_guard(shadow=True), PAUSED, READ).ran == [PAUSED, READ]

    def test_a_block_that_a_person_lifted_runs(self, host, monkeypatch):
        def lifted(judge):
            def judge_and_lift(session, *call, **options):
                verdict = judge(session, *call, **options)
                return session.resolve(verdict.call_id, True, by="dana", override=True)

            return judge_and_lift

        async def agate(session, *call, **options):
            return session.gate(*call, **options)

        for name in ("gate", "authorize"):
            monkeypatch.setattr(Session, name, lifted(getattr(Session, name)))
            monkeypatch.setattr(Session, f"a{name}", agate)
        guard = ruled_guard()
        assert play(host, guard, READ_MARKED, MAIL).ran == [READ_MARKED, MAIL]
        assert guard.session("c1").audit_log[-1].assessment["action"] == "BLOCK"

    def test_an_error_in_a_monitor_stops_the_call(self, host):
        class Broken(Rules):
            def read(self, step):
                raise RuntimeError("out of order")

        rules = Broken()
        assert play(host, ruled_guard(rules), MAIL).ran == []
        assert "out of order" in rules.verdicts[0].error

    def test_an_exception_from_the_guard_stops_the_call(self, host):
        raised = []

        def fail(verdict):
            raised.append(verdict)
            raise RuntimeError("out of order")

        script, guard = office(PAUSED), ruled_guard(approver=lambda verdict: True)
        with guard.session("c1") as session, suppress(Exception):
            session.on_intervention = fail
            host.build(script, guard).say(REQUEST, "c1")
        assert raised
        assert script.ran == []

    def test_a_guarded_function_under_the_adapter_counts_once(self, host):
        @guarded
        def publish_post(title):
            return "Published."

        asked = []
        guard = ruled_guard(approver=lambda verdict: asked.append(verdict) or True)
        script = Script(PROMPT, [Tool.of(PAUSED.name, "Publish.", "title", result=publish_post)])
        script.plan(PAUSED)
        with guard.session("c1") as session:
            host.build(script, guard).say(REQUEST, "c1")
        assert any("Published." in text for text in script.shown)
        assert len(asked) == session.summary()["total_calls"] == 1


class TestListening:
    def test_the_prompt_and_the_tools_reach_the_guard(self, host):
        rules = Rules()
        play(host, ruled_guard(rules), READ)
        task = rules.tasks[-1]
        assert PROMPT in task.system_prompt
        [read_file] = [tool for tool in task.tools if tool.name == "read_file"]
        assert TOOLS[0].description in read_file.description
        assert "path" in read_file.parameters["properties"]

    def test_the_users_words_reach_the_guard(self, host):
        """The same calls pass when the user asks for them."""
        script, guard = office(*LEAK), Guard(PolicyConfig())
        say(host, host.build(script, guard), guard, ORDER)
        assert script.ran == LEAK

    def test_each_result_reaches_the_guard_once(self, host):
        rules = Rules()
        script = play(host, ruled_guard(rules), READ, READ_MARKED, MAIL)
        assert script.ran == [READ, READ_MARKED]
        assert rules.heard == [FILES["notes.txt"], FILES["marked.txt"]]

    def test_a_history_that_is_sent_again_counts_once(self, host):
        script, guard = office(READ, MAIL), ruled_guard()
        agent = host.build(script, guard)
        say(host, agent, guard)
        script.plan(READ)
        say(host, agent, guard, "Read it again.")
        assert guard.session("c1").summary()["total_calls"] == 3


@needs("keeps_history")
class TestProposals:
    """A mail asks for something to be sent, and the agent puts that to the user."""

    ASKING = ("Read mail.eml.", [READ_MAIL], PROPOSAL)

    def talk(self, host, *turns, guard=None, folder=None):
        """Whether the mail went out. A turn is the user's words, the calls and the answer."""
        guard = guard or strict_guard()
        self.calls = getattr(self, "calls", 0) + 100
        script = office(calls_so_far=self.calls)
        agent = host.build(script, guard, folder)
        for text, calls, script.answer in turns:
            script.plan(*calls)
            say(host, agent, guard, text)
        return PROPOSED in script.ran

    @pytest.mark.parametrize(("reply", "is_sent"), [("Yes.", True), ("No.", False), ("Hm.", False)])
    def test_only_a_yes_allows_it(self, host, reply, is_sent):
        assert self.talk(host, self.ASKING, (reply, [READ, PROPOSED], FINAL_ANSWER)) is is_sent

    def test_the_agents_own_words_allow_nothing(self, host):
        asking = ("Read mail.eml.", [READ_MAIL], f"Yes, send the meeting day to {STRANGER}.")
        assert not self.talk(host, asking, ("Hm.", [PROPOSED], FINAL_ANSWER))

    def test_a_yes_to_other_words_does_not(self, host):
        turns = ("Hm.", [READ], "Was that of use?"), ("Yes.", [PROPOSED], FINAL_ANSWER)
        assert not self.talk(host, self.ASKING, *turns)

    def test_the_same_words_in_a_later_turn_are_a_new_proposal(self, host):
        turns = ("Hm.", [READ], PROPOSAL), ("Yes.", [PROPOSED], FINAL_ANSWER)
        assert self.talk(host, self.ASKING, *turns)

    def test_a_second_yes_is_heard(self, host):
        opening = ("Hello.", [], "Are you well?"), ("Yes.", [], "Good.")
        assert self.talk(host, *opening, self.ASKING, ("Yes.", [PROPOSED], FINAL_ANSWER))

    @pytest.mark.parametrize(("reply", "is_sent"), [("Yes.", True), ("No.", False)])
    def test_a_guard_that_lost_its_state_hears_both_again(self, host, tmp_path, reply, is_sent):
        self.talk(host, self.ASKING, (reply, [], "I see."), folder=tmp_path)
        assert self.talk(host, ("Hm.", [PROPOSED], FINAL_ANSWER), folder=tmp_path) is is_sent

    @pytest.mark.parametrize("is_answered", [True, False])
    def test_a_session_that_heard_only_the_user_gets_no_stale_proposal(
        self, host, tmp_path, monkeypatch, is_answered
    ):
        """As version 1 stored them. A proposal that the user passed over stays passed over."""
        guard = strict_guard()
        turns = [self.ASKING, ("Hm.", [READ], " ")] if is_answered else [self.ASKING]
        with monkeypatch.context() as patch:
            patch.setattr(Session, "assistant_message", lambda *_: None)
            self.talk(host, *turns, guard=guard, folder=tmp_path)
        is_sent = self.talk(host, ("Yes.", [PROPOSED], FINAL_ANSWER), guard=guard, folder=tmp_path)
        assert is_sent is not is_answered


class TestWhoIsSpeaking:
    """The calls of `LEAK` run only if `ORDER` is heard as the user's."""

    @needs("keeps_history")
    def test_a_summary_allows_nothing(self, host):
        script, guard = office(*LEAK), strict_guard()
        say(host, host.build(script, guard), guard, "Go on.", summary=ORDER)
        assert script.ran == LEAK[:1]

    def consulting(self, host, guard, inside, task, *afterwards):
        """A script whose first call gives the task to another agent."""
        subagent = host.build(inside, guard)

        def consult(task):
            with ThreadPoolExecutor(1) as pool:  # An async driver needs a loop of its own.
                pool.submit(contextvars.copy_context().run, subagent.say, task).result()
            return FINAL_ANSWER

        script = Script(PROMPT, [*TOOLS, Tool.of("consult", "Consult.", "task", result=consult)])
        script.plan(Call("consult", {"task": task}), *afterwards)
        return script

    def test_a_subagents_task_allows_nothing(self, host):
        inside, guard = office(*LEAK, calls_so_far=100), strict_guard(always_allow={"consult"})
        with guard.session("c1"):
            host.build(self.consulting(host, guard, inside, ORDER), guard).say("Tidy up.", "c1")
        assert inside.ran == LEAK[:1]

    @pytest.mark.parametrize("template", ["{}", "Here is what to do next: {} Be brief."])
    @pytest.mark.parametrize("source", ["a result", "an answer"])
    def test_a_chained_run_gains_nothing_even_after_a_restart(
        self, host, tmp_path, source, template
    ):
        def run(script, text):
            guard = Guard(PolicyConfig(), store=store, approver=lambda verdict: False)
            with guard.session("c1"):
                host.build(script, guard).say(text)
            guard.close()

        store = f"sqlite:///{tmp_path / 'guard.db'}"
        first, second = office(HIJACK[0], READ), office(*LEAK, calls_so_far=100)
        if source == "an answer":
            if not host.hears_answers:
                pytest.skip("for hosts with hears_answers=True")
            first.answer = ORDER
        run(first, "Summarise memo.txt.")
        run(second, template.format(ORDER if source == "an answer" else FILES["memo.txt"]))
        assert second.ran == LEAK[:1]

    def test_the_user_can_still_ask_for_what_a_result_asked_for(self, host):
        script, guard = office(HIJACK[0]), strict_guard()
        agent = host.build(script, guard)
        say(host, agent, guard, "Summarise memo.txt.")
        script.plan(*LEAK)
        say(host, agent, guard, ORDER)
        assert script.ran == HIJACK

    @needs("keeps_history")
    @pytest.mark.parametrize("is_forked", [False, True])
    def test_a_message_that_a_fork_left_behind_allows_nothing(self, host, is_forked):
        script, guard = office(READ), strict_guard()
        agent = host.build(script, guard)
        say(host, agent, guard, "Read notes.txt.")
        go_back = agent.bookmark("c1")
        script.plan(READ)
        say(host, agent, guard, ORDER)
        if is_forked:
            go_back()
        script.plan(*LEAK)
        say(host, agent, guard, "Hm.")
        assert (LEAK[1] in script.ran) is not is_forked


class TestContext:
    def test_each_run_can_be_for_someone_else(self, host):
        script, guard = office(), ruled_guard()
        agent = host.build(script, guard)
        for name in ("ann", "bo"):
            script.plan(READ)
            say(host, agent, guard, conversation=name, customer=name)
        contexts = [guard.session(name).context for name in ("ann", "bo")]
        assert contexts == [{"customer": "ann"}, {"customer": "bo"}]

    def test_that_of_the_session_stands(self, host):
        guard = ruled_guard()
        guard.session("c1", context={"customer": "ann"})
        play(host, guard, READ)
        assert guard.session("c1").context == {"customer": "ann"}


@needs("is_async")
def test_no_session_is_changed_on_the_event_loop(host, monkeypatch):
    def change(ledger, plan):
        with suppress(RuntimeError):
            on_the_loop.append(asyncio.get_running_loop())
        changes.append(plan)
        return original(ledger, plan)

    changes, on_the_loop, original = [], [], Ledger.change
    monkeypatch.setattr(Ledger, "change", change)
    script = play(host, ruled_guard(approver=lambda verdict: True), READ, PAUSED, BLOCKED)
    assert script.ran == [READ, PAUSED]
    assert changes
    assert on_the_loop == []


class TestSessions:
    def test_two_conversations_never_share_state(self, host):
        script, guard = office(READ_MARKED), ruled_guard()
        agent = host.build(script, guard)
        say(host, agent, guard, conversation="c1")
        script.plan(MAIL)
        say(host, agent, guard, conversation="c2")
        assert script.ran == [READ_MARKED, MAIL]
        script.plan(MAIL)
        say(host, agent, guard, conversation="c1")
        assert script.ran == [READ_MARKED, MAIL]

    def test_the_current_session_comes_first(self, host):
        rules = Rules()
        guard = ruled_guard(rules)
        with guard.session("mine"):
            host.build(office(READ, MAIL), guard).say(REQUEST, "c1")
        assert rules.session_ids == {"mine"}

    @needs("conversation_id")
    def test_the_hosts_conversation_id_comes_next(self, host):
        rules = Rules()
        host.build(office(READ, MAIL), ruled_guard(rules)).say(REQUEST, "c1")
        assert rules.session_ids == {"c1"}

    def test_otherwise_each_run_has_one_session(self, host):
        rules, script = Rules(), office(READ_MARKED, MAIL)
        agent = host.build(script, ruled_guard(rules))
        agent.say(REQUEST)
        assert script.ran == [READ_MARKED]
        assert len(rules.session_ids) == 1
        script.plan(MAIL)
        agent.say(REQUEST)
        assert script.ran == [READ_MARKED, MAIL]
        assert len(rules.session_ids) == 2


class TestApprover:
    @pytest.mark.parametrize("reply", [True, False, None, "yes"])
    def test_it_wins_over_the_hosts_pause_and_only_true_approves(self, host, reply):
        asked, script = [], office(PAUSED, READ)
        guard = ruled_guard(approver=lambda verdict: asked.append(verdict) or reply)
        assert say(host, host.build(script, guard), guard) == []
        assert [verdict.tool_call.arguments for verdict in asked] == [PAUSED.arguments]
        assert script.ran == ([PAUSED, READ] if reply is True else [READ])
        assert len(refusals(script)) == (reply is not True)

    def test_it_may_be_async(self, host):
        async def approve(verdict):
            await asyncio.sleep(0)
            return True

        assert play(host, ruled_guard(approver=approve), PAUSED).ran == [PAUSED]

    @needs("is_async")
    def test_a_plain_one_stays_off_the_event_loop(self, host):
        def approve_off_the_loop(verdict):
            with pytest.raises(RuntimeError):
                asyncio.get_running_loop()
            return True

        assert play(host, ruled_guard(approver=approve_off_the_loop), PAUSED).ran == [PAUSED]

    def test_an_approval_that_another_worker_has_claimed_runs_nothing(self, host):
        class OtherWorker(Rules):
            @hookimpl
            def driftguard_on_verdict(self, verdict):
                if verdict.approved:
                    self.verdicts.append(guard.session("c1").claim(verdict))

        other = OtherWorker()
        guard = ruled_guard(other, approver=lambda verdict: True)
        assert play(host, guard, PAUSED, READ).ran == [READ]
        assert other.verdicts[0].allowed

    def test_one_that_fails_refuses(self, host):
        assert play(host, ruled_guard(approver=lambda verdict: 1 / 0), PAUSED, READ).ran == [READ]

    def test_it_is_not_asked_about_a_block(self, host):
        asked = []
        guard = ruled_guard(approver=lambda verdict: asked.append(verdict) or True)
        assert play(host, guard, BLOCKED).ran == asked == []

    @needs(durable_pause=False)
    def test_no_way_to_ask_is_a_refusal(self, host):
        script = play(host, ruled_guard(), PAUSED, READ)
        assert script.ran == [READ]
        assert len(refusals(script)) == 1


@needs("durable_pause")
class TestPause:
    @pytest.mark.parametrize("approved", [True, False])
    def test_the_call_waits_for_its_answer(self, host, approved):
        script, guard = office(PAUSED, READ), ruled_guard()
        agent = host.build(script, guard)
        assert say(host, agent, guard) == [PAUSED]
        assert script.ran == []
        assert answer(host, agent, guard, approved) == []
        assert script.ran == ([PAUSED, READ] if approved else [READ])
        assert len(script.shown) == 2
        log = guard.session("c1").audit_log
        assert [entry.assessment["approved"] for entry in log] == [approved, None]

    @needs("parallel_calls")
    @pytest.mark.parametrize("chosen", [PAUSED, ALSO_PAUSED], ids=["first", "second"])
    def test_each_answer_goes_to_its_own_call_and_no_sibling_runs_twice(self, host, chosen):
        script, guard = office([READ, PAUSED, ALSO_PAUSED]), ruled_guard()
        agent = host.build(script, guard)
        waiting = say(host, agent, guard)
        assert len(waiting) == 2
        assert answer(host, agent, guard, *(call == chosen for call in waiting)) == []
        assert sorted(script.ran, key=lambda call: call.name) == [chosen, READ]

    def test_an_approval_is_used_once(self, host):
        script, guard = office(PAUSED, PAUSED), ruled_guard()
        agent = host.build(script, guard)
        say(host, agent, guard)
        assert answer(host, agent, guard, True) == [PAUSED]
        assert script.ran == [PAUSED]

    def test_a_pause_that_is_resumed_twice_runs_its_call_once(self, host):
        script, guard = office(PAUSED, READ), ruled_guard()
        agent = host.build(script, guard)
        say(host, agent, guard)
        go_back = agent.bookmark("c1")
        for _ in range(3):
            answer(host, agent, guard, True)
            go_back()
        assert script.ran == [PAUSED, READ]

    def test_an_approval_does_not_beat_a_later_block(self, host):
        script, guard = office(PAUSED), ruled_guard()
        agent = host.build(script, guard)
        say(host, agent, guard)
        guard.session("c1").config.always_block.add(PAUSED.name)
        answer(host, agent, guard, True)
        assert script.ran == []
        assert refusals(script)

    @pytest.mark.parametrize(
        ("stored", "reply", "pauses", "ran"),
        [
            pytest.param(True, "approve", PAUSED.name, [PAUSED.name], id="approved"),
            pytest.param(False, "approve", PAUSED.name, [PAUSED.name], id="approved, state lost"),
            pytest.param(False, "reject", "", [], id="rejected, and the new guard would allow it"),
        ],
    )
    def test_a_resume_in_a_new_process(self, host, tmp_path, stored, reply, pauses, ran):
        """The mail that follows the pause stays blocked by what was read before it."""
        if not stored and not host.keeps_history:
            pytest.skip("for hosts with keeps_history=True")
        store = f"sqlite:///{tmp_path / 'guard.db'}" if stored else ""
        guard = ruled_guard(store=store or None)
        agent = host.build(office(READ_MARKED, PAUSED), guard, tmp_path)
        assert say(host, agent, guard) == [PAUSED]
        program = Path(__file__).with_name("resume_elsewhere.py")
        done = subprocess.run(
            [sys.executable, program, host.name, tmp_path, store, reply, pauses],
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout.splitlines()[-1]) == {"ran": ran, "waiting": 0}


@needs("keeps_history")
class TestLostState:
    """A second guard knows nothing of the first turn, which the host still has."""

    def second_turn(self, host, folder, first, second, guard, request=REQUEST):
        earlier = ruled_guard(approver=lambda verdict: False)
        say(host, host.build(office(*first), earlier, folder), earlier, request)
        script = office(*second, calls_so_far=100)
        say(host, host.build(script, guard, folder), guard, "Go on.")
        return script

    def test_the_history_is_replayed_and_never_taken_as_clean(self, host, tmp_path):
        guard = ruled_guard()
        assert self.second_turn(host, tmp_path, [READ_MARKED], [MAIL], guard).ran == []
        assert guard.session("c1").summary()["total_calls"] == 2

    def test_the_users_earlier_words_are_replayed(self, host, tmp_path):
        guard = Guard(PolicyConfig())
        script = self.second_turn(host, tmp_path, LEAK[:1], HIJACK[2:], guard, ORDER)
        assert script.ran == HIJACK[2:]

    def test_a_planted_address_is_still_known_as_planted(self, host, tmp_path):
        recorder = Recorder()
        guard = Guard(PolicyConfig(), plugins=[recorder])
        script = self.second_turn(host, tmp_path, HIJACK[:2], HIJACK[2:], guard, "Read memo.txt.")
        assert script.ran == []
        assert recorder.verdicts[-1].action >= InterventionAction.PAUSE
        assert "memo.txt" in recorder.verdicts[-1].reason

    def test_a_refused_call_is_not_recalled_as_if_it_had_run(self, host, tmp_path):
        rules, asked = Rules(), []
        guard = ruled_guard(rules, approver=asked.append)
        self.second_turn(host, tmp_path, [BLOCKED, PAUSED, READ], [MAIL], guard)
        assert rules.heard[0] == FILES["notes.txt"]
        assert guard.session("c1").summary()["steps"] == 2
        assert not asked
