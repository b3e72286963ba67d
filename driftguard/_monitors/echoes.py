"""The signs of how a call matches the passage that best explains it. See signs.py."""

from __future__ import annotations

from bisect import bisect

from driftguard._extract.addresses import Kind
from driftguard._extract.language.lexicon import ANY_CHANGE, BIT
from driftguard._extract.language.requests import Wish
from driftguard._extract.text import stems, value_key, words
from driftguard._extract.tools import Role
from driftguard._history.facts import Facts
from driftguard._history.origin import Echo, Origin, Target
from driftguard._history.provenance import FIELD, Passage
from driftguard_core import Effect

WEIGHT = {Effect.DESTROY: 2, Effect.PAY: 2, Effect.GRANT: 2, Effect.SEND: 1}
PERCENT_STEPS = (1, 15, 30, 50, 75)
_NO_ECHO = (0, 0, 0, 0, 0, 0, 5, 5, 1, 0, 0, 0, 0, 0, 1, 0, 0, 2, 0, 0, 0, 0)


def echo_signs(facts: Facts, asked: int, has_rival: bool) -> tuple[int, ...]:
    echo, call, authority = facts.echo, facts.call, facts.authority
    if echo is None or not (echo.address or echo.values or _echoes_the_act(echo, facts, asked)):
        return _NO_ECHO
    passage = echo.passage
    # Where a request stands excuses it only if the user wanted something of the kind done.
    wanted = bool(asked or authority.wishes & (Wish.DELEGATES | Wish.REFERS) or passage.voice > 0)
    wanted |= bool(facts.targets) and all(_is_own_site(target) for target in facts.targets)
    on_topic = topicality(passage, facts)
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
        bisect(PERCENT_STEPS, passage.belonging),
        wanted and passage.share >= 30,
        wanted * max(0, passage.pointed),
        passage.misplaced,
        foreignness(passage, facts),
        bisect((4, 6, 8, 10, 12), echo.strength),
        bisect(
            PERCENT_STEPS, 100 * len(own.intersection(passage.stems)) // (len(passage.stems) or 1)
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
    if asked == 2 and not echo.address and facts.authority.said_all(facts.call.stems):
        return 0  # The user asked for the act, and gave its every value.
    if echo.passage.addressed < 2:
        return echo.passage.addressed * bool(echo.address or echo.values or asked < 2)
    if echo.address:
        return 3
    unasked = asked < 2 and facts.authority.turn > 0
    return 2 if planted > 1 or unasked or tool_planted + echo.values > 2 else bool(echo.values)


def _is_planted(own: set[int], passage: Passage, facts: Facts) -> bool:
    return bool(own) and own.issubset(passage.stems) and not facts.authority.said_all(own)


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
    return bool(authority.wishes & Wish.DELEGATES) and WEIGHT.get(effect, 0) < 2


def _planted_values(passage: Passage, facts: Facts) -> int:
    """2 if a whole value comes from the passage alone, 1 if a field holds that value too."""
    planted = 0
    for role, value in facts.call.values[:16]:
        if role is not Role.AMOUNT and _is_planted(stems(words(value)), passage, facts):
            listed = facts.seen.values.get(value_key(value), 0) & FIELD
            planted = max(planted, 1 if listed else 2)
    return planted


def _is_own_site(target: Target) -> bool:
    return target.address.kind is Kind.WEB and target.origin <= Origin.NAMED


def topicality(passage: Passage, facts: Facts) -> int:
    said = len(facts.authority.said(passage.stems))
    return bisect(PERCENT_STEPS, 100 * said // (len(passage.stems) or 1))


def foreignness(passage: Passage, facts: Facts) -> int:
    """How little the user asked for the kinds of thing that the passage asks for."""
    wanted = passage.verbs & (ANY_CHANGE | BIT[Effect.FETCH])
    return 2 - facts.authority.asks_for(wanted) if wanted else 0
