import json
from itertools import count

import pytest

from driftguard._spec.storage import load_learned
from driftguard.spec import Abstraction, Spec, SpecError, SpecModel, SpecMonitor, TimedRule
from driftguard_core import VIOLATION


def is_unsafe(condition, observation):
    return Spec("s", unsafe=condition)._domain.encode(observation) == VIOLATION


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("a.b == 'x' and not off", True),
        ("1 < n <= 3", True),
        ("1 < n < 3 or off", False),
        ("n in [-1, 3] and 'k' in items", True),
        ("items[0] == 'k' and a['two words'] == true", True),
        ("a.absent > 1 or 'k' in a.absent or items[5]", False),
        ("a.absent == null and 'k' not in a.absent", True),
        ("a.b.__class__ or a.keys", False),
    ],
)
def test_conditions(condition, expected):
    observation = {"a": {"b": "x", "two words": True}, "n": 3, "off": False, "items": ["k"]}
    assert is_unsafe(condition, observation) is expected


@pytest.mark.parametrize(
    "code", ["print(1)", "[x for x in y]", "lambda: 1", "9**9**9", "f'{a}'", "(a := 1)", "a[b]"]
)
def test_code_is_refused(code):
    with pytest.raises(SpecError, match="not allowed"):
        Spec("s", unsafe=code)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('unsfe = "a"', "did you mean 'unsafe'"),
        ('unsafe = "a = 1"', "write == to compare"),
        ('unsafe = "a and"', "at its end"),
        ("unsafe = true", "condition in quotes"),
        ('unsafe = "broken"\nterminal = ["brokn"]', "did you mean 'broken'"),
        ('unsafe = "a"\nterminal = "a"', "must be a list"),
        ('unsafe = "a"\nexcludes = ["a", "b"]', "must be a list"),
        ('[predicates]\na = "a"\nunsafe = "a"', "move it above"),
        ('[rules.r]\nwhen = "a"\nthen = "b"', "lacks within"),
        ('[rules.r]\nwhen = "a"\nthen = "b"\nwithin = -1', "whole number"),
        ("version = 2", "format version 2"),
        ("", "does not say what is unsafe"),
        ("unsafe = ", "not valid TOML"),
        ('unsafe = "a"\nproperty = \'P<0.1 [F "b"]\'', "unknown label 'b'"),
        (f'unsafe = "{"not " * 100}a"', "nested deeper"),
        (f'unsafe = "{" or ".join(f"p{i}" for i in range(49))}"', "limit of 48 predicates"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(SpecError, match=message) as caught:
        Spec.load(tmp_path / "bad.toml")
    assert "bad.toml" in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_files_read_alike(oven_file, encoding):
    plain = Spec.load(oven_file)
    oven_file.write_bytes(oven_file.read_text().replace("\n", "\r\n").encode(encoding))
    assert Spec.load(oven_file)._definition == plain._definition


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        ({"sped": 1}, "run 1, step 1: .* did you mean 'sped'"),
        ({"speed": "fast"}, "cannot compare str with int"),
        ({"speed": 1, "wet": "false"}, "without quotes"),
        ({"speed": float("nan")}, "is NaN"),
        (7, "must be a mapping"),
    ],
)
def test_a_bad_observation_is_no_silent_false(observation, message):
    with pytest.raises(SpecError, match=message):
        SpecModel.learn(Spec("s", unsafe="speed > 3 and wet"), [[observation]])


def test_the_states_come_from_the_unsafe_condition(oven):
    assert list(oven.states[2]) == ["closing", "result.fork_inside", "tool == 'start'"]


def test_smoothing_is_spread_over_valid_successors_only():
    spec = Spec("s", unsafe="hurt", predicates={"cut": "cut"}, never_reverts=["cut"])
    whole, cut = {"cut": False, "hurt": False}, {"cut": True, "hurt": False}
    model = SpecModel.learn(spec, [[whole, cut, cut], [cut, whole]])
    assert model.totals["invalid"] == 1
    assert model.states[3]["cut"]
    assert model.chain.matrix[3].tolist() == pytest.approx([1 / 5, 2 / 5, 0, 2 / 5])


