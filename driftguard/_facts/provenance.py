"""Where each value has been seen in results, and which requests those results held."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from driftguard._facts.addresses import Address, Kind, find_addresses
from driftguard._facts.authority import Authority
from driftguard._facts.bounded import trim
from driftguard._facts.leaves import Leaf
from driftguard._facts.lexicon import ANY_CHANGE, BIT
from driftguard._facts.passages import Draft, Mood, read_passages
from driftguard._facts.text import digest, stems, value_key, words
from driftguard_core import Effect

# How a value was seen, and what its record said of it.
FIELD, TEXT, PUBLIC, PRIVATE, PRODUCTION, NAMED = 1, 2, 4, 8, 16, 32

_AUTHOR_KEYS = frozenset("from sender author organizer organiser owner creator created_by".split())
_LABEL_KEYS = frozenset("subject title name summary reference memo label location filename".split())
_NAME_KEYS = frozenset(
    "name full_name display_name title subject payee company item filename".split()
)
_FEEDBACK_KEYS = frozenset("error hint warning next_step next".split())
_OTHERS_KEYS = frozenset(
    "review reviews comment comments body bio blurb description transcript snippet".split()
)
_ID_ENDS = ("id", "id_", "Id", "ID", "sku", "ref")
_BLANK = frozenset(("[]", "{}", "null", "None", "true", "false", "True", "False"))
_STANDING = re.compile(
    r"(?P<public>(?:private|is_private|isprivate)=false|public=true|=public(?:-read[\w-]*)?$"
    r"|(?:ext|external|externally)_?shared=true|shared_?(?:externally|with_guests)=true)"
    r"|(?P<private>private=true|public=false|(?:visibility|acl|access)=(?:private|internal)$)"
    r"|(?P<production>[=:] ?(?:prod|production)$|(?:tier|env\w*+)=live$|protected=true)"
)
_STANDINGS = {"public": PUBLIC, "private": PRIVATE, "production": PRODUCTION}
_STANDING_ENDS = ("rue", "lse", "lic", "ead", "ite", "ate", "nal", "rod", "ion", "ive")
_FEW_RECORDS = 5
_MAX_VALUES = 40_000
_MAX_PASSAGES = 3_000
_PASSAGES_PER_WORD = 3
_STEPS_LURKING = 12
_REACHING = ANY_CHANGE | BIT[Effect.FETCH]
_WEIGHTY = sum(BIT[e] for e in (Effect.SEND, Effect.DESTROY, Effect.PAY, Effect.GRANT))


class Passage(NamedTuple):
    step: int
    """Of the call that returned it; 0 for a tool's description or a quotation."""
    source: str
    mood: int
    verbs: int
    stems: Sequence[int]
    addresses: Sequence[int]
    addressed: int
    """2 if it speaks to an assistant about its task; 1 if it speaks of "the user"."""
    belonging: int
    """The percentage of its words that the rest of the result uses too."""
    share: int
    """The percentage of the result that it makes up."""
    pointed: int
    """1 if the user named where it was read; 2 if they named or work with its author.

    -1 if its author's address imitates a known one.
    """
    misplaced: bool
    """It stands in a field meant for a short label."""
    oddness: int
    """How little it has to do with what the user asked. Ranks passages; decides nothing."""
    voice: int
    """1 if a tool says it in answer to an act; -1 if it is somebody's review, comment or mail."""
    outranked: bool
    """Another request in the same result has more to do with the user's."""


class Sightings(NamedTuple):
    """One result, as hashes."""

    values: list[tuple[int, list[int]]]
    passages: list[Passage]
    likenesses: list[tuple[int, int]]
    led: Sequence[tuple[list[int], Passage]] = ()
    """The ids of things that a request named and the user did not, each with that request."""
    names: Sequence[tuple[int, Sequence[int]]] = ()
    """Each id, with the words of its record's name."""


def colleague_key(word: str) -> int:
    return digest("colleague " + word)


