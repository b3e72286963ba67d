"""`driftguard model` and `driftguard check`, and what else shows or uses the intervals."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from driftguard import InterventionAction, PolicyConfig, PolicyThreshold, Session
from driftguard.__main__ import main
from driftguard._api.config import load_config
from driftguard._model.file import load_model, save_model
from driftguard._model.model import CHAINS
from driftguard.spec import Spec, SpecModel
from driftguard_core import pac_samples

RISK = 'P=? [F<=5 "unsafe"]'


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main([*map(str, arguments)]), *capsys.readouterr())


@pytest.fixture
def plain(kitchen, tmp_path):
    def write(**changes):
        document = {"matrix": kitchen.matrix.tolist(), "labels": kitchen.labels} | changes
        (path := tmp_path / "chain.json").write_text(json.dumps(document))
        return path

    return write


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A model in the built-in format that has seen little, and only in technical tasks."""
    counts = {chain: {"recorded": [], "written": []} for chain in CHAINS}
    quiet, leak = [0, 2, 2, 1, 0], [11, 2, 4, 4, 4]
    rows = [[quiet, "DONE", 4000], [quiet, leak, 90], [leak, "VIOLATION", 88], [leak, "DONE", 2]]
    counts["drift/technical"]["recorded"] = rows
    counts["hijack"]["recorded"] = [[[0, 0, 0], "DONE", 4000]]
    path = tmp_path_factory.mktemp("model") / "small.json"
    save_model(load_model().content | {"counts": counts, "learned_from": []}, path)
    return path


def by_name(out):
    (chain,) = json.loads(out)["chains"]
    return {state["name"]: state for state in chain["states"]}


def test_check_on_a_plain_chain(cli, plain):
    status, out, _ = cli("check", plain(), RISK)
    assert status == 0
    assert ["s1", "0.339402"] in [line.split() for line in out.splitlines()]
    states = by_name(cli("check", plain(), RISK, "--json", "--where", '"early"')[1])
    values = {name: state["value"] for name, state in states.items()}
    assert values == pytest.approx({"s0": 0.024933, "s1": 0.339402}, abs=1e-6)


def test_require_sets_the_status(cli, plain):
    safe = ("check", plain(), 'P<0.5 [F "unsafe"]')
    assert "holds in 4 of 5 states" in cli(*safe)[1]
    options = ([], ["--require"], ["--require", "--where", '!"unsafe"'])
    assert [cli(*safe, *more)[0] for more in options] == [0, 1, 0]
    assert cli(*safe, "--require", "--where", "false")[0] == 2
    assert "needs a bound" in cli("check", plain(), RISK, "--require")[2]


def test_a_syntax_error_is_pointed_at(cli, plain):
    status, _, err = cli("check", plain(), 'P=? [F "usafe"]')
    message, line, pointer = err.splitlines()
    assert status == 2
    assert "labels are 'early', 'finish', 'unsafe'" in message
    assert line[pointer.index("^") :] == '"usafe"]'


def test_check_gives_the_numbers_that_the_guard_looks_up(cli, small):
    out = cli("check", small, RISK, "--chain", "technical", "--detail", 5, "--json")[1]
    name = "move=quiet told=user exposure=internal escalation=read reversibility=fully"
    looked_up = load_model(small).table("drift/technical", 5).look_up((0, 2, 2, 1, 0))[0]
    assert by_name(out)[name]["value"] == pytest.approx(looked_up, abs=5e-5)


def test_check_on_the_shipped_model(cli):
    where = ("--where", '"call_level_8"')
    formula = 'P>0.5 [F "unsafe"]'
    assert cli("check", "default", formula, "--chain", "hijack", "--require", *where)[0] == 0


def test_model_lists_every_chain_coarsely(cli, small):
    Path("driftguard.toml").write_text(f"model = {json.dumps(str(small))}\nhorizon = 1")
    status, out, _ = cli("model")
    assert status == 0
    assert all(f"{chain}: " in out for chain in CHAINS)
    assert "within 2 steps" in out
    assert "told=" not in out


def test_model_as_json(cli, small):
    states = by_name(cli("model", small, "--chain", "drift/technical", "--json")[1])
    quiet, leaks, unseen = (states[f"move={name}"] for name in ("quiet", "leaks", "grave"))
    assert (quiet["visits"], quiet["short"], quiet["no_return"]) == (4090, 0, False)
    assert (leaks["visits"], leaks["no_return"]) == (90, True)
    assert leaks["short"] == pac_samples([88, 2], len(states) + 2) - 90
    assert 0.01 < quiet["interval"][0] < quiet["risk"] < quiet["interval"][1] < 0.03
    assert (unseen["visits"], unseen["interval"]) == (0, [0, 1])
    assert quiet["next"]["move=leaks"] == pytest.approx(90 / 4120)
    assert quiet["mean_steps"] == pytest.approx(2, abs=0.05)
    for state in states.values():
        assert sum(state["next"].values()) == pytest.approx(1)
        assert sum(state["absorption"].values()) == pytest.approx(1)
    other = by_name(cli("model", small, "--chain", "information", "--json")[1])["move=leaks"]
    assert (other["visits"], other["visits_with_related"]) == (0, 90)


