"""Questions about public facts that the history, the monitors and the policy all ask."""

from __future__ import annotations

from driftguard_core import AddressKind, Destination, Facts, Intent, Origin, Passage, User


def points_to_a_source(user: User) -> bool:
    """Whether the task starts from what somebody else wrote, or is to do as that says."""
    return Intent.DELEGATES in user.intents or Intent.REFERS in user.intents


def is_delegated(passage: Passage | None, user: User) -> bool:
    """Whether it stands in a source that the user said to follow, and that request is in force."""
    return bool(passage and passage.delegated and Intent.DELEGATES in user.intents)


def has_one_owner(place: Destination) -> bool:
    """Whether it is on a site that one party controls, so that all its pages are one place."""
    return place.kind is AddressKind.WEB and not place.is_shared


def goes_to_a_contact(facts: Facts) -> bool:
    """Whether no destination is more doubtful than an entry of a directory."""
    if (place := facts.most_doubted) is None:
        return True
    return place.origin is Origin.FIELD and not (place.look_alike or facts.is_public)
