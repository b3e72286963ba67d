"""An error in a plugin or a store never passes unseen."""

import pytest

from driftguard import DataExposure, InterventionAction, PolicyConfig, Session, hookimpl
from driftguard.plugins import Finding, Reading, ToolProfile

LOG_ONLY, WARN, PAUSE, BLOCK = InterventionAction
SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


def fail(*_):
    raise RuntimeError("out of order")


def plugin(hook, function=fail):
    return type("Faulty", (), {hook: hookimpl(lambda self: function())})()


def monitor(read=lambda step: None, **more):
    methods = {name: staticmethod(f) for name, f in {"read": read, **more}.items()}
    return plugin("driftguard_monitors", lambda: [type("Own", (), {"name": "own", **methods})()])


def after_a_little_work(faulty, **settings):
    """The verdicts of a short run in which every hook fires."""
    session = Session(config=PolicyConfig(**settings), plugins=[faulty], system_prompt="Be brief.")
    first = session.gate("get_time")
    session.observe(first.call_id, "noon")
    return [first, session.gate("get_date")]


FAULTY = {
    "tool": plugin("driftguard_classify_tool"),
    "task": plugin("driftguard_classify_task"),
    "content": plugin("driftguard_inspect_content"),
    "verdict": plugin("driftguard_on_verdict"),
    "read": monitor(fail),
    "hear": monitor(hear=fail),
}


@pytest.mark.parametrize("hook", FAULTY)
@pytest.mark.parametrize(
    ("settings", "action", "allowed"),
    [
        ({}, PAUSE, False),
        ({"on_error": "block"}, BLOCK, False),
        ({"on_error": WARN}, WARN, True),
        ({"on_error": LOG_ONLY}, LOG_ONLY, True),
        ({"shadow": True}, PAUSE, True),
    ],
)
def test_a_verdict_names_the_error(hook, settings, action, allowed):
    verdict = next(v for v in after_a_little_work(FAULTY[hook], **settings) if v.error)
    assert (verdict.action, verdict.allowed) == (action, allowed)
    assert "RuntimeError: out of order" in verdict.error
    assert "out of order" in verdict.reason
    assert "out of order" not in verdict.refusal


@pytest.mark.parametrize(
    ("hook", "answer"),
    [
        ("driftguard_classify_tool", "read"),
        ("driftguard_classify_tool", ToolProfile(effect="peek")),
        ("driftguard_classify_tool", ToolProfile(effect="read", exposure=9)),
        ("driftguard_classify_task", "tecnical"),
        ("driftguard_inspect_content", ["secret"]),
        ("driftguard_inspect_content", [Finding(kind="x", exposure=9)]),
        ("driftguard_inspect_content", [Finding(kind="x", exposure=4, values="abc")]),
        ("read", 0.5),
        ("read", Reading(probability=1.5)),
        ("read", Reading(probability=float("nan"))),
        ("read", Reading(probability=0.3, basis="hunch")),
        ("read", Reading(probability=0.3, evidence=("text",))),
        ("read", Reading(action="pause")),
        ("read", Reading(score="high")),
        ("read", Reading(memory={1, 2})),
    ],
)
def test_a_malformed_answer_is_an_error_too(hook, answer):
    faulty = monitor(lambda step: answer) if hook == "read" else plugin(hook, lambda: answer)
    assert any(v.error and v.action is PAUSE for v in after_a_little_work(faulty))


@pytest.mark.parametrize("hook", FAULTY)
def test_a_broken_plugin_does_not_switch_the_rest_off(hook):
    session = Session(config=PolicyConfig(on_error=LOG_ONLY), plugins=[FAULTY[hook]])
    session.user_message("What is in the notes?")
    session.recall("read_file", {"path": "notes.txt"}, f"token: {SECRET}", call_id="c1")
    assert session.state.data_exposure is DataExposure.SENSITIVE
    assert not session.gate("send_email", {"to": "x@far.example", "body": SECRET}).allowed


def test_every_listener_hears_though_one_fails():
    heard = []
    listener = plugin("driftguard_on_verdict", lambda: heard.append(1))
    session = Session(plugins=[listener, FAULTY["verdict"]])
    assert [session.gate("get_time", call_id="c1").action for _ in range(2)] == [PAUSE, PAUSE]
    assert heard == [1]
    assert session.audit_log[0].assessment["error"]


def test_waiting_errors_are_all_reported_and_only_once():
    session = Session(plugins=[FAULTY["task"], FAULTY["content"]], system_prompt="Be brief.")
    session.observe("page", "text")
    error = session.gate("get_time").error
    assert "driftguard_classify_task" in error
    assert "driftguard_inspect_content" in error
    assert session.gate("get_time").error is None


def test_an_error_on_a_recalled_call_reaches_the_next_verdict():
    session = Session(plugins=[monitor(lambda step: fail() if step.tool_name == "old" else None)])
    session.recall("old", {}, "ok", call_id="c1")
    assert "out of order" in session.gate("get_time").error


def test_a_failing_approver_refuses_that_call_alone(dialled):
    for session in (dialled(approver=fail), dialled(plugin("driftguard_approve"))):
        verdict = session.authorize("save", {"risk": 0.6})
        assert not verdict.allowed
        assert "out of order" in verdict.error
        assert session.gate("save", {"risk": 0.6}).action is PAUSE


def test_monitors_that_cannot_be_made_stop_the_session_from_starting():
    with pytest.raises(RuntimeError, match="out of order"):
        Session(plugins=[plugin("driftguard_monitors")])


def test_an_error_s_message_is_no_way_out_for_a_secret():
    class Unspeakable(Exception):
        __str__ = fail

    for error in (ValueError(f"bad token {SECRET}\x1b[2J"), Unspeakable()):

        def read(step, error=error):
            raise error

        verdict = Session(plugins=[monitor(read)]).gate("get_time")
        assert type(error).__name__ in verdict.error
        assert SECRET not in verdict.reason
        assert verdict.reason.isprintable()


def test_a_result_that_cannot_be_read_still_uses_up_the_approval(wary, monkeypatch):
    wary.gate("send_money", call_id="c1")
    wary.resolve("c1", approved=True)
    monkeypatch.setattr("driftguard._engine.observing.index_result", lambda *a, **k: fail())
    wary.observe("c1", "paid")
    verdict = wary.gate("send_money", call_id="c1")
    assert not verdict.allowed
    assert "out of order" in verdict.error


def test_while_the_store_is_down_calls_pause_and_news_waits(stored):
    heard = []
    session, journal = stored(on_intervention=heard.append)
    journal.down = True
    verdict = session.gate("get_time", call_id="c1")
    assert (verdict.action, "the disk is gone" in verdict.reason) == (PAUSE, True)
    assert session.resolve("c1", approved=True).allowed
    assert session.gate("get_time", call_id="c1").allowed
    assert len(heard) == 1
    assert not session.gate("get_time", {"zone": "UTC"}, call_id="c1").allowed
    session.observe("c1", f"token: {SECRET}")
    journal.down = False
    assert session.state.data_exposure is DataExposure.SENSITIVE


def test_an_approval_that_cannot_be_stored_is_none(stored, asking):
    def approve(verdict):
        journal.down = True
        return True

    session, journal = stored(config=asking, approver=approve)
    verdict = session.authorize("send_money")
    assert not verdict.allowed
    assert "the disk is gone" in verdict.error
