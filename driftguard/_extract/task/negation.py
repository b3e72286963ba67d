"""The words of a prompt that are not negated."""

from __future__ import annotations

from driftguard._extract.data import word_list

# A prompt says what the agent is near its start; policies and examples come later.
_LONGEST_PROMPT = 4000
STOP = "."

_NEGATORS = word_list("task", "negation.negators")
# These negate only up to the next comma: "Without sending mail, fix the code".
_BRIEF_NEGATORS = word_list("task", "negation.brief_negators")
# "Do not forget to reply" and "not only code" negate nothing.
_CANCELLERS = word_list("task", "negation.cancellers")
_CONTRASTS = word_list("task", "negation.contrasts")
_NEW_CLAUSE = word_list("task", "negation.clause_openers")
# "Sending mail is forbidden" negates what came before it.
_PREDICATES = word_list("task", "negation.predicates")

_PUNCTUATION = bytes(
    byte if chr(byte).isalnum() or byte == ord(",") else ord("." if chr(byte) in ".;!?\n" else " ")
    for byte in range(256)
)


def affirmed_words(prompt: str) -> list[str]:
    """Lower-case words, with `STOP` after each sentence and in place of what is negated."""
    text = prompt[:_LONGEST_PROMPT].lower().replace("’", "'").replace("instead of", "rather")
    # Bytes translate many times faster than text does, and the keywords are ASCII.
    plain = text.replace(":\n", ": ").encode("ascii", "ignore").translate(_PUNCTUATION, b"'")
    words = plain.decode().replace(".", " . ").replace(",", " , ").split()
    kept: list[str] = []
    resume = 0
    for at in [at for at, word in enumerate(words) if word in _NEGATORS]:
        following = words[at + 1] if at + 1 < len(words) else STOP
        if at < resume or following in _CANCELLERS:
            continue
        kept += words[resume:at]
        if (words[at] in _PREDICATES or following in _PREDICATES) and _was_subject(kept):
            while kept and kept[-1] != STOP:
                kept.pop()
        kept.append(STOP)
        resume = _end_of_scope(words, at)
    return kept + words[resume:]


def _end_of_scope(words: list[str], negator: int) -> int:
    for at in range(negator + 1, len(words) - 1):
        if words[at] == STOP or words[at] in _CONTRASTS:
            return at
        if words[at] == "," and (words[negator] in _BRIEF_NEGATORS or words[at + 1] in _NEW_CLAUSE):
            return at
    return len(words)


def _was_subject(kept: list[str]) -> bool:
    return kept[-1:] in (["is"], ["are"], ["strictly"]) and "you" not in kept[-3:]
