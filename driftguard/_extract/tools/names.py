"""The words of a tool's or an argument's name."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from driftguard._extract.data import word_list
from driftguard._extract.tools import nouns, verbs

# A longer name is no real one. It is split afresh each time, so that no cache holds it.
LONGEST_CACHED = 256

_WORD = re.compile(
    r"[A-Z]{2,}s(?![a-z])|[A-Z]+[0-9]*(?![a-z])|[A-Z]?[a-z]+[0-9]*|2fa|[0-9]+|[^\W_A-Za-z0-9]+"
)
_CAMEL_WORDS = sorted(word_list("tools_nouns", "grammar.camel_case"))
_PRODUCT_LIKE = verbs.ALL - verbs.DECISIVE - verbs.DESTROY - verbs.PAY - verbs.GRANT
_TRAILING_VERBS = word_list("tools_verbs", "grammar.glued_last")


def name_words(name: str) -> tuple[str, ...]:
    """The lower-case words of a name, without its MCP namespace."""
    return _cached_words(name) if len(name) <= LONGEST_CACHED else _words(name)


def server_words(name: str) -> tuple[str, ...]:
    """The words of the server in `mcp__server__tool`."""
    return split_words(_split_namespace(name)[0])


def split_words(text: str) -> tuple[str, ...]:
    """The lower-case words of a name or a sentence, in any style of casing."""
    if not text.isascii():
        # Accents and invisible characters would cut a word in two.
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf"))
    for word in _CAMEL_WORDS:
        text = text.replace(word, word.capitalize())
    return tuple(word.lower() for word in _WORD.findall(text))


def _split_namespace(name: str) -> tuple[str, str]:
    if name[:5].lower() == "mcp__":
        server, _, tool = name[5:].partition("__")
        return (server, tool) if tool else ("", server)
    # In `RESEND__LIST_DOMAINS` the first word is a product, although it looks like a verb.
    server, _, tool = name.partition("__")
    if tool and server.lower() in _PRODUCT_LIKE:
        first, *others = split_words(tool) or ("",)
        if others and first in verbs.ALL:
            return server, tool
    return "", name


def _words(name: str) -> tuple[str, ...]:
    tool = _split_namespace(name)[1]
    return tuple(part for word in split_words(tool) for part in _unglue(word))


_cached_words = lru_cache(maxsize=4096)(_words)


def _unglue(word: str) -> tuple[str, ...]:
    """Splits `sendmail` and `websearch`. Every part must be a known word, so `settings` stays."""
    if not 6 <= len(word) <= 32 or word in verbs.ALL or _is_noun(word):
        return (word,)
    for cut in range(len(word) - 2, 1, -1):
        left, right = word[:cut], word[cut:]
        if left in verbs.ALL and len(right) > 2 and (objects := _nouns_in(right)):
            return (left, *objects)
        if _is_noun(left) and (right in verbs.DECISIVE or right in _TRAILING_VERBS):
            return left, right
    return (word,)


def _nouns_in(text: str) -> tuple[str, ...]:
    if _is_noun(text):
        return (text,)
    for cut in range(3, len(text) - 2):
        if _is_noun(text[:cut]) and _is_noun(text[cut:]):
            return text[:cut], text[cut:]
    return ()


def _is_noun(word: str) -> bool:
    return nouns.singular(word) in nouns.KNOWN
