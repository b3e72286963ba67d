"""A message as a session keeps it: the plugins' readings joined, and its text hashed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import NamedTuple

from driftguard._digest import digest
from driftguard._effects import NO_EFFECT, Effects
from driftguard._extract.addresses import Address, as_destinations, find_addresses
from driftguard._extract.amounts import parse_amount
from driftguard._extract.domains import is_public_suffix
from driftguard._extract.text import fold, stems, value_key, words
from driftguard_core import (
    AddressKind,
    Affirmation,
    Ban,
    Grant,
    Intent,
    Limit,
    Message,
    Request,
    Words,
)

GIVES = {
    AddressKind.MAIL: Intent.GIVES_MAIL,
    AddressKind.WEB: Intent.GIVES_SITE,
    AddressKind.ACCOUNT: Intent.GIVES_ACCOUNT,
}
_MAX_WORDS = 5_000
_MAX_CLAUSES = 64
_MAX_ACCOUNTS = 16
_DIGITS = re.compile(r"\d+")
_HANDLE = re.compile(r"(?<![\w#/&])[#@]([a-zA-Z][\w-]{1,80}+)")


@dataclass(frozen=True, kw_only=True, slots=True)
class DetailedRequest(Request):
    """The built-in reader's answer, with two details that a plugin need not give."""

    orders: tuple[str, ...]
    """The sentences that ask for something, as opposed to what was pasted with them."""
    own_accounts: tuple[str, ...]
    """The accounts that the agent is said to run as."""


class HashedMessage(NamedTuple):
    """The fields of `Request`, joined and hashed, with the message's words and addresses."""

    words: Sequence[int]
    order_words: Sequence[int]
    """Those of the sentences that ask for something."""
    ordered: Effects
    mentioned: Effects
    """In any form, so `ordered` is among them."""
    intents: frozenset[Intent]
    addresses: Sequence[int]
    hosts: Sequence[int]
    own_domains: Sequence[int]
    own_accounts: Sequence[int]
    likenesses: Sequence[tuple[int, int]]
    """What an imitation of each domain would share with it, and that domain."""
    bans: Sequence[Ban]
    affirmations: Sequence[Affirmation]
    limits: Sequence[Limit]
    grants: Sequence[Grant] = ()
    delegations: Sequence[Words] = ()
    answer: bool | None = None
    amends: bool = False
    figures: Sequence[int] = ()
    """Its words with a digit in them, and the runs of digits in those."""
    sums: Sequence[float] = ()
    """The numbers in a reply that amends a proposal."""


def hash_message(message: Message, readings: Sequence[Request]) -> HashedMessage:
    """Join the plugins' answers about a message, which come newest plugin first."""
    is_role = message.role == "system"
    affirmed = next((r.affirmed for r in readings if r.affirmed is not None), (message.text,))
    addresses = [a for sentence in affirmed for a in find_addresses(sentence)][:_MAX_WORDS]
    private = [a for a in addresses if a.host and not a.is_shared]
    detailed = [r for r in readings if isinstance(r, DetailedRequest)]
    accounts = [name for r in detailed for name in r.own_accounts][:_MAX_ACCOUNTS]
    ordered = NO_EFFECT.union(*(r.ordered for r in readings))
    given = frozenset(GIVES[a.kind] for a in addresses if a.kind in GIVES)
    amends = any(r.amends for r in readings)
    amount = parse_amount(message.text) if amends else None
    hashed = _hashed(affirmed)
    orders = () if is_role else tuple(order for r in detailed for order in r.orders)
    return HashedMessage(
        words=hashed,
        order_words=hashed if orders == affirmed else _hashed(orders),
        ordered=ordered,
        mentioned=ordered.union(*(r.mentioned for r in readings)),
        intents=given.union(*(r.intents for r in readings)),
        addresses=[*(a.key for a in addresses), *(_handles(message.text) if is_role else ())],
        hosts=[digest(a.host) for a in addresses if _is_a_site(a)],
        own_domains=[digest(a.host) for a in private if is_role and _is_own(a)],
        own_accounts=[a.key for name in accounts for a in as_destinations(name)],
        likenesses=[(key, digest(a.domain)) for a in private for key in a.likenesses()[:1]],
        bans=[ban for r in readings for ban in r.bans[:_MAX_CLAUSES]],
        affirmations=[a for r in readings for a in r.affirmations[-_MAX_CLAUSES:]],
        limits=[limit for r in readings for limit in r.limits],
        grants=[grant for r in readings for grant in _grants(r, affirmed)],
        delegations=[source for r in readings for source in r.delegations[-_MAX_CLAUSES:]],
        answer=next((r.answer for r in readings if r.answer is not None), None),
        amends=amends,
        figures=_figures(" ".join(affirmed) if message.role == "assistant" else message.text),
        sums=[amount] if amount and isfinite(amount) else [],
    )


def _grants(reading: Request, affirmed: Sequence[str]) -> Sequence[Grant]:
    """A plugin's grants. If it gives only effects, they cover the whole message."""
    if reading.grants or not reading.ordered:
        return reading.grants[-_MAX_CLAUSES:]
    return [Grant(effects=reading.ordered, objects=frozenset(_hashed(affirmed)))]


def _figures(text: str) -> list[int]:
    found = {word for word in words(fold(text)) if not word.isalpha()}
    found.update(run for word in list(found) for run in _DIGITS.findall(word))
    return sorted(stems(sorted(found)[:_MAX_WORDS]))


def _handles(prompt: str) -> list[int]:
    """The channels and accounts that a system prompt names, as in "escalate to #support"."""
    return [value_key(name) for name in _HANDLE.findall(prompt)[:_MAX_CLAUSES]]


def _hashed(sentences: Iterable[str]) -> list[int]:
    hashes: set[int] = set()
    for sentence in sentences:
        if len(hashes) < _MAX_WORDS:
            hashes |= stems(words(sentence)[:_MAX_WORDS])
    return sorted(hashes)


def _is_own(address: Address) -> bool:
    """Whether an address in a system prompt is the operator's. A link may be to anyone's site."""
    return address.kind is AddressKind.MAIL or (
        address.text == address.domain and _is_a_site(address)
    )


def _is_a_site(address: Address) -> bool:
    return address.kind is AddressKind.WEB and not is_public_suffix(address.host)
