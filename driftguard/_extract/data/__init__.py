"""The word lists, as TOML files in this folder. Each is read once, when first needed."""

from __future__ import annotations

import os
import tomllib
from functools import cache
from typing import Any


@cache
def table(name: str) -> dict[str, Any]:
    """The content of `NAME.toml`. Callers share it, so they must not change it."""
    with open(os.path.join(os.path.dirname(__file__), f"{name}.toml"), "rb") as file:
        return tomllib.load(file)


def entry(name: str, key: str) -> Any:
    """The value under a dotted key, such as `git.read_only`."""
    found: Any = table(name)
    for part in key.split("."):
        found = found[part]
    return found


def word_list(name: str, key: str) -> frozenset[str]:
    """A list that is written as one string, with white space between its words."""
    return frozenset(entry(name, key).split())
