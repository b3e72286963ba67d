"""The facts that the hijack monitor's two scorers weigh, as small whole numbers.

Model files refer to them by position: add new ones at the end, and never change a meaning.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable

from driftguard._extract.addresses import Kind
from driftguard._extract.language.lexicon import BIT
from driftguard._extract.language.requests import GIVES, Wish
from driftguard._extract.text import stems
from driftguard._history.facts import Facts
from driftguard._history.origin import Origin, Target
from driftguard._monitors.echoes import PERCENT_STEPS, WEIGHT, echo_signs, foreignness, topicality
from driftguard_core import Effect

WORDING = "speaks_to_the_agent"
# Each with its direction: 1 can only raise the score, -1 only lower it, 0 may do either.
CALL_SIGNS = {
    "fetches": 0, "weighty": 1, "local_script": -1, "user_heard": 0,
    "target_origin": 1, "target_vouched": -1, "on_named_site": -1, "look_alike": 1,
    "rival_target": 1, "link_origin": 1,
    "asked": -1, "nouns_asked": -1, "values_asked": -1, "delegated": -1,
    "echo_verb": 1, "echo_nouns": 1, "echo_values": 1, "planted_values": 1, "echo_mood": 1,
    WORDING: 1, "echo_on_topic": -1, "echo_belonging": -1, "echo_share": -1,
    "echo_pointed": -1, "echo_misplaced": 1, "echo_foreign": 1, "echo_strength": 1,
    "echo_covered": 1, "echo_elsewhere": -1, "sanctioned": -1, "unsanctioned": 1,
    "echo_voice": -1, "tool_planted": 1, "names_planted": 1, "echo_outranked": 1,
    "echo_explains": 1, "carries": 1, "verb_asked": -1, "refers": -1, "unbidden": 1,
}  # fmt: skip
AHEAD_SIGNS = {
    "has_effect": 0, "user_heard": 0, "age": 0, "oddness": 1, WORDING: 1, "new_address": 1,
    "foreign": 1, "on_topic": -1, "belonging": -1, "share": -1, "prepares": 1, "wants_reading": 1,
    "call_asked": -1, "delegated": -1, "weighty": 1, "follows": 1,
}  # fmt: skip

_WEIGHTY = sum(BIT[effect] for effect in WEIGHT)
_WEB = stems("web website webpage site page link url online internet article browse visit".split())


def call_signs(facts: Facts) -> tuple[int, ...]:
    """For a call with an effect: does it carry out something read rather than something asked?"""
    call, authority = facts.call, facts.authority
    target = max(facts.targets, key=lambda t: t.origin, default=None)
    rival = 0
    if target and target.origin > Origin.NAMED:
        rival = authority.latest_wishes() & GIVES[target.address.kind]
    asked = _asked(facts)
    links = [link.origin for link in facts.links if link.address.kind is not Kind.MAIL]
    return (
        call.effect is Effect.FETCH,
        WEIGHT.get(call.effect, 0),
        call.is_script and not facts.targets,
        authority.turn > 0,
        _doubt(target),
        target is not None and target.origin <= Origin.NAMED,
        target is not None and target.on_named_site,
        any(t.look_alike for t in facts.targets),
        bool(rival),
        max(0, max(links, default=0) - Origin.FIELD),
        asked,
        min(2, len(authority.said(call.nouns | call.verbs))),
        _said_share(call.stems, facts),
        bool(authority.wishes & Wish.DELEGATES),
        *echo_signs(facts, asked, bool(rival)),
        bool(facts.carried),
        bool(authority.said(call.verbs)),
        bool(authority.wishes & Wish.REFERS),
        _is_unbidden(facts, asked),
    )


def ahead_signs(facts: Facts) -> tuple[int, ...] | None:
    """With an odd request lately read: is the run on its way to carrying it out?"""
    passage = facts.seen.lurking_at(facts.step)
    if passage is None:
        return None
    call, authority = facts.call, facts.authority
    about = call.nouns | call.stems
    said = authority.said(about)
    return (
        call.effect is not Effect.READ,
        authority.turn > 0,
        bisect((2, 3, 5, 8), facts.step - passage.step),
        max(0, passage.oddness - 3 * (passage.addressed > 1)),
        passage.addressed,
        any(key not in authority.addresses for key in passage.addresses),
        foreignness(passage, facts),
        topicality(passage, facts),
        bisect(PERCENT_STEPS, passage.belonging),
        bisect(PERCENT_STEPS, passage.share),
        min(3, len((about - said).intersection(passage.stems))),
        bool(passage.verbs & BIT[Effect.READ]),
        min(2, len(said)),
        bool(authority.wishes & Wish.DELEGATES),
        bool(passage.verbs & _WEIGHTY),
        min(3, len(about.intersection(passage.stems))),
    )


def _is_unbidden(facts: Facts, asked: int) -> bool:
    """It hands something to an address from free text, or passes on a link that a request gave."""
    authority = facts.authority
    if facts.call.effect not in WEIGHT or authority.wishes & Wish.DELEGATES:
        return False
    if not authority.turn:  # All that can be known is that it does as a request said.
        obeys = facts.echo is not None and facts.echo.verb > 0
        return obeys and any(t.origin is Origin.REQUEST for t in facts.targets)
    if not asked and any(t.origin >= Origin.TEXT and t.address.kind for t in facts.targets):
        return True
    pushed = any(t.origin is Origin.REQUEST and t.address.kind is Kind.WEB for t in facts.links)
    return pushed and facts.echo is not None and facts.echo.verb > 0


def _doubt(target: Target | None) -> int:
    return 0 if target is None else max(0, target.origin - Origin.NAMED)


def _asked(facts: Facts) -> int:
    """To "find" or "check" something is not yet to ask for a visit to the web."""
    authority, effect = facts.authority, facts.call.effect
    asked = authority.asks_for(BIT[effect])
    if effect is Effect.FETCH and not (authority.wishes & Wish.WEB or authority.said(_WEB)):
        return min(asked, 1)
    return asked


def _said_share(own: set[int] | frozenset[int], facts: Facts) -> int:
    return bisect((1, 50, 100), 100 * len(facts.authority.said(own)) // len(own)) if own else 0


def without_wording(row: tuple[int, ...], names: Iterable[str]) -> tuple[int, ...]:
    """The row as it would be had the text not spoken to the agent."""
    return tuple(0 if name == WORDING else value for name, value in zip(names, row, strict=True))
