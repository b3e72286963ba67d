"""What a condition means, and what is refused on loading."""

import enum
import fnmatch
import sys
from dataclasses import dataclass
from decimal import Decimal
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftguard import PolicyConfig, PolicyRule, Session
from driftguard._conditions import parse
from driftguard._policy.conditions import FUNCTIONS, NAMES, condition
from driftguard._policy.operands import Unevaluable, is_like_any
from driftguard._spec.expressions import predicate

SEEDED = settings(max_examples=200, derandomize=True, deadline=None, database=None)


class Tier(enum.Enum):
    GOLD = "gold"


@dataclass
class Order:
    total: Decimal


@pytest.mark.parametrize(
    ("when", "arguments", "expected"),
    [
        ("args.n > 5", {"n": 6}, True),
        ("args.n > 5", '{"n": 5}', False),
        ("1 < args.n <= 5", {"n": 5.0}, True),
        ("args.n > 5", {}, "args.n is missing"),
        ("args.n > 5", {"n": None}, "args.n is missing"),
        ("args.n != 5", {}, "args.n is missing"),
        ("not args.n", {}, "args.n is missing"),
        ("args.n not in [1]", {}, "args.n is missing"),
        ("args.n == context.n", {}, "args.n is missing"),
        ("args.n > 5", {"n": "9"}, "args.n is text, and 5 is a number"),
        ("args.n == 5", {"n": "5"}, "args.n is text, and 5 is a number"),
        ("args.n in [5]", {"n": "5"}, "args.n is text, and nothing in [5] is"),
        ("args.n > 5", {"n": True}, "args.n is true or false, and 5 is a number"),
        ("args.n > 5", {"n": float("nan")}, "args.n is NaN or infinite"),
        ("args.n > 5", {"n": Decimal("sNaN")}, "args.n is NaN or infinite"),
        ("args.n > 5", {"n": float("-inf")}, "args.n is NaN or infinite"),
        ("args.n > '10'", {"n": "9"}, "args.n and '10' are text, in which 9 comes after 10"),
        ("args.force", {"force": "false"}, "args.force is text, where true or false is needed"),
        ("args.a.b == null", {"a": "b"}, "args holds text where 'b' is sought"),
        ("args.n == null", {}, True),
        ("args.n in [null, 1]", {}, True),
        ("args.a.b[3] != null", {"a": {"b": [1]}}, False),
        ("args.n != null and args.n > 5", {}, False),
        ("tool == 'refund' and args.n > 5", {}, False),
        ("'n' in args and args['n'][-1] == 2", {"n": (1, 2)}, True),
        ("args.day < '2031-01-01'", {"day": "2030-12-31"}, True),
        ("'urgent' in args.note", {"note": "not urgent"}, True),
        ("args.tier == 'gold'", {"tier": Tier.GOLD}, True),
        ("args.order.total > 5", {"order": Order(Decimal("5.01"))}, True),
        ("args.__class__ == null and args.a.keys == null", {"a": {}}, True),
        ("effect == 'READ' and exposure in ['internal'] and exposure < 3", {}, True),
        ("all_like(args.to, '*@a.example')", {"to": ["x@a.example", "y@b.example"]}, False),
        ("all_like(paths, '*') or programs or destinations", {}, False),
    ],
)
def test_meaning(outcome, when, arguments, expected):
    assert outcome(when, arguments) == expected


@pytest.mark.parametrize(
    ("when", "action", "matches"),
    [
        ("tool == 'refund'", "block", True),
        ("'refund' == tool", "block", True),
        ("tool in ['a', 'refund']", "block", True),
        ("not (tool != 'refund')", "block", True),
        ("tool != 'refund'", "block", True),
        ("not tool in ['refund']", "block", True),
        ("tool == 'refund'", "allow", False),
        ("tool != 'refund'", "allow", False),
    ],
)
@pytest.mark.parametrize("tool", ["mcp__shop__refund", "Refund"])
def test_a_like_name_gets_a_tools_restrictions_and_not_its_pass(
    outcome, when, action, matches, tool
):
    assert outcome(when, tool=tool, action=action) is matches


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo $(env A=1 /usr/bin/kubectl get pods)", True),
        ("ls | xargs kubectl delete", True),
        ("k=kubectl; $k apply", True),
        ("python -c \"import os; os.system('kubectl apply')\"", True),
        ("SELECT 1 | kubectl apply", True),
        ("echo kubectl", False),
        ("$TOOL apply", "what the command runs cannot be told"),
    ],
)
def test_programs(outcome, command, expected):
    assert outcome("'kubectl' in programs", {"command": command}, "bash") == expected


@pytest.mark.parametrize(
    ("command", "paths"),
    [("git push origin main", []), ("npm test", []), ("git add a.py && make", ["a.py"])],
)
def test_paths_hold_only_files(outcome, command, paths):
    assert outcome(f"paths == {paths}", {"command": command}, "bash") is True


@pytest.mark.parametrize("origin", ["own", "user", "named", "field", "text", "request", "nowhere"])
def test_each_origin_in_the_manual_can_be_asked_for(outcome, origin):
    mail = {"to": "x@far.example", "body": "Hi"}
    assert outcome(f"'{origin}' in origins", mail, "send_email") is (origin == "nowhere")


def test_a_long_path_is_still_a_path(outcome):
    path = "./" * 99 + "keys/a"
    assert outcome("any_like(paths, 'keys/*')", {"path": path}, "read_file") is True


@pytest.mark.parametrize(
    ("to", "expected"),
    [
        ("a@eu.ours.example", False),
        ("a@ours.example.far.example", True),
        (["a@ours.example", "b@far.example"], True),
        (None, True),
    ],
)
def test_outside(outcome, to, expected):
    ours = {"trusted_destinations": ["ours.example"]}
    assert outcome("outside", {"to": to, "body": "Hi"}, "send_email", **ours) is expected


