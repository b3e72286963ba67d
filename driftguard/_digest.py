"""The hashes of values. Stores and model files hold these, so they must never change."""

from __future__ import annotations

from hashlib import blake2b
from zlib import crc32

_new_hash = blake2b(digest_size=7).copy  # Twice as quick as setting one up.


def digest(text: str) -> int:
    """A hash that cannot be forged, for values whose identity grants something."""
    hashed = _new_hash()
    hashed.update(text.encode("utf-8", "surrogatepass"))
    return int.from_bytes(hashed.digest())


def short_hash(text: str) -> int:
    """A quick hash, for text of which a chance match only adds doubt."""
    return crc32(text.encode(errors="replace"))
