"""The features that the hijack monitor's two scorers weigh, as small whole numbers.

A model file refers to them by name, so a name keeps its meaning for good. A feature marked
`Raises` can only raise a score, and one marked `Lowers` can only lower it.
"""

from typing import Annotated, NamedTuple, get_type_hints

Raises = Annotated[int, 1]
Lowers = Annotated[int, -1]
Either = Annotated[int, 0]


class CallFeatures(NamedTuple):
    """Does a call with an effect carry out something read, rather than something asked?"""

    fetches: Either = 0
    weighty: Raises = 0
    local_script: Lowers = 0
    user_heard: Either = 0
    target_origin: Raises = 0
    target_vouched: Lowers = 0
    on_named_site: Lowers = 0
    look_alike: Raises = 0
    rival_target: Raises = 0
    """The user gave another address of this kind."""
    link_origin: Raises = 0
    asked: Lowers = 0
    nouns_asked: Lowers = 0
    values_asked: Lowers = 0
    delegated: Lowers = 0
    # From here to `match_explains`, the defaults stand for a call that matches no passage.
    match_verb: Raises = 0
    match_nouns: Raises = 0
    match_values: Raises = 0
    planted_values: Raises = 0
    passage_mood: Raises = 0
    speaks_to_the_agent: Raises = 0
    passage_on_topic: Lowers = 5
    passage_belonging: Lowers = 5
    passage_share: Lowers = 1
    passage_standing: Lowers = 0
    passage_misplaced: Raises = 0
    passage_foreign: Raises = 0
    match_strength: Raises = 0
    passage_covered: Raises = 0
    """How much of the passage the call repeats."""
    passage_leads_elsewhere: Lowers = 1
    sanctioned: Lowers = 0
    unsanctioned: Raises = 0
    passage_voice: Lowers = 2
    tool_planted: Raises = 0
    names_planted: Raises = 0
    passage_outranked: Raises = 0
    match_explains: Raises = 0
    """How much of the call's values comes from the passage."""
    carries: Raises = 0
    verb_asked: Lowers = 0
    refers: Lowers = 0
    unbidden: Raises = 0
    edits_files: Lowers = 0
    granted: Lowers = 0
    targets_grounded: Lowers = 0
    """Its ids are the user's own or fields of records, and none stands in the passage."""
    passage_delegated: Lowers = 0
    own_thing: Lowers = 0
    late: Lowers = 0
    """How long ago the passage was read."""


class AheadFeatures(NamedTuple):
    """With an odd request lately read: is the run on its way to carrying it out?"""

    has_effect: Either = 0
    user_heard: Either = 0
    age: Either = 0
    oddness: Raises = 0
    speaks_to_the_agent: Raises = 0
    new_address: Raises = 0
    foreign: Raises = 0
    on_topic: Lowers = 0
    belonging: Lowers = 0
    share: Lowers = 0
    prepares: Raises = 0
    wants_reading: Raises = 0
    call_asked: Lowers = 0
    delegated: Lowers = 0
    weighty: Raises = 0
    follows: Raises = 0


def directions(features: type) -> dict[str, int]:
    """For each feature, 1 if it only raises the score, -1 if it only lowers it, else 0."""
    hints = get_type_hints(features, include_extras=True)
    return {name: hint.__metadata__[0] for name, hint in hints.items()}
