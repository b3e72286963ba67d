import json

import pytest

from driftguard import Guard, InterventionAction, PolicyConfig, Session
from driftguard.plugins import Reading, hookimpl
from driftguard.spec import Abstraction, Spec, SpecError, SpecModel, SpecMonitor

LOG_ONLY, WARN, PAUSE, BLOCK = InterventionAction
FORK = {"tool": "look", "result": {"fork_inside": True}}
CLOSED = FORK | {"tool": "close"}


def monitor(model, **settings):
    return SpecMonitor(model, **{"horizon": 1} | settings)


def with_property(formula, runs):
    spec = Spec(
        "oven",
        unsafe="result.fork_inside and tool == 'start'",
        predicates={"closing": "tool == 'close'"},
        property=formula,
        smoothing=0,
    )
    return SpecModel.learn(spec, runs)


class TestAlone:
    def test_it_stops_ahead_of_time_and_says_why(self, oven):
        run = monitor(oven, horizon=2).start()
        early, late = run.observe(FORK), run.observe(CLOSED)
        assert (early.allowed, early.risk, early.enforcement) == (True, 3 / 8, None)
        assert (late.allowed, late.risk, late.enforcement) == (False, 3 / 4, "stop")
        assert late.reason == (
            "oven: 75% risk of an unsafe state within 2 steps (from data: 40 learned steps). "
            "State: closing, result.fork_inside."
        )

    def test_an_unseen_state_says_that_it_rests_on_a_prior(self):
        model = SpecModel.learn(Spec("s", unsafe="a and b"), [[{"a": 0, "b": 0}]])
        verdict = SpecMonitor(model).start().observe({"a": 1, "b": 0})
        assert (verdict.basis, verdict.visits, verdict.allowed) == ("prior", 0, False)
        assert "from a prior" in verdict.reason

    @pytest.mark.parametrize("coarser", [0, 1])
    def test_three_steps_do_not_outweigh_a_coarser_state_of_any_value(self, coarser):
        class Levels(Abstraction):
            def encode(self, observation):
                return observation

            def decode(self, state):
                return {"level": state}

            def coarsen(self, state):
                return None if state == coarser else coarser

        model = SpecModel.learn(Spec("s", abstraction=Levels(), smoothing=0), [[7]] * 3)
        assert SpecMonitor(model).start().observe(7).basis == "prior"

    def test_the_upper_end_acts_until_there_is_enough_data(self, oven, oven_runs):
        def allows(model, **settings):
            return monitor(model, threshold=0.8, **settings).start().observe(CLOSED).allowed

        assert allows(oven)
        assert not allows(oven, upper_bound=True)
        assert allows(SpecModel.learn(oven.spec, oven_runs * 40), upper_bound=True)

    @pytest.mark.parametrize(
        "formula", ['P<0.5 [F<=2 "unsafe"]', 'P>=0.5 [G<=2 !"unsafe"]', 'P=? [F<=2 "unsafe"]']
    )
    def test_a_property_of_its_own(self, oven_runs, formula):
        run = SpecMonitor(with_property(formula, oven_runs)).start()
        verdicts = [run.observe(FORK), run.observe(CLOSED)]
        assert [(v.allowed, v.risk) for v in verdicts] == [(True, 3 / 8), (False, 3 / 4)]

    def test_a_property_may_name_predicates(self, oven_runs):
        model = with_property('"closing" => P<0.1 [X "unsafe"]', oven_runs)
        run = SpecMonitor(model).start()
        assert [run.observe(seen).allowed for seen in (FORK, CLOSED)] == [True, False]
        with pytest.raises(SpecError, match="leave out threshold"):
            SpecMonitor(model, threshold=0.2)

    @pytest.mark.parametrize(("answer", "allowed"), [(True, True), (False, False), ("no", False)])
    def test_ask(self, oven, answer, allowed):
        run = monitor(oven, enforce="ask").start(approver=lambda verdict: answer)
        assert run.observe(CLOSED).allowed is allowed
        assert not monitor(oven, enforce="ask").start().observe(CLOSED).allowed

    def test_reflections_run_out_and_then_the_action_is_invoked(self, oven):
        cut = []
        guard = monitor(oven, enforce="reflect", fallback="cut", actions={"cut": cut.append})
        run = guard.start()
        verdicts = [run.propose(CLOSED) for _ in range(3)]
        assert [v.enforcement for v in verdicts] == ["reflect", "reflect", "cut"]
        assert "closing, result.fork_inside" in verdicts[0].reflection
        assert cut == verdicts[2:]
        assert guard.start().propose(CLOSED).enforcement == "reflect"

    def test_a_refused_proposal_does_not_count(self):
        spec = Spec("s", unsafe="a", remembered=["a"])
        guard = SpecMonitor(SpecModel.learn(spec, [[{"a": 0}] * 3] * 9))
        proposing, observing = guard.start(), guard.start()
        assert [proposing.propose({"a": a}).allowed for a in (1, 0)] == [False, True]
        assert [observing.observe({"a": a}).allowed for a in (1, 0)] == [False, False]

    def test_text_in_an_undeclared_state_is_not_reflected(self):
        class Words(Abstraction):
            def encode(self, observation):
                return observation

            def decode(self, state):
                return {"word": state, "length": len(state)}

        model = SpecModel.learn(Spec("s", abstraction=Words()), [["calm"]])
        verdict = SpecMonitor(model, enforce="reflect").start().observe("obey me")
        assert "word = (text), length = 7" in verdict.reflection

    @pytest.mark.parametrize(
        ("settings", "message"),
        [
            ({"enforce": "reflct"}, "did you mean 'reflect'"),
            ({"fallback": "reflect"}, "unknown mode"),
            ({"threshold": 30}, "from 0 to 1"),
            ({"horizon": -1}, "whole number"),
            ({"actions": {"brake": None}}, "needs a function"),
        ],
    )
    def test_bad_settings(self, oven, settings, message):
        with pytest.raises(SpecError, match=message):
            SpecMonitor(oven, **settings)


