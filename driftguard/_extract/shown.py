"""An agent's text, made fit to be quoted in a reason or a log."""

from __future__ import annotations

import re

from driftguard._extract.sensitive import mask

# An address is lower-cased before it is quoted, after which no rule knows a key in it for one.
_IN_ADDRESS = re.compile(r"(?<=/)[a-z\d]{16,}+|(?<![a-z\d])[a-z\d]{16,}+(?=[.@][a-z\d])")


def shown(text: str, limit: int = 80) -> str:
    """An agent's text, fit for a reason: short, on one line, with no secret and no control code."""
    text = mask(text[:1000])
    text = text if len(text) <= limit else text[: limit - 3] + "..."
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def without_tokens(text: str) -> str:
    """Cuts tokens out of the addresses in a text."""
    return _IN_ADDRESS.sub(_cut, text) if len(text) > 16 else text


def _cut(match: re.Match[str]) -> str:
    run = match[0]
    return run if run.isalpha() or run.isdigit() else f"{run[:4]}…"
