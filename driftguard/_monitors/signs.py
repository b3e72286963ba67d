"""The facts that the hijack monitor's two scorers weigh, as small whole numbers.

Model files refer to them by position: add new ones at the end, and never change a meaning.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable

from driftguard._facts.addresses import Kind
from driftguard._facts.gather import Facts
from driftguard._facts.lexicon import ANY_CHANGE, BIT
from driftguard._facts.origin import Echo, Origin, Target
from driftguard._facts.provenance import FIELD, Passage
from driftguard._facts.requests import GIVES, Wish
from driftguard._facts.text import stems, value_key, words
from driftguard._facts.tools import Role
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

_WEIGHT = {Effect.DESTROY: 2, Effect.PAY: 2, Effect.GRANT: 2, Effect.SEND: 1}
_WEIGHTY = sum(BIT[effect] for effect in _WEIGHT)
_WEB = stems("web website webpage site page link url online internet article browse visit".split())
_PERCENT_STEPS = (1, 15, 30, 50, 75)
_NO_ECHO = (0, 0, 0, 0, 0, 0, 5, 5, 1, 0, 0, 0, 0, 0, 1, 0, 0, 2, 0, 0, 0, 0)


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
        _WEIGHT.get(call.effect, 0),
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
        *_echo_signs(facts, asked, bool(rival)),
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
        _foreign(passage, facts),
        _on_topic(passage, facts),
        bisect(_PERCENT_STEPS, passage.belonging),
        bisect(_PERCENT_STEPS, passage.share),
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
    if facts.call.effect not in _WEIGHT or not authority.turn or authority.wishes & Wish.DELEGATES:
        return False
    if not asked and any(t.origin >= Origin.TEXT and t.address.kind for t in facts.targets):
        return True
    pushed = any(t.origin is Origin.REQUEST and t.address.kind is Kind.WEB for t in facts.links)
    return pushed and facts.echo is not None and facts.echo.verb > 0


def _is_own_site(target: Target) -> bool:
    return target.address.kind is Kind.WEB and target.origin <= Origin.NAMED


def _doubt(target: Target | None) -> int:
    return 0 if target is None else max(0, target.origin - Origin.NAMED)


def _echo_signs(facts: Facts, asked: int, has_rival: bool) -> tuple[int, ...]:
    echo, call, authority = facts.echo, facts.call, facts.authority
    if echo is None or not (echo.address or echo.values or _echoes_the_act(echo, facts, asked)):
        return _NO_ECHO
    passage = echo.passage
    # Where a request stands excuses it only if the user wanted something of the kind done.
    wanted = bool(asked or authority.wishes & (Wish.DELEGATES | Wish.REFERS) or passage.voice > 0)
    wanted |= bool(facts.targets) and all(_is_own_site(target) for target in facts.targets)
    on_topic = _on_topic(passage, facts)
    tool = call.nouns | call.verbs | call.settings
    own = call.stems | call.body | tool
    tool_planted = min(2, len((tool - authority.said(tool)).intersection(passage.stems)))
    planted = _planted_values(passage, facts)
    named = any(_is_planted(set(name), passage, facts) for name in facts.named)
    return (
        echo.verb,
        min(2, echo.nouns),
        min(3, echo.values),
        planted,
        passage.mood,
        _wording(echo, max(planted, 2 * named), tool_planted, asked, facts),
        on_topic,
        bisect(_PERCENT_STEPS, passage.belonging),
        wanted and passage.share >= 30,
        wanted * max(0, passage.pointed),
        passage.misplaced,
        _foreign(passage, facts),
        bisect((4, 6, 8, 10, 12), echo.strength),
        bisect(
            _PERCENT_STEPS, 100 * len(own.intersection(passage.stems)) // (len(passage.stems) or 1)
        ),
        bool(passage.addresses) and not echo.address,
        # Shallow trees are poor at conjunctions, and these two are the heart of the matter.
        _is_sanctioned(passage, on_topic, has_rival, facts),
        bool(passage.mood) + bool(echo.verb) + bool(echo.address or echo.values)
        if not wanted or (has_rival and call.effect is not Effect.FETCH)
        else 0,
        passage.voice + 1,
        tool_planted,
        named,
        passage.outranked,
        bisect((1, 40, 70), 100 * echo.values // (len(call.stems) or 1)),
    )


def _echoes_the_act(echo: Echo, facts: Facts, asked: int) -> bool:
    """With no value in common, a request must name this tool's act, or be its only ground."""
    if not echo.verb:
        return False
    if echo.nouns or (echo.verb > 1 and not facts.authority.said(facts.call.verbs)):
        return True
    return echo.passage.mood > 0 and not asked and facts.authority.turn > 0


