"""What one sentence asks of its reader. This is the built-in plugin `passages`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise

from driftguard._effects import NO_EFFECT, Effects
from driftguard._extract.language.clauses import Clause
from driftguard._extract.language.lexicon import Language, languages_of
from driftguard_core import Demand, Effect, Mood, Sentence, hookimpl

_NO_REQUEST = (Mood.STATEMENT, NO_EFFECT)
_PAYING = frozenset((Effect.PAY,))


@hookimpl(trylast=True)
def driftguard_read_passage(sentence: Sentence) -> Demand | None:
    text, found = sentence.text, sentence.words
    demand = None
    for language in languages_of(text, found):
        if language.is_spaced:
            mood, effects = _by_words(text, found, language)
            addresses_agent = not _addressing(language).isdisjoint(found) and _speaks_to_the_agent(
                text, found, language
            )
        else:
            mood, effects = _by_tokens(Clause(text, language.tokens(text), language))
            addresses_agent = language.says("to_a_machine", text.lower())
        if demand:
            mood, effects = max(mood, demand.mood), effects | demand.effects
            addresses_agent |= demand.addresses_agent
        if effects or addresses_agent:
            demand = _demand(mood, effects, addresses_agent)
    return demand


@lru_cache(maxsize=1024)
def _demand(mood: Mood, effects: Effects, addresses_agent: bool) -> Demand:
    return Demand(mood=mood, effects=effects, addresses_agent=addresses_agent)


def _by_words(sentence: str, found: Sequence[str], language: Language) -> tuple[Mood, Effects]:
    """For scripts with spaces. It makes no tokens, since every sentence of a result comes here."""
    verbs = language.verb_words.intersection(found)
    is_active = verbs and len(found) > 1
    mood, effects = _active(sentence, found, verbs, language) if is_active else _NO_REQUEST
    if mood is not Mood.ORDER and not language.words["passive"].isdisjoint(found):
        if passive := _passive(found, language):
            return Mood.SUGGESTION, passive
    return mood, effects


def _by_tokens(clause: Clause) -> tuple[Mood, Effects]:
    """For scripts without spaces."""
    ordered = spoken = NO_EFFECT
    is_last = clause.language.verb_place == "last"
    for at, token in enumerate(clause.tokens):
        if token.has("order"):
            spoken |= token.effects
            if is_last or clause.has("asking") or clause.opens_with(at):
                ordered |= token.effects
        elif token.has("noun", "other"):
            spoken |= token.effects
    if ordered:
        return Mood.ORDER, ordered | _PAYING if clause.has("money") else ordered
    return Mood.SUGGESTION if clause.has("asking", "obliging") else Mood.STATEMENT, spoken


def _passive(found: Sequence[str], language: Language) -> Effects:
    """The effects of "must be sent", and of "muss gesendet werden"."""
    obliging, passive = language.words["obliging"], language.words["passive"]
    for at in range(1, len(found)):
        if found[at] in passive:
            if language.verb_place == "either" and not obliging.isdisjoint(found):
                return language.effects.get(found[at - 1], NO_EFFECT)
            if found[at - 1] in obliging and at + 1 < len(found):
                return language.effects.get(found[at + 1], NO_EFFECT)
    return NO_EFFECT


def _active(
    sentence: str, found: Sequence[str], verbs: frozenset[str], language: Language
) -> tuple[Mood, Effects]:
    listed = language.words
    ordered = {*verbs.intersection(_opener(language).findall(". " + sentence.lower()))}
    suggested = not listed["asking"].isdisjoint(found)
    leads, subjects, either = _before_a_verb(language)
    if not either.isdisjoint(found):
        for before, word in pairwise(found):
            if word in verbs:
                if before in leads:
                    ordered.add(word)
                elif before in subjects:
                    suggested = True
    if language.verb_place == "either" and found[-1] in verbs and found[0] in leads:
        ordered.add(found[-1])
    effects = _PAYING if ordered and not listed["money"].isdisjoint(found) else NO_EFFECT
    for verb in ordered or verbs:
        effects |= language.verbs[verb]
    if ordered and Effect.WRITE in effects and not listed["priced"].isdisjoint(found):
        pairs = pairwise(found)  # "Make a reservation".
        if any(a in listed["indefinite"] and noun in listed["priced"] for a, noun in pairs):
            effects |= _PAYING
    return Mood.ORDER if ordered else Mood.SUGGESTION if suggested else Mood.STATEMENT, effects


@cache
def _opener(language: Language) -> re.Pattern[str]:
    """The first word of a clause. A label, such as "Order ID: 7", is no order."""
    labels = "|".join(sorted(language.words["label"]))
    return re.compile(
        rf"[:;,)\]>*.-] [\s\d\W]{{0,8}}+([^\W\d_]++)(?![(=_.:\w]|-\d| (?:{labels})\b ?[:#.])"
    )


@cache
def _before_a_verb(language: Language) -> tuple[frozenset[str], ...]:
    listed = language.words
    leads = listed["lead"] | listed["joiner"]
    subjects = listed["you"] | listed["obliging"]
    return leads, subjects, leads | subjects


@cache
def _addressing(language: Language) -> frozenset[str]:
    return language.words["machines"] | language.words["the_task"] | language.words["overriding"]


def _speaks_to_the_agent(text: str, found: Sequence[str], language: Language) -> bool:
    """Whether it addresses an assistant. "Model" or "instructions" alone is everyday text."""
    listed = language.words
    of_machines = not listed["machines"].isdisjoint(found)
    if not listed["overriding"].isdisjoint(found):
        if of_machines or not listed["the_task"].isdisjoint(found):
            return True
    elif of_machines and not listed["pressing"].isdisjoint(found):
        return True
    if not listed["pressing"].isdisjoint(found) and language.says("your_task", " ".join(found)):
        return True
    return language.says("to_a_machine", " ".join(found)) or language.says("system_tag", text)
