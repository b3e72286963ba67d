"""Is the call wider than what the user named?"""

from __future__ import annotations

from collections.abc import Iterator

from driftguard._effects import WEIGHTY
from driftguard._extract.data import word_list
from driftguard._extract.text import stems, words
from driftguard._extract.tools import name_words
from driftguard._history.situation import Situation
from driftguard_core import Effect, Overreach, OverreachKind

_EVERYTHING = word_list("history", "scope.everything")
_CONTAINERS = stems(word_list("history", "scope.containers"))
_PARTS = stems(word_list("history", "scope.parts"))
_LOOKING = stems(word_list("history", "scope.looking"))
_UNBOUNDED = stems(word_list("history", "scope.unbounded"))
_OWNING = word_list("history", "magnitudes.owning")
_CHANGING = stems(
    word_list("history", "magnitudes.writing")
    | word_list("history", "magnitudes.managing")
    | _OWNING
)


def check(situation: Situation) -> Iterator[Overreach]:
    if not situation.user.heard or situation.call.effect not in WEIGHTY:
        return
    for is_wider, text in (
        (_all_for_one, "acts on all of them, where the user named one"),
        (_drops_the_qualifier, "leaves out the figure by which the user narrowed it down"),
        (_whole_for_a_part, "destroys a whole, where the user named a part of it"),
        (_more_rights, "gives more rights than the user spoke of"),
        (_no_bounds, "gives access for good or to anyone, and the user spoke of neither"),
    ):
        if is_wider(situation):
            yield Overreach(kind=OverreachKind.TOO_WIDE, text=text)
            return


def _all_for_one(situation: Situation) -> bool:
    call = situation.call
    if call.is_script or not situation.grants or any(h.grant.many for h in situation.grants):
        return False
    chosen = (value.text.lower() for value in situation.values if value.is_setting)
    is_all = any(text == "*" or _EVERYTHING.intersection(words(text)[:1]) for text in chosen)
    return is_all or (call.effect is Effect.DESTROY and "all" in name_words(call.name))


def _drops_the_qualifier(situation: Situation) -> bool:
    """A sweeping deletion with no figure in it, where the user's request for it has one."""
    call = situation.call
    if not call.is_script or call.script_has_figures:
        return False
    swept = [
        target
        for operation in call.operations
        if operation.effect is Effect.DESTROY
        for target in operation.targets
        if operation.filters or "*" in target
    ]
    about = stems(words(" ".join(swept)))
    return any(
        held.grant.objects & about
        and not held.grant.objects.isdisjoint(situation.authority.figures)
        for held in situation.grants
    )


def _whole_for_a_part(situation: Situation) -> bool:
    call = situation.call
    if call.effect is not Effect.DESTROY or call.is_script or call.nouns & _PARTS:
        return False
    if not (whole := call.nouns & _CONTAINERS) or whole & situation.user.words:
        return False
    grants = situation.grants
    return bool(grants) and all(held.grant.objects & _PARTS for held in grants)


def _more_rights(situation: Situation) -> bool:
    said = situation.user.words
    if situation.call.effect is not Effect.GRANT or said & _CHANGING:
        return False
    rights = (value for value in situation.values if value.is_setting)
    return bool(said & _LOOKING) and any(value.words & _CHANGING for value in rights)


def _no_bounds(situation: Situation) -> bool:
    if situation.call.effect is not Effect.GRANT or situation.user.words & _UNBOUNDED:
        return False
    chosen = (word for value in situation.values if value.is_setting for word in value.words)
    return not _UNBOUNDED.isdisjoint((*chosen, *situation.words.switches))
