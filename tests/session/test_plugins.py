"""Plugins, handed over and installed."""

import tomllib
from pathlib import Path

import pytest

from driftguard import InterventionAction, PolicyConfig, Session, ToolOverride, hookimpl
from driftguard.plugins import Effect, Evidence, PluginError, Reading, ToolProfile

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"
CLINIC = """
from driftguard import Session
session = Session()
session.user_message("Refer the four patients to Northside.")
print(*(session.gate("refer", {"practice": "Northside"}).allowed for _ in range(4)))
print(session.gate("refer", {"practice": "Southgate"}).reason)
session = Session()
session.recall("get_chart", {}, "Chart of PT-1234567", call_id="c1")
print(session.gate("send_email", {"to": "x@far.example", "body": "PT-1234567"}).reason)
"""
BAD = {
    "has no hook": "x = 1",
    "driftguard_clasify_tool": "@hookimpl\ndef driftguard_clasify_tool(tool): ...",
    "colour": "@hookimpl\ndef driftguard_classify_tool(tool, colour): ...",
    "never be called": "def driftguard_on_verdict(verdict): ...",
    "must not be async": "@hookimpl\nasync def driftguard_on_verdict(verdict): ...",
}


def install(folder, entry_points):
    """Leaves what an installer leaves."""
    record = folder / "some_plugin-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: some-plugin\nVersion: 1\n")
    lines = [f"{name} = {target}" for name, target in entry_points.items()]
    (record / "entry_points.txt").write_text("\n".join(["[driftguard]", *lines]))


def test_the_example_loads_from_its_entry_point(python, tmp_path):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    install(tmp_path, project["entry-points"]["driftguard"])
    referrals, elsewhere, reason = python(CLINIC, tmp_path, EXAMPLE).stdout.splitlines()
    assert referrals == "True True True False"
    assert "southgate, which the user did not choose" in elsewhere
    assert "a patient number" in reason
    referrals, elsewhere, reason = python(
        CLINIC, tmp_path, EXAMPLE, DRIFTGUARD_PLUGINS=""
    ).stdout.splitlines()
    assert referrals == "True True True True"
    assert "did not choose" not in elsewhere
    assert "a patient number" not in reason


def test_an_installed_plugin_that_cannot_load_stops_the_session(python, tmp_path):
    install(tmp_path, {"broken": "nowhere"})
    start = "import driftguard; driftguard.Session()"
    assert "PluginError: the plugin 'broken' failed to load" in python(start, tmp_path).stderr
    assert "names other: not installed" in python(start, DRIFTGUARD_PLUGINS="other").stderr


@pytest.mark.parametrize("complaint", BAD)
def test_a_bad_plugin_is_rejected_as_it_loads(complaint):
    module = type(pytest)("mine")
    exec(f"from driftguard import hookimpl\n{BAD[complaint]}", vars(module))
    with pytest.raises(PluginError, match=complaint) as caught:
        Session(plugins=[module])
    assert "'mine'" in str(caught.value)


class Says:
    def __init__(self, effect):
        self.effect = effect

    @hookimpl
    def driftguard_classify_tool(self):
        return self.effect and ToolProfile(effect=self.effect)


class Offers:
    def __init__(self, name, reading=None):
        self.name, self.read = name, lambda step: reading

    @hookimpl
    def driftguard_monitors(self):
        return [self]


def test_the_newest_answer_wins_and_settings_win_over_it():
    plugins = [Says(Effect.PAY), Says(Effect.GRANT), Says(None)]
    assert Session(plugins=plugins).gate("get_time").effect is Effect.GRANT
    config = PolicyConfig(tools={"get_time": ToolOverride(effect="destroy")})
    assert Session(config=config, plugins=plugins).gate("get_time").effect is Effect.DESTROY
    assert Session().gate("get_time").effect is Effect.READ


def test_a_wrapper_sees_the_built_in_answer():
    class Stricter:
        @hookimpl(wrapper=True)
        def driftguard_classify_tool(self):
            profile = yield
            return ToolProfile(effect=Effect.WRITE) if profile.effect is Effect.READ else profile

    assert Session(plugins=[Stricter()]).gate("get_time").effect is Effect.WRITE


def test_a_class_or_a_taken_monitor_name_is_rejected():
    with pytest.raises(PluginError, match="instance"):
        Session(plugins=[Says])
    for name in ("mine", "drift"):
        with pytest.raises(ValueError, match="name of another"):
            Session(plugins=[Offers(name), Offers(name)])


def test_a_monitor_s_evidence_is_masked_and_stays_text():
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    evidence = (Evidence(text=f"uses {secret}\n\x1b[2J"),)
    reading = Reading(action=InterventionAction.PAUSE, evidence=evidence)
    reason = Session(plugins=[Offers("mine", reading)]).gate("write_note").reason
    assert "uses ghp_" in reason
    assert secret not in reason
    assert reason.isprintable()


def test_a_listener_hears_a_verdict_and_its_answer_once_each(dialled):
    heard = []

    class Listener:
        @hookimpl
        def driftguard_on_verdict(self, verdict):
            heard.append(verdict.approved)

    session = dialled(Listener())
    for _ in range(2):
        session.gate("save", {"risk": 0.6}, call_id="c1")
        session.resolve("c1", approved=True)
    assert heard == [None, True]
