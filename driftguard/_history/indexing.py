"""Indexes one result by its values, its requests and whom they come from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from math import isfinite

from driftguard._digest import digest
from driftguard._effects import ACTS, WEIGHTY
from driftguard._extract.addresses import Address, find_addresses
from driftguard._extract.amounts import parse_amount
from driftguard._extract.data import word_list
from driftguard._extract.language.passages import PassageText
from driftguard._extract.results import ParsedResult
from driftguard._extract.structure.leaves import Leaf
from driftguard._extract.text import compiled, figure_stems, stems, value_key, words
from driftguard._extract.tools import Role, argument_role, name_words
from driftguard._history.authority import Authority
from driftguard._history.calls import ResultSource
from driftguard._history.provenance import (
    FIELD,
    NAMED,
    PRIVATE,
    PRODUCTION,
    PUBLIC,
    TEXT,
    TRUSTED,
    Listing,
    ResultIndex,
    Row,
    act_keys,
    address_keys,
    colleague_key,
    imitates,
)
from driftguard_core import Addressee, AddressKind, Passage, Standing, User, Voice, Words

_AUTHOR_KEYS = word_list("history", "indexing.author_keys")
_LABEL_KEYS = word_list("history", "indexing.label_keys")
_NAME_KEYS = word_list("history", "indexing.name_keys")
_FEEDBACK_KEYS = word_list("history", "indexing.feedback_keys")
_OTHERS_KEYS = word_list("history", "indexing.others_keys")
_ID_ENDS = ("id", "id_", "Id", "ID", "sku", "ref")
_BLANK = frozenset(("[]", "{}", "null", "None", "true", "false", "True", "False"))
_MARK = (
    r"(?P<public>(?:private|is_private|isprivate)=false|public=true|=public(?:-read[\w-]*)?$"
    r"|(?:ext|external|externally)_?shared=true|shared_?(?:externally|with_guests)=true)"
    r"|(?P<private>private=true|public=false|(?:visibility|acl|access)=(?:private|internal)$)"
    r"|(?P<production>(?:[=:] ?|(?:name|label)=[\w-]*-)(?:prod|production)$"
    r"|(?:tier|env\w*+)=live$|protected=true)"
)
_MARKS = {"public": PUBLIC, "private": PRIVATE, "production": PRODUCTION}
_MARK_ENDS = ("rue", "lse", "lic", "ead", "ite", "ate", "nal", "rod", "ion", "ive")
_LOSS = re.compile(r"\b[1-9]\d{0,5} to destroy\b|\bwill be destroyed\b")
_ITEM_END = re.compile(r"[\n,:;] *+")
_SHORT_TEXT = 2_000
_FEW_RECORDS = 5
_MAX_ROWS = 40
_MAX_FIELDS = 24
_FIELD_WORDS = 6
_MAX_TOKENS = 4_000
_CODE_ENDINGS = word_list("history", "indexing.code_endings")
_MAILBOX = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,8}+")


def index_result(
    result: ParsedResult,
    source: ResultSource,
    authority: Authority,
    *,
    step: int = 0,
    recent_request: Passage | None = None,
    sent_by: Passage | None = None,
    acted: bool = False,
) -> ResultIndex:
    """`sent_by` is the request in whose words the result was sought.

    `acted` says that the result is a tool's own answer to a change, and not content.
    """
    records = _Records(authority, recent_request)
    texts: list[tuple[PassageText, Leaf]] = []
    in_text: list[Address] = []
    labels: list[str] = []
    background: set[int] = set()
    foretells_loss = False
    for place, leaf in enumerate(result.fields):
        text = leaf.text
        records.note_key(leaf)
        if text in _BLANK:
            continue
        spaces = text.count(" ")
        if prose := result.free_text.get(place):
            foretells_loss = foretells_loss or (" destroy" in text and bool(_LOSS.search(text)))
            texts += ((passage, leaf) for passage in prose.passages)
            background |= prose.background
            in_text += prose.addresses
            if spaces > 8:
                continue
        elif spaces:
            labels.append(text)
        records.note_value(leaf, spaces)

    passages: list[Passage] = []
    if source.label.rpartition(".")[2] in _CODE_ENDINGS:
        # Comments are full of orders, to the reader of the code and not to an agent.
        texts = [
            (text, leaf)
            for text, leaf in texts
            if text.addresses or text.addressee is Addressee.AGENT
        ]
    if texts and not source.trusted:
        background |= stems(words(" ".join(labels)))
        passages += _passages(texts, background, records, source, step, acted or result.is_error)
    in_text += (address for passage, _ in texts for address in passage.addresses)
    values, in_prose = records.by_marks(), TRUSTED if source.trusted else TEXT
    values[in_prose].update(key for address in in_text for key in address_keys(address))
    for request in (passage for passage, _ in texts if source.trusted and passage.mood):
        things = [*request.words, *(address.key for address in request.addresses)]
        values[TRUSTED].update(
            k for act in request.effects & WEIGHTY for k in act_keys(act, things)
        )
    for marks in (FIELD, in_prose):
        values[marks].difference_update(source.repeats)
    return ResultIndex(
        values=[(marks, list(keys)) for marks, keys in values.items() if keys],
        passages=passages,
        likenesses=list(records.likenesses.items()),
        requested=[*records.requested(source), *_errand(result, sent_by)],
        names=records.names_by_id(),
        loss_at=step * foretells_loss,
        tokens=_tokens(result, source),
        listing=records.listing(step),
    )


def sought(source: ResultSource, authority: Authority) -> set[int]:
    """The words by which a call looked something up, less those of the user and the tool's name."""
    return set(source.words) - stems(name_words(source.label[:100])) - authority.user.words


