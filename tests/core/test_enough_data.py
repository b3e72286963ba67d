from math import comb

import numpy as np
import pytest

from driftguard_core import (
    DONE,
    VIOLATION,
    ChainMonitor,
    MarkovChain,
    TransitionCounts,
    learn_chain,
    pac_report,
    pac_samples,
    risk_intervals,
)

STATES = [VIOLATION, DONE, "x", "y", "z"]
TRUTHS = {
    "mixed": [[0.05, 0.15, 0.4, 0.3, 0.1], [0.2, 0.1, 0.2, 0.3, 0.2], [0.01, 0.5, 0.1, 0, 0.39]],
    "rare": [[0.002, 0.3, 0.6, 0.098, 0], [0.01, 0.3, 0, 0.6, 0.09], [0.03, 0.5, 0, 0, 0.47]],
    "sticky": [[0.01, 0.01, 0.98, 0, 0], [0, 0.02, 0.01, 0.97, 0], [0.3, 0, 0.35, 0.35, 0]],
}


def test_the_papers_example_needs_1088():
    assert pac_samples([80, 80, 40, 40, 40, 40, 40, 40, 0, 0], 10) == 1088


def test_a_fair_coin_needs_1514_and_then_keeps_the_promise():
    n = pac_samples([98, 98], 10)
    assert n == 1514
    assert sum(comb(n, k) for k in range(n + 1) if abs(k / n - 0.5) > 0.05) / 2**n < 0.01 / 10


def test_a_row_with_no_counts_asks_for_the_worst_case():
    assert pac_samples([], 10) == max(pac_samples([k, 300 - k], 10) for k in range(301))


@pytest.mark.parametrize("bad", [{"epsilon": 0}, {"epsilon": float("nan")}, {"delta": 1}])
def test_bad_tolerances_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        pac_samples([1], 3, **bad)


def test_the_report_says_which_states_are_short():
    counts = TransitionCounts.from_list([("x", "y", 5000), ("y", DONE, 10), ("y", "x", 10)])
    x, y, z = pac_report(counts, states=["z"])
    assert (x.state, x.short) == ("x", 0)
    assert (y.state, y.short) == ("y", pac_samples([10, 10], 5) - 20)
    assert (z.state, z.visits, z.short) == ("z", 0, pac_samples([], 5))


def test_one_step_gives_clopper_and_pearsons_interval(names):
    counts = TransitionCounts.from_list([("x", VIOLATION, 5), ("x", DONE, 15), ("y", DONE, 100)])
    learned = learn_chain(counts, names, smoothing=0)
    for steps in (1, None, 10**6):
        intervals = risk_intervals(learned, steps)
        assert intervals["x"] == pytest.approx((0.0866, 0.4910), abs=0.03)
        assert intervals["y"] == pytest.approx((0, 1 - 0.025 ** (1 / 100)), abs=0.008)
        assert (intervals[VIOLATION], intervals[DONE]) == ((1, 1), (0, 0))


def test_a_prior_is_not_data(names):
    names.state_space, names.prior = lambda: ["x"], lambda state: {DONE: 0.99, VIOLATION: 0.01}
    learned = learn_chain(TransitionCounts(), names)
    assert risk_intervals(learned, 3)["x"] == (0, 1)
    assert ChainMonitor.solve(names, learned, 3).risk("x").probability == 0.01
    assert ChainMonitor.solve(names, learned, 3, upper_bound=True).risk("x").probability == 1


def test_data_narrows_an_interval_and_confidence_widens_it(names):
    def width(n, confidence):
        counts = TransitionCounts.from_list([("x", target, n) for target in STATES[:3]])
        low, high = risk_intervals(learn_chain(counts, names), confidence=confidence)["x"]
        return high - low

    assert width(10, 0.99) > width(10, 0.8) > 5 * width(1000, 0.8)
    assert width(1000, 0.95) == width(1000, 0.95) < 0.05  # Asked twice, it answers alike.
    with pytest.raises(ValueError, match="not 95"):
        width(10, 95)


def test_a_large_chain_is_iterated_to_the_same_interval(names):
    rows = [("x", "x", 300), ("x", VIOLATION, 100), ("x", DONE, 300)]
    small, large = (
        learn_chain(TransitionCounts.from_list(rows + more), names, smoothing=0)
        for more in ([], [(i, DONE, 1) for i in range(250)])
    )
    assert risk_intervals(large)["x"] == pytest.approx(risk_intervals(small)["x"], abs=0.015)


@pytest.mark.parametrize("steps", [5, None])
@pytest.mark.parametrize("runs", [10, 150])
@pytest.mark.parametrize("truth", TRUTHS)
def test_intervals_cover_the_true_risk(names, truth, runs, steps):
    P = np.array([*np.eye(5)[:2], *TRUTHS[truth]])
    risks = MarkovChain(P, {"unsafe": [0]}).reach("unsafe", steps)
    names.state_space = lambda: STATES[2:]
    random, covered = np.random.default_rng(0), []
    for _ in range(40):
        intervals = risk_intervals(learn_chain(sampled(P, runs, random), names), steps)
        covered += [
            intervals[STATES[i]].low <= risks[i] <= intervals[STATES[i]].high for i in (2, 3, 4)
        ]
    # Two standard errors below 95%, for this many trials.
    assert np.mean(covered) >= 0.91


def sampled(P, runs, random):
    here, total = np.bincount(random.integers(2, 5, runs), minlength=5), np.zeros((5, 5), int)
    while here[2:].any():
        moves = random.multinomial(here[2:], P[2:])
        total[2:] += moves
        here = moves.sum(axis=0)
    return TransitionCounts.from_list(
        (STATES[i], STATES[j], int(total[i, j])) for i, j in np.argwhere(total)
    )