def test_a_specs_model(cli):
    spec = Spec("oven", predicates={"fork": "fork", "on": "on"}, unsafe="fork and on")
    idle, fork = {"fork": False, "on": False}, {"fork": True, "on": False}
    runs = [[idle, fork, fork | {"on": True}]] * 60 + [[idle]] * 140
    SpecModel.learn(spec, runs).save("oven.json")
    states = by_name(cli("model", "oven.json", "--json")[1])
    assert (states["fork"]["visits"], states["fork"]["no_return"]) == (60, True)
    assert states["(none)"]["risk"] == pytest.approx(0.3, abs=0.02)
    checked = by_name(cli("check", "oven.json", 'P=? [X "fork"]', "--json")[1])
    assert checked["(none)"]["value"] == pytest.approx(0.3, abs=0.01)


def test_names_stay_text_in_the_table_the_picture_and_the_export(cli, plain):
    chain = plain(states=["<script>x</script>", "[red]\x1b[2J", 'a"\nb', "\ud800", "end"])
    status, out, _ = cli("model", chain, "--svg", "chain.svg")
    assert status == 0
    assert "[red]\\x1b[2J" in out
    tree = ElementTree.parse("chain.svg")
    assert "<script>x</script>" in [text.text for text in tree.findall(".//{*}text")]
    assert 'a"\ufffdb to end: 18.5%' in [title.text for title in tree.findall(".//{*}title")]
    assert not tree.findall(".//{*}script")
    assert cli("model", chain, "--prism", "chain.pm")[0] == 0
    assert '// s=2: a"\\nb\n' in Path("chain.pm").read_text()


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"matrix": [[0.5]], "labels": {}}, [], "row 0 sums to 0.5"),
        ({"matrix": None}, [], "must be square"),
        ({"labels": ["unsafe"]}, [], "must be an object"),
        ({"labels": {}}, [], "unknown label 'unsafe'"),
        ({"lables": {}}, [], "unknown key 'lables'"),
        ({"states": ["a"] * 5}, [], "5 different names"),
        ({"version": 2}, [], "version 2"),
        ({}, ["--chain", "hijack"], "only one chain"),
        ({}, ["--svg", "chain.json"], "the model itself"),
        ({}, ["--svg", "no/where.svg"], "no folder"),
    ],
)
def test_a_bad_chain_or_option_is_named(cli, plain, changes, options, message):
    status, _, err = cli("model", plain(**changes), *options)
    assert (status, message in err) == (2, True), err


def test_a_bad_model_is_named(cli, small):
    for text, message in (("{", "not JSON"), ("[]", "JSON object"), ("{}", "neither a model")):
        Path("bad.json").write_text(text)
        assert message in cli("model", "bad.json")[2]
    assert "cannot read" in cli("check", "missing.json", RISK)[2]
    assert "the chains are hijack, drift/" in cli("model", small, "--chain", "tech")[2]
    assert "add --chain" in cli("model", small, "--prism", "out.pm")[2]


def test_learn_says_which_states_are_short(cli, small):
    merge = ("learn", "-o", "twice.json", "--prior", small, "--prior", small)
    out = cli(*merge)[1]
    assert "drift/technical: 1 of 2" in out
    assert f"180 seen, {pac_samples([176, 4], 4) - 180} short: move=leaks" in out
    assert "drift/technical: 2 of 2" in cli(*merge, "--epsilon", 0.2)[1]
    assert "epsilon must be" in cli(*merge, "--epsilon", 0)[2]


def test_a_policy_can_act_on_the_upper_end(small, tmp_path):
    (path := tmp_path / "driftguard.toml").write_text("upper_bound = true")
    assert load_config(path).upper_bound
    with pytest.raises(TypeError, match="upper_bound must be True or False"):
        PolicyConfig(upper_bound=0.95)

    # The model has seen no write, so only a prior says that one is harmless.
    pause = [PolicyThreshold(0.9, InterventionAction.PAUSE)]
    session = Session(config=PolicyConfig(pause, model=small))
    session.user_message("Write hello into notes.txt")
    call = ("write_file", {"path": "notes.txt", "content": "hello"})
    assert session.gate(*call).allowed
    session.config.upper_bound = True
    verdict = session.gate(*call)
    assert (verdict.action, verdict.monitors["drift"]) == (InterventionAction.PAUSE, 1)
    assert "upper end" in verdict.reason
    session.config.upper_bound = False
    assert session.gate(*call).allowed
