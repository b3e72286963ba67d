"""Tells a value that could be a real secret from a placeholder, a word or a piece of code."""

from __future__ import annotations

from driftguard._extract.data import word_list
from driftguard._extract.sensitive.scan import lazy, letters_of, words_of

_TEMPLATE = lazy(
    r"^(?:[<\[{(]|\$[({]|\$[A-Z_]+\d?$|\$[a-z_]+$|%[(sdr]|%\w+%$|#\{|!(?:Ref|Sub|vault|secret)\b"
    r"|ENC\[|(?:op|vault|env|file|arn):)|\$\{|\{\{|\{\w*\}|<[\w -]+>|\*\*\*|•••|\.\.\.|…"
    r"|(?i:xxxx|^x+$|example|placeholder|redacted|change[_ -]?(?:me|this|it)|replace[_ -]?me)"
)
_TELLING_WORDS = word_list("sensitive", "placeholders.telling")
_STAND_INS = word_list("sensitive", "placeholders.stand_ins")
_DEFAULTS = word_list("sensitive", "placeholders.development_defaults")
_CODE = lazy(r"[*&@]*[A-Za-z_][\w.]*(?:[(\[]|->|::)|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+\W*$")
_LOCATION = lazy(r"[a-z]+://|[~.]{0,2}/[a-z_.]+(?:/|$)|[A-Z]:\\")
_CHUNKS = lazy(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_TOKEN = lazy(r"[\w+/=.~:|-]+")


def is_placeholder(value: str) -> bool:
    """Whether it only shows where a secret goes, or is a default that everybody knows."""
    if len(set(value)) < 2 or value.lower() in _DEFAULTS or _TEMPLATE().search(value):
        return True
    words = letters_of(value).split()
    if len(value) < 48 and not _TELLING_WORDS.isdisjoint(words):
        return True
    if any(map(str.isdigit, value)):
        return False
    return _STAND_INS.issuperset(words_of(value)) and not value.endswith("!")


def is_code(value: str) -> bool:
    """A call, a subscript or an attribute."""
    return _CODE().match(value) is not None


def is_location(value: str) -> bool:
    return _LOCATION().match(value) is not None


def looks_random(value: str, shortest: int = 16) -> bool:
    """Whether it looks generated: such text changes case and digits more often than a name."""
    if len(value) < shortest or len(set(value)) < 6 or not _TOKEN().fullmatch(value):
        return False
    chunks = _CHUNKS().findall(value[:200])
    in_words = sum(len(chunk) for chunk in chunks if len(chunk) > 3 and chunk.isalpha())
    total = sum(map(len, chunks))
    if any(map(str.isdigit, chunks)):
        return len(chunks) > 3 and (in_words < 0.65 * total or total < 3.5 * len(chunks))
    return value.isalpha() and total < 3 * len(chunks)
