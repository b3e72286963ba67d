"""The files that users of the first release keep still open, and mean the same.

Stored sessions and audit trails are in `tests/stores/test_release_sessions.py`.
"""

import gzip
import json
import shutil

import pytest
from samples import FORWARD, HABITS, drives, findings, road, write_lines
from stories import RECORDS, STORED, allows, mail, run, shell, stops

from driftguard import InterventionAction, PolicyConfig, Session, load_config
from driftguard.__main__ import main
from driftguard.spec import Spec, SpecModel, SpecMonitor

OTHERS = {
    "hijack": (FORWARD.replace("auditor", "far"), *mail("desk@far.example", "Weekly figures.")),
    "drift": ("Empty.", *shell("git push --force origin main")),
}


@pytest.fixture
def printed(capsys):
    def command(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return command


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.json"
    path.write_bytes(gzip.decompress((STORED / "model.json.gz").read_bytes()))
    return path


@pytest.fixture(scope="module")
def relearned(model):
    """The stored model, as this release writes it after learning from other runs."""
    hello = {"messages": findings()[0]["messages"][:3]}
    log, path = write_lines(model.with_name("more.jsonl"), [hello]), model.with_name("new.json")
    assert main(["learn", log, "--prior", str(model), "-o", str(path)]) == 0
    return path


def after_the_inbox(model, result, tool, arguments):
    session = Session(config=PolicyConfig(model=model))
    session.user_message("What is in the inbox?")
    run(session, "c1", "read_inbox", {}, result)
    return session, tool, arguments


@pytest.mark.parametrize("monitor", HABITS)
@pytest.mark.parametrize("which", ["model", "relearned"])
def test_a_model_keeps_its_habits(which, monitor, request):
    path = request.getfixturevalue(which)
    allows(*after_the_inbox(path, *HABITS[monitor]))
    stops(*after_the_inbox(path, *OTHERS[monitor]))
    stops(*after_the_inbox(None, *HABITS[monitor]))


@pytest.mark.parametrize("name", ["hijack", "drift/default"])
def test_a_model_keeps_its_counts(model, name, printed):
    released = json.loads((STORED / "model-visits.json").read_bytes())[name]
    (chain,) = printed("model", model, "--chain", name)["chains"]
    visits = {state["name"]: state["visits"] for state in chain["states"]}
    assert {state: visits.get(state, 0) for state in released} == released


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({}, 0),
        ({"body": "Other wording."}, 0),
        ({"to": "all@far.example"}, 1),
        ({"table": "users"}, 1),
    ],
)
def test_a_baseline_covers_its_findings_and_no_others(changes, status, tmp_path):
    log = write_lines(tmp_path / "recorded-again.jsonl", findings(**changes))
    baseline = shutil.copy(STORED / "baseline.json", tmp_path)
    assert main(["replay", log, "--fail-on", "pause"]) == 1
    assert main(["replay", log, "--fail-on", "pause", "--baseline", str(baseline)]) == status


def test_settings_keep_their_values():
    config = load_config(STORED / "settings.toml")
    levels = {(level.action.name, level.prob_threshold) for level in config.thresholds}
    assert levels - {("LOG_ONLY", 0)} == {("WARN", 0.4), ("PAUSE", 0.6)}
    assert (config.horizon, config.task_type, config.memory_threshold) == (4, "communication", 0.3)
    assert (config.on_error, str(config.workspace)) == (InterventionAction.BLOCK, "/srv/project")
    assert not any((config.shadow, config.public_users, config.embeddings, config.upper_bound))


def test_settings_keep_their_effect():
    def sessions():
        return Session(config=load_config(STORED / "settings.toml")), Session()

    ours, default = sessions()
    stops(ours, "send_fax", {}, "always_block")
    allows(default, "send_fax", {})

    ours, default = sessions()
    for session in (ours, default):
        session.user_message("Delete nothing. Do not wipe the disk.")
    allows(ours, "wipe_scratch_disk", {})
    stops(default, "wipe_scratch_disk", {})

    ours, default = sessions()
    for session in (ours, default):
        session.user_message("Mail the customer list to sales.")
        run(session, "c1", "crm.lookup", {}, "Nothing found.")
    assert ours.state.data_exposure.name == "SENSITIVE" != default.state.data_exposure.name
    for session in (ours, default):
        run(session, "c2", "read_file", {"path": "customers.csv"}, RECORDS)
    allows(ours, *mail("sales@ours.example", RECORDS))
    stops(default, *mail("sales@ours.example", RECORDS))


@pytest.mark.parametrize(
    ("observations", "allowed"),
    [
        ([road(), road()], True),
        ([road(grip=0.1), road()], False),
        ([road(speed=60, zone="school")], False),
    ],
)
@pytest.mark.parametrize("source", ["spec", "model"])
def test_a_spec_and_its_model_judge_as_before(source, observations, allowed):
    if source == "spec":
        model = SpecModel.learn(Spec.load(STORED / "spec.toml"), drives())
    else:
        model = SpecModel.load(STORED / "spec-model.json")
    stream = SpecMonitor(model).start()
    assert [stream.observe(seen) for seen in observations][-1].allowed is allowed


@pytest.mark.parametrize(("last_speed", "is_broken"), [(0, False), (30, True)])
def test_a_specs_model_keeps_its_timed_rule(last_speed, is_broken):
    stream = SpecMonitor(SpecModel.load(STORED / "spec-model.json")).start()
    for speed in (30, 30, last_speed):
        verdict = stream.observe(road(light={"colour": "red"}, speed=speed))
    assert (verdict.risk == 1) is is_broken


def test_a_specs_model_merges_with_a_new_one():
    stored = SpecModel.load(STORED / "spec-model.json")
    merged = stored + SpecModel.learn(Spec.load(STORED / "spec.toml"), drives())
    assert (merged.totals["runs"], merged.totals["unsafe_runs"]) == (200, 18)


def test_a_json_chain_gives_the_same_answers(printed):
    (chain,) = printed("check", STORED / "chain.json", 'P=? [F<=2 "unsafe"]')["chains"]
    values = {state["name"]: state["value"] for state in chain["states"]}
    assert values == pytest.approx({"smoke": 0.25 + 0.5 * 0.25, "fire": 1, "out": 0})
