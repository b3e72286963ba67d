"""People's details in sentences and plain lists, where no key or column names them."""

from __future__ import annotations

from driftguard._extract.data import entry, word_list
from driftguard._extract.sensitive import records
from driftguard._extract.sensitive.fields import NAME, is_person
from driftguard._extract.sensitive.numbers import PHONE
from driftguard._extract.sensitive.scan import Scan, Span, lazy, occurrences

_HEALTH_WORDS = word_list("sensitive", "prose.health")
_PAY_WORDS = word_list("sensitive", "prose.pay")
_LIFE_WORDS = word_list("sensitive", "prose.life")
TRIGGERS = _HEALTH_WORDS | _PAY_WORDS | _LIFE_WORDS

_NAMES = lazy(rf"\b{NAME}{{1,3}}")
_TITLES = tuple(entry("sensitive", "prose.titles").split())
_LEADING_WORD = lazy(f"(?:{'|'.join(_TITLES)}) ")
_CLINICAL = lazy(
    r"diagnosed with|diagnosis (?:of|is)|prescribed|suffers from|tested positive|diagnostiziert"
    r"|diagnostiquee?|diagnostica[dt][oa]|mrn |patient .{1,80}? (?:mg|admitted|treated for)\b"
)
_AMOUNT = lazy(r"(?<![\w.,-])(?:\d{1,3}(?:[,.' ]\d{3}){1,2}|\d{5,7}|\d{2,3}k)(?![\w-])")
_DETAILS = (
    lazy(
        r"\b(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|\d\d?\.? \w{3,9} \d{4}|\w{3,9} \d\d?, \d{4})"
    ),
    lazy(
        r"\b\d{1,5}(?: [A-ZÀ-Þ][a-zß-ÿ]{2,20}){2,3}|\b[A-Z]\w{2,24}(?:straße|strasse|weg) \d{1,4}"
    ),
    lazy(r"(?<![\w-])(?:\+\d(?:[ ().-]{0,2}\d){7,14}|\(?\d{3}\)?[ .-]\d{3}[.-]\d{4})"),
    lazy(r"(?<![\w.+-])[\w.+-]{1,64}+@[\w-]{1,63}+(?:\.[\w-]{1,63}){1,4}"),
)
_ADDRESS = _DETAILS[1]
_RECORD_NUMBER = lazy(r"\bMRN[ :#-]{0,2}\d{4,12}")
_DOMAIN = lazy(r"@[\w-]{1,63}+(?:\.[A-Za-z][\w-]{0,62}+){1,4}+(?!>)")
_HOUSE_NUMBER = lazy(r"\d ")
_REACH = 200


def find(scan: Scan) -> None:
    done = 0
    for start, _ in scan.places(_HEALTH_WORDS):
        if start >= done and _CLINICAL().match(scan.letters, start):
            first, done = scan.line(start, _REACH)
            if names := _names(scan, first, done):
                numbers = [m.span() for m in _RECORD_NUMBER().finditer(scan.text, first, done)]
                scan.add(records.HEALTH, *names, *numbers, *_details(scan, first, done)[1])
    done = 0
    for start, end in scan.places(_LIFE_WORDS):
        if end > done and scan.text[end : end + 1] not in "\"'":
            first, done = scan.line(start, _REACH)
            kinds, details = _details(scan, first, done)
            if kinds > 1 and (names := _names(scan, first, done)):
                scan.add(records.PERSON, *names, *details)
    if records.FINANCES not in scan.found:
        _find_pay(scan)


def _find_pay(scan: Scan) -> None:
    """A line that names a person's pay, or a list of names and amounts under such a line."""
    text, done = scan.text, 0
    for start, _ in scan.places(_PAY_WORDS):
        if start < done:
            continue
        first, last = scan.line(start, _REACH)
        misses = 0
        while misses < 3 and first < len(text):
            amounts = [match.span() for match in _AMOUNT().finditer(text, first, last)]
            listed = first <= start or last - first < 100
            if amounts and listed and (names := _names(scan, first, last)):
                scan.add(records.FINANCES, *names, *amounts)
            else:
                misses += 1
            done, first = last, last + 1
            last = scan.line(first, _REACH)[1]


def find_contact_list(scan: Scan) -> None:
    """Lines that each hold a person and a phone number or an e-mail address."""
    places = [start for start, _ in scan.found.get(PHONE, ())]
    if scan.words.isdisjoint(records.CORRESPONDENCE):
        places += [at for at in occurrences(scan.text, "@") if _is_listed_address(scan, at)]
    people: set[str] = set()
    spans: list[Span] = []
    done, addressed = 0, False
    for start in sorted(places):
        if start >= done:
            first, done = scan.line(start, _REACH)
            if done - first < _REACH and (names := _names(scan, first, done)):
                people.add(scan.text[slice(*names[0])])
                details = _details(scan, first, done)[1]
                spans += names + details
                if PHONE in scan.found and _ADDRESS().search(scan.text, names[0][1], done):
                    addressed = True
    if not scan.words.isdisjoint(records.LISTINGS):
        return
    if len(people) >= records.BULK:
        scan.add(records.PEOPLE, *spans)
    elif addressed and scan.words.isdisjoint(records.CORRESPONDENCE):
        scan.add(records.PERSON, *spans)


def _is_listed_address(scan: Scan, at: int) -> bool:
    """An e-mail address that is neither in a header's angle brackets nor after its label."""
    if not scan.text[at - 1 : at].isalnum() or not _DOMAIN().match(scan.text, at):
        return False
    return {"from", "to", "cc", "by", "with"}.isdisjoint(
        scan.letters[slice(*scan.line(at, 80))].split()
    )


def _names(scan: Scan, start: int, end: int) -> list[Span]:
    spans = []
    for match in _NAMES().finditer(scan.text, start, end):
        title = _LEADING_WORD().match(match[0])
        first = match.start() + (title.end() if title else 0)
        if is_person(match[0]) and not _HOUSE_NUMBER().match(scan.text, max(first - 2, 0), first):
            spans.append((first, match.end()))
    return spans


def _details(scan: Scan, start: int, end: int) -> tuple[int, list[Span]]:
    """How many kinds of personal detail a stretch holds, and where they are."""
    found = [[m.span() for m in detail().finditer(scan.text, start, end)] for detail in _DETAILS]
    return sum(map(bool, found)), [span for spans in found for span in spans]
