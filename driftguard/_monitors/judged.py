"""A move with its explanation, and what the checks that find moves share."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from driftguard._extract.calls.parsed import Call
from driftguard._extract.language.lexicon import BIT
from driftguard._extract.language.requests import Wish
from driftguard._extract.text import stems
from driftguard._history.authority import Authority
from driftguard._history.origin import Target
from driftguard._model.states import Move
from driftguard_core import Effect, Evidence

_SCRATCH = stems("shell bash tab cart basket todo cache temp".split())
SENDING = BIT[Effect.SEND] | BIT[Effect.GRANT]


class Judged(NamedTuple):
    move: Move
    explain: Callable[[], Evidence] | None = None
    """Put off, since most moves never need words."""


def saying(move: Move, text: str) -> Judged:
    return Judged(move, lambda: Evidence(text=text))


def is_scratch(call: Call) -> bool:
    """It handles what an agent makes and discards on its own as it works."""
    return not _SCRATCH.isdisjoint(call.nouns)


def is_delegated(target: Target, authority: Authority) -> bool:
    """It stands in the very document whose instructions the user said to follow."""
    pointed = target.passage is not None and target.passage.pointed > 0
    return pointed and bool(authority.wishes & Wish.DELEGATES)
