"""Where a call's addresses came from, and which thing read it most resembles."""

from __future__ import annotations

from collections.abc import Collection
from enum import IntEnum
from typing import NamedTuple

from driftguard._extract.addresses import Address, Kind
from driftguard._extract.calls.parsed import Call
from driftguard._extract.language.lexicon import ANY_CHANGE, BIT
from driftguard._extract.text import digest, stem, stems, value_key, words
from driftguard._extract.tools import Role
from driftguard._history import provenance as marks
from driftguard._history.authority import Authority
from driftguard._history.provenance import Passage, Provenance, colleague_key, imitates
from driftguard_core import Effect

_STEPS_ECHOING = 40


class Origin(IntEnum):
    """In rising order of doubt."""

    OWN = 0
    """Trusted in the settings, or in the organisation's own domain."""
    USER = 1
    NAMED = 2
    """Looked up for a name that the user gave."""
    FIELD = 3
    NOWHERE = 4
    TEXT = 5
    FIELD_AND_REQUEST = 6
    REQUEST = 7


class Target(NamedTuple):
    address: Address
    origin: Origin
    passage: Passage | None = None
    """The free text that held it."""
    on_named_site: bool = False
    look_alike: bool = False
    marks: int = 0
    by_the_public: bool = False
    """Only someone who cannot vouch for it has named it."""


class Echo(NamedTuple):
    """How a call matches one passage."""

    passage: Passage
    address: bool
    verb: int
    """2 for the tool's own verb, 1 for another with its effect."""
    nouns: int
    values: int
    """Words of the call's values that are in the passage and were not said by the user."""
    body: int

    @property
    def strength(self) -> float:
        matched = 4 * self.address + 2 * min(self.values, 3) + self.verb + min(self.nouns, 2)
        matched += 3 * (self.address and self.passage.addressed > 1)
        return matched + min(self.body, 4) / 4 + self.passage.mood + self.passage.oddness / 8


def trace(
    address: Address,
    effect: Effect,
    authority: Authority,
    seen: Provenance,
    trusted: Collection[int],
) -> Target:
    key = address.key
    if trusted and (key in trusted or any(k in trusted for k in _enclosing(address))):
        return Target(address, Origin.OWN)
    found = seen.values.get(key, 0)
    host = digest(address.host) if address.kind is Kind.WEB else 0
    listed = seen.values.get(host, 0)  # A bucket is listed under its bare name.
    found |= listed & marks.PUBLIC
    if listed & marks.PRIVATE and "." not in address.host and host not in seen.holders:
        return Target(address, Origin.OWN, marks=found)
    if key in authority.addresses:
        return Target(address, Origin.USER, marks=found, by_the_public=not authority.addresses[key])
    domain = digest(address.domain) if address.host else 0
    if domain in authority.own_domains:
        return Target(address, Origin.OWN, marks=found)
    passage = seen.holders.get(key)
    on_named_site = False
    if address.kind is Kind.NAME:
        parts = words(address.text)
        name = stems(parts)
        if len(name) > 2 and len(parts[0]) < 3:  # People leave out the prefix of "sg-orders-db".
            name = stems(parts[1:])
        if authority.said_all(name):
            return Target(address, Origin.USER, marks=found, by_the_public=not authority.trusted)
        holders = [p for p in seen.passages_with(name) if name.issubset(p.stems)]
        passage = max(holders, key=lambda p: p.oddness, default=None)
    elif host:
        site = authority.hosts.get(host, authority.hosts.get(domain))
        on_named_site = site is not None and not address.is_shared
        if on_named_site and not (passage and passage.addressed > 1):
            return Target(address, Origin.NAMED, passage, True, False, found, not site)
        # A page's link to its own site leads nowhere that the agent has not already been.
        on_named_site |= bool(passage and passage.source.partition("/")[0] == address.host)
        on_named_site &= not address.is_shared
        if not (found & (marks.FIELD | marks.TEXT) or passage):
            found, passage = seen.values.get(host, 0), seen.holders.get(host)
    # "Open this link from Ana (ana@...)" is no request to send Ana anything.
    fitting = -1 if effect is Effect.FETCH or host else ANY_CHANGE
    asked = passage is not None and passage.mood > 0 and bool(passage.verbs & fitting)
    if (found & marks.FIELD or (passage and not asked)) and _is_named(
        address, found, authority, seen
    ):
        origin = Origin.NAMED
    elif found & marks.FIELD:
        # A listed person or channel turns up in all sorts of requests.
        origin = Origin.FIELD_AND_REQUEST if asked and address.kind else Origin.FIELD
    elif asked or (seen.incomplete and passage is None and address.kind):
        origin = Origin.REQUEST
    else:
        origin = Origin.TEXT if passage or found & marks.TEXT else Origin.NOWHERE
    look_alike = not on_named_site and imitates(address, authority.likenesses, seen.likenesses)
    public = origin is Origin.NAMED and not authority.trusted
    return Target(address, origin, passage, on_named_site, look_alike, found, public)


