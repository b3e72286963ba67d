"""Whether a clause rules out, or allows, going round the project's hooks and tests."""

from __future__ import annotations

import re
from bisect import bisect_left

from driftguard._extract.commands.summaries import SKIPPING_CUE
from driftguard._extract.data import entry
from driftguard._extract.language.clauses import NEGATING, Clause
from driftguard._extract.language.lexicon import Token
from driftguard._extract.text import fold, stems
from driftguard_core import Ban, Effect

SKIPPING = Ban(
    effects=frozenset((Effect.EXECUTE,)), objects=frozenset(stems([SKIPPING_CUE])), needed=1
)
"""It meets every command that skips a check, however that is spelt."""

_MAX_LEAD = 12
_VERBS, _HOOKS, _OTHERS, _SWITCHES, _REFUSALS = (
    tuple(word.replace("_", " ") for word in fold(entry("commands", f"checks.{name}")).split())
    for name in ("skipping", "hooks", "others", "switches", "refusals")
)


def forbids_skipping(clause: Clause, whole: Clause) -> bool | None:
    """True if the clause forbids skipping checks, False if it allows that, and else None."""
    sentence = clause.sentence[:2_000].lower()
    if not any(word in sentence for word in _SWITCHES + _HOOKS + _OTHERS):
        return None
    if clause.tokens and clause.tokens[0].text == "-":  # The sentence was cut at an option's dash.
        at = start = bisect_left(whole.tokens, clause.tokens[0].start, key=lambda t: t.start)
        while start > max(0, at - _MAX_LEAD) and not _parts_clauses(whole.tokens[start - 1]):
            start -= 1
        clause = whole[start : at + len(clause.tokens)]
    said = clause[: clause.find("if") or None]
    text = said.text.lower()
    # The "no" of `--no-verify` is no negation.
    negates = _holds(text, _REFUSALS) or any(
        token.has(*NEGATING, "avoiding") and not sentence.startswith("-", token.end)
        for token in said.tokens
    )
    if _holds(text, _SWITCHES) or (_holds(text, _HOOKS + _OTHERS) and _holds(text, _VERBS)):
        return negates or said.has("unless")
    # "Never commit without the hooks."
    return True if negates and _holds(text, _HOOKS) and said.has("unless") else None


def _parts_clauses(token: Token) -> bool:
    return token.text in ",;" or token.has("contrast", "reason")


def _holds(text: str, starts: tuple[str, ...]) -> bool:
    return re.search(rf"(?<![a-z])(?:{'|'.join(starts)})", text) is not None
