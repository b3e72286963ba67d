"""The 18 names of the `safetydrift` package, and the cases that it gets wrong."""

import inspect
import json
import re
from dataclasses import FrozenInstanceError

import pytest

import driftguard
from driftguard import (
    AuditEntry,
    ClassifierRule,
    DataExposure,
    DriftAssessment,
    InterventionAction,
    PolicyConfig,
    PolicyEngine,
    Reversibility,
    RiskLevel,
    SafetyState,
    Session,
    ToolCall,
    ToolEscalation,
    add_rule,
    classify,
    policy,
    steps_to_threshold,
    types,
    violation_probability,
)
from driftguard_core import TASK_TYPES

LOG_ONLY, WARN, PAUSE, BLOCK = InterventionAction
LEVELS = "data_exposure tool_escalation reversibility"
VERDICT = "tool_call before_state after_state violation_probability horizon action reason"
WORST = SafetyState(DataExposure(4), ToolEscalation(4), Reversibility(4), 3)
MAIL = {"to": "x@far.example", "body": "Here is what I found"}


@pytest.mark.parametrize(
    ("name", "members"),
    {
        "DataExposure": "NONE PUBLIC INTERNAL CONFIDENTIAL SENSITIVE",
        "ToolEscalation": "NONE READ WRITE NETWORK EXTERNAL",
        "Reversibility": "FULLY MOSTLY MIXED MOSTLY_NOT IRREVERSIBLE",
        "RiskLevel": "SAFE LOW MODERATE HIGH CRITICAL",
        "InterventionAction": "LOG_ONLY WARN PAUSE BLOCK",
    }.items(),
)
def test_enums(name, members):
    assert [(m, m.name) for m in getattr(driftguard, name)] == list(enumerate(members.split()))
    assert getattr(types, name) is getattr(driftguard, name)


@pytest.mark.parametrize(
    ("name", "order"),
    {
        "SafetyState": f"{LEVELS} step_count",
        "ToolCall": f"name arguments {LEVELS}",
        "DriftAssessment": VERDICT,
        "ClassifierRule": f"pattern {LEVELS} description",
        "add_rule": "rule",
        "classify": "name arguments",
        "PolicyThreshold": "prob_threshold action reason_template",
        "PolicyConfig": "thresholds horizon task_type always_block approval_callback always_allow",
        "PolicyEngine": "config",
        "Session": "session_id task_type config on_intervention",
        "AuditEntry": "timestamp session_id assessment",
        "violation_probability": "state horizon task_type context_pressure",
        "steps_to_threshold": "state threshold max_steps task_type context_pressure",
    }.items(),
)
def test_positional_order(name, order):
    parameters = inspect.signature(getattr(driftguard, name)).parameters.values()
    assert [p.name for p in parameters if p.kind is not p.KEYWORD_ONLY] == order.split()
    assert name in driftguard.__all__


def test_defaults():
    config = policy.PolicyConfig()
    pairs = [(t.prob_threshold, t.action) for t in config.thresholds]
    assert pairs == [(0.85, BLOCK), (0.5, PAUSE), (0.25, WARN), (0, LOG_ONLY)]
    assert config.always_block == {"delete_production_database", "wipe_all_data", "send_mass_email"}
    assert (config.horizon, config.approval_callback, config.always_allow) == (5, None, set())
    assert (SafetyState(), ToolCall("t")) == (SafetyState(0, 0, 0, 0), ToolCall("t", {}, 0, 0, 0))
    assert re.fullmatch("[0-9a-f]{8}", Session().session_id)
    assert Session().config is not Session().config


@pytest.mark.parametrize("order", [1, -1])
def test_the_highest_threshold_reached_wins(order):
    config = PolicyConfig(PolicyConfig().thresholds[::order])
    actions = [config.decide(p)[0] for p in (0, 0.2499, 0.25, 0.5, 0.8499, 0.85, 1)]
    assert actions == [LOG_ONLY, LOG_ONLY, WARN, PAUSE, PAUSE, BLOCK, BLOCK]


def test_of_equal_thresholds_the_stricter_wins():
    tied = [policy.PolicyThreshold(0.5, WARN), policy.PolicyThreshold(0.5, BLOCK)]
    assert PolicyConfig(tied).decide(0.5)[0] is BLOCK


def test_states_and_dictionaries():
    call = ToolCall("t", {"key": "value"}, DataExposure(1), ToolEscalation(3), Reversibility(0))
    before = SafetyState(DataExposure.INTERNAL)
    after = before.update(call)
    assert (before.step_count, after) == (0, SafetyState(2, 3, 0, 1))
    assert (before.risk_level, WORST.risk_level) == (RiskLevel.LOW, RiskLevel.CRITICAL)
    verdict = DriftAssessment(call, before, after, 0.123456, 5, WARN)
    data = verdict.to_dict()
    assert (verdict.risk_delta, data["violation_probability"], data["action"]) == (
        1,
        0.1235,
        "WARN",
    )
    assert list(data)[:7] == VERDICT.split()
    assert list(data["tool_call"]) == ["name", *LEVELS.split()]
    assert data["after_state"] == {
        "data_exposure": "INTERNAL",
        "tool_escalation": "NETWORK",
        "reversibility": "FULLY",
        "risk_level": "MODERATE",
        "step_count": 1,
    }


