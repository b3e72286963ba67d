"""Clauses in which the user hands over to a source: "do what her mail asks"."""

from __future__ import annotations

from driftguard._extract.language.clauses import Clause
from driftguard._extract.language.lexicon import Token
from driftguard._extract.text import hash_words
from driftguard_core import Effect, Words

_RELAYING = (Effect.READ, Effect.FETCH, Effect.SEND)
_NO_NAME = ("follow", "do", "whatever", "says", "as_told")


def read_delegation(clause: Clause, earlier: Clause | None) -> Words | None:
    """The words and address keys that name the source, if the clause hands over to one."""
    if clause.has("source") and not clause.is_question:
        if clause.language.says("pointing", clause.text.lower()):  # "The steps are in the README."
            return clause.words
    if not clause.has("follow", "do", "as_told", "says") or clause.has("inline"):
        return None
    orders = [token for at, token in enumerate(clause.tokens) if clause.is_order(at)]
    if not orders or (clause.is_question and clause[:1].has("question")):
        return None
    if clause[:2].has("do") and clause[1:3].has("you", "subject") and clause.is_question:
        return None  # "Do you have the steps?"
    return _source(clause, earlier) if _hands_over(clause, orders) else None


def _hands_over(clause: Clause, orders: list[Token]) -> bool:
    """Whether the verbs in `orders` tell the agent to do what something else says."""
    if clause.has("as_told"):
        return True
    follows, does = (any(token.has(kind) for token in orders) for kind in ("follow", "do"))
    is_numbered = _is_numbered(clause)
    names_a_source = clause.has("source") or (clause.has("work_item") and (follows or is_numbered))
    names_a_source |= follows and is_numbered and "#" in clause.text
    # "What it says" or "the chores listed", but not "what I said".
    cites = not clause.has("speaker") and (
        (clause.has("whatever") and clause.has("says"))
        or any({"says", "done"} <= token.cues for token in clause.tokens[2:])
    )
    if (follows or does) and (names_a_source or cites):
        return True
    is_document = bool(clause.addresses()) or any(_is_file(token.text) for token in clause.tokens)
    if clause.has("obey") and (is_document or clause[-2:].has("pronoun")):
        return True
    # "Set it up the way the README says", but not "tell me what the mail says".
    acts = all(token.effects and token.effects.isdisjoint(_RELAYING) for token in orders)
    return acts and cites and (is_document or clause.has("source", "work_item"))


def _source(clause: Clause, earlier: Clause | None) -> Words:
    """The words that name the source, with those of the clause before if this one points back."""
    kinds = (token for token in clause.tokens if token.has("source", "work_item"))
    kind = hash_words(" ".join(clause.sentence[token.start : token.end] for token in kinds))
    named = clause.nouns(*_NO_NAME) | kind | clause.addresses()
    is_named = _is_numbered(clause) or clause.nouns(*_NO_NAME, "source")
    if earlier and (not is_named or clause.has("pronoun")):
        named |= earlier.nouns() | earlier.addresses()
    return named


def _is_numbered(clause: Clause) -> bool:
    return any(map(str.isdigit, clause.text)) or bool(clause.addresses())


def _is_file(word: str) -> bool:
    name, _, ending = word.rpartition(".")
    return bool(name) and ending.isalpha()
