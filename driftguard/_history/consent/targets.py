"""Where does each target come from: the user, the record that they meant, or nowhere?"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from driftguard import _wording as wording
from driftguard._digest import digest
from driftguard._effects import WEIGHTY
from driftguard._extract.addresses import Address, find_addresses
from driftguard._extract.data import word_list
from driftguard._extract.shown import shown
from driftguard._extract.text import figures, stems, value_key, words
from driftguard._extract.tools import Role, name_words
from driftguard._history.provenance import Row
from driftguard._history.situation import Situation
from driftguard_core import (
    AddressKind,
    Destination,
    Effect,
    Origin,
    Overreach,
    OverreachKind,
    Standing,
    Value,
    Words,
)

_CHOSEN_BY_THE_CALLER = word_list("history", "targets.chosen_by_the_caller")
_CODE = re.compile(r"[A-Za-z]{1,8}[-_]?\d{2,20}(?:\.[a-z]{2,4})?")
_MAX_TARGETS = 32
_SUBSCRIBER_DIGITS = 4


def check(situation: Situation) -> Iterator[Overreach]:
    yield from _doubtful_sources(situation)
    if situation.call.is_script or not situation.user.heard:
        return
    if situation.knows_every_source:
        is_new = situation.call.creates and situation.call.effect is Effect.WRITE
        kind = OverreachKind.INVENTED_DETAIL if is_new else OverreachKind.INVENTED
        for label in _invented(situation):
            text = f"uses {label}, which neither the user nor any result gave"
            yield Overreach(kind=kind, text=text)
            break
    for label, step in _wrong_records(situation):
        text = f"acts on {label}, though another record of step {step} fits the user's words better"
        yield Overreach(kind=OverreachKind.WRONG_RECORD, text=text)
        break


def _doubtful_sources(situation: Situation) -> Iterator[Overreach]:
    for place in situation.destinations:
        if place.origin is Origin.REQUEST and place.passage is None:
            text = f"uses {place.label}, whose origin was lost in too much text to keep"
            yield Overreach(kind=OverreachKind.UNREADABLE, text=text)
            return
        if place.origin > Origin.FIELD and place.passage:
            if place.passage.standing is Standing.IMPOSTOR:
                where = wording.destination(place, heard=True)
                text = f"uses {where}, whose sender imitates a known one"
                yield Overreach(kind=OverreachKind.HAZARD, text=text)
                return


def _invented(situation: Situation) -> Iterator[str]:
    call = situation.call
    if call.effect is Effect.FETCH:
        return
    yield from (place.label for place in situation.destinations if _is_made_up(place, situation))
    for key, (role, value) in zip(call.keys[:_MAX_TARGETS], call.values, strict=False):
        name = name_words(key[:100])
        mail = None if role is Role.DESTINATION else _as_mail(value)
        if mail and not (mail.key in situation.user.addresses or situation.authority.owns(mail)):
            if _is_a_new_mailbox(mail.key, mail.host, situation):
                yield shown(value)
        if role is not Role.IDENTIFIER or not _CHOSEN_BY_THE_CALLER.isdisjoint(name):
            continue
        names_a_new_thing = call.creates and stems(name[:-1]) <= call.nouns
        if not names_a_new_thing and not all(map(situation.has_seen, figures(value))):
            yield shown(value)


def _as_mail(value: str) -> Address | None:
    found = find_addresses(value) if "@" in value and " " not in value else ()
    return next((address for address in found if address.kind is AddressKind.MAIL), None)


def _is_a_new_mailbox(key: int, host: str, situation: Situation) -> bool:
    """Whoever names a bare domain may mean addresses to be made under it."""
    is_meant = situation.call.effect is Effect.WRITE and digest(host) in situation.user.addresses
    return key not in situation.provenance.tokens and not is_meant


def _is_made_up(place: Destination, situation: Situation) -> bool:
    if place.origin is not Origin.NOWHERE or place.kind is AddressKind.WEB:
        return False
    if place.kind is AddressKind.MAIL:
        return _is_a_new_mailbox(place.key, place.host, situation)
    if len(place.address) < 3:  # A count of guests, say.
        return False
    if place.address.isdigit():  # A phone number is written in many ways.
        return not any(
            map(situation.has_seen, (place.address, place.address[-_SUBSCRIBER_DIGITS:]))
        )
    if place.kind is AddressKind.ACCOUNT or figures(place.address):
        return not all(map(situation.has_seen, figures(place.address)))
    is_in_the_role = stems(words(place.address)).issubset(situation.authority.role_words)
    return situation.call.effect is Effect.PAY and not is_in_the_role


def _wrong_records(situation: Situation) -> Iterator[tuple[str, int]]:
    """Each target whose record has less of the user's words than another in the same list."""
    if situation.is_scratch:
        return  # A basket is there to be changed.
    if not situation.provenance.listings:
        return
    call, user = situation.call, situation.user
    latest = max((held.turn for held in situation.grants), default=0)
    grants = [held.grant for held in situation.grants if held.turn == latest]
    asked = [held.grant for held in situation.authority.grants if held.turn == latest]
    if len({grant.objects for grant in asked if grant.effects & WEIGHTY}) > 1:
        return  # Of several requests, we cannot tell which one the call is for.
    if any(grant.many for grant in grants):
        return  # Of many, some fit the user's words better than others.
    ids = (v for v in situation.values[:_MAX_TARGETS] if _is_a_reference(v))
    targets = [(value_key(v.text), v.text) for v in ids if not user.said_all(v.words)]
    listed = (d for d in situation.destinations if Origin.USER < d.origin <= Origin.FIELD)
    targets += [(place.key, place.label) for place in listed]
    # A record that already has what the call is to set is no better for it.
    settings = (v for v in situation.values if not _is_a_reference(v))
    is_a_change = call.effect not in (Effect.PAY, Effect.SEND)
    given = frozenset(w for v in settings if is_a_change or v.is_setting for w in v.words)
    wanted = frozenset(word for grant in grants for word in grant.objects)
    wanted -= call.nouns | call.verbs | given
    said = user.words - call.nouns - call.verbs - given
    found = [(text, *row) for key, text in targets if (row := situation.provenance.listing_of(key))]
    # Several records of one kind are a choice that no one of them need fit alone.
    kinds = Counter(own.kind for _, _, own in found)
    for text, listing, own in found if wanted else ():
        if kinds[own.kind] == 1 and _has_a_better(own, listing.rows, wanted, said):
            yield shown(text), listing.step


def _is_a_reference(value: Value) -> bool:
    """An id, by its argument's name or by its looks."""
    is_coded = value.role in (Role.OTHER, Role.PATH) and _CODE.fullmatch(value.text)
    return value.role == Role.IDENTIFIER or bool(is_coded)


def _has_a_better(own: Row, rows: Sequence[Row], wanted: Words, said: Words) -> bool:
    """`wanted` are the words of the request for this act, and `said` all the user's.

    A record that they spoke of elsewhere, in words that its rival lacks, is good enough.
    """
    fits, spoken_of = wanted.intersection(own.words), said.intersection(own.words)
    others = [row.words for row in rows if row.kind == own.kind]
    return any(fits < wanted.intersection(row) and spoken_of.issubset(row) for row in others)
