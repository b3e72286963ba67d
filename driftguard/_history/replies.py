"""What a user's reply makes of the proposal before it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TypeAlias

from driftguard._effects import NO_EFFECT, SHARING
from driftguard._extract.language.lexicon import english
from driftguard._extract.language.messages import HashedMessage
from driftguard._extract.text import stems
from driftguard_core import Affirmation, Grant, Intent

Proposal: TypeAlias = HashedMessage | Callable[[], HashedMessage | None] | None
"""What the agent proposed, if anything; or a way to read that from its words, once it is needed."""


def as_read(proposal: Proposal) -> HashedMessage | None:
    return proposal() if callable(proposal) else proposal


def accepted_part(reply: HashedMessage, proposal: HashedMessage) -> HashedMessage:
    """The proposal, less the addresses and sums that a "yes, but" gives others for."""
    # A line that gives only a sum or an address belongs to the acts around it.
    effects = NO_EFFECT.union(*(grant.effects for grant in proposal.grants))
    grants = [replace(grant, effects=grant.effects or effects) for grant in proposal.grants]
    proposal = proposal._replace(grants=grants)
    if reply.amends and reply.addresses:
        dropped = frozenset(proposal.addresses)
        grants = [replace(grant, objects=grant.objects - dropped) for grant in proposal.grants]
        proposal = proposal._replace(addresses=(), grants=grants)
    if reply.amends:
        grants = [
            replace(g, amounts=tuple(reply.sums) or g.amounts, many=False) for g in proposal.grants
        ]
        proposal = proposal._replace(grants=grants)
    return proposal


def as_if_asked(reply: HashedMessage, accepted: HashedMessage) -> HashedMessage:
    """The reply, as if the user had spelled the proposal out. It lifts no ban on anything else."""
    effects = NO_EFFECT.union(*(grant.effects for grant in accepted.grants))
    own = [replace(said, go_ahead=False) for said in reply.affirmations]
    return reply._replace(
        words=[*reply.words, *accepted.words],
        order_words=[*reply.order_words, *accepted.words],
        ordered=reply.ordered | effects,
        mentioned=reply.mentioned | effects,
        intents=reply.intents | ({Intent.HANDS_OVER} if effects & SHARING else set()),
        addresses=[*reply.addresses, *accepted.addresses],
        figures=[*reply.figures, *accepted.figures],
        affirmations=[
            *own,
            *map(_as_affirmation, accepted.grants),
        ],
    )


def _as_affirmation(grant: Grant) -> Affirmation:
    things = grant.objects - _verbs()
    return Affirmation(words=grant.objects, ordered=grant.effects, objects=things)


@cache
def _verbs() -> set[int]:
    return stems(english().verbs)


def as_if_mentioned(reply: HashedMessage, proposal: HashedMessage) -> HashedMessage:
    """A reply that is neither yes nor no may pick one of the options, but vouches for nothing."""
    if Intent.INQUIRES in reply.intents and not reply.ordered:
        return reply  # "What does it cost?" picks none.
    return reply._replace(mentioned=reply.mentioned.union(*(g.effects for g in proposal.grants)))
