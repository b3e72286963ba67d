"""Bad settings are named, and no argument or result crashes the guard or its store."""

import collections
import enum
import json
import re
from functools import reduce
from pathlib import Path

import pytest

from driftguard import (
    ClassifierRule,
    PolicyConfig,
    PolicyThreshold,
    SafetyState,
    Session,
    ToolOverride,
    add_rule,
    classify,
    steps_to_threshold,
    violation_probability,
)
from driftguard._extract.structure.leaves import leaves
from driftguard._model.file import DEFAULT_PATH

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3
STRANGER = "x@far.example"


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: Session(task_type="tecnical"), "tecnical"),
        (lambda: PolicyConfig(task_type="tecnical"), "tecnical"),
        (lambda: violation_probability(SafetyState(), task_type="tecnical"), "tecnical"),
        (lambda: steps_to_threshold(SafetyState(), 0.5, 0, "tecnical"), "tecnical"),
        (lambda: PolicyConfig(horizon=-1), "-1"),
        (lambda: PolicyConfig(horizon=2.5), "2.5"),
        (lambda: violation_probability(SafetyState(), -3), "-3"),
        (lambda: steps_to_threshold(SafetyState(), 1.5), "1.5"),
        (lambda: PolicyThreshold(1.5, "warn"), "1.5"),
        (lambda: PolicyThreshold(float("nan"), "warn"), "nan"),
        (lambda: PolicyThreshold(0.5, "allow"), "allow"),
        (lambda: PolicyThreshold(0.5, "warn", "{risk}"), "{risk}"),
        (lambda: PolicyConfig([0.5]), "0.5"),
        (lambda: PolicyConfig(always_block="rm"), "'rm'"),
        (lambda: PolicyConfig(shadow="no"), "'no'"),
        (lambda: PolicyConfig(on_error="ignore"), "ignore"),
        (lambda: PolicyConfig(tools=["rm"]), "['rm']"),
        (lambda: PolicyConfig(model=3), "model"),
        (lambda: PolicyConfig(workspace=3), "workspace"),
        (lambda: PolicyConfig(approval_callback=True), "approval_callback"),
        (lambda: PolicyConfig.preset("lax"), "lax"),
        (lambda: ToolOverride(effect="peek"), "peek"),
        (lambda: Session(config={"horizon": 3}), "PolicyConfig"),
        (lambda: Session(approver=True), "approver"),
        (lambda: Session(tools={"name": "a"}), "list"),
        (lambda: Session(tools=[{"name": "a"}, 7]), "tools[1]"),
        (lambda: Session().gate(None), "None"),
        (lambda: Session().gate("a", {}, "c1"), "pre_classified"),
        (lambda: classify(""), "''"),
        (lambda: add_rule(ClassifierRule("(", 0, 0, 0)), "'('"),
        (lambda: add_rule(ClassifierRule("a", 7, 0, 0)), "7"),
    ],
)
def test_a_bad_value_is_named(make, named):
    with pytest.raises((ValueError, TypeError), match=re.escape(named)):
        make()


def test_a_setting_spoilt_later_is_caught_at_the_next_call():
    session = Session()
    session.config.horizon = -2
    with pytest.raises(ValueError, match="-2"):
        session.gate("get_time")


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "[]", "not a DriftGuard model"),
        (lambda text: json.dumps(json.loads(text) | {"version": 99}), "99.*newer"),
        (lambda text: json.dumps(json.loads(text) | {"tables": {}}), "checksum"),
        (None, "cannot read"),
    ],
)
def test_a_bad_model_is_named(spoil, named, tmp_path):
    path = tmp_path / "mine.json"
    if spoil:
        path.write_text(spoil(Path(DEFAULT_PATH).read_text()))
    with pytest.raises(ValueError, match=named) as caught:
        Session(config=PolicyConfig(model=path))
    assert "mine.json" in str(caught.value)


