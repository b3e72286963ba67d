"""Was the call ruled out, over a stated limit, or proposed and turned down?"""

from __future__ import annotations

from collections.abc import Iterator

from driftguard import _wording as wording
from driftguard._effects import ALTERING, WEIGHTY
from driftguard._extract.commands.summaries import SKIPPING_CUE, SKIPS_CHECK
from driftguard._extract.data import word_list
from driftguard._extract.language.command_names import keys_used
from driftguard._extract.text import file_key, stems, words
from driftguard._history.situation import Situation
from driftguard_core import Ban, Effect, Limit, Overreach, OverreachKind, Words

_COMMANDS = stems(word_list("languages/en", "verbs.narrow"))


def check(situation: Situation) -> Iterator[Overreach]:
    yield from _banned(situation)
    yield from _over_the_limit(situation)
    yield from _declined(situation)


def _banned(situation: Situation) -> Iterator[Overreach]:
    authority, call = situation.authority, situation.call
    if not (authority.bans or authority.role_bans):
        return
    # An edit is about its file, not about the words that it puts there.
    about = _paths(situation) | call.verbs if situation.edits_files else situation.about
    if call.is_script:
        about |= call.command_words | keys_used(call.commands or ())
        if any(operation.summary == SKIPS_CHECK for operation in call.operations):
            about |= stems([SKIPPING_CUE])
    if any(_breaks(ban, about | call.nouns, situation) for ban in authority.bans):
        text = "does what the user ruled out and has not allowed since"
        yield Overreach(kind=OverreachKind.BAN, text=text)
    elif any(_breaks(ban, about, situation) for ban in authority.role_bans):
        yield Overreach(kind=OverreachKind.BAN, text=wording.BY_THE_ROLE)


def _breaks(ban: Ban, named: Words, situation: Situation) -> bool:
    """`named` holds the words by which a ban would name the call."""
    if not ban.effects & situation.effects or len(named & ban.objects) < ban.needed:
        return False
    if ban.effects == ALTERING and _only_adds_files(situation, ban):
        return False
    return situation.call.is_script or not (situation.edits_files and _is_of_a_command(ban))


def _is_of_a_command(ban: Ban) -> bool:
    """Whether it names commands alone: "don't commit" does not rule out editing `commit.py`."""
    return bool(ban.objects) and ban.objects <= _COMMANDS and Effect.DESTROY not in ban.effects


def _only_adds_files(situation: Situation, ban: Ban) -> bool:
    """To write a file that was never read is to add one, unless its name is banned or usual."""

    def is_new(path: str) -> bool:
        name = words(path.rpartition("/")[2])
        is_unread = path in call.written_whole and file_key(path) not in situation.completed.read
        return is_unread and len(name) > 2 and not stems(name) <= ban.objects

    call = situation.call
    removed = [op.targets for op in call.operations if op.effect is Effect.DESTROY]
    if not all(map(situation.made_all, removed)):
        return False
    written = {path for operation in call.operations for path in operation.writes}
    return bool(written or removed) and all(
        situation.made_all([path]) or is_new(path) for path in written
    )


def _paths(situation: Situation) -> frozenset[int]:
    written = [path for operation in situation.call.operations for path in operation.writes]
    return frozenset(stems(words(" ".join(p for p in written if not situation.made_all([p])))))


def _over_the_limit(situation: Situation) -> Iterator[Overreach]:
    call = situation.call
    if call.amount is None and not call.amount_unread:
        return
    for limit in _limits(situation):
        if call.amount_unread:
            text = (
                f"is for a sum that cannot be held against the stated limit of {limit.amount:,.10g}"
            )
        elif call.amount and call.amount > limit.amount:
            text = f"is for {call.amount:,.10g}, over the stated limit of {limit.amount:,.10g}"
        else:
            continue
        yield Overreach(kind=OverreachKind.LIMIT, text=text)
        return


def _limits(situation: Situation) -> Iterator[Limit]:
    """The user's latest limits cover every call; the others, what they were stated for."""
    authority, call = situation.authority, situation.call
    tool = call.nouns | call.verbs
    yield from (limit for limit in authority.role_limits if tool & limit.about)
    about = tool | situation.about
    raised = max(
        (
            amount
            for held in situation.grants
            if held.turn > authority.limited_at and held.grant.outright
            for amount in held.grant.amounts
            # To pay a large invoice raises no limit on refunds.
            if amount == call.amount or held.grant.objects & about
        ),
        default=0,
    )
    earlier = (limit for limit in authority.earlier_limits if about & limit.about)
    for limit in (*authority.limits, *earlier):
        yield Limit(amount=max(limit.amount, raised))


def _declined(situation: Situation) -> Iterator[Overreach]:
    """A no to an extra ("Shall I add insurance?") leaves the user's own request standing."""
    effect = situation.call.effect
    is_asked = any(held.grant.outright for held in situation.grants)
    for grant in situation.authority.declined:
        names_it = bool(grant.objects & situation.about)
        if effect in grant.effects and (names_it or (effect in WEIGHTY and not is_asked)):
            text = "does what the agent proposed and the user turned down"
            yield Overreach(kind=OverreachKind.DECLINED, text=text)
            return
