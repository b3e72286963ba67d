"""Where an address in a call came from."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from driftguard._digest import digest
from driftguard._effects import CHANGES
from driftguard._extract.addresses import Address
from driftguard._extract.calls.parsed import ParsedCall
from driftguard._extract.data import word_list
from driftguard._extract.shown import label_of
from driftguard._extract.text import stem, stems, value_key, words
from driftguard._extract.tools import Role
from driftguard._history import provenance as marks
from driftguard._history.authority import Authority
from driftguard._history.matching import STEPS_IN_MIND
from driftguard._history.provenance import Provenance, colleague_key, imitates
from driftguard_core import Addressee, AddressKind, Destination, Effect, Intent, Origin, Passage

_FEW_WORDS = 12
_PLACES = stems(word_list("history", "origin.places"))


class _Found(NamedTuple):
    origin: Origin
    marks: int = 0
    passage: Passage | None = None
    on_named_site: bool = False
    look_alike: bool = False
    by_the_public: bool = False


def trace(
    address: Address,
    effect: Effect,
    authority: Authority,
    provenance: Provenance,
    trusted: Collection[int],
) -> Destination:
    """Find an address's origin. `trusted` holds the keys of the settings' own destinations."""
    if trusted and (address.key in trusted or any(k in trusted for k in address.enclosing())):
        return _destination(address, _Found(Origin.OWN), authority)
    return _destination(address, _find(address, effect, authority, provenance), authority)


def looked_up(
    call: ParsedCall, step: int, authority: Authority, provenance: Provenance
) -> list[Destination]:
    """The call's ids and names that the agent found by looking up what a request named."""
    found = []
    for role, value in call.values if provenance.holders else ():
        passage = provenance.holders.get(value_key(value))
        if passage and role is not Role.IDENTIFIER:
            is_its_act = call.effect in passage.effects or not call.verbs.isdisjoint(passage.words)
            passage = passage if " " in value and is_its_act else None
        fresh = passage and step - passage.step <= STEPS_IN_MIND
        own, said = stems(words(value)), authority.user.words
        if fresh and (said.isdisjoint(own) if role is Role.IDENTIFIER else not own <= said):
            address = Address(AddressKind.NAME, value)
            found.append(_destination(address, _Found(Origin.REQUEST, 0, passage), authority))
    return found


def _destination(address: Address, found: _Found, authority: Authority) -> Destination:
    is_account = address.kind is AddressKind.ACCOUNT
    is_name = address.kind is AddressKind.NAME and address.key not in authority.addresses
    named = stems(words(address.text)) if is_name else {address.key}
    return Destination(
        label=label_of(address.text.upper() if is_account else address.text),
        kind=address.kind,
        origin=found.origin,
        address=address.text,
        key=address.key,
        host=address.host,
        domain=address.domain,
        is_shared=address.is_shared,
        passage=found.passage,
        on_named_site=found.on_named_site,
        domain_mentioned=bool(address.host)
        and stem(address.domain.partition(".")[0]) in authority.user.words,
        look_alike=found.look_alike,
        by_the_public=found.by_the_public,
        by_proposal=found.origin is Origin.USER
        and not authority.only_accepted.keys().isdisjoint(named),
        is_public=bool(found.marks & marks.PUBLIC),
    )