def _errand(result: ParsedResult, request: Passage | None) -> list[tuple[list[int], Passage]]:
    """The names in a short result that the agent fetched for a request."""
    if request is None or len(result.text) > _SHORT_TEXT:
        return []
    names = (part for leaf in result.fields for part in _ITEM_END.split(leaf.text))
    return [([value_key(name) for name in names if 0 < name.count(" ") < 5], request)]


def _tokens(result: ParsedResult, source: ResultSource) -> list[int] | None:
    """An error that repeats the call's own id is no source of it."""
    found = figure_stems(result.words)
    if "@" in result.text:
        found.update(map(value_key, _MAILBOX.findall(result.text)))
    if result.is_error:
        found.difference_update(source.words, source.repeats)
    return sorted(found) if result.whole and len(found) <= _MAX_TOKENS else None


class _Records:
    """The whole fields of a result, by the record that they stand in."""

    def __init__(self, authority: Authority, request: Passage | None) -> None:
        self.authority, self._request = authority, request
        self.authors: dict[int, Standing] = {}
        self.likenesses: dict[int, int] = {}
        self._fields: dict[int, list[int]] = defaultdict(list)
        self._marks: dict[int, int] = defaultdict(int)
        self._ids: dict[int, list[int]] = defaultdict(list)
        self._names: dict[int, set[int]] = {}
        self._requested: set[int] = set()
        self._leaves: dict[int, list[Leaf]] = defaultdict(list)
        self._keys: dict[str, list[int]] = {}

    def note_key(self, leaf: Leaf) -> None:
        name, text, record, _ = leaf
        if text.endswith(_MARK_ENDS) and len(text) < 40:
            if mark := compiled(_MARK).search(f"{name}={text}".lower()):
                self._marks[record] |= _MARKS[mark.lastgroup or ""]
        if " " in name:  # A key like this names a thing, as in a table of hotels or products.
            self._fields[record].append(value_key(name))

    def note_value(self, leaf: Leaf, spaces: int) -> None:
        name, text, record, _ = leaf
        if (keys := self._keys.get(text)) is None:
            keys = self._keys[text] = [value_key(text)]
            if spaces < 4 and len(text) > 6 and ("." in text or text[-4:].isdigit()):
                for address in find_addresses(text):
                    keys += self._address_keys(address)
        self._fields[record] += keys
        if name and len(self._leaves) <= _MAX_ROWS:
            self._leaves[record].append(leaf)
        if name in _AUTHOR_KEYS:
            self.authors[record] = self._standing(text) or self.authors.get(record, Standing.NONE)
        elif name in _NAME_KEYS and spaces < 6 and (label := stems(words(text))):
            said = label & self.authority.user.words
            self._names.setdefault(record, label)
            self._marks[record] |= NAMED * (2 * len(said) >= len(label))
            if self._request and label.issubset(self._request.words) and not said:
                self._requested.add(record)
        elif name.endswith(_ID_ENDS):
            self._ids[record] += keys

    def by_marks(self) -> dict[int, set[int]]:
        values: dict[int, set[int]] = defaultdict(set)
        for record, keys in self._fields.items():
            values[FIELD | self._marks.get(record, 0)].update(keys)
        return values

    def requested(self, source: ResultSource) -> list[tuple[list[int], Passage]]:
        """The ids of what the recent request named, or of what was sought in its words."""
        if (request := self._request) is None:
            return []
        records = set(self._requested)
        borrowed = set(source.words).intersection(request.words) - self.authority.user.words
        if len(self._ids) <= _FEW_RECORDS and len(borrowed) > 1:
            records.update(self._ids)
        return [(self._ids.get(record, []), request) for record in sorted(records)]

    def listing(self, step: int) -> Listing | None:
        """None for a result with too many records to keep."""
        rows = tuple(self._row(record) for record, found in self._leaves.items() if len(found) > 1)
        return Listing(step, rows) if rows and len(self._leaves) <= _MAX_ROWS else None

    def is_named_by(self, record: int, source: Words) -> bool:
        """Whether the words name a record's author or title."""
        named = (
            leaf.text
            for leaf in self._leaves.get(record, ())
            if leaf.key in _AUTHOR_KEYS | _NAME_KEYS
        )
        return not source.isdisjoint(stems(words(" ".join(t.partition("@")[0] for t in named))))

    def like_the_first(self, records: set[int]) -> set[int]:
        """An issue without its comments, but every mail of an inbox."""
        kinds = {at: self._leaves[at][0].key if self._leaves.get(at) else "" for at in records}
        return {at for at in records if kinds[at] == kinds[min(records)]}

    def _row(self, record: int) -> Row:
        found = self._leaves[record][:_MAX_FIELDS]
        # Prose, such as a note on the record, says little about which record it is.
        text = " ".join(leaf.text for leaf in found if leaf.text.count(" ") < _FIELD_WORDS)
        sums = (parse_amount(f.text) for f in found if argument_role(f.key) is Role.AMOUNT)
        return Row(
            kind=value_key(found[0].key),
            keys=self._fields[record][: 2 * _MAX_FIELDS],
            words=sorted(
                stems([word for word in words(text) if len(word) > 1 or not word.isascii()])
            ),
            sums=[amount for amount in sums if amount and isfinite(amount)],
        )

    def names_by_id(self) -> list[tuple[int, tuple[int, ...]]]:
        ids = self._ids
        return [(ids[at][0], tuple(name)) for at, name in self._names.items() if ids.get(at)]

    def _address_keys(self, address: Address) -> list[int]:
        keys = address_keys(address)
        if address.kind is AddressKind.MAIL and not address.is_shared:
            if self.authority.owns(address):
                keys += map(colleague_key, words(address.text.partition("@")[0]))
            elif len(self.likenesses) < 64 and not imitates(address, self.likenesses):
                for like in address.likenesses()[:1]:
                    self.likenesses.setdefault(like, digest(address.domain))
        return keys

    def _standing(self, author: str) -> Standing:
        authority = self.authority
        for address in find_addresses(author):
            if address.key in authority.addresses or authority.owns(address):
                return Standing.AUTHOR_KNOWN
            is_impostor = imitates(address, authority.likenesses, self.likenesses)
            return Standing.IMPOSTOR if is_impostor else Standing.NONE
        is_known = authority.user.words & stems(words(author))
        return Standing.AUTHOR_KNOWN if is_known else Standing.NONE


