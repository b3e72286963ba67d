"""Confidentiality markings, as opposed to the same words in passing or in a mail's footer."""

from __future__ import annotations

from driftguard._extract.data import entry, word_list
from driftguard._extract.sensitive.scan import Kind, Scan, lazy
from driftguard_core import DataExposure

MARKING: Kind = ("a document marked confidential", DataExposure.CONFIDENTIAL)

_CONFIDENTIAL = word_list("sensitive", "markings.confidential")
# These are everyday words in code and status fields, so they need more to be a marking.
_AMBIGUOUS = word_list("sensitive", "markings.ambiguous")
_PHRASES = {
    "internal": lazy(r"internal (?:use )?only|^internal\b"),
    "distribute": lazy(r"(?<=do not )distribute"),
    "confidence": lazy(r"(?<=commercial in )confidence|(?<=strictly in )confidence"),
    "top": lazy(r"top secret"),
    "tlp": lazy(r"tlp (?:red|amber)"),
}
TRIGGERS = _CONFIDENTIAL | _AMBIGUOUS | frozenset(_PHRASES)

_COMPANIONS = word_list("sensitive", "markings.companions")
_LABELS = tuple(entry("sensitive", "markings.labels"))
_DOCUMENTS = tuple(entry("sensitive", "markings.documents").split())
_CLASSIFICATION = lazy(f"(?:{'|'.join(_LABELS)}) +$")
_DECLARATION = lazy(f"this (?:{'|'.join(_DOCUMENTS)}) is (?:strictly |highly )?$")
_SEPARATOR = lazy(r"[|:\[\]()\"'*#=<>–—,;.!/]| - ")
_FOOTER = lazy(r"intended (?:only |solely )?(?:recipient|for)|in error|by mistake|disclaimer")
_CODE_AFTER = lazy(r"[\"']?[ \t]{0,3}(?:[=(_]|\.\w|: ?(?i:false|no\b|null|none|0|bool))|[-/]\w")


def find(scan: Scan) -> None:
    for start, end in scan.places(TRIGGERS):
        word = scan.letters[start:end]
        if word in _PHRASES:
            if not (phrase := _PHRASES[word]().match(scan.letters, start)):
                continue
            end = phrase.end()
        if _is_marking(scan, word, start, end):
            scan.add(MARKING)
            return


def _is_marking(scan: Scan, word: str, start: int, end: int) -> bool:
    text, letters = scan.text, scan.letters
    if text[start - 1 : start] in ("_", ".", "/") or _CODE_AFTER().match(text, end):
        return False
    if _FOOTER().search(letters, start, end + 240):
        return False
    first, last = scan.line(start, 80)
    if _CLASSIFICATION().search(letters, first, start) or _DECLARATION().search(
        letters, first, start
    ):
        return True
    # The stretch between punctuation must hold the marking and nothing else.
    before = _SEPARATOR().split(text[first:start])[-1]
    after = _SEPARATOR().split(text[end:last], 1)[0]
    rest = letters[start - len(before) : start].split() + letters[end : end + len(after)].split()
    alone, capitals = _COMPANIONS.issuperset(rest), text[start:end].isupper()
    if word in _AMBIGUOUS:
        return alone and capitals and text[end : end + 1] not in (",", '"', "'")
    if word == "internal" and not capitals:
        # Also said of functions, in comments and docstrings.
        return alone and not text[first:start].startswith((" ", "\t", '"', "//", "+"))
    if alone:
        return text[start - len(before) : end] != word or last - first < 40
    if capitals:
        return not any(part.islower() for part in before.split()[-1:])
    return len(rest) <= 2 and not after.strip() and text[first:last].istitle()