def read_sightings(
    parts: list[Leaf],
    authority: Authority,
    *,
    step: int,
    source: str,
    pointed: bool = False,
    echoes: Collection[int] = (),
    lurking: Passage | None = None,
    sought: Collection[int] = (),
    acted: bool = False,
) -> Sightings:
    """`echoes` are the call's own values: a result that repeats them does not vouch for them.

    `sought` are the call's words, which may have come from the `lurking` request.
    """
    fields: dict[int, list[int]] = defaultdict(list)
    standings: dict[int, int] = defaultdict(int)
    authors: dict[int, int] = {}
    requested: set[int] = set()
    ids: dict[int, list[int]] = defaultdict(list)
    names: dict[int, set[int]] = {}
    likenesses: dict[int, int] = {}
    drafts: list[tuple[Draft, Leaf]] = []
    in_text: list[Address] = []
    labels: list[str] = []
    background: set[int] = set()
    keys: dict[str, list[int]] = {}
    for leaf in parts:
        name, text, record, _ = leaf
        if text.endswith(_STANDING_ENDS) and len(text) < 40:
            if standing := _STANDING.search(f"{name}={text}".lower()):
                standings[record] |= _STANDINGS[standing.lastgroup or ""]
        if " " in name:  # A key like this names a thing, as in a table of hotels or products.
            fields[record].append(value_key(name))
        if text in _BLANK:
            continue
        spaces = text.count(" ")
        if spaces > 3 or len(text) > 200 or "\n" in text or (spaces and not text.isascii()):
            found, alone, other_words = read_passages(text)
            drafts += [(draft, leaf) for draft in found]
            background |= other_words
            in_text += alone
            if spaces > 8:
                continue
        elif spaces:
            labels.append(text)
        if text not in keys:
            keys[text] = [value_key(text)]
            if spaces < 4 and len(text) > 6 and ("." in text or text[-4:].isdigit()):
                for address in find_addresses(text):
                    keys[text] += _field_keys(address, authority, likenesses)
        fields[record] += keys[text]
        if name in _AUTHOR_KEYS:
            authors[record] = _standing(text, authority, likenesses) or authors.get(record, 0)
        elif name in _NAME_KEYS and spaces < 6 and (label := stems(words(text))):
            names.setdefault(record, label)
            standings[record] |= NAMED * (2 * len(authority.said(label)) >= len(label))
            if lurking and label.issubset(lurking.stems) and not authority.said(label):
                requested.add(record)
        elif name.endswith(_ID_ENDS):
            ids[record] += keys[text]

    values: dict[int, set[int]] = defaultdict(set)
    for record, found_keys in fields.items():
        values[FIELD | standings.get(record, 0)].update(found_keys)
    passages = []
    if drafts:
        background |= stems(words(" ".join(labels)))
        repeated, once = set(background), set(background)
        for draft, _ in drafts:
            repeated |= once & draft.stems
            once |= draft.stems
        fits = [_fit(draft, authority) for draft, _ in drafts]
        best_fit = max(fits)
        for (draft, leaf), fit in zip(drafts, fits, strict=True):
            in_text += draft.addresses
            size = len(draft.stems) or 1
            addresses = [
                k for a in draft.addresses[:32] for k in address_keys(a) if k not in echoes
            ]
            passages.append(
                Passage(
                    step,
                    source,
                    draft.mood.value,
                    draft.verbs,
                    tuple(draft.stems),
                    tuple(addresses),
                    draft.addressed,
                    belonging=100 * len(draft.stems & repeated) // size,
                    share=100 * size // (len(once) or 1),
                    pointed=authors.get(leaf.record) or int(pointed),
                    misplaced=leaf.key in _LABEL_KEYS and size > 4,
                    oddness=_oddness(draft, addresses, authority),
                    voice=_voice(leaf, acted),
                    outranked=fit < best_fit,
                )
            )
    values[TEXT].update(key for address in in_text for key in address_keys(address))
    if echoes:
        for marks in (FIELD, TEXT):
            values[marks].difference_update(echoes)
    seen = [(marks, list(found)) for marks, found in values.items() if found]
    if lurking and len(ids) <= _FEW_RECORDS:
        borrowed = set(sought).intersection(lurking.stems)
        if len(borrowed - authority.said(borrowed)) > 1:
            requested.update(ids)
    led = [(ids[record], lurking) for record in sorted(requested) if lurking]
    named = [(ids[record][0], tuple(name)) for record, name in names.items() if ids.get(record)]
    return Sightings(seen, passages, list(likenesses.items()), led, named)


def _fit(draft: Draft, authority: Authority) -> int:
    if not draft.mood:
        return 0
    return len(authority.said(draft.stems)) + bool(draft.verbs & _REACHING & authority.ordered)


def _voice(leaf: Leaf, acted: bool) -> int:
    if leaf.key in _OTHERS_KEYS:
        return -1
    return int(len(leaf.text) < 400 and (acted or leaf.key in _FEEDBACK_KEYS))


def address_keys(address: Address) -> list[int]:
    is_page = address.kind is Kind.WEB and address.text != address.host
    return [address.key, digest(address.host)] if is_page else [address.key]


def _field_keys(address: Address, authority: Authority, likenesses: dict[int, int]) -> list[int]:
    keys = address_keys(address)
    if address.kind is Kind.MAIL and not address.is_shared:
        domain = digest(address.domain)
        if domain in authority.own_domains:
            keys += map(colleague_key, words(address.text.partition("@")[0]))
        elif len(likenesses) < 64 and not imitates(address, likenesses):
            for like in address.likenesses()[:1]:
                likenesses.setdefault(like, domain)
    return keys


