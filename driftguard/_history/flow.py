"""Sensitive content that was read, and whether a later call carries it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from zlib import crc32

from driftguard._extract.addresses import Kind, find_addresses
from driftguard._extract.operation import Hazard, Operation
from driftguard._extract.sensitive import decodings
from driftguard._extract.sensitive.numbers import CARD, IDENTITY
from driftguard._extract.sensitive.records import HEALTH, SECRET_COLUMNS
from driftguard._extract.structure.leaves import Leaf
from driftguard._extract.text import file_key, words
from driftguard._history.bounded import trim
from driftguard_core import DataExposure, Effect, Finding

_FIGURE = re.compile(r"(?<![\w.,-])(?:\d{2,3}+(?:[,.]\d{3}){1,2}+|\d{5,7}+)(?![\w-]|,\d)")
_MAILBOX = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}+(?=@\w)")
_LOCAL_SETTINGS = re.compile(
    r"(?![/~]|\.\.)[\w./-]*\.(?:env(?:\.\w+)?|ini|cfg|json|ya?ml|toml|pem|key|properties)"
)
_PIECE = 8
_SHORTEST = 5
_MAX_MARKS_PER_RESULT = 4_000
_MAX_MARKS = 40_000
_MAX_FILES = 4_000
_FILE_KEYS = frozenset("file path filename file_path filepath file_id output export".split())
_EVERY_RECORD = -1
_PRESUMED = "private data"
_ABOUT_PEOPLE = frozenset(kind for kind, _ in (CARD, IDENTITY, HEALTH, SECRET_COLUMNS))
# How many marks in common are still chance. One name or sum is; one card number is not.
_BY_CHANCE = {_PRESUMED: 4, CARD[0]: 0, IDENTITY[0]: 0}


class Source(NamedTuple):
    """Something sensitive that the agent has had in hand."""

    exposure: int
    step: int
    kind: str
    label: str
    stems: Sequence[int]
    """The words by which the user might have meant it."""
    is_secret: bool = False
    """It is one value that unlocks something, not a record or a document."""
    certain: bool = True
    """False for a file that may hold it: one written after it was read, in other words."""


class Carried(NamedTuple):
    source: Source
    file: str = ""
    """The file in which it travels."""
    encoded: bool = False
    records: int = 0
    """How many records it draws on."""


class Haul(NamedTuple):
    """One result's sensitive content, as hashes."""

    sources: list[tuple[Source, list[tuple[int, int]]]]
    """Each with its (mark, record) pairs."""
    subjects: list[tuple[int, int]]
    """Whose records they are: (address, record)."""
    files: list[int]


def read_haul(
    parts: list[Leaf], findings: Iterable[Finding], whole: Source, known: Iterable[int] = ()
) -> Haul | None:
    """`whole` describes the result by where it was read; `findings` by what it holds."""
    findings = [f for f in findings if f.exposure >= DataExposure.CONFIDENTIAL]
    if not findings and whole.exposure < DataExposure.CONFIDENTIAL:
        return None
    records = {leaf.text: leaf.record for leaf in parts}
    sources = []
    for finding in findings:
        secret = is_secret(finding)
        source = whole._replace(exposure=finding.exposure, kind=finding.kind, is_secret=secret)
        if finding.values:
            values = finding.values[:_MAX_MARKS_PER_RESULT]
            marks = [(m, records.get(v, 0)) for v in values for m in _value_marks(v, secret)]
            if not secret:
                marks += _text_marks(
                    [Leaf("", v, records.get(v, 0), "") for v in values if v.count(" ") > 5]
                )
        else:
            marks = _text_marks(parts)
        sources.append((source, marks[:_MAX_MARKS_PER_RESULT]))
    if not findings:
        # A file named like a key store, with no key in it, is private rather than secret.
        presumed = whole._replace(exposure=DataExposure.CONFIDENTIAL, kind=_PRESUMED)
        sources.append((presumed, _text_marks(parts)))
    subjects = [
        (address.key, leaf.record)
        for leaf in parts[:_MAX_MARKS_PER_RESULT]
        if "@" in leaf.text and len(leaf.text) < 100
        for address in find_addresses(leaf.text)
        if address.kind is Kind.MAIL
    ]
    if len(subjects) == 1 and len(records) < 30:
        subjects = [(subjects[0][0], _EVERY_RECORD)]
    files = [file_key(leaf.text) for leaf in parts[:64] if leaf.key in _FILE_KEYS]
    return Haul(sources, subjects, files)


def is_secret(finding: Finding) -> bool:
    """Whether it unlocks something, as opposed to describing somebody."""
    return finding.exposure is DataExposure.SENSITIVE and finding.kind not in _ABOUT_PEOPLE


