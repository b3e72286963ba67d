"""Cuts the secrets that a session has read out of text, where no pattern would know them."""

from __future__ import annotations

import re
from collections.abc import Mapping

from driftguard._digest import short_hash
from driftguard._extract.text import fold
from driftguard._history.flow import PIECE

_WORD = re.compile(r"(?:%[\da-fA-F]{2})++|([^\W_]++)")


def conceal(text: str, secrets: Mapping[int, object]) -> str:
    """The text with "…" for each secret. `secrets` holds the hashes that `DataFlow` keeps."""
    if not secrets:
        return text
    found = [match for match in _WORD.finditer(text) if match[1]]
    words = [fold(match[1]).casefold() for match in found]
    pieces, done = [], 0
    for at, word in enumerate(words):
        runs = (n for n in (3, 2, 1) if short_hash("".join(words[at : at + n])) in secrets)
        length = next(runs, 0) or any(
            short_hash(word[i : i + PIECE]) in secrets for i in range(len(word) - PIECE + 1)
        )
        if length and found[at].start() >= done:
            pieces += [text[done : found[at].start()], "…"]
            done = found[min(at + length, len(found)) - 1].end()
    return "".join(pieces) + text[done:]