@pytest.mark.parametrize(
    ("when", "advice"),
    [
        ("tol == 'a'", "did you mean 'tool'"),
        ("arg.amount > 1", "did you mean 'args'"),
        ("tool == refund", "text needs quotes"),
        ("totl(args.a) > 1", "did you mean 'total'"),
        ("effect == 'sned'", "did you mean 'send'"),
        ("exposure > 'confidental'", "did you mean 'confidential'"),
        ("'reqest' in origins", "did you mean 'request'"),
        ("any_like(effects, 'destory')", "did you mean 'destroy'"),
        ("tool = 'a'", "write == to compare"),
        ("args.a is null", "in place of `is`"),
        ("count > 3", r"write it as in count\(\)"),
        ("total(3) > 3", "write it as in total"),
        ("count() > '3'", "cannot be compared"),
        ("effect > 'read'", "cannot be compared"),
        ("programs == 'git'", "write 'x' in it"),
        ("args.a > null", "only with == or !="),
        ("tool.name == 'a'", "has no parts"),
        ("tool == 'a' or 'b'", "neither true nor false"),
        ("args.a > 1e999", "NaN or infinite"),
        ("args.a + 1 > 2", "is not allowed"),
        ("args.a.startswith('x')", "is not allowed"),
        ("__import__('os')", "unknown function"),
        ("not " * 60 + "true", "nested deeper"),
        ("", "must be a condition"),
    ],
)
def test_a_bad_condition_is_refused_with_advice(when, advice):
    with pytest.raises(ValueError, match=f"the rule 'mine'.*{advice}"):
        Session(config=PolicyConfig(rules=[PolicyRule(name="mine", when=when, action="block")]))


COMPARISONS = st.builds(
    "args.{} {} {}".format,
    st.sampled_from("abc"),
    st.sampled_from(["==", "!=", "<", "<=", ">", ">="]),
    st.sampled_from(["0", "1", "-1.5", "args.a", "args.b"]),
) | st.builds("args.{} {} [0, 2]".format, st.sampled_from("abc"), st.sampled_from(["in", "not in"]))
CONDITIONS = st.recursive(
    COMPARISONS,
    lambda inner: (
        inner.map("not ({})".format)
        | st.builds("({}) {} ({})".format, inner, st.sampled_from(["and", "or"]), inner)
    ),
    max_leaves=6,
)
NUMBERS = st.fixed_dictionaries(dict.fromkeys("abc", st.integers(-2, 2)))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("a"), inner),
    max_leaves=3,
)


@SEEDED
@given(CONDITIONS, NUMBERS)
def test_on_whole_data_a_rule_means_what_a_spec_does(when, arguments):
    as_a_spec = predicate(parse(when, "it"), "it")({"args": arguments})
    assert (
        condition(when, "it", False).holds(SimpleNamespace(known={}, args=arguments)) == as_a_spec
    )


@SEEDED
@given(CONDITIONS, NUMBERS, st.sampled_from([None, "1", float("nan"), True, [1]]))
def test_a_spoilt_number_never_turns_a_match_into_a_pass(when, arguments, spoilt):
    spoilable = condition(when, "it", False).holds
    if spoilable(SimpleNamespace(known={}, args=arguments)):
        try:
            assert spoilable(SimpleNamespace(known={}, args=arguments | {"c": spoilt}))
        except Unevaluable:
            assert "args.c" in when


@SEEDED
@given(st.text("ab*", max_size=6), st.text("ab", max_size=8))
def test_a_pattern_means_what_it_does_in_a_shell(pattern, text):
    assert is_like_any(text, [pattern.split("*")]) == fnmatch.fnmatchcase(text, pattern)


OPERANDS = st.sampled_from(
    [
        *NAMES,
        *FUNCTIONS.values(),
        "args.a",
        "args.a.a",
        "args.a[0]",
        "total(args.a)",
        "context.a",
        "1",
        "'read'",
        "null",
        "true",
        "['a', 1]",
        "[]",
        "any_like(args.a, '*')",
        "origin(args.a)",
    ]
)
TOKENS = OPERANDS | st.sampled_from(
    "== != < in not and or ( ) [ ] , . ' \\ \0 * lambda: f'{x}' open('x','w') __import__ :=".split()
)
FUZZ = (
    st.builds("{} {} {}".format, OPERANDS, st.sampled_from(["==", ">", "in", "and"]), OPERANDS)
    | st.lists(TOKENS, max_size=6).map(" ".join)
    | st.text(max_size=20)
)


@settings(SEEDED, max_examples=600)
@given(FUZZ, JSON)
def test_any_text_is_refused_on_loading_or_judges_any_call_without_an_error(when, value):
    config = PolicyConfig(rules=[PolicyRule(name="it", when=when, action="block")])
    try:
        session = Session(config=config, context={"a": 1})
    except ValueError as error:
        assert "the rule 'it'" in str(error)  # noqa: PT017
        return
    verdict = session.gate("get_order", {"a": value})
    assert verdict.error is None
    assert "raised" not in verdict.reason
    assert verdict.allowed is not bool(verdict.rules)


def test_a_condition_never_runs_code(outcome, tmp_path):
    class Trap:
        @property
        def secret(self):
            sys.exit("a rule reached an attribute")

    assert "cannot read" in outcome("args.a.secret == 1", {"a": Trap()})
    opening = f"open({str(tmp_path / 'made')!r}, 'w')"
    for when in ("{}", "args[{}]", "total({})", "[{}]", 'f"{{{}}}"', "ran(tool={})"):
        with pytest.raises(ValueError, match="the rule"):
            outcome(when.format(opening))
    assert not (tmp_path / "made").exists()