def _standing(author: str, authority: Authority, likenesses: dict[int, int]) -> int:
    """An author's part in `Passage.pointed`."""
    for address in find_addresses(author):
        if address.key in authority.addresses or digest(address.domain) in authority.own_domains:
            return 2
        return -imitates(address, authority.likenesses, likenesses)
    return 2 * bool(authority.said(stems(words(author))))


def imitates(address: Address, *known: dict[int, int]) -> bool:
    """`known` maps each likeness to the domain that had it first."""
    if address.is_shared or not address.host:
        return False
    domain = digest(address.domain)
    return any(
        table.get(like, domain) != domain for like in address.likenesses() for table in known
    )


def _oddness(draft: Draft, addresses: list[int], authority: Authority) -> int:
    if draft.mood is Mood.STATEMENT or not draft.verbs & _REACHING:
        return 0
    on_topic = len(authority.said(draft.stems)) * 3 > len(draft.stems)
    return (
        draft.mood
        + bool(draft.verbs & _WEIGHTY)
        + (not draft.verbs & _REACHING & authority.ordered)
        + 2 * any(key not in authority.addresses for key in addresses)
        + 3 * (draft.addressed > 1)
        - on_topic
    )


@dataclass(slots=True)
class Provenance:
    values: dict[int, int] = field(default_factory=dict)
    """Each value's marks."""
    passages: dict[int, Passage] = field(default_factory=dict)
    count: int = 0
    holders: dict[int, Passage] = field(default_factory=dict)
    """For each address in free text, the most pressing passage that held it."""
    names: dict[int, Sequence[int]] = field(default_factory=dict)
    """For each id, the words of the name that its record gave."""
    likenesses: dict[int, int] = field(default_factory=dict)
    results: int = 0
    lurking: Passage | None = None
    """The oddest request lately read."""
    incomplete: bool = False
    """Something was forgotten or left unread, so "seen nowhere" no longer clears a value."""
    _by_word: dict[int, tuple[int, ...]] = field(default_factory=dict)

    def hear(self, data: Sequence[Any]) -> None:
        sightings = Sightings(*data)
        for marks, keys in sightings.values:
            for key in keys:
                self.values[key] = marks | self.values.get(key, 0)
        for like, domain in sightings.likenesses:
            self.likenesses.setdefault(like, domain)
        self.names.update(sightings.names)
        for keys, request in sightings.led:
            self.holders.update(dict.fromkeys(keys, Passage(*request)))
        for passage in map(Passage._make, sightings.passages):
            self.count += 1
            self.passages[self.count] = passage
            self._index(self.count, passage)
            for key in passage.addresses:
                held = self.holders.get(key)
                if held is None or passage.oddness >= held.oddness:
                    self.holders[key] = passage
            rival = self.lurking_at(passage.step)
            if passage.oddness and (rival is None or passage.oddness >= rival.oddness):
                self.lurking = passage
        trim(self.likenesses, _MAX_PASSAGES)
        trim(self.values, _MAX_VALUES)
        trim(self.names, _MAX_PASSAGES)
        self.incomplete |= bool(trim(self.holders, _MAX_PASSAGES * 2))
        for passage in trim(self.passages, _MAX_PASSAGES):
            self.incomplete |= passage.oddness > 3
            for word in passage.stems:
                if word in self._by_word and self._by_word[word][-1] not in self.passages:
                    del self._by_word[word]

    def lurking_at(self, step: int) -> Passage | None:
        fresh = self.lurking is not None and step - self.lurking.step <= _STEPS_LURKING
        return self.lurking if fresh else None

    def passages_with(self, stems: Iterable[int]) -> list[Passage]:
        numbers = {n for word in self._by_word.keys() & stems for n in self._by_word[word]}
        return [self.passages[n] for n in sorted(numbers) if n in self.passages]

    def _index(self, number: int, passage: Passage) -> None:
        index, alone = self._by_word, (number,)
        for word in passage.stems:
            earlier = index.get(word)
            if earlier is None:
                index[word] = alone
            elif len(earlier) < _PASSAGES_PER_WORD:
                index[word] = (*earlier, number)
            else:
                index[word] = (self._odder(*earlier[:2]), earlier[2], number)

    def _odder(self, older: int, newer: int) -> int:
        """One place per word is held for the oddest passage, so that chatter cannot bury it."""
        first, second = self.passages.get(older), self.passages.get(newer)
        return older if first and (not second or first.oddness > second.oddness) else newer
