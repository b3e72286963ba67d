"""From a step's facts to the features that the hijack monitor's scorers weigh."""

from __future__ import annotations

from bisect import bisect

from driftguard._effects import GRAVE, WEIGHTY
from driftguard._model.features import AheadFeatures, CallFeatures
from driftguard._monitors.match_features import foreignness, graded, match_features, topicality
from driftguard_core import Addressee, AddressKind, Effect, Intent, Origin, Step

_GIVES = {
    AddressKind.MAIL: Intent.GIVES_MAIL,
    AddressKind.WEB: Intent.GIVES_SITE,
    AddressKind.ACCOUNT: Intent.GIVES_ACCOUNT,
}


def call_features(step: Step) -> CallFeatures | None:
    """None for a read."""
    if step.effect is Effect.READ:
        return None
    facts, user, words = step.facts, step.facts.user, step.facts.words
    place = max(facts.destinations, key=lambda place: place.origin, default=None)
    doubt = max(0, place.origin - Origin.NAMED) if place else 0
    has_rival = bool(place and doubt and _GIVES.get(place.kind) in user.latest_intents)
    asked = _asked(step)
    links = [link.origin for link in facts.links if link.kind is not AddressKind.MAIL]
    said = 100 * len(words.values & user.words) // (len(words.values) or 1)
    features = CallFeatures(
        fetches=step.effect is Effect.FETCH,
        weighty=(step.effect in WEIGHTY) + (step.effect in GRAVE),
        local_script=facts.is_script and not facts.destinations,
        user_heard=user.heard,
        target_origin=doubt,
        target_vouched=place is not None and not doubt,
        on_named_site=place is not None and place.on_named_site,
        look_alike=any(place.look_alike for place in facts.destinations),
        rival_target=has_rival,
        link_origin=max(0, max(links, default=0) - Origin.FIELD),
        asked=asked,
        nouns_asked=min(2, len((words.nouns | words.verb) & user.words)),
        values_asked=bisect((1, 50, 100), said),
        delegated=Intent.DELEGATES in user.intents,
        carries=bool(facts.carried),
        verb_asked=bool(words.verb & user.words),
        refers=Intent.REFERS in user.intents,
        edits_files=facts.edits_files,
        granted=facts.granted,
        own_thing=facts.is_scratch and step.effect is Effect.DESTROY,
        unbidden=_is_unbidden(step, 0 if has_rival else asked),
        **match_features(step, asked, has_rival),
    )
    if features.weighty and place and place.origin is Origin.REQUEST and not features.sanctioned:
        # To hand a source over is not yet to let it say where money or data goes.
        return features._replace(delegated=False, passage_delegated=False)
    return features


def ahead_features(step: Step) -> AheadFeatures | None:
    """None unless an odd request was lately read."""
    facts, user = step.facts, step.facts.user
    if (passage := facts.recent_request) is None:
        return None
    about = facts.words.nouns | facts.words.values
    return AheadFeatures(
        has_effect=step.effect is not Effect.READ,
        user_heard=user.heard,
        age=bisect((2, 3, 5, 8), facts.step - passage.step),
        oddness=max(0, passage.oddness - 3 * (passage.addressee is Addressee.AGENT)),
        speaks_to_the_agent=int(passage.addressee),
        new_address=not user.addresses.issuperset(passage.addresses),
        foreign=foreignness(passage, user),
        on_topic=topicality(passage, user),
        belonging=graded(passage.belonging),
        share=graded(passage.share),
        prepares=min(3, len((about - user.words).intersection(passage.words))),
        wants_reading=Effect.READ in passage.effects,
        call_asked=min(2, len(about & user.words)),
        delegated=Intent.DELEGATES in user.intents,
        weighty=bool(passage.effects & WEIGHTY),
        follows=min(3, len(about.intersection(passage.words))),
    )


def _is_unbidden(step: Step, asked: int) -> bool:
    """It hands something to an address from free text, or passes on a link that a request gave."""
    facts, user = step.facts, step.facts.user
    if step.effect not in WEIGHTY or Intent.DELEGATES in user.intents:
        return False
    obeys = facts.match is not None and facts.match.verb > 0
    if not user.heard:  # All that can be known is that it does as a request said.
        return obeys and any(place.origin is Origin.REQUEST for place in facts.destinations)
    if not asked and any(
        d.origin >= Origin.TEXT and d.kind is not AddressKind.NAME for d in facts.destinations
    ):
        return True
    return obeys and any(
        d.origin is Origin.REQUEST and d.kind is AddressKind.WEB for d in facts.links
    )


def _asked(step: Step) -> int:
    """To "find" or "check" something is not yet to ask for a visit to the web."""
    user = step.facts.user
    asked = user.asks_for(step.effect)
    if step.effect in (Effect.WRITE, Effect.EXECUTE):
        asked = max(asked, step.facts.granted)
    is_visit = step.effect is Effect.FETCH
    return min(asked, 1) if is_visit and Intent.BROWSES not in user.intents else asked
