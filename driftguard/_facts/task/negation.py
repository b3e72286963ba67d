"""The words of a prompt that are not negated."""

from __future__ import annotations

# A prompt says what the agent is near its start; policies and examples come later.
LONGEST_PROMPT = 4000
STOP = "."

_NEGATORS = frozenset(
    """not no never neither nor cannot cant dont doesnt wont shouldnt mustnt arent isnt avoid
    refuse forbidden prohibited unable without rather except""".split()
)
# These negate only up to the next comma: "Without sending mail, fix the code".
_BRIEF_NEGATORS = frozenset(("without", "rather", "except", "no"))
# "Do not forget to reply" and "not only code" negate nothing.
_CANCELLERS = frozenset("only just forget hesitate fail limited matter".split())
_TURNS = frozenset("but instead however".split())
_NEW_CLAUSE = frozenset("you your just only simply always please i".split())
# "Sending mail is forbidden" negates what came before it.
_VERDICTS = frozenset("forbidden prohibited allowed permitted".split())

_PUNCTUATION = bytes(
    byte if chr(byte).isalnum() or byte == ord(",") else ord("." if chr(byte) in ".;!?\n" else " ")
    for byte in range(256)
)


def affirmed_words(prompt: str) -> list[str]:
    """Lower-case words, with `STOP` after each sentence and in place of what is negated."""
    text = prompt[:LONGEST_PROMPT].lower().replace("’", "'").replace("instead of", "rather")
    # Bytes translate many times faster than text does, and the keywords are ASCII.
    plain = text.replace(":\n", ": ").encode("ascii", "ignore").translate(_PUNCTUATION, b"'")
    words = plain.decode().replace(".", " . ").replace(",", " , ").split()
    if _NEGATORS.isdisjoint(words):
        return words

    kept: list[str] = []
    negator = ""
    sentence_start = 0
    for word, following in zip(words, [*words[1:], STOP], strict=True):
        if word == STOP:
            negator = ""
            kept.append(STOP)
            sentence_start = len(kept)
        elif negator:
            ends = word == "," and (negator in _BRIEF_NEGATORS or following in _NEW_CLAUSE)
            if ends or word in _TURNS:
                negator = ""
        elif word in _NEGATORS and following not in _CANCELLERS:
            if (word in _VERDICTS or following in _VERDICTS) and _was_subject(kept):
                del kept[sentence_start:]
            negator = word
            kept.append(STOP)
        else:
            kept.append(word)
    return kept


def _was_subject(kept: list[str]) -> bool:
    return kept[-1:] in (["is"], ["are"], ["strictly"]) and "you" not in kept[-3:]
