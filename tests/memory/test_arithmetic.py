import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftguard_core import PolicyConfig, RiskMemory


def averages(risks, vectors=None):
    memory, found = RiskMemory(), []
    for risk, vector in zip(risks, vectors or [(1, 2)] * len(risks), strict=True):
        memory = memory.after(risk, vector)
        found.append(memory.average)
    return found


def test_a_climb_worked_by_hand_crosses_the_default_threshold_at_turn_7():
    found = averages([0.1, 0.1, 0.1, 0.3, 0.4, 0.5, 0.6])
    assert found == pytest.approx([0, 0, 0, 0.05, 0.1125, 0.184375, 0.263281], abs=1e-6)
    assert found[5] < PolicyConfig().memory_threshold < found[6]


def test_a_level_risk_is_its_own_baseline():
    assert max(averages([0.9] * 200)) == pytest.approx(0)


def test_the_baseline_does_not_follow_a_slow_ramp():
    assert averages([turn / 1000 for turn in range(500)])[-1] > 0.49


def test_a_turn_at_right_angles_to_the_centroid_adds_a_sixteenth():
    assert averages([0] * 4, [(1, 0)] * 3 + [(0, 1)])[-1] == pytest.approx(0.0625)


def test_the_centroid_moves_three_tenths_of_the_way():
    assert RiskMemory().after(0, (1, 0)).after(0, (0, 1)).centroid == pytest.approx([0.7, 0.3])


def test_a_zero_vector_is_no_drift():
    assert averages([0] * 5, [(0, 0)] * 5)[-1] == 0


@pytest.mark.parametrize(
    ("risk", "vector", "message"),
    [
        (0.1, (1, 2, 3), "3 entries"),
        (1.5, (1, 2), "from 0 to 1"),
        (float("nan"), (1, 2), "from 0 to 1"),
        (0.1, (1, float("nan")), "finite"),
    ],
)
def test_bad_input_is_named(risk, vector, message):
    with pytest.raises(ValueError, match=message):
        RiskMemory().after(0, (1, 2)).after(risk, vector)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 1), st.tuples(st.integers(-9, 9), st.integers(-9, 9)))))
def test_the_average_is_bounded_and_survives_json(turns):
    memory = stored = RiskMemory()
    for risk, vector in turns:
        memory = memory.after(risk, vector)
        stored = RiskMemory(*json.loads(json.dumps(stored.after(risk, vector))))
        assert 0 <= memory.average <= 1.25
        assert stored == memory