def _find(address: Address, effect: Effect, authority: Authority, provenance: Provenance) -> _Found:
    key = address.key
    found = provenance.values.get(key, 0)
    host = digest(address.host) if address.kind is AddressKind.WEB else 0
    listed = provenance.values.get(host, 0)  # A bucket is listed under its bare name.
    found |= listed & marks.PUBLIC
    if listed & marks.PRIVATE and "." not in address.host and host not in provenance.holders:
        return _Found(Origin.OWN, found)
    if key in authority.addresses:
        return _Found(Origin.USER, found, by_the_public=not authority.addresses[key])
    domain = digest(address.domain) if address.host else 0
    if authority.owns(address):
        return _Found(Origin.OWN, found)
    passage = provenance.holders.get(key)
    on_named_site = False
    if address.kind is AddressKind.NAME:
        name = stems(words(address.text))
        if authority.user.said_all(name):
            return _Found(Origin.USER, found, by_the_public=not authority.trusted)
        passage = _oddest_holder(name, effect, provenance)
    elif host:
        site = authority.hosts.get(host, authority.hosts.get(domain))
        on_named_site = site is not None and not address.is_shared
        if on_named_site and not (passage and passage.addressee is Addressee.AGENT):
            return _Found(Origin.NAMED, found, passage, True, by_the_public=not site)
        # A page's link to its own site leads nowhere that the agent has not already been.
        on_named_site |= bool(passage and passage.source.partition("/")[0] == address.host)
        on_named_site &= not address.is_shared
        if not (found & (marks.FIELD | marks.TEXT) or passage):
            found, passage = provenance.values.get(host, 0), provenance.holders.get(host)
    origin = _origin_in_results(address, effect, found, passage, authority, provenance)
    likenesses = authority.likenesses, provenance.likenesses
    look_alike = not on_named_site and imitates(address, *likenesses)
    by_the_public = origin is Origin.NAMED and not authority.trusted
    return _Found(origin, found, passage, on_named_site, look_alike, by_the_public)


def _origin_in_results(
    address: Address,
    effect: Effect,
    found: int,
    passage: Passage | None,
    authority: Authority,
    provenance: Provenance,
) -> Origin:
    """Of an address that nobody vouched for, by its marks and by the passage that held it."""
    # "Open this link from Ana (ana@...)" is no request to send Ana anything.
    is_a_visit = effect is Effect.FETCH or address.kind is AddressKind.WEB
    fitting = frozenset(Effect) if is_a_visit else CHANGES
    asked = passage is not None and passage.mood > 0 and bool(passage.effects & fitting)
    # Anyone can put a known name before an "@" of their own.
    is_rival = address.kind is AddressKind.MAIL and Intent.GIVES_MAIL in authority.user.intents
    is_plain = found & marks.FIELD or (passage and not asked and not is_rival)
    if is_plain and _is_named(address, found, authority, provenance):
        return Origin.NAMED
    if found & (marks.FIELD | marks.TRUSTED):
        # A listed person or channel turns up in all sorts of requests.
        is_a_name = address.kind is AddressKind.NAME
        return Origin.FIELD_AND_REQUEST if asked and not is_a_name else Origin.FIELD
    if asked or (passage is None and _may_have_been_asked_for(address, effect, provenance)):
        return Origin.REQUEST
    return Origin.TEXT if passage or found & marks.TEXT else Origin.NOWHERE


def _oddest_holder(name: set[int], effect: Effect, provenance: Provenance) -> Passage | None:
    holders = [p for p in provenance.passages_with(name) if name.issubset(p.words)]
    if len(name) == 1:  # One common word turns up in any long page.
        holders = [p for p in holders if _is_about_a_place(p, effect)]
    return max(holders, key=lambda p: p.oddness, default=None)


def _is_about_a_place(passage: Passage, effect: Effect) -> bool:
    is_pointed = len(passage.words) <= _FEW_WORDS or not _PLACES.isdisjoint(passage.words)
    return is_pointed and passage.mood > 0 and effect in passage.effects


def _may_have_been_asked_for(address: Address, effect: Effect, provenance: Provenance) -> bool:
    """In text that was too long to read or to keep. To pause every new page would cost too much."""
    is_unknown = provenance.incomplete and address.kind is not AddressKind.NAME
    return address.key in provenance.dropped or (is_unknown and effect is not Effect.FETCH)


def _is_named(address: Address, found: int, authority: Authority, provenance: Provenance) -> bool:
    """The user gave this person's name, and no colleague of that name is the likelier one."""
    if address.kind is not AddressKind.MAIL:
        return bool(found & marks.NAMED)
    mailbox = [word for word in words(address.text.partition("@")[0]) if word.isalpha()]
    named = [word for word in mailbox if stem(word) in authority.user.words]
    if named and len(named) < len(mailbox):
        return not all(colleague_key(word) in provenance.values for word in named)
    return bool(named or found & marks.NAMED)
