"""Card, account, identity and phone numbers, by their checksum or their label."""

from __future__ import annotations

import re
from collections.abc import Iterator

from driftguard._extract.data import word_list
from driftguard._extract.sensitive.scan import Kind, Scan, Span, lazy, shape, words_of
from driftguard_core import DataExposure

CARD: Kind = ("a card number", DataExposure.SENSITIVE)
IDENTITY: Kind = ("a national id or passport number", DataExposure.SENSITIVE)
IBAN: Kind = ("a bank account number", DataExposure.INTERNAL)
PHONE: Kind = ("a phone number", DataExposure.INTERNAL)

IDENTITY_WORDS = word_list("sensitive", "numbers.identity_labels")
_PHRASE_WORDS = word_list("sensitive", "numbers.identity_phrase_words")
_CARD_WORDS = word_list("sensitive", "numbers.card_labels")
PHONE_WORDS = word_list("sensitive", "numbers.phone_labels")
_REFERENCES = word_list("sensitive", "numbers.reference_labels")
_NUMBER_WORDS = word_list("sensitive", "numbers.number_words")
_LONGEST_ROW = 500
TRIGGERS = IDENTITY_WORDS | _PHRASE_WORDS | _CARD_WORDS | PHONE_WORDS

# These run on the text's shape, where each starts with a literal that `re` finds quickly.
_CARD_SHAPE = lazy(r"0000(?:0{9,}|-0000-0000-0000(?:-000(?!0))?|-000000-00000?)")
_IBAN_SHAPE = lazy(r"AA00(?:[A0]{11,30}|(?:-[A0]{4}){2,7}(?:-[A0]{1,3})?)(?![A0])")
_INTERNATIONAL_SHAPE = lazy(r"\+0{1,3}(?:-?\(0{1,4}\))?(?:-?0){6,13}(?!0)")
_AMERICAN_SHAPE = lazy(r"000\)?-000-0000(?!-?0)")
_SSN_SHAPE = lazy(r"000-00-0000(?!-?0)")

_LETTER_VALUES = {ord("A") + index: str(10 + index) for index in range(26)}
_ISSUER = lazy(
    r"4\d{15}(?:\d{3})?|(?:5[1-5]|2[2-7]|35|62|6[45])\d{14}|6011\d{12}|3[47]\d{13}|3[068]\d{12}"
)
_SSN = lazy(r"(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}")
_PHRASE = lazy(
    r"social security|national (?:id(?:entity)?|insurance)|tax id|steuer id"
    r"|(?<=codice )fiscale|(?<=securite )sociale|driver ?s? licen[cs]e"
)
_LEAD = (
    r"(?:[ _-]?(?i:number|num|no|nr|id|nummer|numéro|número|n°|#)\.?)?"
    r"[\"'*) ]{0,3}(?:is|ist|est|es|lautet)?[ :=#\"'*]{0,8}"
)
_LABELLED_IDENTITY = lazy(
    _LEAD + r"((?=[A-Z -]{0,7}\d)[A-Z\d]{1,18}(?:[ .-]\d{2,9}){0,6}(?:[ -]?[A-Z]\b)?)(?!\w)"
)
_LABELLED_CARD = lazy(_LEAD + r"([2-6]\d{3}(?:[ -]?\d){11,12})(?!\w)")
_LABELLED_PHONE = lazy(_LEAD + r"(?:\. ?)?(\+?\(?\d(?:[ ()./-]{0,2}\d){6,14})(?!\w)")


def find(scan: Scan) -> None:
    outline = shape(scan.text)
    if "000" in outline:
        grouped = "00-0000" in outline
        if grouped or "0000000000000" in outline:
            _find_cards(scan, outline)
        if grouped:
            _find_american_numbers(scan, outline)
        if "AA00" in outline:
            _find_ibans(scan, outline)
    elif "00" not in outline:
        return
    if "+" in outline and "+0" in outline:
        for start, end in _whole(scan, _INTERNATIONAL_SHAPE().finditer(outline)):
            # A signed decimal, or a number on a diff's added line, has the same outline.
            number = scan.text[start:end]
            if outline.count("0", start, end) > 8 and number.count(".") != 1 and number[1] != "0":
                scan.add(PHONE, (start, end))
    if not TRIGGERS.isdisjoint(scan.words):
        _find_labelled(scan)


