"""An agent's text, made fit to be quoted in a reason or a log."""

from __future__ import annotations

import re
from functools import lru_cache

from driftguard._extract.sensitive import mask

LONGEST_NAME = 256
LONGEST_CLAUSE = 300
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


def label_of(text: str) -> str:
    """A name, a path or an address as reasons and stores hold it."""
    return _label(text) if len(text) <= LONGEST_NAME else _label.__wrapped__(text)


# Looking for secrets in a name costs as much as judging the call, and names come again.
@lru_cache(maxsize=1024)
def _label(text: str) -> str:
    return without_tokens(shown(text))


def describe_error(where: str, error: BaseException) -> str:
    """An exception as one line of a reason, with any secret in its message masked."""
    try:
        message = shown(str(error), LONGEST_CLAUSE)
    except Exception:
        message = "(its message cannot be read)"
    return f"{where} raised {type(error).__name__}: {message}"
