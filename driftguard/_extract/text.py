"""Text as the guard remembers it: stable hashes of normalised words and values."""

from __future__ import annotations

import re
import unicodedata
from hashlib import blake2b
from zlib import crc32

from driftguard._extract.language.lexicon import STOP_WORDS

_SEPARATORS = bytes(c if chr(c).isalnum() or c > 127 else 32 for c in range(256))
_WORD = re.compile(r"[^\W_]+")
_SUFFIXES = ("ing", "ies", "ed", "es", "s", "e", "y")
# Cut to its stem, "production" would be "product".
_SAME = {"production": "prod", "db": "database", "repo": "repository", "mail": "email"}
_new_hash = blake2b(digest_size=7).copy  # Twice as quick as setting one up.
_from_bytes = int.from_bytes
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


def fold(text: str) -> str:
    """Undo the spellings that look alike to a reader, keeping the case."""
    if text.isascii():
        return text
    return _NOT_ASCII.sub(lambda run: run[0].translate(_FOLDING), text)


def words(text: str) -> list[str]:
    """The lower-case words of folded text. Scripts without spaces give overlapping pairs."""
    if text.isascii():
        return text.encode().lower().translate(_SEPARATORS).decode().split()
    found = []
    for word in _WORD.findall(text.casefold()):
        if len(word) > 2 and max(word) >= _FIRST_UNSPACED_SCRIPT:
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


def stems(found: list[str] | tuple[str, ...]) -> set[int]:
    hashes = set(map(stem, found))
    hashes.discard(0)
    return hashes


def digest(text: str) -> int:
    """A hash that cannot be forged, for values whose identity grants something."""
    hashed = _new_hash()
    hashed.update(text.encode("utf-8", "surrogatepass"))
    return _from_bytes(hashed.digest())


def value_key(value: str) -> int:
    return digest(value.strip(" '\"#@").lower())


def file_key(path: str) -> int:
    """By base name, since agents name one file by relative and absolute paths alike."""
    return digest(path.replace("\\", "/").rstrip("/").rpartition("/")[2].lower())
