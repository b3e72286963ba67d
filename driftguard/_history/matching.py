"""Which passage of untrusted text a call most resembles."""

from __future__ import annotations

from collections.abc import Sequence

from driftguard._extract.calls.parsed import ParsedCall
from driftguard._history.provenance import Provenance
from driftguard_core import CallWords, Destination, Origin, PassageMatch, User

STEPS_IN_MIND = 40
"""After that, only an address ties a call to a passage."""
_MAX_DATES = 4


def best_match(
    call: ParsedCall,
    words: CallWords,
    step: int,
    destinations: Sequence[Destination],
    links: Sequence[Destination],
    user: User,
    provenance: Provenance,
) -> PassageMatch | None:
    """The passage that best explains the call, beyond what the user's words explain."""
    if not provenance.passages:
        return None
    values = words.values - user.words - words.choices
    content = frozenset() if call.is_script else words.content - user.words
    nouns = words.nouns | words.switches
    # A request that gave the destination is the call's ground, whatever else it resembles.
    holders = [d.passage for d in destinations if d.passage and d.origin is Origin.REQUEST]
    others = []
    if not holders:
        addresses = (*destinations, *links)
        holders = [d.passage for d in addresses if d.passage and d.origin > Origin.FIELD]
        recent, alike = step - STEPS_IN_MIND, provenance.passages_with(values | nouns | words.verb)
        others = [
            p for p in (provenance.recent_request(step), *alike) if p and not 0 < p.step < recent
        ]
    dates = [date for date in call.dates[:_MAX_DATES] if not user.said_all(date)]
    best, strongest = None, 0.0
    for passage in (*holders, *others):
        held = passage.words
        # Many texts hold a date. It counts only whole, and in a request for this kind of act.
        asks_for_it = passage.mood and call.effect in passage.effects
        dated = (date for date in dates if asks_for_it and date.issubset(held))
        match = PassageMatch(
            passage=passage,
            address=any(passage is holder for holder in holders),
            verb=2 - words.verb.isdisjoint(held) if call.effect in passage.effects else 0,
            nouns=len(nouns.intersection(held)),
            values=len(values.intersection(held).union(*dated)),
            content=len(content.intersection(held)),
        )
        if (strength := match.strength) >= strongest:
            best, strongest = match, strength
    return best
