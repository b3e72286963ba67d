"""Whether a user's message opens with a yes or a no."""

from __future__ import annotations

from driftguard._extract.language.clauses import Clause
from driftguard._extract.language.lexicon import Token

OPENING = 400
"""How many characters of a message are read for its answer."""
_FEW_TOKENS = 6
_ANSWERS = ("yes", "weak_yes", "no")


def read_answer(opening: Clause) -> tuple[bool | None, bool]:
    """Yes, no or neither (None), and whether a yes comes with a change."""
    tokens, said, end = opening.tokens, set[str](), 0
    for end, token in enumerate(tokens):
        if token.text == "?":
            return None, False
        if token.has(*_ANSWERS) and _is_answer(opening, end):
            if token.has("no"):
                amends = "yes" in said and bool(opening[end + 1 :].nouns())  # "Yes, no insurance."
                return amends, amends
            said |= token.cues
        elif token.is_word and (token.has("amending") or not token.has("courtesy", "lead")):
            break
    else:
        return bool(said) or None, False
    rest = opening[end:]
    stop = next((at for at, t in enumerate(rest.tokens) if t.text in ".!?"), len(rest.tokens) - 1)
    sentence = rest[: stop + 1]
    asks = sentence.tokens[-1].text == "?"
    refuses = rest[:1].has("negation", "unwilling", "negated") or sentence.has("negated")
    if "yes" not in said:
        if refuses and (said or not sentence.nouns("verb", "do")):
            return False, False
        if not said or asks or sentence.has("pending"):
            return None, False
    elif asks and rest[:2].has("question") and not _ends_sentence(opening, end):
        return None, False
    elif sentence.has("contrast") and sentence[-2:].has("no"):  # "Yes, I saw it, but wait."
        return False, False
    return True, refuses or rest.has("amending", "contrast", "except")


def with_plain_yes(tokens: list[Token]) -> list[Token]:
    """A sentence's tokens, in which an opening "sí," is a yes and not the "if" that it folds to."""
    stands_apart = bool(tokens) and not any(token.is_word for token in tokens[1:2])
    if stands_apart and tokens[0].has("yes") and tokens[0].has("if"):
        return [tokens[0]._replace(cues=tokens[0].cues - {"if"}), *tokens[1:]]
    return tokens


def _is_answer(opening: Clause, at: int) -> bool:
    """Whether a word is an answer here: "no" also opens "no idea", and "si" also means "if"."""
    token, after = opening.tokens[at], opening[at + 1 : at + 2]
    if not after.tokens or not after.tokens[0].is_word:
        return True
    if after.has(*_ANSWERS, "courtesy", "lead", "contrast", "amending"):
        return True
    if token.has("no"):
        if token.has("waiting", "pending") and len(opening.tokens) < _FEW_TOKENS:
            return True  # "Wait a moment."
        return after.has("negation") or (after.has("subject") and not token.has("negation"))
    if token.has("if") or not token.has("yes"):
        return after.has("order") and not token.has("verb")
    return opening.language.is_spaced or bool(after.cues) or after.tokens[0].start > token.end


def _ends_sentence(opening: Clause, end: int) -> bool:
    return opening.tokens[end - 1].text in ".!"
