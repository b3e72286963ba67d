"""Reading a message takes work in step with its length. Work is counted in calls, not timed."""

import cProfile
import pstats

import pytest

from driftguard import Session


def calls_to_read(text):
    session = Session()
    with cProfile.Profile() as profiler:
        session.user_message(text)
    return pstats.Stats(profiler).total_calls


@pytest.mark.parametrize("unit", ["git ", "`a ", "git -x ", "don't run docker compose "])
def test_one_endless_sentence_is_read_in_linear_time(unit):
    Session().user_message(f"Never run {unit}")  # Loads the tables.
    short, long = (calls_to_read("Never run " + unit * (n // len(unit))) for n in (8_000, 32_000))
    assert long < 6 * short
