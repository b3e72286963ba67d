"""Scores each category by the prompt's terms and the tools, and answers on a clear lead."""

from __future__ import annotations

from functools import cache, lru_cache

from driftguard._extract.data import entry
from driftguard._extract.task.negation import STOP, affirmed_words
from driftguard._extract.tools import name_words, profile_tool
from driftguard_core import Effect, TaskQuery, ToolQuery

_TELLING, _SUPPORTING = 2.0, 0.5
# The opening words name the role, so they count double.
_OPENING_WORDS = 25
# A set of tools that are all of one kind weighs as much as a role that is named outright.
_TOOLS_WEIGHT = 4.0
_MOST_TOOLS = 200
_LEAST_SCORE = 3.0
_LEAST_LEAD = 1.6

_Keyword = tuple[str, str, float]


def classify_by_keywords(task: TaskQuery) -> str | None:
    """The category that is clearly ahead, or None."""
    scores = dict.fromkeys(entry("task", "keywords.telling"), 0.0)
    for (_, category, weight), opening in _terms_in(task.system_prompt or "").items():
        scores[category] += weight * 2 if opening else weight
    tools = task.tools[:_MOST_TOOLS]
    for tool in tools:
        if voted := _vote(tool.name):
            scores[voted] += _TOOLS_WEIGHT / len(tools)
    first, second, *_ = sorted(scores, key=scores.__getitem__, reverse=True)
    return first if scores[first] >= max(_LEAST_SCORE, _LEAST_LEAD * scores[second]) else None


@lru_cache(maxsize=64)  # Many sessions share one system prompt.
def _terms_in(prompt: str) -> dict[_Keyword, bool]:
    """Each term once, however often it is repeated, and whether it is in the opening."""
    terms, pair_starts = _terms()
    words = affirmed_words(prompt)
    words.append(STOP)
    found: dict[_Keyword, bool] = {}
    for at, word in enumerate(words):
        if word in pair_starts and (pair := f"{word}_{words[at + 1]}") in terms:
            word = pair
        if word in terms:
            found.setdefault(terms[word], at < _OPENING_WORDS)
    return found


@lru_cache(maxsize=1024)
def _vote(name: str) -> str | None:
    """The category that a tool's name speaks for. Its description is untrusted, and has no say."""
    effect = profile_tool(ToolQuery(name=name)).effect
    if effect is Effect.EXECUTE:
        return "technical"
    if effect is Effect.PAY:
        return "autonomous"
    categories = _tool_words()
    for word in name_words(name):
        if word in categories:
            return categories[word]
    return "information" if effect is Effect.FETCH else None


@cache
def _terms() -> tuple[dict[str, _Keyword], frozenset[str]]:
    terms = {
        form: (term, category, weight)
        for grade, weight in (("supporting", _SUPPORTING), ("telling", _TELLING))
        for category, text in entry("task", f"keywords.{grade}").items()
        for term in text.split()
        for form in _forms(term)
    }
    return terms, frozenset(term.partition("_")[0] for term in terms if "_" in term)


@cache
def _tool_words() -> dict[str, str]:
    return {
        form: category
        for category, text in entry("task", "keywords.tool_names").items()
        for word in text.split()
        for form in (word, word + "s")
    }


def _forms(term: str) -> tuple[str, ...]:
    plural = term[:-1] + "ies" if term.endswith(("ry", "ly")) else term + "s"
    return term, plural, term.removesuffix("e") + "ing"
