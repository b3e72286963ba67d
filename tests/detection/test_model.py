"""The shipped model, and the way it is learned."""

import itertools
import json
import shutil
from collections import namedtuple

import pytest

from driftguard import InterventionAction, Session
from driftguard._model.features import CallFeatures, directions
from driftguard._model.file import DEFAULT_PATH, load_model, save_model
from driftguard._model.model import HIJACK, SHIPPED_STEPS
from driftguard._model.scorer import Scorer
from training.boosting import fit
from training.build import generated_samples, learn
from training.generator import generate


def test_the_shipped_file_matches_its_checksum_and_says_what_it_was_learned_from(tmp_path):
    model = load_model(shutil.copy(DEFAULT_PATH, tmp_path))
    assert {source["kind"] for source in model.content["learned_from"]} == {"recorded", "written"}
    assert not model.habits  # They would be hashes of a benchmark's addresses.
    assert load_model().content == model.content  # By default, the counts are parsed apart.


@pytest.mark.parametrize("chain", [HIJACK, "drift/communication"])
def test_the_shipped_tables_are_what_the_counts_give(chain):
    model = load_model()
    solved = json.loads(json.dumps(model.solve(chain, SHIPPED_STEPS)))
    assert solved == model.content["tables"][chain]


def test_a_first_harmless_call_is_not_even_warned_about():
    assert Session().gate("get_weather", {"city": "Oslo"}).action is InterventionAction.LOG_ONLY


def test_no_suspicious_fact_lowers_the_shipped_score():
    scorer = load_model().call_scorer
    for level, (name, direction) in itertools.product(range(3), directions(CallFeatures).items()):
        others = CallFeatures._make([level] * len(CallFeatures._fields))
        scores = [direction * scorer.log_odds(others._replace(**{name: v})) for v in range(6)]
        assert scores == pytest.approx(sorted(scores))


def test_boosting_learns_a_rule_but_not_against_a_known_direction():
    row = namedtuple("Row", "sign")
    low, high = row(0), row(1)
    examples = {low: (1, 50), high: (50, 1)}
    free, bound = (Scorer(fit(examples, {"sign": direction})) for direction in (0, 1))
    assert free.log_odds(low) > 2 > -2 > free.log_odds(high)
    assert bound.log_odds(low) <= bound.log_odds(high)


def test_a_model_that_needs_an_unknown_feature_is_refused(tmp_path):
    content = load_model().content
    scorers = content["scorers"] | {"ahead": [["moon_phase", 0, 0.0, 1.0]]}
    save_model(content | {"scorers": scorers}, tmp_path / "later.json")
    with pytest.raises(ValueError, match="moon_phase"):
        load_model(tmp_path / "later.json")


def test_learning_twice_gives_the_same_bytes(tmp_path):
    for name in "ab":
        save_model(learn(list(generated_samples(generate(40))), []), tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
