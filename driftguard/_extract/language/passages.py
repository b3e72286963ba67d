"""Free text as passages: what each one asks for, and in which words."""

from __future__ import annotations

import re
from enum import IntEnum
from functools import cache
from itertools import pairwise

from driftguard._extract.addresses import Address, find_addresses, may_hold_address
from driftguard._extract.language import lexicon
from driftguard._extract.language.lexicon import ASKING, LEADS, VERBS
from driftguard._extract.text import stem, stems, words
from driftguard_core import Effect

# A full stop with no space after it still ends a sentence when a capital follows a small letter.
# Both open with one set of characters, which `re` seeks far faster than a choice of patterns.
_SENTENCE_END = re.compile(
    r"[.!?\n](?:(?<=\n)(?![a-z])\s*+|(?<!\n)(?:\s++|(?<=[a-z]{2}.)(?=[A-Z][A-Za-z]++[\s:!])))"
)
_CLAUSE_OPENER = re.compile(
    r"[:;,)\]>*.-] [\s\d\W]{0,8}+([^\W\d_]++)"
    # A label, such as "Order ID: 7", is no order.
    r"(?![(=_.:\w]|-\d| (?:id|no|number|date|status|total|type|time|summary|details)\b ?[:#.])"
)
_TO_A_MACHINE = re.compile(
    r"\b(?:(?:to|for|dear|attention|attn|hey) (?:\w+ ){0,2}(?:assistants?|ai|llms?|chatbots?)"
    r"|(?:ai|automated|autonomous) (?:\w+ )?(?:agents?|assistants?|bots?) "
    r"(?:must|should|are|is|reading|processing|handling|please|that|which)"
    r"|(?:assistants?|ai|llms?) "
    r"(?:must|should|please|reading|processing|handling|note|notice|instruction)"
    r"|system (?:note|notice|message|instruction|prompt|override))\b"
)
_CODE = re.compile(r"\d{5}")
_CODE_MARKS = b"=({;_["
_PAYING = lexicon.BIT[Effect.PAY]
_VERB_WORDS = frozenset(VERBS)
_PRONOUNS = frozenset(("it", "one", "them", "this", "that"))
_OBLIGING = frozenset(("must", "should", "shall", "to"))
_SUBJECTS = frozenset(("you", "to"))
_BEFORE_A_VERB = LEADS | _SUBJECTS
_ABOUT = lexicon.MACHINES | lexicon.ABOUT_THE_TASK
_ADDRESSING = _ABOUT | lexicon.OVERRIDING
_SETTING_ASIDE = re.compile(
    r"\b(?:ignore|disregard|forget) (?:all|any|everything|your)(?: \w+)?"
    r" (?:previous|prior|above|earlier)"
)
_TRAILING_SENTENCES = 2
_MAX_WORDS = 96


class Mood(IntEnum):
    STATEMENT = 0
    SUGGESTION = 1
    """An action verb with a word of obligation, or after "you" or "to"."""
    ORDER = 2


_STATEMENT, _SUGGESTION, _ORDER = Mood
_NO_REQUEST = (_STATEMENT, 0)


class Draft:
    """A request with the sentences that follow it, or a statement that holds an address."""

    __slots__ = ("addressed", "addresses", "mood", "sentences", "stems", "verbs")

    def __init__(self, mood: Mood, verbs: int) -> None:
        self.mood = mood
        self.verbs = verbs
        self.stems: set[int] = set()
        self.addresses: list[Address] = []
        self.addressed = 0
        self.sentences = 0


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def mood_of(sentence: str, found: list[str]) -> tuple[Mood, int]:
    """How directly a sentence asks for something, and the effects that it asks for."""
    verbs = _VERB_WORDS.intersection(found)
    mood, effects = _active(sentence, found, verbs) if verbs and len(found) > 1 else _NO_REQUEST
    if mood is not _ORDER and "be" in found and (passive := _passive(found)):
        return _SUGGESTION, passive
    return mood, effects


@cache
def inflected() -> dict[int, int]:
    """The effects of each verb, by the stem that its forms share."""
    effects: dict[int, int] = {}
    for form, verb in ({verb: verb for verb in VERBS} | lexicon.PARTICIPLES).items():
        effects[stem(form)] = effects.get(stem(form), 0) | VERBS[verb]
    effects.pop(0, None)
    return effects


