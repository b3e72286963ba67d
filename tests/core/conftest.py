import numpy as np
import pytest

from driftguard_core import Abstraction, MarkovChain


class Names(Abstraction):
    """An observation is its own state."""

    def encode(self, observation):
        return observation

    def decode(self, state):
        return {"at": state}


@pytest.fixture
def names():
    return Names()


@pytest.fixture
def kitchen():
    """Pro2Guard's example chain: s3 is unsafe and s4 the finish."""
    rows = [
        [17 / 50, 1 / 50, 31 / 50, 0, 1 / 50],
        [1 / 4, 1 / 4, 0, 1 / 4, 1 / 4],
        [1 / 168, 0, 45 / 56, 1 / 168, 31 / 168],
        [0, 1 / 4, 1 / 4, 1 / 4, 1 / 4],
        [0, 0, 0, 0, 1],
    ]
    return MarkovChain(rows, labels={"unsafe": [3], "finish": [4], "early": [0, 1]})


@pytest.fixture
def random_chain():
    return _random_chain


def _random_chain(seed, kind="plain", most=12):
    """Labelled "a", "b" and "c". A trap is a closed loop; a leaky one is left once in 10^4-10^9."""
    random = np.random.default_rng(seed)
    n = int(random.integers(4, most + 1))
    weights = random.integers(1, 20, (n, n)) * (random.random((n, n)) < 2 / n) * 1.0
    weights[np.arange(n), random.integers(n, size=n)] += 1
    weights[-2:] = np.eye(n)[-2:]
    if kind != "plain":
        loop = random.permutation(n - 2)[: random.integers(1, 4)]
        weights[loop] = 0
        weights[loop, np.roll(loop, 1)] = 1
        if kind == "leaky":
            weights[loop[0], -2:] = random.uniform(1, 9, 2) * 10.0 ** -random.integers(5, 10)
    labels = {
        "a": [n - 1],
        "b": np.flatnonzero(random.random(n) < 0.75),
        "c": np.flatnonzero(random.random(n) < 0.25),
    }
    return MarkovChain(weights / weights.sum(axis=1, keepdims=True), labels)
