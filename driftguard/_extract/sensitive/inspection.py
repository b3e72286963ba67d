"""Runs the rules whose trigger words a text holds."""

from __future__ import annotations

from itertools import islice

from driftguard._extract.sensitive import formats, labelled, markings, numbers, prose, records
from driftguard._extract.sensitive.development import drop_local_passwords
from driftguard._extract.sensitive.fields import ANCHORS
from driftguard._extract.sensitive.scan import Scan
from driftguard_core import Finding

MOST_VALUES = 5000

_TRIGGERS = (
    formats.TRIGGERS
    | labelled.TRIGGERS
    | markings.TRIGGERS
    | numbers.TRIGGERS
    | records.TRIGGERS
    | prose.TRIGGERS
)
_RECORDS = frozenset((records.PEOPLE, records.FINANCES, records.HEALTH))


def scan_text(text: str) -> Scan:
    """Run the rules over a text, and return where they found what."""
    scan = Scan(text, _TRIGGERS)
    formats.find_by_mark(scan)
    labelled.find(scan)
    numbers.find(scan)
    if words := scan.words:
        if not words.isdisjoint(formats.TRIGGERS):
            formats.find_by_word(scan)
        if not words.isdisjoint(markings.TRIGGERS):
            markings.find(scan)
        if not words.isdisjoint(ANCHORS):
            records.find(scan)
        if not words.isdisjoint(prose.TRIGGERS):
            prose.find(scan)
    listed = numbers.PHONE in scan.found or ("@" in text and text.count("@") >= records.BULK)
    if listed and _RECORDS.isdisjoint(scan.found):
        prose.find_contact_list(scan)
    return scan


def inspect_text(text: str) -> tuple[Finding, ...]:
    """What is sensitive in a text: one finding for each kind, the most sensitive first."""
    scan = scan_text(text)
    if not (found := scan.found):
        return ()
    drop_local_passwords(scan)
    findings = []
    for (kind, exposure), spans in found.items():
        values = dict.fromkeys(text[start:end] for start, end in sorted(spans))
        findings.append(
            Finding(kind=kind, exposure=exposure, values=tuple(islice(values, MOST_VALUES)))
        )
    return tuple(sorted(findings, key=lambda finding: -finding.exposure))