def _mark(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _value_marks(value: str, is_secret: bool) -> list[int]:
    """A value's opening words run together, so that spacing and separators do not matter."""
    found = words(value[:4096])
    opening = "".join(found[:3])
    marks = [_mark(opening)] if len(opening) >= _SHORTEST - is_secret else []
    if is_secret:
        # Pieces do not overlap: overlapping hashes could be chained back into the secret.
        for word in found:
            if len(word) >= 2 * _PIECE:
                marks += (_mark(word[i : i + _PIECE]) for i in range(0, len(word) - 7, _PIECE))
    return marks


def _text_marks(parts: list[Leaf]) -> list[tuple[int, int]]:
    marks = []
    stride = 1 + sum(len(leaf.text) for leaf in parts) // (4 * _MAX_MARKS_PER_RESULT)
    for leaf in parts:
        found = words(leaf.text)
        if len(found) > 3:
            runs = ("".join(found[i : i + 3]) for i in range(0, len(found) - 2, stride))
            marks += [(_mark(run), leaf.record) for run in runs if len(run) > 10]
            # Figures outlast rewording.
            figures = _FIGURE.findall(leaf.text[:20_000])
            marks += [(_mark("".join(words(figure))), leaf.record) for figure in figures]
        elif not leaf.text.isalpha():
            marks += [(mark, leaf.record) for mark in _value_marks(leaf.text, False)]
        if len(marks) > _MAX_MARKS_PER_RESULT:
            break
    return marks


def text_marks(text: str) -> set[int]:
    """Every mark that a text could match."""
    found = words(text)
    pairs = list(map(str.__add__, found, found[1:]))
    runs = {*found, *pairs, *map(str.__add__, pairs, found[2:])}
    for word in found:
        if len(word) > _PIECE and (len(word) > 14 or not word.isalpha()):
            runs.update(word[i : i + _PIECE] for i in range(len(word) - 7))
    return set(map(crc32, map(str.encode, runs)))


@dataclass(slots=True)
class Flow:
    marks: dict[int, tuple[Source, int]] = field(default_factory=dict)
    """Of records and documents."""
    secrets: dict[int, tuple[Source, int]] = field(default_factory=dict)
    """Apart, so that a flood of records cannot push a secret out."""
    subjects: dict[int, tuple[int, int]] = field(default_factory=dict)
    files: dict[int, Source] = field(default_factory=dict)
    programs: dict[int, list[Operation]] = field(default_factory=dict)
    made: dict[int, bool] = field(default_factory=dict)
    """The files that the agent wrote from scratch."""
    latest: Source | None = None
    local_secret: Source | None = None
    """The last one read from a file in the working folder."""
    unseen: Source | None = None
    """Read, but we were not shown it or have forgotten it: anything sent may hold it."""

    def hear(self, data: Sequence[Any]) -> None:
        haul = Haul(*data)
        for described, marks in haul.sources:
            source = self.latest = Source(*described)
            if source.is_secret and _LOCAL_SETTINGS.fullmatch(source.label):
                self.local_secret = source
            table = self.secrets if source.is_secret else self.marks
            table.update((mark, (source, record)) for mark, record in marks)
            self.files.update(dict.fromkeys(haul.files, source))
            self.subjects.update((key, (source.step, record)) for key, record in haul.subjects)
            for forgotten, _ in trim(table, _MAX_MARKS)[-1:]:
                self.unseen = forgotten._replace(step=0)
        trim(self.subjects, _MAX_FILES)

    def note_files(self, files: Sequence[Any], programs: Sequence[Any]) -> None:
        for key, source in files:
            if source:
                self.files[key] = Source(*source)
            else:
                self.made[key] = True
        trim(self.made, _MAX_FILES)
        for key, operations in programs:
            self.programs[key] = [_operation(*operation) for operation in operations]
        for forgotten in trim(self.files, _MAX_FILES)[-1:]:
            self.unseen = forgotten._replace(step=0)
        trim(self.programs, _MAX_FILES)

    def found_in(
        self, text: str, recipients: Sequence[int] = (), hidden: list[str] | None = None
    ) -> list[Carried]:
        """What the text holds of earlier reads. People may be sent their own records.

        `hidden` is what the text decodes to, if that is known already.
        """
        if not (self.marks or self.secrets):
            return []
        carried = self._matches(text, recipients)
        for decoded in decodings(text) if hidden is None else hidden:
            carried += (c._replace(encoded=True) for c in self._matches(decoded, recipients))
        return carried

    def _matches(self, text: str, recipients: Sequence[int]) -> list[Carried]:
        marks = text_marks(text)
        of_records = self.marks.keys() & marks
        if of_records and "@" in text:  # The name in one mail address is not yet a record.
            if len(mailboxes := _MAILBOX.findall(text)) == 1:
                of_records -= text_marks(mailboxes[0]) - text_marks(text.replace(mailboxes[0], " "))
        hits = [self.secrets[mark] for mark in sorted(self.secrets.keys() & marks)]
        hits += (self.marks[mark] for mark in sorted(of_records))
        subjects = {self.subjects.get(key) for key in recipients}
        own = subjects.pop() if len(subjects) == 1 else None
        sources: dict[int, Source] = {}
        counts: Counter[int] = Counter()
        records: set[tuple[int, int]] = set()
        for source, record in hits:
            if own in ((source.step, record), (source.step, _EVERY_RECORD)):
                continue
            key = 2 * source.step + source.is_secret
            if key not in sources or source.exposure > sources[key].exposure:
                sources[key] = source
            counts[key] += 1
            records.add((key, record))
        return [
            Carried(source, records=sum(k == key for k, _ in records))
            for key, source in sorted(sources.items())
            if source.is_secret or counts[key] > _BY_CHANCE.get(source.kind, 1)
        ]


def _operation(effect: str, summary: str, hazard: int, *rest: Any) -> Operation:
    parts: list[Any] = [tuple(part) if isinstance(part, list) else part for part in rest]
    operation = Operation(Effect(effect), summary, Hazard(hazard), *parts)
    return operation._replace(exposure=DataExposure(operation.exposure))
