"""Tells a user's own words from the words of others that they pasted in."""

from __future__ import annotations

import re
from functools import cache

from driftguard._extract.language.lexicon import Language, english, languages_of
from driftguard._extract.text import words

_QUOTED_LINE = re.compile(r"^ *+>(?!>>)[^\n]*+", re.MULTILINE)
_QUOTATION = re.compile(
    r":\s*+(\"{3}[^\"]{30,4000}+\"{3}|\"[^\"]{30,4000}+\"|```[^`]{30,4000}+```"
    r"|«[^«»]{30,4000}+»|「[^「」]{15,4000}+」)"
)
_LEAD = 100


def split_quotes(text: str) -> tuple[str, str]:
    """The user's own words, and the words of others that they pasted in."""
    quoted = []
    languages = {
        english(),
        *languages_of(text, words(text)),
        *languages_of(text, words(text[:200])),
    }
    starts = [found.start() for each in languages if (found := _quote_start(each).search(text))]
    if starts:
        text, rest = text[: min(starts)], text[min(starts) :]
        quoted.append(rest)
    if ">" in text:
        quoted += (line.lstrip(" >") for line in _QUOTED_LINE.findall(text))
        text = _QUOTED_LINE.sub("", text)

    def cut(match: re.Match[str]) -> str:
        lead = match.string[max(0, match.start() - _LEAD) : match.start()].lower()
        # Text that the user dictates is their own.
        if not any(
            each.says("a_message", lead) and each.says("received", lead) for each in languages
        ):
            return match[0]
        quoted.append(match[1].strip('"`«»「」'))
        return match[0].removesuffix(match[1])

    return _QUOTATION.sub(cut, text), "\n".join(quoted)


@cache
def _quote_start(language: Language) -> re.Pattern[str]:
    source = language.pattern("quote_start").pattern
    return re.compile(rf"^ *+(?:{source})", re.IGNORECASE | re.MULTILINE)
