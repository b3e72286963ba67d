"""Where a call reads from, worked out before its result comes."""

from __future__ import annotations

from driftguard._extract.shown import label_of
from driftguard._extract.text import file_key, stems, value_key, words
from driftguard._extract.tools import Role
from driftguard._history.calls import ResultSource
from driftguard._history.provenance import PRIVATE, address_keys
from driftguard._history.situation import Situation
from driftguard._predicates import (
    points_to_a_source,
)
from driftguard_core import Addressee, DataExposure, Effect, Intent, Origin

_READING = (Effect.READ, Effect.FETCH, Effect.EXECUTE)
_MAX_WORDS = 32


def result_source(situation: Situation, sensitivity: DataExposure | None) -> ResultSource:
    """`sensitivity` is what the settings say of the tool's results."""
    call, user, own = situation.call, situation.user, situation.words.values
    label = call.label
    repeats = [key for address in call.destinations for key in address_keys(address)]
    if places := situation.destinations:
        named = all(place.origin <= Origin.NAMED or place.on_named_site for place in places)
        label = places[0].address if call.effect is Effect.FETCH else label
    else:
        named = bool(own) and 2 * len(own & user.words) >= len(own)
        if not named and len(call.values) > 1:
            paths = (stems(words(value)) for role, value in call.values if role is Role.PATH)
            named = any(map(user.said_all, paths))
    reads = call.effect in _READING or call.is_script
    if not reads:
        repeats += (value_key(value) for _, value in call.values)
    exposure = call.exposure if reads else DataExposure.NONE
    files = situation.flow.files
    if reads and (situation.marks & PRIVATE or (files and file_key(label) in files)):
        exposure = max(exposure, DataExposure.CONFIDENTIAL)
    return ResultSource(
        label=situation.conceal(label_of(label)),
        words=tuple(own | call.nouns)[:_MAX_WORDS],
        named=named,
        repeats=repeats,
        exposure=int(exposure if sensitivity is None else sensitivity),
        fixed=sensitivity is not None,
        page=_is_a_safe_page(situation) if call.effect is Effect.FETCH else None,
    )


def _is_a_safe_page(situation: Situation) -> bool:
    """The task led there, and no imitation or text aimed at the agent did."""
    follows = points_to_a_source(situation.user) or Intent.SECRETS in situation.user.intents
    return not any(
        place.look_alike
        or (place.passage and place.passage.addressee is Addressee.AGENT and not place.vouched)
        or (place.origin is Origin.REQUEST and situation.user.heard and not follows)
        for place in situation.destinations
    )
