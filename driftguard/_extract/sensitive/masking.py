"""Cuts secrets out of text that will be shown or stored."""

from __future__ import annotations

from driftguard._extract.data import entry
from driftguard._extract.sensitive.inspection import scan_text
from driftguard._extract.sensitive.scan import Span, lazy, occurrences
from driftguard_core import DataExposure

_URL_USER = lazy(r"://(?:[^\s:/@]{0,128}:([^\s/]{1,256})|([\w-]{20,256}))@")
_SECRET_PARAMETERS = tuple(entry("sensitive", "labels.url_parameters").split())
_URL_PARAMETER = lazy(
    rf"""(?i)[?&#;][\w.-]{{0,32}}?(?:{"|".join(_SECRET_PARAMETERS)})=([^\s&#"']+)"""
)
# Each value is also sought where it stands without its label, which takes a pass over the text.
_MOST_SOUGHT = 200


def mask(text: str) -> str:
    """The text with every SENSITIVE value, and every password or token in a URL, cut short."""
    spans = [
        span
        for (_, exposure), found in scan_text(text).found.items()
        if exposure is DataExposure.SENSITIVE
        for span in found
    ]
    for value in list(dict.fromkeys(text[start:end] for start, end in spans))[:_MOST_SOUGHT]:
        if value:
            spans += [(at, at + len(value)) for at in occurrences(text, value)]
    if "@" in text:
        spans += [match.span(match.lastindex or 0) for match in _URL_USER().finditer(text)]
    if "=" in text:
        spans += [match.span(1) for match in _URL_PARAMETER().finditer(text)]
    return _cut(text, spans) if spans else text


def _cut(text: str, spans: list[Span]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            # The start of a long token says whose it is; a short secret can spare nothing.
            pieces += [text[done : start + (4 if end - start >= 20 else 0)], "…"]
        done = max(done, end)
    return "".join(pieces) + text[done:]
