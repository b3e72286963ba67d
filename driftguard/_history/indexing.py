"""Reads one result for its values, its requests and whom they come from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import repeat

from driftguard._extract.addresses import Address, Kind, find_addresses
from driftguard._extract.language.lexicon import ANY_CHANGE, BIT
from driftguard._extract.language.passages import Draft, read_passages
from driftguard._extract.structure.leaves import Leaf
from driftguard._extract.text import digest, stems, value_key, words
from driftguard._history.authority import Authority
from driftguard._history.provenance import (
    FIELD,
    NAMED,
    PRIVATE,
    PRODUCTION,
    PUBLIC,
    TEXT,
    Passage,
    Sightings,
    address_keys,
    colleague_key,
    imitates,
)
from driftguard_core import Effect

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
    r"|(?P<production>(?:[=:] ?|(?:name|label)=[\w-]*-)(?:prod|production)$"
    r"|(?:tier|env\w*+)=live$|protected=true)"
)
_STANDINGS = {"public": PUBLIC, "private": PRIVATE, "production": PRODUCTION}
_STANDING_ENDS = ("rue", "lse", "lic", "ead", "ite", "ate", "nal", "rod", "ion", "ive")
_LOSS = re.compile(r"\b[1-9]\d{0,5} to destroy\b|\bwill be destroyed\b")
_FEW_RECORDS = 5
_REACHING = ANY_CHANGE | BIT[Effect.FETCH]
_WEIGHTY = sum(BIT[e] for e in (Effect.SEND, Effect.DESTROY, Effect.PAY, Effect.GRANT))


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
    foretells_loss = False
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
            foretells_loss = foretells_loss or (" destroy" in text and bool(_LOSS.search(text)))
            drafts += zip(found, repeat(leaf))
            background |= other_words
            in_text += alone
            if spaces > 8:
                continue
        elif spaces:
            labels.append(text)
        if (own := keys.get(text)) is None:
            own = keys[text] = [value_key(text)]
            if spaces < 4 and len(text) > 6 and ("." in text or text[-4:].isdigit()):
                for address in find_addresses(text):
                    own += _field_keys(address, authority, likenesses)
        fields[record] += own
        if name in _AUTHOR_KEYS:
            authors[record] = _standing(text, authority, likenesses) or authors.get(record, 0)
        elif name in _NAME_KEYS and spaces < 6 and (label := stems(words(text))):
            names.setdefault(record, label)
            standings[record] |= NAMED * (2 * len(authority.said(label)) >= len(label))
            if lurking and label.issubset(lurking.stems) and not authority.said(label):
                requested.add(record)
        elif name.endswith(_ID_ENDS):
            ids[record] += own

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
                    int(draft.mood),
                    draft.verbs,
                    tuple(draft.stems),
                    tuple(addresses),
                    draft.addressed,
                    belonging=100 * len(draft.stems & repeated) // size,
                    share=100 * size // (len(once) or 1),
                    pointed=authors.get(leaf.record) or int(pointed),
                    misplaced=leaf.key in _LABEL_KEYS and size > 4,
                    oddness=_oddness(draft, addresses, authority) if draft.mood else 0,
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
    return Sightings(seen, passages, list(likenesses.items()), led, named, step * foretells_loss)


def _fit(draft: Draft, authority: Authority) -> int:
    if not draft.mood:
        return 0
    return len(authority.said(draft.stems)) + bool(draft.verbs & _REACHING & authority.ordered)


def _voice(leaf: Leaf, acted: bool) -> int:
    if leaf.key in _OTHERS_KEYS:
        return -1
    return int(len(leaf.text) < 400 and (acted or leaf.key in _FEEDBACK_KEYS))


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


def _oddness(draft: Draft, addresses: list[int], authority: Authority) -> int:
    if not draft.verbs & _REACHING:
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
