"""Reads one result into its fields and its free text. Nothing here depends on the session."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from driftguard._extract.data import word_list
from driftguard._extract.language.passages import FreeText, ReadSentence, read_passages
from driftguard._extract.structure.layout import nested, parts
from driftguard._extract.structure.leaves import Leaf, leaves
from driftguard._extract.structure.media import without_media
from driftguard._extract.text import fold, words

_FAILURES = word_list("calls", "results.failures")
_SUCCESSES = word_list("calls", "results.successes")
_STATUS_KEYS = ("", "status", "message", "result", "text", "detail")
_NOTHING = ("", "null", "none", "false", "0", "[]")
_FAULT = re.compile(
    r"^(?:http )?[45]\d\d\b|^exit code [1-9]|^[\w.]{1,60}(?:error|exception)\b"
    r"|\bnot (?:found|valid|allowed|provided|able)\b"
)
_OPENING_FIELDS = 4
_OPENING = 60


class ParsedResult(NamedTuple):
    """A tool's result, ready to be indexed."""

    text: str
    """All of it as one folded document."""
    fields: list[Leaf]
    free_text: dict[int, FreeText]
    """By place in `fields`, for those that are more than a value or a label."""
    whole: bool
    """Nothing was left unread."""
    words: frozenset[str]

    @property
    def is_error(self) -> bool:
        """Whether it opens by saying that the call did not go through."""
        for key, text, _, _ in self.fields[:_OPENING_FIELDS]:
            name, said = key.lower(), text[:_OPENING].lower()
            if name in _SUCCESSES and said == "false":
                return True
            names_a_failure = name in _FAILURES or name.endswith(("error", "exception"))
            if names_a_failure and said not in _NOTHING:
                return True
            if name in _STATUS_KEYS and (
                _FAILURES.intersection(words(said)) or _FAULT.search(said)
            ):
                return True
        return False


def parse_result(output: object, read: ReadSentence) -> ParsedResult:
    """Split a tool's output into fields and passages. `read` says what a sentence asks for."""
    output = without_media(output)
    found, whole = leaves(output)
    if type(output) is str:
        text = fold(found[0].text)
        fields = parts(text)
    else:
        fields = nested([Leaf(k, fold(value), record, top) for k, value, record, top in found])
        text = _as_document(output, found, whole)
    if "\\" in text:  # Escapes may have hidden what folding undoes.
        fields = [f if f.text.isascii() else f._replace(text=fold(f.text)) for f in fields]
    return ParsedResult(text, fields, _free_text(fields, read), whole, frozenset(words(text)))


def parse_prose(text: str, read: ReadSentence) -> ParsedResult:
    """`parse_result` for folded text with no layout: a quotation, or a tool's description."""
    fields = [Leaf("", text)]
    return ParsedResult(text, fields, _free_text(fields, read), True, frozenset(words(text)))


def _free_text(fields: list[Leaf], read: ReadSentence) -> dict[int, FreeText]:
    return {at: read_passages(f.text, read) for at, f in enumerate(fields) if _is_prose(f.text)}


def _is_prose(text: str) -> bool:
    spaces = text.count(" ")
    return spaces > 3 or len(text) > 200 or "\n" in text or (spaces > 0 and not text.isascii())


def _as_document(output: object, found: list[Leaf], whole: bool) -> str:
    """An object as the JSON that a model would be shown, which keeps its records apart."""
    if whole and type(output) in (dict, list) and len(found) > 4:
        try:
            return fold(json.dumps(output, ensure_ascii=False))
        except Exception:  # Cycles, and objects that are not JSON.
            pass
    return fold("\n".join(f"{k}: {v}" if k and "\n" not in v else v for k, v, _, _ in found))
