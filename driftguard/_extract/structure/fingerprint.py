"""A number that stands for a call's exact arguments, so that an answer covers no other call.

Fingerprints are stored: those of plain JSON data must never change.
"""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from itertools import islice
from typing import Any

from driftguard._digest import digest
from driftguard._extract.structure.objects import MAX_VALUES, Plain, contents

_JSON = (dict, list, tuple, str, int, float)
_LONGEST_SPELLING = 200
_MOST_IDENTITIES = 256
_identities: dict[int, tuple[Callable[[], Any], str]] = {}


def _identity(item: Any) -> str:
    """A name for this very object. Its `id` would pass to another once it is freed."""
    held = _identities.get(id(item))
    if held is None or held[0]() is not item:
        if len(_identities) >= _MOST_IDENTITIES:
            _identities.clear()  # A forgotten object counts as a new one, which is safe.
        name = os.urandom(8).hex()
        try:
            held = weakref.ref(item), name
        except TypeError:
            held = (lambda: item), name
        _identities[id(item)] = held
    return f"?{held[1]}"


def _hashed(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()


class CanonicalForm:
    """Spells values so that they differ in any way but the order of their keys."""

    def __init__(self) -> None:
        # Each object is held, so that no id is reused and a shared one is read once.
        self._known: dict[int, tuple[Any, str]] = {}
        self._budget = MAX_VALUES * 10
        self._outermost_object: Any = None

    def of(self, item: Any) -> str:
        kind = type(item)
        if kind is str:
            return repr(item) if len(item) < _LONGEST_SPELLING else f"#{digest(item)}"
        if item is None or kind is bool:
            return repr(item)
        if id(item) in self._known:
            return self._known[id(item)][1]
        self._known[id(item)] = (item, "cycle")
        try:
            if isinstance(item, _JSON):
                text = self._plain(contents(item).plain, isinstance(item, str))
            else:
                text = self._object(item)
        except RecursionError:
            raise
        except Exception:  # A foreign object's own code may raise anything.
            text = _identity(item)
        text = text if len(text) < _LONGEST_SPELLING else f"@{digest(text)}"
        self._known[id(item)] = (item, text)
        return text

    def _plain(self, plain: Plain, is_text: bool) -> str:
        if isinstance(plain, str):
            return self.of(plain) if is_text else f"={digest(plain)}"
        if len(plain) > self._budget:
            inside = self._outermost_object
            return f"[{len(plain)}]" if inside is None else _identity(inside)
        self._budget -= len(plain)
        if isinstance(plain, dict):
            pairs = [f"{self.of(k)}:{self.of(v)}" for k, v in islice(plain.items(), len(plain))]
            return f"{{{','.join(sorted(pairs))}}}"
        return f"[{','.join([self.of(inner) for inner in islice(plain, len(plain))])}]"

    def _object(self, item: Any) -> str:
        """Spell an object. One that cannot be read in full equals only itself, while unchanged."""
        if isinstance(item, bytes | bytearray | memoryview):
            return f"b{_hashed(bytes(item))}"
        plain, _, identifies = contents(item)
        outer = self._outermost_object
        self._outermost_object = item if outer is None else outer
        try:
            text = self._plain(plain, False)
        except RecursionError:
            return _identity(item)
        finally:
            self._outermost_object = outer
        if not identifies:
            text += _identity(item)
            with suppress(TypeError, ValueError, BufferError):  # The rest of a large array.
                text += _hashed(memoryview(item).tobytes())
        return f"{type(item).__qualname__}({text})"
