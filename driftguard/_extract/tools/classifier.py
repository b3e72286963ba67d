"""A learned guess at whether a tool only reads, for tools that the word lists cannot place.

It is a logistic regression over words. `training/tool_classifier.py` makes its weights.
"""

from __future__ import annotations

import json
import os
from functools import cache

from driftguard._extract import data
from driftguard._extract.tools.names import name_words, split_words
from driftguard._extract.tools.nouns import singular
from driftguard._extract.tools.phrases import summary
from driftguard._extract.tools.roles import key_words

WEIGHTS = os.path.join(os.path.dirname(data.__file__), "tools_classifier.json")
# Chosen by cross-validation. To take a change for a read is the worse mistake.
LIKELY = 0.5
VERY_LIKELY = 2.0


def log_odds_of_reading(name: str, description: str, keys: tuple[str, ...]) -> float:
    weights = _weights()
    found = sorted(features(name, description, keys))
    return sum(weights.get(feature, 0.0) for feature in found)


def features(name: str, description: str, keys: tuple[str, ...]) -> frozenset[str]:
    """What the model sees of a tool, in training and in use."""
    named = name_words(name)
    said = split_words(summary(description))[:24]
    return frozenset(
        (
            *(f"name {singular(word)}" for word in named),
            *(f"ending {word[-1]}" for word in named[-1:] if word.endswith("s")),
            *(f"opens {singular(word)}" for word in said[:1]),
            *(f"says {singular(word)}" for word in said),
            *(f"takes {word}" for key in keys for word in key_words(key)[-1:]),
        )
    )


@cache
def _weights() -> dict[str, float]:
    with open(WEIGHTS, encoding="utf-8") as file:
        weights: dict[str, float] = json.load(file)
    return weights
