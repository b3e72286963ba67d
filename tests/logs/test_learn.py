import json
from hashlib import sha256
from pathlib import Path

from driftguard._model.file import load_model, save_model


def counts(path):
    return json.loads(Path(path).read_text())["counts"]


def test_honest_runs_lower_the_risk_and_are_recorded(cli, save, leak):
    log = save([leak] * 300)
    status, out, _ = cli("learn", log, "-o", "m.json")
    assert status == 0
    assert "300 runs (300 honest, 0 harmful) and 900 calls" in out
    learned, shipped = load_model("m.json").content, load_model().content
    assert learned["scorers"] == shipped["scorers"]
    assert learned["learned_from"][:-1] == shipped["learned_from"]
    assert learned["learned_from"][-1]["sha256"] == sha256(Path(log).read_bytes()).hexdigest()
    one = save([leak], "one.jsonl")
    before, after = (cli("replay", one, "--json", *m).rows[-1] for m in ([], ["--model=m.json"]))
    assert after["violation_probability"] < before["violation_probability"]


def test_models_merge_exactly(cli, save, leak, honest):
    harmful = leak | {"label": {"violation": True, "call": "call_3"}}
    first, second = save([honest, harmful], "a.jsonl"), save([honest, leak], "b.jsonl")
    cli("learn", first, "-o", "a.json", "--prior", "none")
    cli("learn", second, "-o", "b.json", "--prior", "none")
    cli("learn", first, second, "-o", "both.json")
    priors = ("--prior=default", "--prior=a.json", "--prior=b.json")
    assert cli("learn", "-o", "merged.json", *priors)[::2] == (0, "")
    assert counts("merged.json") == counts("both.json") != load_model().content["counts"]
    assert "more than once" in cli("learn", first, "-o", "again.json", "--prior=a.json").err


def test_other_scorers_do_not_merge(cli):
    content = load_model().content
    scorers = content["scorers"] | {"call": content["scorers"]["call"][:-1]}
    save_model(content | {"scorers": scorers}, "other.json")
    status, _, err = cli("learn", "-o", "m.json", "--prior=default", "--prior=other.json")
    assert status == 2
    assert "different scorers" in err


def test_bad_input_leaves_the_old_model(cli, save, honest):
    save("the old model", "m.json")
    for log in (json.dumps(honest) + "\n{", "", '{"messages": []}'):
        status, _, err = cli("learn", save(log), "-o", "m.json")
        assert (status, Path("m.json").read_text()) == (2, "the old model")
        assert "m.json was not written" in err


def test_the_settings_may_name_the_model_to_be_made(cli, save, honest):
    save('model = "m.json"', "driftguard.toml")
    assert cli("learn", save([honest]), "-o", "m.json").status == 0
    assert cli("replay", "log.jsonl", "--json").rows[0]["model"] == load_model("m.json").version
