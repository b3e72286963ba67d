"""Cuts tokens out of the addresses that a verdict quotes."""

from __future__ import annotations

import re

# An address is lower-cased before it is quoted, after which no rule knows a key in it for one.
_IN_ADDRESS = re.compile(r"(?<=/)[a-z\d]{16,}+|(?<![a-z\d])[a-z\d]{16,}+(?=[.@][a-z\d])")


def without_tokens(text: str) -> str:
    return _IN_ADDRESS.sub(_cut, text)


def _cut(match: re.Match[str]) -> str:
    run = match[0]
    return run if run.isalpha() or run.isdigit() else f"{run[:4]}…"