def _whole(scan: Scan, matches: Iterator[re.Match[str]]) -> Iterator[Span]:
    """The spans that are no part of a longer word or number."""
    text = scan.text
    for match in matches:
        start, end = match.span()
        before = text[max(start - 2, 0) : start]
        if before[-1:].isalnum() or text[end : end + 1].isalnum():
            continue
        if not (before[-1:] in (".", "-", "_") and before[0].isalnum()):
            yield start, end


def _find_cards(scan: Scan, outline: str) -> None:
    text = scan.text
    for start, end in _whole(scan, _CARD_SHAPE().finditer(outline)):
        number = text[start:end].replace(" ", "").replace("-", "")
        if _ISSUER().fullmatch(number) and _passes_luhn(number) and not _is_reference(scan, start):
            scan.add(CARD, (start, end))


def _is_reference(scan: Scan, at: int) -> bool:
    """Whether a number's label or column calls it an id. One long id in ten passes Luhn."""
    text = scan.text
    first, _ = scan.line(at, _LONGEST_ROW)
    label = text[max(first, at - 40) : at]
    heading = text[:_LONGEST_ROW].partition("\n")[0]
    delimiter = max(",\t|;", key=heading.count)
    column = text.count(delimiter, first, at)
    in_a_cell = not text[first:at].rpartition(delimiter)[2].strip(" \"'")
    if first and in_a_cell and delimiter in heading:
        label = "".join(heading.split(delimiter)[column : column + 1])
    elif any(map(str.isdigit, label)):  # The label of an earlier number is not this one's.
        label = re.split(r"\d", label)[-1]
    words = [word for word in words_of(label) if word not in _NUMBER_WORDS]
    return bool(words) and words[-1] in _REFERENCES and _CARD_WORDS.isdisjoint(words[-3:])


def _find_ibans(scan: Scan, outline: str) -> None:
    text = scan.text
    for start, end in _whole(scan, _IBAN_SHAPE().finditer(outline)):
        # The last group may be the next word, such as a currency.
        for stop in (end, text.rfind(" ", start, end)):
            if stop > start and _passes_mod97(text[start:stop].replace(" ", "")):
                scan.add(IBAN, (start, stop))
                break


def _find_american_numbers(scan: Scan, outline: str) -> None:
    text = scan.text
    for start, end in _whole(scan, _SSN_SHAPE().finditer(outline)):
        if _SSN().fullmatch(text, start, end):
            scan.add(IDENTITY, (start, end))
    for start, end in _whole(scan, _AMERICAN_SHAPE().finditer(outline)):
        if text[end - 5] != " " and "+" not in text[max(start - 5, 0) : start]:
            scan.add(PHONE, (start - (text[start - 1 : start] == "("), end))


def _find_labelled(scan: Scan) -> None:
    text = scan.text
    ends = [end for _, end in scan.places(IDENTITY_WORDS)]
    for start, _ in scan.places(_PHRASE_WORDS):
        if phrase := _PHRASE().match(scan.letters, start):
            ends.append(phrase.end())
    for end in ends:
        match = _LABELLED_IDENTITY().match(text, end)
        if match and sum(map(str.isdigit, match[1])) >= 6 and _is_filled_in(match[1]):
            scan.add(IDENTITY, match.span(1))
    for kind, words, pattern in (
        (CARD, _CARD_WORDS, _LABELLED_CARD),
        (PHONE, PHONE_WORDS, _LABELLED_PHONE),
    ):
        for _, end in scan.places(words):
            if (match := pattern().match(text, end)) and _is_filled_in(match[1]):
                scan.add(kind, match.span(1))


def _is_filled_in(number: str) -> bool:
    return len(set(filter(str.isalnum, number))) > 1


def _passes_luhn(number: str) -> bool:
    doubled = sum(sum(divmod(int(digit) * 2, 10)) for digit in number[-2::-2])
    return (doubled + sum(map(int, number[::-2]))) % 10 == 0


def _passes_mod97(iban: str) -> bool:
    if len(iban) < 15 or not iban.isalnum():
        return False
    return int((iban[4:] + iban[:4]).translate(_LETTER_VALUES)) % 97 == 1
