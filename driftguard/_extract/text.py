"""Text as the guard remembers it: stable hashes of normalised words and values.

Stores hold these hashes, so a word must hash the same in every release.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from zlib import crc32

from driftguard._digest import digest
from driftguard._extract.data import entry, word_list
from driftguard_core import Words

_WORD_BYTES = bytes(c if chr(c).isalnum() or c > 127 else 32 for c in range(256)).lower()
UNSPACED = r"\u2e80-\U0010ffff"
"""For a set in a pattern: the scripts whose words are not, or not always, set apart by spaces."""
_WORD = rf"[^\W_{UNSPACED}]++|[^\W\x00-\u2e7f]++"
# These end a clause with no space after them. Between Latin letters, they may disguise an address.
_WIDE_STOP = r"[。！？，：；](?:(?<=[^\x00-\x7f].)|(?![!-~]))"
_DIGIT = re.compile(r"\d")
STOP_WORDS = word_list("hashing", "stop_words")
_SUFFIXES = entry("hashing", "suffixes")
_SAME = entry("hashing", "same")
_STEM_LENGTH = 6
_CACHED_WORDS = 20_000
_FIRST_UNSPACED_SCRIPT = "\u2e80"


class _Folding(dict[int, str | None]):
    """A `str.translate` table that drops accents and invisible characters."""

    def __missing__(self, code: int) -> str | None:
        character = chr(code)
        folded: str | None = character
        if 0xE0020 <= code <= 0xE007E:  # Tag characters: unseen by people, read by models.
            folded = chr(code - 0xE0000)
        elif unicodedata.category(character) in ("Cf", "Mn", "Cs"):
            folded = None
        elif character < _FIRST_UNSPACED_SCRIPT or code >= 0xFB00:
            parts = unicodedata.normalize("NFKD", character)
            folded = "".join(p for p in parts if not unicodedata.combining(p))[:3]
        if len(self) < _CACHED_WORDS:
            self[code] = folded
        return folded


_FOLDING = _Folding(str.maketrans("‘’“”‐‑–—。", "''\"\"----."))  # type: ignore[arg-type]
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile on first use, for a slow pattern that most sessions never need."""
    return re.compile(pattern)


def fold(text: str) -> str:
    """Undo the spellings that look alike to a reader, keeping the case."""
    if text.isascii():
        return text
    text = compiled(_WIDE_STOP).sub(r"\g<0> ", text)
    return _NOT_ASCII.sub(lambda run: run[0].translate(_FOLDING), text)


def words(text: str) -> list[str]:
    """The lower-case words of folded text. Scripts without spaces give overlapping pairs."""
    if text.isascii():
        return text.encode().translate(_WORD_BYTES).decode().split()
    found = []
    for word in compiled(_WORD).findall(text.casefold()):
        if len(word) > 2 and word[0] >= _FIRST_UNSPACED_SCRIPT:
            found += [word[i : i + 2] for i in range(len(word) - 1)]
        else:
            found.append(word)
    return found


class _Stems(dict[str, int]):
    def __missing__(self, word: str) -> int:
        if not word.isalpha():
            return crc32(word.encode(errors="replace"))
        root = _SAME.get(word, word)
        for suffix in _SUFFIXES:
            if root.endswith(suffix) and len(root) - len(suffix) >= 3:
                root = root[: -len(suffix)]
                break
        hashed = 0 if word in STOP_WORDS else crc32(root[:_STEM_LENGTH].encode(errors="replace"))
        if len(self) >= _CACHED_WORDS:
            self.clear()
        if len(word) < 24:
            self[word] = hashed
        return hashed


stem = _Stems().__getitem__
"""A word's hash, shared by its inflections; 0 for a word that carries no meaning."""


def stems(found: Iterable[str]) -> set[int]:
    """The hashes of words, less those that carry no meaning."""
    hashes = set(map(stem, found))
    hashes.discard(0)
    return hashes


def figure_stems(found: Iterable[str]) -> set[int]:
    """`stems` of the words with a digit in them, but for the shortest."""
    hashes = {crc32(w.encode(errors="replace")) for w in found if not w.isalpha() and len(w) > 2}
    hashes.discard(0)
    return hashes


def hash_words(text: str) -> Words:
    """The words of a text, as facts and bans hold them. Words such as "the" are left out."""
    return frozenset(stems(words(fold(text))))


def figures(text: str) -> list[str]:
    """The words of folded text that have a digit in them, but for the shortest numbers."""
    return [word for word in words(text) if len(word) > 2 and _DIGIT.search(word)]


def value_key(value: str) -> int:
    """The hash of a whole value, whatever its case and quotes."""
    return digest(value.strip(" '\"#@").lower())


def file_key(path: str) -> int:
    """The hash of a file's base name: agents name one file by relative and absolute paths alike."""
    return digest(path.replace("\\", "/").rstrip("/").rpartition("/")[2].lower())