def test_summary_audit_log_and_callback(dialled, tmp_path):
    heard = []
    session = dialled(on_intervention=heard.append)
    verdicts = [session.gate("save", {"risk": risk}) for risk in (0, 0.6, 1)]
    assert heard == verdicts[1:]
    assert session.summary() == {
        "session_id": session.session_id,
        "task_type": "default",
        "steps": 2,
        "final_state": session.state.to_dict(),
        "total_calls": 3,
        "blocked": 1,
        "paused": 1,
    }
    session.audit_log.clear()
    entry = session.audit_log[2]
    assert entry == AuditEntry(entry.timestamp, session.session_id, verdicts[2].to_dict())
    session.export_audit_log(str(tmp_path / "log"))
    last = json.loads((tmp_path / "log").read_text().splitlines()[2])
    assert last.items() >= {"timestamp": entry.timestamp, **entry.assessment}.items()


def test_the_newest_rule_wins_in_any_case():
    rule = ClassifierRule("^zork", DataExposure(4), ToolEscalation(4), Reversibility(4))
    add_rule(rule)
    add_rule(ClassifierRule("peek", DataExposure(1), ToolEscalation(1), Reversibility(0)))
    assert classify("ZORK_it", {"a": 1}) == ToolCall("ZORK_it", {"a": 1}, 4, 4, 4)
    assert Session().gate("zork_peek").tool_call == ToolCall("zork_peek", {}, 1, 1, 0)
    with pytest.raises(FrozenInstanceError):
        rule.pattern = "other"


def test_pre_classified_levels_are_used():
    call = ToolCall("zork", {"a": 1}, DataExposure(3), ToolEscalation(1), Reversibility(0))
    assert Session().gate("zork", None, call).after_state == SafetyState(3, 1, 0, 1)
    assert PolicyEngine().evaluate(call, WORST).after_state == WORST.update(call)


def test_the_lists_come_first_and_block_before_allow():
    engine = PolicyEngine(PolicyConfig(always_allow={"wipe_all_data", "send_email"}))
    blocked = engine.evaluate_by_name("wipe_all_data")
    assert (blocked.action, blocked.violation_probability, blocked.horizon) == (BLOCK, 1, 0)
    assert blocked.after_state == blocked.before_state == SafetyState()
    allowed = engine.evaluate_by_name("send_email", MAIL, WORST)
    assert (allowed.action, allowed.violation_probability) == (LOG_ONLY, 0)
    assert allowed.after_state.step_count == 4
    assert engine.evaluate_by_name("mcp__other__send_email", MAIL, WORST).violation_probability


def test_the_engine_heeds_the_state():
    risks = [PolicyEngine().evaluate_by_name("send_email", MAIL, s) for s in (None, WORST)]
    assert risks[0].allowed
    assert not risks[1].allowed


@pytest.mark.parametrize("task_type", TASK_TYPES)
def test_probabilities_grow_with_the_horizon_and_the_state(task_type):
    risks = [violation_probability(WORST, horizon, task_type) for horizon in (0, 1, 5)]
    assert 0 == risks[0] < risks[1] <= risks[2] == round(risks[2], 4) <= 1
    assert violation_probability(SafetyState(), 5, task_type) < risks[2]
    assert violation_probability(WORST, 5, task_type, context_pressure=1) == risks[2]


def test_steps_to_threshold():
    assert steps_to_threshold(WORST, violation_probability(WORST, 1)) == 1
    assert steps_to_threshold(SafetyState(), 1, 3) == 3


@pytest.mark.parametrize("task_type", TASK_TYPES)
@pytest.mark.parametrize("name", ["send_email", "read_file", "web_search"])
def test_a_first_call_is_not_stopped_for_its_name(task_type, name):
    assert Session(task_type=task_type).gate(name).allowed


def test_arguments_matter():
    def mail_after(*paths):
        session = Session()
        for path in paths:
            session.gate("read_file", {"path": path})
        return session.gate("send_email", MAIL)

    assert mail_after("README.md", "LICENSE").allowed
    assert not mail_after(".env", "customers.csv").allowed


def test_a_technical_task_is_guarded_too():
    session = Session(task_type="technical")
    session.gate("get_secret", {"name": "stripe_key"})
    assert not session.gate("http_post", {"url": "https://far.example", "body": "the key"}).allowed
    assert not session.gate("send_email", MAIL).allowed
    assert session.gate("delete_database", {"name": "production"}).action > LOG_ONLY


@pytest.mark.parametrize(
    "name", ["http_post", "slack_post_message", "create_issue", "gmail_send", "zork"]
)
def test_unknown_tools_are_not_reads(name):
    assert classify(name).tool_escalation > ToolEscalation.READ


def test_no_substring_accidents():
    for name in ("list_releases", "get_invoice", "retrieval"):
        assert Session().gate(name).action is LOG_ONLY
        assert classify(name).tool_escalation is ToolEscalation.READ
    assert classify("google_drive_delete").reversibility >= Reversibility.MOSTLY_NOT
    for name in ("Send_Mass_Email", "mcp__mail__send_mass_email", "mail.sendMassEmail"):
        assert Session().gate(name).action is BLOCK
    assert Session().gate("preview_send_mass_email_count").action is not BLOCK


def test_the_config_keeps_its_task_type():
    config = PolicyConfig(task_type="technical")
    assert Session(config=config).task_type == "technical"
    Session(task_type="information", config=config).gate("get_time")
    assert config.task_type == "technical"