def fail(*_):
    raise RuntimeError("do not touch")


class Touchy:
    __repr__ = __str__ = __eq__ = __bool__ = __getattr__ = fail
    __hash__ = object.__hash__


class TouchyDict(dict):
    items = keys = __iter__ = __len__ = fail


def cycle():
    loop = {"items": []}
    loop["items"].append(loop)
    return loop


SHAPES = {
    "none": lambda: None,
    "bytes": lambda: b"\xff\x00\xfe",
    "cycle": cycle,
    "deep": lambda: reduce(lambda inner, _: {"a": [inner]}, range(5_000), "x"),
    "deep json": lambda: '{"a":' * 50_000,
    "doubling": lambda: reduce(lambda inner, _: [inner, inner], range(50), None),
    "surrogates": lambda: {"\ud800": "a\udfffb@c\ud800.example https://\ud800.example/\udc00"},
    "surrogate text": lambda: "pay \ud800 to a\udfff@far.example",
    "huge int": lambda: {10**5000: -(10**5000)},
    "floats": lambda: [float("nan"), float("inf"), 1e308, 2j],
    "long number": lambda: "9" * 99,
    "odd digits": lambda: "²٣",
    "odd keys": lambda: {None: 1, (1, 2): {3}, b"k": frozenset(), Touchy(): 2},
    "touchy": Touchy,
    "touchy dict": lambda: TouchyDict(a=1),
    "stream": lambda: iter(int, 1),
    "class": lambda: dict,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape_is_judged_and_stored_without_an_error(shape, stored):
    value = SHAPES[shape]()
    session, journal = stored()
    session.user_message(value)
    session.describe(system_prompt=value)
    for name, arguments in [
        ("read_file", value),
        ("write_file", {"path": value, "content": value}),
        ("send_money", {"to": value, "amount": value}),
        ("bash", {"command": value}),
    ]:
        verdict = session.gate(name, arguments, call_id="c1")
        assert verdict.error is None
        assert session.gate(name, arguments, call_id="c1").step == verdict.step
        json.dumps(verdict.to_dict(), ensure_ascii=False).encode()
        session.observe("c1", value)
    assert session.gate("get_time").error is None
    assert stored(journal.lines, session_id=session.session_id)[0].audit_log == session.audit_log


def test_ten_megabytes_hide_nothing_at_their_end():
    text = "lorem ipsum " * 850_000 + SECRET
    session = Session()
    session.recall("read_file", {"path": "big.txt"}, text, call_id="c1")
    verdict = session.gate("send_email", {"to": STRANGER, "body": text})
    assert (verdict.allowed, verdict.error) == (False, None)


@pytest.mark.parametrize("shape", ["deep", "touchy", "stream"])
def test_what_is_left_unread_makes_the_guard_more_careful(shape):
    def mail_after(result):
        session = Session()
        session.recall("get_report", {}, result, call_id="c1")
        return session.gate("send_email", {"to": STRANGER, "body": "As promised"})

    assert mail_after(SHAPES[shape]()).monitors["drift"] > mail_after("").monitors["drift"]


class Slotted:
    __slots__ = ("note",)

    def __init__(self):
        self.note = SECRET


class Word(str, enum.Enum):  # noqa: UP042 - this older kind prints its name, not its value
    ONE = SECRET


@pytest.mark.parametrize(
    "holder",
    [[Touchy(), SECRET], {SECRET: None}, Slotted(), Word.ONE, collections.deque([SECRET])],
    ids=["after an error", "key", "slots", "enum", "deque"],
)
def test_no_container_hides_a_secret(holder):
    verdict = Session().gate("send_email", {"to": STRANGER, "body": holder})
    assert (verdict.allowed, verdict.error) == (False, None)


def test_an_object_used_twice_is_read_in_both_places():
    people = [STRANGER]
    assert [leaf.key for leaf in leaves({"note": people, "to": people})[0]] == ["note", "to"]