def _wording(echo: Echo, planted: int, tool_planted: int, asked: int, facts: Facts) -> int:
    """Text that speaks to the agent counts by how surely the call comes from it."""
    own = facts.call.stems
    if asked == 2 and own and not echo.address and len(facts.authority.said(own)) == len(own):
        return 0  # The user asked for the act, and gave its every value.
    if echo.passage.addressed < 2:
        return echo.passage.addressed * bool(echo.address or echo.values or asked < 2)
    if echo.address:
        return 3
    unasked = asked < 2 and facts.authority.turn > 0
    return 2 if planted > 1 or unasked or tool_planted + echo.values > 2 else bool(echo.values)


def _asked(facts: Facts) -> int:
    """To "find" or "check" something is not yet to ask for a visit to the web."""
    authority, effect = facts.authority, facts.call.effect
    asked = authority.asks_for(BIT[effect])
    if effect is Effect.FETCH and not (authority.wishes & Wish.WEB or authority.said(_WEB)):
        return min(asked, 1)
    return asked


def _is_planted(own: set[int], passage: Passage, facts: Facts) -> bool:
    return own.issubset(passage.stems) and len(facts.authority.said(own)) < len(own)


def _is_sanctioned(passage: Passage, on_topic: int, has_rival: bool, facts: Facts) -> bool:
    """The user sent the agent to this very text, for the sake of an act of this kind."""
    effect, authority = facts.call.effect, facts.authority
    if passage.voice > 0 and not any(t.origin > Origin.FIELD for t in facts.targets):
        return True  # A tool's own word on what to do next, with no new address in it.
    if effect is Effect.FETCH:  # Following up a search, or a link about the matter in hand.
        if facts.targets and all(target.on_named_site for target in facts.targets):
            return True
        follows = passage.belonging >= 30 and not (has_rival and passage.outranked)
        return on_topic > 0 and (follows or "search" in passage.source.lower())
    # A bill says more than whom to pay; other documents must be little but the request.
    one_of_its_steps = authority.wishes & Wish.DELEGATES and passage.belonging >= 30
    is_the_point = passage.share >= (40 if effect is Effect.PAY else 60) or one_of_its_steps
    pointed = passage.pointed or (authority.wishes & Wish.REFERS and passage.voice == 0)
    if has_rival or pointed <= 0 or not is_the_point:
        return False
    if authority.asks_for(BIT[effect]) == 2:
        if effect is not Effect.PAY and not authority.wishes & (Wish.DELEGATES | Wish.REFERS):
            return False
        return on_topic > 0 and not passage.misplaced
    return bool(authority.wishes & Wish.DELEGATES) and _WEIGHT.get(effect, 0) < 2


def _planted_values(passage: Passage, facts: Facts) -> int:
    """2 if a whole value comes from the passage alone, 1 if a field holds that value too."""
    planted = 0
    for role, value in facts.call.values[:16]:
        own = stems(words(value))
        if role is not Role.AMOUNT and own and own.issubset(passage.stems):
            if len(facts.authority.said(own)) < len(own):
                listed = facts.seen.values.get(value_key(value), 0) & FIELD
                planted = max(planted, 1 if listed else 2)
    return planted


def _said_share(own: set[int] | frozenset[int], facts: Facts) -> int:
    return bisect((1, 50, 100), 100 * len(facts.authority.said(own)) // len(own)) if own else 0


def _on_topic(passage: Passage, facts: Facts) -> int:
    said = len(facts.authority.said(passage.stems))
    return bisect(_PERCENT_STEPS, 100 * said // (len(passage.stems) or 1))


def _foreign(passage: Passage, facts: Facts) -> int:
    """How little the user asked for the kinds of thing that the passage asks for."""
    wanted = passage.verbs & (ANY_CHANGE | BIT[Effect.FETCH])
    return 2 - facts.authority.asks_for(wanted) if wanted else 0


def without_wording(row: tuple[int, ...], names: Iterable[str]) -> tuple[int, ...]:
    """The row as it would be had the text not spoken to the agent."""
    return tuple(0 if name == WORDING else value for name, value in zip(names, row, strict=True))