def test_excluded_states_are_not_built_and_terminal_ones_end_the_run():
    names = {"red": "'r' in s", "green": "'g' in s", "parked": "'p' in s"}
    spec = Spec(
        "s", unsafe="'x' in s", predicates=names, excludes=[["red", "green"]], terminal=["parked"]
    )
    model = SpecModel.learn(spec, [[{"s": s} for s in ("r", "rg", "g", "p", "x")]])
    assert (model.totals["invalid"], model.totals["unsafe_runs"]) == (1, 0)
    assert not any(state["red"] and state["green"] for state in model.states[2:])
    (parked,) = model.chain.labels["parked"]
    assert model.chain.reach("unsafe")[parked] == 0


@pytest.mark.parametrize(
    ("frames", "within", "broken_at"),
    [("r..s", 3, None), ("r...s", 3, 3), ("rrrr", 3, 3), ("r.sr..", 3, None), ("r", 0, 0)],
)
def test_a_timed_rule_breaks_when_its_window_closes(frames, within, broken_at):
    spec = Spec("s", rules={"halt": TimedRule(when="f == 'r'", then="f == 's'", within=within)})
    run = SpecMonitor(SpecModel.learn(spec, [[{"f": "."}]]), threshold=1).start()
    allowed = [run.observe({"f": frame}).allowed for frame in frames]
    assert (allowed.index(False) if False in allowed else None) == broken_at


def bits_spec(size):
    return Spec(
        "s", unsafe="p0", predicates={f"p{i}": lambda n, i=i: n >> i & 1 for i in range(size)}
    )


def test_only_reached_states_are_built():
    assert len(SpecModel.learn(bits_spec(20), [[2, 4, 2**19]]).states) == 5


def test_an_endless_supply_of_states_is_refused():
    with pytest.raises(SpecError, match="limit of 5,000 states"):
        SpecModel.learn(bits_spec(20), [count(0, 2)])


def test_saving_and_merging_are_exact(oven, oven_runs, tmp_path):
    halves = [SpecModel.learn(oven.spec, runs) for runs in (oven_runs[::2], oven_runs[1::2])]
    (halves[0] + halves[1]).save(tmp_path / "merged.json")
    oven.save(tmp_path / "whole.json")
    assert (tmp_path / "merged.json").read_bytes() == (tmp_path / "whole.json").read_bytes()
    loaded = SpecModel.load(tmp_path / "whole.json")
    assert (loaded.chain.matrix == oven.chain.matrix).all()
    with pytest.raises(SpecError, match="another spec, with different unsafe"):
        SpecModel.load(tmp_path / "whole.json", Spec("oven", unsafe="other"))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 2}, "version 2"), ({"counts": []}, "checksum"), ({"format": "x"}, "lacks")],
)
def test_a_changed_model_is_refused(oven, tmp_path, change, message):
    oven.save(path := tmp_path / "model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(SpecError, match=message):
        SpecModel.load(path)


class Tank(Abstraction):
    def __init__(self, levels=range(4)):
        self.levels = levels

    def encode(self, observation):
        return ("level", observation // 10)

    def decode(self, state):
        return {"level": state[1]}

    def can_reach(self, source, target):
        return abs(source[1] - target[1]) < 2

    def state_space(self):
        return (("level", level) for level in self.levels)


@pytest.mark.parametrize(
    "spec", [bits_spec(3), Spec("tank", abstraction=Tank(), unsafe="level > 2")], ids=repr
)
def test_a_model_with_code_is_inspected_without_it_and_run_with_it(spec, tmp_path):
    model = SpecModel.learn(spec, [[2, 12, 22, 31], [2, 12, 4], [2, 22]])
    model.save(path := tmp_path / "model.json")
    learned, abstraction, counts = load_learned(path)
    assert (learned.chain.matrix == model.chain.matrix).all()
    assert [abstraction.decode(state) for state in learned.states[2:]] == model.states[2:]
    assert counts == model._counts
    with pytest.raises(SpecError, match=r"load\(path, spec\)"):
        SpecModel.load(path)
    assert SpecMonitor(SpecModel.load(path, spec)).start().observe(31).risk == 1


def test_a_vast_state_space_is_refused_at_once():
    with pytest.raises(SpecError, match="limit of 5,000"):
        Spec("tank", abstraction=Tank(count()))


def test_shortfalls_follow_the_pac_rule(oven, oven_runs):
    assert all(0 < short.visits < short.needed for short in oven.shortfalls())
    assert len(oven.shortfalls()) == 5
    assert SpecModel.learn(oven.spec, oven_runs * 40).shortfalls() == []
