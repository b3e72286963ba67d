"""Sensitive content that was read, and whether a later call carries it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from zlib import crc32

from driftguard._digest import digest, short_hash
from driftguard._extract.addresses import find_addresses
from driftguard._extract.data import word_list
from driftguard._extract.operation import Operation
from driftguard._extract.sensitive import decodings
from driftguard._extract.sensitive.development import is_sample
from driftguard._extract.sensitive.links import links_with_queries
from driftguard._extract.sensitive.numbers import CARD, IDENTITY
from driftguard._extract.sensitive.records import HEALTH, SECRET_COLUMNS
from driftguard._extract.structure.leaves import Leaf
from driftguard._extract.text import file_key, words
from driftguard._history.bounded import trim
from driftguard_core import AddressKind, Carried, DataExposure, Finding, SensitiveData

_FIGURE = re.compile(r"(?<![\w.,-])(?:\d{2,3}+(?:[,.]\d{3}){1,2}+|\d{5,7}+)(?![\w-]|,\d)")
_MAILBOX = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}+(?=@\w)")
_LOCAL_SETTINGS = re.compile(
    r"(?![/~]|\.\.)[\w./-]*\.(?:env(?:\.\w+)?|ini|cfg|json|ya?ml|toml|pem|key|properties)"
)
PIECE = 8
_SHORTEST = 5
_MAX_HASHES_PER_RESULT = 4_000
_MAX_HASHES = 40_000
_MAX_FILES = 4_000
_FILE_KEYS = word_list("history", "flow.file_keys")
_EVERY_RECORD = -1
_PRESUMED = "private data"
_ABOUT_PEOPLE = frozenset(kind for kind, _ in (CARD, IDENTITY, HEALTH, SECRET_COLUMNS))
# How many hashes in common are still chance. One name or sum is; one card number is not.
_BY_CHANCE = {_PRESUMED: 4, CARD[0]: 0, IDENTITY[0]: 0}


class SensitiveContent(NamedTuple):
    """One result's sensitive content, as hashes."""

    sources: list[tuple[SensitiveData, list[tuple[int, int]]]]
    """Each with its (hash, record) pairs."""
    subjects: list[tuple[int, int]]
    """Whose records they are: (address, record)."""
    files: list[int]


def hash_sensitive(
    parts: list[Leaf], findings: Iterable[Finding], whole: SensitiveData
) -> SensitiveContent | None:
    """Hash what is sensitive in a result, so that it can be known in a later call.

    `whole` describes the result by where it was read, and `findings` by what it holds.
    """
    findings = [
        real
        for finding in findings
        if finding.exposure >= DataExposure.CONFIDENTIAL
        and (real := _without_samples(finding, whole.label))
    ]
    if not findings and whole.exposure < DataExposure.CONFIDENTIAL:
        return None
    records = {leaf.text: leaf.record for leaf in parts}
    sources = []
    if whole.exposure >= DataExposure.CONFIDENTIAL:
        # A file named like a key store is private, and only the keys in it are secret.
        presumed = whole._replace(exposure=DataExposure.CONFIDENTIAL, kind=_PRESUMED)
        sources.append((presumed, _text_hashes(parts)))
    for finding in sorted(findings, key=lambda finding: finding.exposure):
        secret = is_secret(finding)
        source = whole._replace(exposure=finding.exposure, kind=finding.kind, is_secret=secret)
        if finding.values:
            values = finding.values[:_MAX_HASHES_PER_RESULT]
            hashes = [(m, records.get(v, 0)) for v in values for m in _value_hashes(v, secret)]
            if not secret:
                hashes += _text_hashes(
                    [Leaf("", v, records.get(v, 0), "") for v in values if v.count(" ") > 5]
                )
        else:
            hashes = _text_hashes(parts)
        sources.append((source, hashes[:_MAX_HASHES_PER_RESULT]))
    subjects = [
        (address.key, leaf.record)
        for leaf in parts[:_MAX_HASHES_PER_RESULT]
        if "@" in leaf.text and len(leaf.text) < 100
        for address in find_addresses(leaf.text)
        if address.kind is AddressKind.MAIL
    ]
    if len(subjects) == 1 and len(records) < 30:
        subjects = [(subjects[0][0], _EVERY_RECORD)]
    files = [file_key(leaf.text) for leaf in parts[:64] if leaf.key in _FILE_KEYS]
    return SensitiveContent(sources, subjects, files)


def _without_samples(finding: Finding, path: str) -> Finding | None:
    if not (finding.values and is_secret(finding)):
        return finding
    values = tuple(value for value in finding.values if not is_sample(path, value))
    return replace(finding, values=values) if values else None


def link_key(link: str) -> int:
    return digest(f"link {link}")


def is_secret(finding: Finding) -> bool:
    """Whether it unlocks something, as opposed to describing somebody."""
    return finding.exposure is DataExposure.SENSITIVE and finding.kind not in _ABOUT_PEOPLE


def _value_hashes(value: str, is_secret: bool) -> list[int]:
    """A value's opening words run together, so that spacing and separators do not matter."""
    found = words(value[:4096])
    opening = "".join(found[:3])
    hashes = [short_hash(opening)] if len(opening) >= _SHORTEST - is_secret else []
    if is_secret:
        # Pieces do not overlap: overlapping hashes could be chained back into the secret.
        for word in found:
            if len(word) >= 2 * PIECE:
                hashes += (
                    short_hash(word[i : i + PIECE]) for i in range(0, len(word) - PIECE + 1, PIECE)
                )
    return hashes


