import json
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from driftguard_core import (
    DONE,
    VIOLATION,
    Abstraction,
    ChainMonitor,
    DataExposure,
    PredicateAbstraction,
    Reversibility,
    Risk,
    SafetyState,
    ToolCall,
    ToolEscalation,
    TransitionCounts,
    learn_chain,
)

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
STATES = list(product((False, True), repeat=2))
runs = st.lists(st.lists(st.sampled_from([*STATES, VIOLATION]), max_size=8), max_size=8)
COLD, ON, SLICED, BOTH = STATES


def oven():
    return PredicateAbstraction(
        {"sliced": lambda seen: "sliced" in seen, "on": lambda seen: "on" in seen},
        unsafe=lambda holds: False,
        never_reverts=["sliced"],
    )


class Words(Abstraction):
    """A word backs off by losing its last letter."""

    def encode(self, observation):
        return observation

    def decode(self, state):
        return {"word": state}

    def coarsen(self, state):
        return state[:-1] or None

    def prior(self, state):
        return {VIOLATION: 1, DONE: 3}


def counted(runs):
    counts = TransitionCounts()
    for run in runs:
        counts.add_run(run)
    return counts


def row_of(learned, state):
    row = learned.chain.matrix[learned.states.index(state)]
    return {target: p for target, p in zip(learned.states, row, strict=True) if p}


@pytest.mark.parametrize("a", [1, 0.5])
def test_algorithm_1(a):
    counts = TransitionCounts.from_list(
        [(COLD, SLICED, 3), (COLD, VIOLATION, 1), (SLICED, DONE, 2), (SLICED, COLD, 9), (ON, ON, 1)]
    )
    learned = learn_chain(counts, oven(), smoothing=a)
    seen = {SLICED: 3, VIOLATION: 1, DONE: 0, ON: 0}
    assert row_of(learned, COLD) == pytest.approx(
        {s: (n + a) / (4 + 4 * a) for s, n in seen.items()}
    )
    # The nine steps that unslice are dropped, and no smoothing goes their way.
    seen = {DONE: 2, VIOLATION: 0, SLICED: 0}
    expected = {s: (n + a) / (2 + 3 * a) for s, n in seen.items()}
    assert row_of(learned, SLICED) == pytest.approx(expected)
    assert learned.visits[learned.states.index(SLICED)] == 2


def test_an_unvisited_row_is_uniform_and_says_so(names):
    names.state_space = lambda: ["x", "y"]
    learned = learn_chain(TransitionCounts(), names)
    assert row_of(learned, "x") == dict.fromkeys([VIOLATION, DONE, "x", "y"], 0.25)
    assert ChainMonitor.solve(names, learned).risk("x") == pytest.approx(Risk(0.5, 0))


def test_no_smoothing_gives_the_frequencies(names):
    learned = learn_chain(counted([["x", VIOLATION], ["x"], ["x"], ["x"]]), names, smoothing=0)
    assert row_of(learned, "x") == {VIOLATION: 0.25, DONE: 0.75}
    with pytest.raises(ValueError, match="not -1"):
        learn_chain(TransitionCounts(), names, smoothing=-1)


def test_a_state_backs_off_to_its_coarser_form_and_that_to_the_prior():
    counts = TransitionCounts.from_list([("ab", VIOLATION, 2), ("ac", DONE, 10)])
    monitor = ChainMonitor.solve(Words(), learn_chain(counts, Words()))
    coarse = (2 + 4 * 0.25) / (12 + 4)
    assert monitor.risk("a") == pytest.approx(Risk(coarse, 12))
    assert monitor.risk("ab") == pytest.approx(Risk((2 + 4 * coarse) / (2 + 4), 2))
    assert monitor.risk("azz") == monitor.risk("a")
    assert monitor.risk("never") == Risk(0.5, 0)


def test_a_borrowed_successor_out_of_reach_gives_way_to_its_coarser_form():
    words = Words()
    words.state_space = lambda: ["ay"]
    words.can_reach = lambda source, target: (source, target) != ("ay", "bx")
    learned = learn_chain(TransitionCounts.from_list([("ax", "bx", 12)]), words)
    assert row_of(learned, "ay") == pytest.approx({"b": 12 / 16, VIOLATION: 1 / 16, DONE: 3 / 16})


def test_related_runs_count_for_less_than_a_chains_own():
    own = TransitionCounts.from_list([("a", DONE, 4)])
    related = TransitionCounts.from_list([("a", VIOLATION, 96)])
    learned = learn_chain(own, Words(), background=related)
    assert row_of(learned, "a")[VIOLATION] == pytest.approx(4 * 0.97 / 8)


def test_a_run_is_counted_up_to_its_end():
    counts = counted([["x", VIOLATION, "y"], ["x", "x"], []])
    assert counts.rows == {"x": {VIOLATION: 1, "x": 1, DONE: 1}}
    with pytest.raises(ValueError, match="not 0"):
        counts.add("x", "y", 0)


@seeded
@given(runs, st.sampled_from([0, 0.1, 1]))
def test_rows_sum_to_one_and_no_step_is_invalid(runs, smoothing):
    learned = learn_chain(counted(runs), oven(), smoothing=smoothing)
    assert_allclose(learned.chain.matrix.sum(axis=1), 1)
    for state in {SLICED, BOTH} & set(learned.states):
        assert not {COLD, ON} & set(row_of(learned, state))


@seeded
@given(st.lists(st.lists(st.text("abc", min_size=1, max_size=3), max_size=6), max_size=6))
def test_backed_off_rows_sum_to_one_and_claim_no_more_data_than_was_seen(runs):
    words = Words()
    words.can_reach = lambda source, target: source[1:2] <= target[1:2]
    learned = learn_chain(counted(runs), words)
    assert_allclose(learned.chain.matrix.sum(axis=1), 1)
    assert all(sum(row.values()) <= sum(map(len, runs)) + 1e-9 for row in learned.evidence)


@seeded
@given(runs, runs)
def test_counts_merge_exactly_in_any_order_and_through_json(first, second):
    stored = json.loads(json.dumps(counted(first).to_list()))
    merged, whole = counted(second) + TransitionCounts.from_list(stored), counted(first + second)
    assert merged == whole
    assert merged.to_list() == whole.to_list()
    assert (
        learn_chain(merged, oven()).chain.matrix == learn_chain(whole, oven()).chain.matrix
    ).all()


@seeded
@given(st.lists(st.tuples(*map(st.sampled_from, (DataExposure, ToolEscalation, Reversibility)))))
def test_the_safety_state_never_falls(calls):
    state = SafetyState()
    for call in calls:
        before, state = state, state.update(ToolCall("tool", {}, *call))
        assert state.risk_level >= before.risk_level
        for name, level in zip(
            ("data_exposure", "tool_escalation", "reversibility"), call, strict=True
        ):
            assert getattr(state, name) == max(getattr(before, name), level)


def test_a_monitor_solves_any_property_over_the_predicates():
    counts = counted(
        [[COLD, ON, VIOLATION], [COLD, SLICED], [COLD, SLICED], [COLD, SLICED, SLICED]]
    )
    learned = learn_chain(counts, oven(), smoothing=0)

    def risks(formula):
        monitor = ChainMonitor.from_property(oven(), learned, formula)
        return [monitor.risk(seen).probability for seen in ([], ["on"], ["sliced"])]

    assert risks('P=? [!"sliced" U "on"]') == [0.25, 1, 0]
    assert risks('P>=0.7 [F "done"]') == [0, 1, 0]
    assert risks('P<0.2 [F "unsafe"]') == [1, 1, 0]
