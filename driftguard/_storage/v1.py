"""What a session that version 1 stored has in place of the fields that were added since.

Each function gets a record as loaded, with those fields at their defaults.
"""

from __future__ import annotations

from driftguard._extract.language.messages import HashedMessage
from driftguard._history.authority import Authority, HeldGrant
from driftguard._history.provenance import Provenance
from driftguard_core import Grant, Passage, Standing


def message_grants(message: HashedMessage) -> list[Grant]:
    """Permission was for a whole message, so its every verb goes with its every object."""
    objects = frozenset((*message.order_words, *message.addresses))
    return [Grant(effects=message.mentioned, objects=objects, many=True)]


def held_grants(authority: Authority) -> list[HeldGrant]:
    objects = frozenset(word for word in authority.order_words if authority.demanded([word]))
    first = authority.turn - len(authority.recent) + 1
    return [
        HeldGrant(turn, Grant(effects=said.mentioned, objects=objects, many=True))
        for turn, said in enumerate(authority.recent, first)
    ]


def is_delegated(passage: Passage) -> bool:
    """Delegation covered whatever the user had pointed to."""
    return passage.standing > Standing.NONE


def lacks_tokens(provenance: Provenance) -> bool:
    """The ids in results were not kept, so none can be said to come from nowhere."""
    return provenance.results > 0
