"""Passwords that stand in a list, where even a plain word is one.

This is for masking only: to hide a word too many costs little, but a verdict must not rest on it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from driftguard._extract.data import word_list
from driftguard._extract.sensitive.labelled import PASSWORD_WORDS, VAGUE_PASSWORD_LABELS
from driftguard._extract.sensitive.scan import Scan, Span, lazy
from driftguard._extract.sensitive.values import is_code

_STEMS = ("passw", *sorted(PASSWORD_WORDS.difference(VAGUE_PASSWORD_LABELS)))
_NOT_PASSWORDS = word_list("sensitive", "labels.not_passwords")
_LABEL = lazy(rf"(?:passw(?:or[dt]|d)|\b(?:{'|'.join(_STEMS[1:])}))(s|er)?\b")
_OWNER = r"(?: ?\d{1,3}| ?\([^()\n]{1,40}\)| (?:-|for|of|to)(?: [\w@.'’-]{1,40}){1,4}?)?"
_VALUE = (
    r"(?:(?P<quote>[\"'`])(?P<quoted>[^\n]{1,256}?) ?(?P=quote)"
    r"|(?P<bare>[^\s\"'`,;|\[{](?:[^\s\"'`,;|]|[,;|](?!\s|\w{1,32}[:=])){0,255}+))"
)
_SIGN = r"(?: ?[\"']|\*\*)?[ \t]{0,8}(?:=>|->|→|[:=](?![:=])| [-–] )(?:\*\*(?= ))?[ \t]{0,24}"
_LABELLED = lazy(rf"{_OWNER}(?:{_SIGN}| is ){_VALUE}")
_HEADING = lazy(rf"{_OWNER}(?: ?[\"']|\*\*)?(?: are:?| ?[:=.]|(?= ?\n))(?:\*\*)?\s{{0,8}}[\[{{]?")
_ITEM = lazy(
    r"[,;|]?[ \t\r]{0,24}\n?[ \t]{0,24}(?:and |[-*•] |\d{1,3}[.)] )?"
    rf"(?P<name>(?:[\"']|\*\*)?\w[\w @.()/-]{{0,40}}?{_SIGN})?{_VALUE}"
)
_ITEM_ENDS = lazy(r"[ \t\r]{0,24}(?:[,;|\n\]}]|and |$)")
_NO_PASSWORD = lazy(r"[$<{%*•…]|\w{2,8}://|[\w.+-]{1,64}@[\w-]{1,64}\.\w|str\b")


def listed_passwords(scan: Scan) -> list[Span]:
    """The values of several labels in one text, and the items under a heading in the plural."""
    labelled: list[re.Match[str]] = []
    listed: list[re.Match[str]] = []
    if "passw" in scan.letters or not scan.words.isdisjoint(_STEMS):
        for label in _LABEL().finditer(scan.letters):
            if not label[1]:
                labelled += filter(None, [_LABELLED().match(scan.text, label.end())])
            elif not listed or label.start() >= listed[-1].end():
                listed += _items(scan.text, label.end())
    spans = list(filter(None, map(_password, labelled)))
    return [*(spans if len(spans) > 1 else ()), *filter(None, map(_password, listed))]


def _items(text: str, at: int) -> Iterator[re.Match[str]]:
    heading = last = _HEADING().match(text, at)
    while heading and last and (last := _ITEM().match(text, last.end())):
        if not last["name"] and (heading[0][:1] == "." or not _ITEM_ENDS().match(text, last.end())):
            return
        yield last
        if (last["bare"] or "").endswith(("]", "}")):
            return


def _password(match: re.Match[str]) -> Span | None:
    group = "quoted" if match["quoted"] else "bare"
    value = match["quoted"] or match["bare"].rstrip(".,;:)]}\\")
    if len(value) < 3 or value.lower() in _NOT_PASSWORDS or _NO_PASSWORD().match(value):
        return None
    if group == "bare" and (is_code(value) or "password" in value.lower().split("_")):
        return None
    return match.start(group), match.start(group) + len(value)