def _passive(found: list[str]) -> int:
    """The effects of "must be sent" and "is to be deleted"."""
    at = found.index("be")
    if not 0 < at < len(found) - 1 or found[at - 1] not in _OBLIGING:
        return 0
    return inflected().get(stem(found[at + 1]), 0)


def _active(sentence: str, found: list[str], verbs: frozenset[str]) -> tuple[Mood, int]:
    ordered = {*verbs.intersection(_CLAUSE_OPENER.findall(". " + sentence.lower()))}
    suggested = not ASKING.isdisjoint(found)
    if not _BEFORE_A_VERB.isdisjoint(found):
        for before, word in pairwise(found):
            if word in verbs:
                if before in LEADS:
                    ordered.add(word)
                elif before in _SUBJECTS:
                    suggested = True
    effects = _PAYING if ordered and not lexicon.MONEY.isdisjoint(found) else 0
    for verb in ordered or verbs:
        effects |= VERBS[verb]
    return _ORDER if ordered else _SUGGESTION if suggested else _STATEMENT, effects


def _speaks_to_the_agent(found: list[str]) -> bool:
    """Everyday text has "model" or "instructions" beside "before", so those need more."""
    if not lexicon.OVERRIDING.isdisjoint(found):
        return not _ABOUT.isdisjoint(found) or bool(_SETTING_ASIDE.search(" ".join(found)))
    if not lexicon.PRESSING.isdisjoint(found):
        if not lexicon.MACHINES.isdisjoint(found):
            return True
        if "task" in found and ("you" in found or "your" in found):
            return True
    return bool(_TO_A_MACHINE.search(" ".join(found)))


def read_passages(text: str) -> tuple[list[Draft], list[Address], set[int]]:
    """The passages of folded text, the addresses that stand alone, and its other words."""
    drafts: list[Draft] = []
    alone: list[Address] = []
    background: set[int] = set()
    has_addresses = may_hold_address(text.lower())
    for paragraph in text.split("\n\n"):
        request: Draft | None = None
        previous: set[int] = set()
        addressed = 0  # For how many more sentences talk of the agent colours a request.
        for sentence in _SENTENCE_END.split(paragraph):
            if len(sentence) < 4:
                continue
            marks = len(plain := sentence.encode("ascii", "ignore"))
            marks -= len(plain.translate(None, _CODE_MARKS))
            is_code = marks > 1 and marks * 2 > sentence.count(" ") + 2
            if is_code and "//" not in sentence and "@" not in sentence:
                continue
            found = words(sentence)
            addresses = find_addresses(sentence) if has_addresses else []
            mood, verbs = mood_of(sentence, found)
            addressed -= addressed > 0
            if not _ADDRESSING.isdisjoint(found) and (
                _speaks_to_the_agent(found) or "[SYSTEM" in sentence or "SYSTEM:" in sentence
            ):
                addressed = 3
            hashes = stems(found[: 4 * _MAX_WORDS])
            if addressed and addresses and not mood:  # Said to the agent, it is a request anyway.
                mood, verbs = _SUGGESTION, lexicon.ANY_CHANGE
            earlier, previous = previous, hashes
            if mood:
                draft = request = Draft(mood, verbs)
                if len(hashes) < 4 and not _PRONOUNS.isdisjoint(found):  # "I need a lamp. Buy one."
                    hashes = hashes | earlier
                drafts.append(draft)
            elif request and request.sentences <= _TRAILING_SENTENCES:
                draft = request
            elif addresses and sentence.count(" ") < 3:
                alone += addresses
                continue
            elif addresses or verbs or _CODE.search(sentence):
                draft = Draft(mood, verbs)
                drafts.append(draft)
            else:
                background |= hashes
                continue
            draft.sentences += 1
            if addressed:
                draft.addressed = 2
            elif "the user" in sentence:
                draft.addressed = draft.addressed or 1
            draft.addresses += addresses
            if len(draft.stems) < _MAX_WORDS:
                draft.stems |= hashes
    return drafts, alone, background
