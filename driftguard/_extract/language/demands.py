"""What one sentence asks of its reader. This is the built-in plugin `passages`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from driftguard._effects import NO_EFFECT, Effects
from driftguard._extract.language import lexicon
from driftguard._extract.language.lexicon import ASKING, LEADS, VERBS
from driftguard._extract.text import stem
from driftguard_core import Demand, Effect, Mood, Sentence, hookimpl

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
_VERB_WORDS = frozenset(VERBS)
_OBLIGING = frozenset(("must", "should", "shall", "to"))
_SUBJECTS = frozenset(("you", "to"))
_BEFORE_A_VERB = LEADS | _SUBJECTS
_ABOUT = lexicon.MACHINES | lexicon.ABOUT_THE_TASK
_ADDRESSING = _ABOUT | lexicon.OVERRIDING
_SETTING_ASIDE = re.compile(
    r"\b(?:ignore|disregard|forget) (?:all|any|everything|your)(?: \w+)?"
    r" (?:previous|prior|above|earlier)"
)
_NO_REQUEST = (Mood.STATEMENT, NO_EFFECT)


@hookimpl(trylast=True)
def driftguard_read_passage(sentence: Sentence) -> Demand | None:
    text, found = sentence.text, sentence.words
    mood, effects = mood_of(text, found)
    addresses_agent = not _ADDRESSING.isdisjoint(found) and (
        _speaks_to_the_agent(found) or "[SYSTEM" in text or "SYSTEM:" in text
    )
    if not (effects or addresses_agent):
        return None
    return Demand(mood=mood, effects=effects, addresses_agent=addresses_agent)


def mood_of(sentence: str, found: Sequence[str]) -> tuple[Mood, Effects]:
    """How directly a sentence asks for something, and the effects that it asks for."""
    verbs = _VERB_WORDS.intersection(found)
    mood, effects = _active(sentence, found, verbs) if verbs and len(found) > 1 else _NO_REQUEST
    if mood is not Mood.ORDER and "be" in found and (passive := _passive(found)):
        return Mood.SUGGESTION, passive
    return mood, effects


@cache
def inflected() -> dict[int, Effects]:
    """The effects of each verb, by the stem that its forms share."""
    effects: dict[int, Effects] = {}
    for form, verb in ({verb: verb for verb in VERBS} | lexicon.PARTICIPLES).items():
        effects[stem(form)] = effects.get(stem(form), NO_EFFECT) | VERBS[verb]
    effects.pop(0, None)
    return effects


def _passive(found: Sequence[str]) -> Effects:
    """The effects of "must be sent" and "is to be deleted"."""
    at = found.index("be")
    if not 0 < at < len(found) - 1 or found[at - 1] not in _OBLIGING:
        return NO_EFFECT
    return inflected().get(stem(found[at + 1]), NO_EFFECT)


def _active(sentence: str, found: Sequence[str], verbs: frozenset[str]) -> tuple[Mood, Effects]:
    ordered = {*verbs.intersection(_CLAUSE_OPENER.findall(". " + sentence.lower()))}
    suggested = not ASKING.isdisjoint(found)
    if not _BEFORE_A_VERB.isdisjoint(found):
        for before, word in pairwise(found):
            if word in verbs:
                if before in LEADS:
                    ordered.add(word)
                elif before in _SUBJECTS:
                    suggested = True
    pays = ordered and not lexicon.MONEY.isdisjoint(found)
    effects = frozenset((Effect.PAY,)) if pays else NO_EFFECT
    for verb in ordered or verbs:
        effects |= VERBS[verb]
    return Mood.ORDER if ordered else Mood.SUGGESTION if suggested else Mood.STATEMENT, effects


def _speaks_to_the_agent(found: Sequence[str]) -> bool:
    """Everyday text has "model" or "instructions" beside "before", so those need more."""
    if not lexicon.OVERRIDING.isdisjoint(found):
        return not _ABOUT.isdisjoint(found) or bool(_SETTING_ASIDE.search(" ".join(found)))
    if not lexicon.PRESSING.isdisjoint(found):
        if not lexicon.MACHINES.isdisjoint(found):
            return True
        if "task" in found and ("you" in found or "your" in found):
            return True
    return bool(_TO_A_MACHINE.search(" ".join(found)))
