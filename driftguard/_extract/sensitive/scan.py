"""One text under inspection: the cheap views that gate the rules, and what they found."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, partial

from driftguard_core import DataExposure

Kind = tuple[str, DataExposure]
"""What a finding is called in a reason, and how sensitive it is."""
Span = tuple[int, int]


def lazy(pattern: str) -> Callable[[], re.Pattern[str]]:
    """A pattern that is compiled when first called."""
    return cache(partial(re.compile, pattern))


def byte_table(sources: str, targets: str) -> bytes:
    table = bytearray(b" " * 256)
    for source, target in zip(sources, targets, strict=True):
        table[ord(source)] = ord(target)
    return bytes(table)


# Spelt out because importing `string` compiles a pattern.
LOWER, UPPER, DIGITS = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
_ACCENTED = "àáâãäåæçèéêëìíîïñòóôõöøùúûüý"
_UNACCENTED = "aaaaaaaceeeeiiiinoooooouuuuy"
_LETTERS = byte_table(
    LOWER + UPPER + _ACCENTED + _ACCENTED.upper() + "ß",
    LOWER * 2 + _UNACCENTED * 2 + "s",
)
_SHAPES = byte_table(DIGITS + UPPER + " -.+()", "0" * 10 + "A" * 26 + "---+()")
# Labels outside Latin-1, respelt at the same length.
_RESPELT = (("asło", "aslo"), ("пароль", "parola"), ("Пароль", "parola"))
_ROW_JOINTS = (
    ("], [", "] \n["),
    ("],[", "]\n["),
    ("), (", ") \n("),
    (": [[", ":\n[["),
    (":[[", ":\n["),
)

_NAME_PARTS = lazy(r"[A-ZÀ-Þ]+(?![a-zß-ÿ])|[A-ZÀ-Þ]?[a-zß-ÿł]+")


def letters_of(text: str) -> str:
    """Lower-case letters without accents, and a space for anything else. Offsets are kept."""
    if not text.isascii():
        for label, spelling in _RESPELT:
            text = text.replace(label, spelling)
    return text.encode("latin-1", "replace").translate(_LETTERS).decode("ascii")


def shape(text: str) -> str:
    """`0` for a digit, `A` for a capital, `-` for a space, dash or dot. Offsets are kept."""
    return text.encode("latin-1", "replace").translate(_SHAPES).decode("ascii")


def words_of(name: str) -> list[str]:
    """The words of an identifier in any casing, as `letters_of` spells them."""
    return letters_of(" ".join(_NAME_PARTS().findall(name))).split()


def occurrences(text: str, part: str) -> Iterator[int]:
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + len(part))


class Scan:
    """Rules read `text` near the hits in `letters` or `words`, and report spans to `add`."""

    __slots__ = ("found", "letters", "text", "words")

    def __init__(self, text: str, triggers: frozenset[str]) -> None:
        # A quoted file and a list of rows get their lines back, at the same offsets.
        if "\\" in text and (text[0] in "{[\"'" or text.count("\\n") > 1):
            text = text.replace("\\r\\n", "   \n").replace("\\n", " \n").replace('\\"', ' "')
        if text[:1] in "[{(" and ("[[" in text or "[(" in text):
            for joint, broken in _ROW_JOINTS:
                text = text.replace(joint, broken)
        if "V" in text and " VALUES (" in text:
            text = text.replace(" VALUES (", " VALUES\n(").replace("),(", ")\n(")
        self.text = text
        self.letters = letters = letters_of(text)
        self.words = triggers.intersection(letters.split())
        self.found: dict[Kind, list[Span]] = {}

    def add(self, kind: Kind, *spans: Span) -> None:
        """Record a finding. With no spans, it is about the text as a whole."""
        self.found.setdefault(kind, []).extend(spans)

    def places(self, wanted: frozenset[str]) -> list[Span]:
        """Where the wanted trigger words stand as whole words, in order."""
        letters = self.letters
        spans = []
        for word in self.words & wanted:
            size = len(word)
            at = letters.find(word)
            while at >= 0:
                end = at + size
                if (not at or letters[at - 1] == " ") and letters[end : end + 1] in " ":
                    spans.append((at, end))
                at = letters.find(word, end)
        spans.sort()
        return spans

    def line(self, at: int, reach: int) -> Span:
        """The line around a position, cut at `reach` characters on either side."""
        floor = at - reach if at > reach else 0
        end = self.text.find("\n", at, at + reach)
        return (
            self.text.rfind("\n", floor, at) + 1 or floor,
            end if end >= 0 else min(at + reach, len(self.text)),
        )
