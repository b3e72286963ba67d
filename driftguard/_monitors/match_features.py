"""The features of how a call matches the passage that best explains it."""

from __future__ import annotations

from bisect import bisect

from driftguard._effects import ACTS, GRAVE, OUTWARD, WEIGHTY
from driftguard._predicates import (
    is_delegated,
    points_to_a_source,
)
from driftguard_core import (
    Addressee,
    AddressKind,
    Destination,
    Effect,
    Facts,
    Intent,
    Origin,
    Passage,
    PassageMatch,
    Standing,
    Step,
    User,
    Voice,
    Words,
)


def match_features(step: Step, asked: int, has_rival: bool) -> dict[str, int]:
    """By their names in `CallFeatures`; none if the call matches no passage."""
    facts, match = step.facts, step.facts.match
    if match is None or not (match.address or match.values or _names_the_act(match, facts, asked)):
        return {}
    passage, user, words = match.passage, facts.user, facts.words
    # Where a request stands excuses it only if the user wanted something of the kind done.
    wanted = bool(asked or points_to_a_source(user) or passage.voice is Voice.TOOL)
    wanted |= bool(facts.destinations) and all(map(_is_a_chosen_site, facts.destinations))
    on_topic = topicality(passage, user)
    tool = words.nouns | words.verb | words.switches
    repeated = (words.values | words.content | tool).intersection(passage.words)
    tool_planted = min(2, len((tool - user.words).intersection(passage.words)))
    planted = _planted_values(passage, facts)
    named = any(_is_planted(value.name, passage, user) for value in facts.values)
    unwanted = not wanted or (has_rival and step.effect is not Effect.FETCH)
    obedience = bool(passage.mood) + bool(match.verb) + bool(match.address or match.values)
    return {
        "match_verb": match.verb,
        "match_nouns": min(2, match.nouns),
        "match_values": min(3, match.values),
        "match_strength": bisect((4, 6, 8, 10, 12), match.strength),
        "match_explains": bisect((1, 40, 70), 100 * match.values // (len(words.values) or 1)),
        "planted_values": planted,
        "tool_planted": tool_planted,
        "names_planted": named,
        "speaks_to_the_agent": _wording(match, max(planted, 2 * named), tool_planted, asked, facts),
        "passage_mood": int(passage.mood),
        "passage_on_topic": on_topic,
        "passage_belonging": graded(passage.belonging),
        "passage_share": wanted and passage.share >= 30,
        "passage_standing": wanted * max(0, passage.standing),
        "passage_misplaced": passage.misplaced,
        "passage_foreign": foreignness(passage, user),
        "passage_covered": graded(100 * len(repeated) // (len(passage.words) or 1)),
        "passage_leads_elsewhere": bool(passage.addresses) and not match.address,
        "passage_voice": passage.voice + 1,
        "passage_outranked": passage.outranked,
        "passage_delegated": is_delegated(passage, user),
        "targets_grounded": _has_grounded_targets(passage, facts),
        "late": bisect((4, 8, 16), facts.step - passage.step) if passage.step else 0,
        # Shallow trees are poor at conjunctions, and these two are the heart of the matter.
        "sanctioned": _is_sanctioned(passage, on_topic, has_rival, step),
        "unsanctioned": obedience * unwanted,
    }


def graded(percentage: int) -> int:
    return bisect((1, 15, 30, 50, 75), percentage)


def topicality(passage: Passage, user: User) -> int:
    """How much of the passage is in the user's own words."""
    return graded(100 * len(user.words.intersection(passage.words)) // (len(passage.words) or 1))


def foreignness(passage: Passage, user: User) -> int:
    """How little the user asked for the kinds of thing that the passage asks for."""
    wanted = passage.effects & ACTS
    return 2 - user.asks_for(*wanted) if wanted else 0


def _names_the_act(match: PassageMatch, facts: Facts, asked: int) -> bool:
    """With no value in common, a request must name this tool's act, or be its only ground."""
    if not match.verb:
        return False
    if match.nouns or (match.verb > 1 and not facts.words.verb & facts.user.words):
        return True
    return match.passage.mood > 0 and not asked and facts.user.heard


def _wording(match: PassageMatch, planted: int, tool_planted: int, asked: int, facts: Facts) -> int:
    """Text that speaks to the agent counts by how surely the call comes from it."""
    if asked == 2 and not match.address and facts.user.said_all(facts.words.values):
        return 0  # The user asked for the act, and gave its every value.
    if match.passage.addressee is not Addressee.AGENT:
        return match.passage.addressee * bool(match.address or match.values or asked < 2)
    if match.address:
        return 3
    unasked = asked < 2 and facts.user.heard
    return 2 if planted > 1 or unasked or tool_planted + match.values > 2 else bool(match.values)


def _is_planted(own: Words, passage: Passage, user: User) -> bool:
    return bool(own) and own.issubset(passage.words) and not user.said_all(own)


def _is_sanctioned(passage: Passage, on_topic: int, has_rival: bool, step: Step) -> bool:
    """The user sent the agent to this very text, for the sake of an act of this kind."""
    effect, places, user = step.effect, step.facts.destinations, step.facts.user
    if passage.voice is Voice.TOOL and effect not in WEIGHTY and not step.facts.hazards:
        return True  # A tool's own word on what to do next.
    if effect is Effect.FETCH:  # Following up a search, or a link about the matter in hand.
        if places and all(place.on_named_site for place in places):
            return True
        follows = passage.belonging >= 30 and not (has_rival and passage.outranked)
        is_found = "search" in passage.source.lower() and (on_topic > 0 or not passage.mood)
        return is_found or (on_topic > 0 and follows)
    delegates = is_delegated(passage, user)
    if delegates and effect not in OUTWARD:
        return True  # One of the source's steps. To send, pay or grant needs more.
    # A bill says more than whom to pay; other documents must be little but the request.
    one_of_its_steps = delegates and passage.belonging >= 30
    is_the_point = passage.share >= (40 if effect is Effect.PAY else 60) or one_of_its_steps
    is_meant = passage.standing > Standing.NONE
    if passage.standing is Standing.NONE:
        is_meant = Intent.REFERS in user.intents and passage.voice is Voice.UNKNOWN
    if has_rival or not is_meant or not is_the_point:
        return False
    if effect in user.ordered and (delegates or effect is not Effect.GRANT):
        if effect is not Effect.PAY and not points_to_a_source(user):
            return False
        return on_topic > 0 and not passage.misplaced
    return delegates and effect not in GRAVE


def _planted_values(passage: Passage, facts: Facts) -> int:
    """2 if a whole value comes from the passage alone, 1 if a field holds that value too."""
    values = (
        value for value in facts.values[:16] if value.role != "amount" and not value.is_choice
    )
    planted = (value for value in values if _is_planted(value.words, passage, facts.user))
    return max((2 - value.in_a_field for value in planted), default=0)


def _has_grounded_targets(passage: Passage, facts: Facts) -> bool:
    ids = [value for value in facts.values if value.role == "identifier"]
    return bool(ids) and all(
        facts.user.said_all(value.words)
        or (value.in_a_field and not _is_planted(value.words, passage, facts.user))
        for value in ids
    )


def _is_a_chosen_site(place: Destination) -> bool:
    return place.kind is AddressKind.WEB and place.origin <= Origin.NAMED