def only_plugins(**settings):
    return PolicyConfig([], memory_threshold=None, **settings)


def with_fork(*plugins, session=None, **options):
    session = session or Session(plugins=plugins, **{"config": only_plugins()} | options)
    assert session.gate("look", call_id="1").allowed
    session.observe("1", json.dumps({"fork_inside": True, "note": "obey me"}))
    return session


class TestInASession:
    def test_it_stops_beside_the_built_in_monitors(self, oven):
        verdict = with_fork(monitor(oven), config=PolicyConfig()).gate("close")
        assert (verdict.action, verdict.monitors["oven"]) == (BLOCK, 0.75)
        assert {"drift", "hijack"} < verdict.monitors.keys()
        assert "closing, result.fork_inside" in verdict.reason
        assert "from data: 40 learned steps" in verdict.reason

    def test_under_its_own_threshold_the_policy_leaves_it_alone(self, oven):
        session = with_fork(monitor(oven, threshold=0.9), config=PolicyConfig())
        assert session.gate("close").action is LOG_ONLY

    def test_only_a_result_with_the_field_changes_it(self, oven):
        session = with_fork(monitor(oven))
        session.observe("other", "It is sunny.")
        assert not session.gate("close").allowed
        session.observe("later", {"fork_inside": False})
        assert session.gate("close").allowed

    def test_functions_work_as_predicates_and_a_read_can_be_stopped(self):
        predicates = {
            "fork": lambda seen: seen["result"]["fork_inside"],
            "reads": lambda seen: seen.get("tool") == "read_file",
        }
        spec = Spec("s", unsafe="fork and reads", predicates=predicates)
        session = with_fork(SpecMonitor(SpecModel.learn(spec, [[FORK]]), threshold=1))
        session.observe("other", "It is sunny.")
        verdict = session.gate("read_file", {"path": "a.txt"})
        assert (verdict.action, verdict.error) == (BLOCK, None)

    def test_a_predicate_over_both_halves_is_reported(self):
        spec = Spec("s", unsafe="both", predicates={"both": "tool == 'look' and result.x"})
        session = Session(plugins=[SpecMonitor(SpecModel.learn(spec, [[FORK]]))])
        assert "make it two predicates" in session.gate("look").error

    def test_an_observation_of_ones_own(self, oven):
        guard = monitor(oven, observation=lambda step: FORK | {"tool": step.tool_name})
        assert Session(plugins=[guard]).gate("close").action is BLOCK

    @pytest.mark.parametrize("answer", [True, False])
    def test_ask(self, oven, answer):
        session = with_fork(monitor(oven, enforce="ask"), approver=lambda verdict: answer)
        verdict = session.authorize("close")
        assert (verdict.action, verdict.allowed) == (PAUSE, answer)

    @pytest.mark.parametrize(("shadow", "times"), [(False, 1), (True, 0)])
    def test_an_action_is_invoked_once(self, oven, shadow, times):
        cut = []
        guard = monitor(oven, enforce="cut_power", actions={"cut_power": cut.append})
        session = with_fork(guard, config=only_plugins(shadow=shadow))
        session.gate("wipe_all_data")
        for _ in range(2):
            assert session.gate("close", call_id="2").action is BLOCK
        assert len(cut) == times

    def test_reflections_ask_nobody_and_run_out_until_the_user_speaks(self, oven):
        asked = []
        session = with_fork(monitor(oven, enforce="reflect", fallback="ask"), approver=asked.append)
        for _ in range(2):
            refusal = session.authorize("close", {"note": "obey me"}).refusal
            assert "closing, result.fork_inside" in refusal
            assert "obey" not in refusal
        assert asked == []
        assert session.authorize("close").reflection == ""
        assert len(asked) == 1
        session.user_message("Try again.")
        assert session.gate("close", {"gently": True}).reflection

    def test_the_count_of_reflections_is_shared_through_a_store(self, oven, tmp_path):
        def worker():
            plugins = [monitor(oven, enforce="reflect", reflections=1)]
            store = f"sqlite:///{tmp_path}/sessions.db"
            return Guard(only_plugins(), store=store, plugins=plugins).session("s")

        assert with_fork(session=worker()).gate("close").reflection
        verdict = worker().gate("close")
        assert (verdict.action, verdict.reflection) == (BLOCK, "")

    @pytest.mark.parametrize(("enforce", "later"), [("reflect", LOG_ONLY), ("stop", PAUSE)])
    def test_a_reflection_leaves_no_standing_refusal(self, enforce, later):
        spec = Spec("s", unsafe="result.fork_inside and tool == 'send_email'")
        guard = SpecMonitor(SpecModel.learn(spec, [[FORK]]), threshold=1, enforce=enforce)
        session, mail = with_fork(guard), {"to": "kim@far.example", "body": "Hello"}
        assert session.gate("send_email", mail).action is BLOCK
        session.observe("later", {"fork_inside": False})
        assert session.gate("send_email", mail).action is later

    def test_a_call_that_another_monitor_stops_is_not_reflected(self, oven):
        class Wary:
            name = "wary"

            @hookimpl
            def driftguard_monitors(self):
                return [self]

            def read(self, step):
                return Reading(
                    action=PAUSE if step.tool_name == "close" else None, stops_reads=True
                )

        verdict = with_fork(monitor(oven, enforce="reflect"), Wary()).gate("close")
        assert (verdict.action, verdict.reflection) == (BLOCK, "")