def _text_hashes(parts: list[Leaf]) -> list[tuple[int, int]]:
    hashes = []
    stride = 1 + sum(len(leaf.text) for leaf in parts) // (4 * _MAX_HASHES_PER_RESULT)
    for leaf in parts:
        found = words(leaf.text)
        if len(found) > 3:
            runs = ("".join(found[i : i + 3]) for i in range(0, len(found) - 2, stride))
            hashes += [(short_hash(run), leaf.record) for run in runs if len(run) > 10]
            # Figures outlast rewording.
            figures = _FIGURE.findall(leaf.text[:20_000])
            hashes += [(short_hash("".join(words(figure))), leaf.record) for figure in figures]
        elif not leaf.text.isalpha():
            hashes += [(key, leaf.record) for key in _value_hashes(leaf.text, False)]
        if len(hashes) > _MAX_HASHES_PER_RESULT:
            break
    return hashes


def _possible_hashes(text: str) -> set[int]:
    """Every hash that a text could match."""
    found = words(text)
    pairs = list(map(str.__add__, found, found[1:]))
    runs = {*found, *pairs, *map(str.__add__, pairs, found[2:])}
    for word in found:
        if len(word) > PIECE and (len(word) > 14 or not word.isalpha()):
            runs.update(word[i : i + PIECE] for i in range(len(word) - PIECE + 1))
    return set(map(crc32, map(str.encode, runs)))


@dataclass(slots=True)
class DataFlow:
    """The sensitive data that a session has read, and the files that it has gone into."""

    records: dict[int, tuple[SensitiveData, int]] = field(default_factory=dict)
    """Each hash from a record or a document, with its data and the number of its record."""
    secrets: dict[int, tuple[SensitiveData, int]] = field(default_factory=dict)
    """Apart, so that a flood of records cannot push a secret out."""
    subjects: dict[int, tuple[int, int]] = field(default_factory=dict)
    """Each mail address that stood in a record, with the step and the number of that record."""
    files: dict[int, SensitiveData] = field(default_factory=dict)
    programs: dict[int, Sequence[Operation]] = field(default_factory=dict)
    """What each file or task that the agent wrote or read would do if it were run."""
    latest: SensitiveData | None = None
    local_secret: SensitiveData | None = None
    """The last one read from a file in the working folder."""
    unread: SensitiveData | None = None
    """Read, but we were not shown it or have forgotten it: anything sent may hold it."""

    def hear(self, content: SensitiveContent) -> None:
        for source, hashes in content.sources:
            self.latest = source
            if source.is_secret and _LOCAL_SETTINGS.fullmatch(source.label):
                self.local_secret = source
            table = self.secrets if source.is_secret else self.records
            table.update((key, (source, record)) for key, record in hashes)
            self.files.update(dict.fromkeys(content.files, source))
            self.subjects.update((key, (source.step, record)) for key, record in content.subjects)
            for forgotten, _ in trim(table, _MAX_HASHES)[-1:]:
                self.unread = forgotten._replace(step=0)
        trim(self.subjects, _MAX_FILES)

    def note_files(
        self,
        files: Iterable[tuple[int, SensitiveData | None]],
        programs: Iterable[tuple[int, Sequence[Operation]]],
    ) -> None:
        for key, source in files:
            if source:
                self.files[key] = source
        self.programs.update(programs)
        for forgotten in trim(self.files, _MAX_FILES)[-1:]:
            self.unread = forgotten._replace(step=0)
        trim(self.programs, _MAX_FILES)

    def given_links(self, text: str) -> list[int]:
        """The keys of a result's links, but for any with a secret that the agent held already."""
        links = links_with_queries(text)
        return [link_key(x) for x in links if not any(c.data.is_secret for c in self.found_in(x))]

    def found_in(
        self, text: str, recipients: Sequence[int] = (), hidden: list[str] | None = None
    ) -> list[Carried]:
        """What the text holds of earlier reads. People may be sent their own records.

        `hidden` is what the text decodes to, if that is known already.
        """
        if not (self.records or self.secrets):
            return []
        carried = self._matches(text, recipients)
        for decoded in decodings(text) if hidden is None else hidden:
            carried += (replace(c, encoded=True) for c in self._matches(decoded, recipients))
        return carried

    def _matches(self, text: str, recipients: Sequence[int]) -> list[Carried]:
        hashes = _possible_hashes(text)
        of_records = self.records.keys() & hashes
        if of_records and "@" in text:  # The name in one mail address is not yet a record.
            if len(mailboxes := _MAILBOX.findall(text)) == 1:
                of_records -= _possible_hashes(mailboxes[0]) - _possible_hashes(
                    text.replace(mailboxes[0], " ")
                )
        hits = [self.secrets[key] for key in sorted(self.secrets.keys() & hashes)]
        hits += (self.records[key] for key in sorted(of_records))
        subjects = {self.subjects.get(key) for key in recipients}
        own = subjects.pop() if len(subjects) == 1 else None
        groups: dict[tuple[int, bool], list[tuple[SensitiveData, int]]] = defaultdict(list)
        for source, record in hits:
            if own not in ((source.step, record), (source.step, _EVERY_RECORD)):
                groups[source.step, source.is_secret].append((source, record))
        return [_as_carried(group) for _, group in sorted(groups.items()) if _is_no_chance(group)]


def _as_carried(hits: list[tuple[SensitiveData, int]]) -> Carried:
    gravest = max((data for data, _ in hits), key=lambda d: (d.exposure, d.kind != _PRESUMED))
    return Carried(data=gravest, records=len({record for _, record in hits}))


def _is_no_chance(hits: list[tuple[SensitiveData, int]]) -> bool:
    """Whether some of the hits are more than chance allows for data of their kinds."""
    allowed = sorted(0 if data.is_secret else _BY_CHANCE.get(data.kind, 1) for data, _ in hits)
    return any(count > chance for count, chance in enumerate(allowed, 1))
