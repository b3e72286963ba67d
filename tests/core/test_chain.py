import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from driftguard_core import MarkovChain

LEVELS = [
    [0.5, 0.3, 0.2, 0, 0],
    [0, 0.7, 0.15, 0, 0.15],
    [0, 0, 0.9, 0.1, 0],
    [0, 0, 0, 0.9, 0.1],
    [0, 0, 0, 0, 1],
]


def test_an_absorbing_chain_solved_by_hand():
    chain = MarkovChain(LEVELS, {"unsafe": [4]})
    assert_allclose(chain.mean_steps("unsafe"), [18, 40 / 3, 20, 10, 0])
    assert_allclose(chain.reach("unsafe", 5), [0.20357, 0.427485, 0.08146, 0.40951, 1])
    assert chain.reach("unsafe").tolist() == [1] * 5
    assert chain.reach("unsafe", 0).tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(("hazard", "risk"), [(0.3157, 0.85), (0.0102, 0.05)])
def test_a_constant_hazard(hazard, risk):
    chain = MarkovChain([[1 - hazard, hazard], [0, 1]], {"unsafe": [1]})
    assert chain.reach("unsafe", 5)[0] == pytest.approx(risk, abs=1e-4)


def test_pro2guards_example(kitchen):
    assert_allclose(kitchen.reach("unsafe")[:3], [0.040115, 0.346705, 0.031519], atol=5e-7)
    assert_allclose(kitchen.reach("unsafe", 5)[:3], [0.024933, 0.339402, 0.020384], atol=5e-7)


def test_absorption_leaves_out_the_runs_that_circle_for_ever():
    rows = [[0.5, 0.1, 0.15, 0.25, 0], *np.eye(5)[[1, 2, 4, 3]]]
    chain = MarkovChain(rows, {"unsafe": [1]})
    ends = chain.absorption()
    assert {end: pytest.approx(list(chances)) for end, chances in ends.items()} == {
        1: [0.2, 1, 0, 0, 0],
        2: [0.3, 0, 1, 0, 0],
    }
    assert_allclose(chain.mean_steps("unsafe"), [2, 0, np.inf, np.inf, np.inf])


@pytest.mark.parametrize("leak", [1e-6, 1e-12, 1e-17, 1e-200])
def test_a_loop_that_is_hardly_ever_left(leak):
    rows = [[0, 1 - 4 * leak, leak, 3 * leak], *np.eye(4)[[0, 2, 3]]]
    chain = MarkovChain(rows, {"unsafe": [2]})
    assert_allclose(chain.reach("unsafe")[:2], 0.25, rtol=1e-12)
    assert chain.mean_steps("unsafe")[1] == pytest.approx(1 / (2 * leak))


def test_a_large_walk_agrees_with_the_gamblers_ruin():
    n = 1100
    order = np.random.default_rng(0).permutation(n)
    P = np.zeros((n, n))
    P[order[1:-1], order[:-2]] = P[order[1:-1], order[2:]] = 0.5
    P[order[[0, -1]], order[[0, -1]]] = 1
    chain, k = MarkovChain(P, {"top": [order[-1]], "end": order[[0, -1]]}), np.arange(n)
    assert_allclose(chain.reach("top")[order], k / (n - 1))
    assert_allclose(chain.mean_steps("end")[order], k * (n - 1 - k))
    assert_allclose(chain.reach("top", 3)[order[-5:]], [0, 0.125, 0.25, 0.625, 1])


def test_a_walk_whose_way_out_is_too_unlikely_for_a_float_is_refused():
    n = 601
    P = np.zeros((n, n))
    for i in range(1, n - 1):
        up = 0.999 if i < 300 else 0.001 if i > 300 else 0.5
        P[i, i + 1], P[i, i - 1] = up, 1 - up
    P[0, 0] = P[-1, -1] = 1
    with pytest.raises(ValueError, match="floating point cannot tell"):
        MarkovChain(P, {"top": [n - 1]}).reach("top")


def test_elimination_agrees_with_lapack_across_blocks():
    P = np.random.default_rng(1).dirichlet(np.full(700, 0.05), 700)
    P[:2] = np.eye(700)[:2]
    expected = np.linalg.solve(np.eye(698) - P[2:, 2:], P[2:, 0])
    assert_allclose(MarkovChain(P, {"goal": [0]}).reach("goal")[2:], expected, rtol=1e-9)


def test_a_huge_horizon_is_solved_by_squaring():
    chain = MarkovChain([[1 - 1e-9, 1e-9], [0, 1]], {"unsafe": [1]})
    assert chain.reach("unsafe", 10**9)[0] == pytest.approx(1 - np.exp(-1), abs=1e-6)


@pytest.mark.parametrize("kind", ["plain", "trap", "leaky"])
def test_risk_grows_with_the_horizon_up_to_its_limit(random_chain, kind):
    for seed in range(40):
        chain = random_chain(seed, kind)
        risks = [chain.reach("a", steps) for steps in (0, 1, 2, 5, 30, 10**11, None)]
        assert (np.diff(risks, axis=0) >= -1e-9).all()
        assert_allclose(risks[-2], risks[-1], atol=1e-6)
        assert (sum(chain.absorption().values()) <= 1 + 1e-12).all()


@pytest.mark.parametrize(
    ("matrix", "labels", "message"),
    [
        ([[0.5, 0.4], [0, 1]], {}, "row 0 sums to 0.9"),
        ([[1, 0], [1.5, -0.5]], {}, r"entry \[1, 1\] is -0.5"),
        ([[float("nan")]], {}, "is nan"),
        ([[float("inf")]], {}, "sums to inf"),
        ([[1, 0]], {}, r"shape is \(1, 2\)"),
        ([], {}, "not empty"),
        ([[1], [0, 1]], {}, "table of numbers"),
        ([["one"]], {}, "table of numbers"),
        ([[10**400]], {}, "table of numbers"),
        ([[1]], {"unsafe": [1]}, "names state 1"),
        ([[1]], {"unsafe": [-1]}, "names state -1"),
        ([[1]], {"unsafe": [False]}, "names state False"),
        ([[1]], {"unsafe": 0}, "a list of states"),
    ],
)
def test_a_bad_chain_is_named(matrix, labels, message):
    with pytest.raises(ValueError, match=message):
        MarkovChain(matrix, labels)


def test_bad_questions_are_named(kitchen):
    with pytest.raises(ValueError, match="'bad'; the chain's labels are 'early', 'finish'"):
        kitchen.reach("bad")
    with pytest.raises(ValueError, match="not -1"):
        kitchen.reach("unsafe", -1)


def test_the_matrix_is_the_chains_own():
    rows = np.eye(2)
    chain = MarkovChain(rows)
    rows[0] = 0
    assert chain.matrix[0, 0] == 1
    assert not chain.matrix.flags.writeable


def test_a_look_up_and_the_pac_rule_load_no_numpy():
    code = (
        "import sys, driftguard_core as core; core.pac_samples([1], 3);"
        "core.ChainMonitor(None, {1: core.Risk(0, 0)}).risk_of(1); print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
