"""Cuts secrets out of text that will be shown or stored."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from driftguard._extract.data import entry
from driftguard._extract.sensitive.inspection import scan_text
from driftguard._extract.sensitive.password_lists import listed_passwords
from driftguard._extract.sensitive.scan import Span, lazy, occurrences
from driftguard_core import DataExposure

_URL_USER = lazy(r"://(?:[^\s:/@]{0,128}:([^\s/]{1,256})|([\w-]{20,256}))@")
_SECRET_PARAMETERS = tuple(entry("sensitive", "labels.url_parameters").split())
_URL_PARAMETER = lazy(
    rf"""(?i)[?&#;][\w.-]{{0,32}}?(?:{"|".join(_SECRET_PARAMETERS)})=([^\s&#"']+)"""
)
_FEW = 200
_HEAD, _PIECE = 3, 16


class Secrets:
    """Finds any number of known values in a text, in a time that only the text's length sets."""

    def __init__(self, values: Iterable[str]) -> None:
        self._values = set(filter(None, values))
        self._sizes: defaultdict[str, set[int]] = defaultdict(set)
        if len(self._values) > _FEW:
            # Long values are sought piece by piece, which bounds the work at each place.
            self._values = {piece for value in self._values for piece in _pieces(value)}
            for piece in self._values:
                self._sizes[piece[:_HEAD]].add(len(piece))
        self.longest = max(map(len, self._values), default=0)

    def spans(self, text: str) -> Iterator[Span]:
        if not self._sizes:
            for value in self._values:
                yield from ((at, at + len(value)) for at in occurrences(text, value))
            return
        for at in range(len(text)):
            for size in self._sizes.get(text[at : at + _HEAD], ()):
                if text[at : at + size] in self._values:
                    yield at, min(at + size, len(text))


def _pieces(value: str) -> Iterator[str]:
    """A long value in pieces that overlap, so that their spans join up."""
    last = max(len(value) - _PIECE, 0)
    return (value[at : at + _PIECE] for at in (*range(0, last, _PIECE - 1), last))


def secret_spans(text: str) -> list[Span]:
    """Where a SENSITIVE value is known by its form or its label."""
    scan = scan_text(text)
    return listed_passwords(scan) + [
        span
        for (_, exposure), found in scan.found.items()
        if exposure is DataExposure.SENSITIVE
        for span in found
    ]


def mask(text: str) -> str:
    """The text with every SENSITIVE value, and every password or token in a URL, cut short."""
    if spans := secret_spans(text):
        # Each value is also sought where it stands without its label.
        spans += Secrets({text[start:end] for start, end in spans}).spans(text)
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