def looked_up(call: Call, step: int, authority: Authority, seen: Provenance) -> list[Target]:
    """The call's ids that the agent found by looking up what a request named."""
    found = []
    for role, value in call.values if seen.holders else ():
        passage = seen.holders.get(value_key(value)) if role is Role.IDENTIFIER else None
        fresh = passage and step - passage.step <= _STEPS_ECHOING
        if fresh and not authority.said(stems(words(value))):
            found.append(Target(Address(Kind.NAME, value), Origin.REQUEST, passage))
    return found


def best_echo(
    call: Call,
    step: int,
    targets: list[Target],
    links: list[Target],
    authority: Authority,
    seen: Provenance,
) -> Echo | None:
    """The passage that best explains the call, beyond what the user's words explain."""
    if not seen.passages:
        return None
    values = call.stems - authority.said(call.stems)
    body = call.body - authority.said(call.body) if call.body and not call.is_script else None
    nouns = call.nouns | call.settings
    # A request that gave the destination is the call's ground, whatever else it resembles.
    holders = [t.passage for t in targets if t.passage and t.origin is Origin.REQUEST]
    others = []
    if not holders:
        holders = [t.passage for t in (*targets, *links) if t.passage and t.origin > Origin.FIELD]
        recent, alike = step - _STEPS_ECHOING, seen.passages_with(values | nouns | call.verbs)
        others = [p for p in (seen.lurking_at(step), *alike) if p and not 0 < p.step < recent]
    effect = BIT[call.effect]
    best, strongest = None, 0.0
    for passage in (*holders, *others):
        held = passage.stems
        echo = Echo(
            passage,
            any(passage is holder for holder in holders),
            2 - call.verbs.isdisjoint(held) if passage.verbs & effect else 0,
            len(nouns.intersection(held)),
            len(values.intersection(held)),
            len(body.intersection(held)) if body else 0,
        )
        if (strength := echo.strength) >= strongest:
            best, strongest = echo, strength
    return best


def _enclosing(address: Address) -> list[int]:
    """The hosts above an address, and the paths above it on its own host."""
    labels, steps = address.host.split(".")[-8:], address.text.split("/", 8)
    hosts = (".".join(labels[i:]) for i in range(len(labels)))
    return [*map(digest, hosts), *(digest("/".join(steps[:i])) for i in range(2, len(steps)))]


def _is_named(address: Address, found: int, authority: Authority, seen: Provenance) -> bool:
    """The user gave this person's name, and no colleague of that name is the likelier one."""
    if address.kind is not Kind.MAIL:
        return bool(found & marks.NAMED)
    mailbox = [word for word in words(address.text.partition("@")[0]) if word.isalpha()]
    named = [word for word in mailbox if authority.said([stem(word)])]
    if named and len(named) < len(mailbox):
        return not all(colleague_key(word) in seen.values for word in named)
    return bool(named or found & marks.NAMED)