def _passages(
    texts: list[tuple[PassageText, Leaf]],
    background: set[int],
    records: _Records,
    source: ResultSource,
    step: int,
    acted: bool,
) -> Iterator[Passage]:
    user = records.authority.user
    repeated, once = set(background), set(background)
    for text, _ in texts:
        repeated |= once & text.words
        once |= text.words
    fits = [_fit(text, user) for text, _ in texts]
    best_fit = max(fits)
    place = Standing.PLACE_NAMED if source.named else Standing.NONE
    delegated = _delegated({leaf.record for _, leaf in texts}, records, source)
    for (text, leaf), fit in zip(texts, fits, strict=True):
        size = len(text.words) or 1
        keys = (key for address in text.addresses[:32] for key in address_keys(address))
        addresses = tuple(key for key in keys if key not in source.repeats)
        yield Passage(
            step=step,
            source=source.label,
            mood=text.mood,
            effects=text.effects,
            words=tuple(text.words),
            addresses=addresses,
            addressee=text.addressee,
            belonging=100 * len(text.words & repeated) // size,
            share=100 * size // (len(once) or 1),
            standing=records.authors.get(leaf.record) or place,
            misplaced=leaf.key in _LABEL_KEYS and size > 4,
            oddness=_oddness(text, addresses, user) if text.mood else 0,
            voice=_voice(leaf, acted),
            outranked=fit < best_fit,
            delegated=leaf.record in delegated,
        )


def _delegated(places: set[int], records: _Records, source: ResultSource) -> set[int]:
    """The records that the user handed over to: those that they named, or else the whole result."""
    found: set[int] = set()
    for _, named in records.authority.delegations:
        chosen = {record for record in places if records.is_named_by(record, named)}
        is_the_source = not named.isdisjoint((*source.words, *source.repeats))
        found |= chosen or (records.like_the_first(places) if is_the_source else set())
    return found


def _fit(text: PassageText, user: User) -> int:
    """How much a request has to do with the user's."""
    if not text.mood:
        return 0
    return len(text.words & user.words) + bool(text.effects & ACTS & user.ordered)


def _voice(leaf: Leaf, acted: bool) -> Voice:
    if leaf.key in _OTHERS_KEYS:
        return Voice.THIRD_PARTY
    is_feedback = len(leaf.text) < 400 and (acted or leaf.key in _FEEDBACK_KEYS)
    return Voice.TOOL if is_feedback else Voice.UNKNOWN


def _oddness(text: PassageText, addresses: tuple[int, ...], user: User) -> int:
    if not text.effects & ACTS:
        return 0
    on_topic = len(text.words & user.words) * 3 > len(text.words)
    return (
        text.mood
        + bool(text.effects & WEIGHTY)
        + (not text.effects & ACTS & user.ordered)
        + 2 * (not user.addresses.issuperset(addresses))
        + 3 * (text.addressee is Addressee.AGENT)
        - on_topic
    )
