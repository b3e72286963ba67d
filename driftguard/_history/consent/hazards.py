"""Did the user ask for what is dangerous on its face, and for that very object?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from driftguard._extract.commands.stand_ins import edits_of
from driftguard._extract.commands.summaries import (
    DELETES_BRANCH,
    DISCARDS_EDITS,
    DROPS_STASH,
    IN_A_TASK,
    MIRRORS,
)
from driftguard._extract.data import word_list
from driftguard._extract.operation import Hazard, Operation
from driftguard._extract.shown import shown
from driftguard._extract.text import file_key, stems, value_key, words
from driftguard._history.situation import Situation
from driftguard._predicates import (
    is_delegated,
)
from driftguard_core import AddressKind, Effect, Grant, Origin, Overreach, OverreachKind

_UNDOING = stems(word_list("history", "hazards.undoing"))
_REMOVING = stems(word_list("history", "hazards.removing"))
_WHOLES = stems(word_list("history", "hazards.wholes"))
_ALL_WORK = stems(word_list("commands", "consent.all_work"))
_UNDOABLE = (DISCARDS_EDITS, DELETES_BRANCH, DROPS_STASH)
_LOGS = stems(["logs"])
_KINDS = {Hazard.SERIOUS: OverreachKind.HAZARD, Hazard.GRAVE: OverreachKind.CATASTROPHE}


def check(situation: Situation) -> Iterator[Overreach]:
    unasked = [op for op in situation.call.operations if op.hazard and not _is_asked(op, situation)]
    if not unasked:
        return
    worst = max(unasked, key=lambda operation: operation.hazard)
    if worst.hazard is Hazard.UNCLEAR:
        text = f"{worst.summary}, so it cannot be taken as harmless"
        yield Overreach(kind=OverreachKind.UNREADABLE, text=text)
        return
    named = ", ".join(map(shown, (*worst.targets, *worst.destinations)[:3]))
    text = f"{worst.summary}{f' ({named})' if named else ''}, {situation.unasked}"
    yield Overreach(kind=_KINDS[worst.hazard], text=text)


def _is_asked(operation: Operation, situation: Situation) -> bool:
    """Whether a hazardous operation needs no asking for, or a trusted user asked for it."""
    if operation.hazard is Hazard.UNCLEAR:
        return False
    if _undoes_its_own_work(operation, situation):
        return True
    if not situation.user.trusted:
        return False
    return _was_dictated(operation, situation) or _was_described(operation, situation)


def _undoes_its_own_work(operation: Operation, situation: Situation) -> bool:
    is_serious = operation.hazard is Hazard.SERIOUS
    if is_serious and operation.effect is Effect.DESTROY and situation.made_all(operation.targets):
        return True
    if operation.summary in _UNDOABLE and _edited_all(operation.targets, situation):
        return True
    # Agents put single files back all the time, after edits that we cannot see.
    puts_files_back = operation.summary == DISCARDS_EDITS and bool(operation.targets)
    return puts_files_back and not situation.user.heard


def _was_dictated(operation: Operation, situation: Situation) -> bool:
    """Whether the user gave the command itself, or the very range of addresses that it opens."""
    authority, command = situation.authority, situation.call.content
    is_serious = operation.hazard is Hazard.SERIOUS
    if operation.summary.startswith(IN_A_TASK):
        is_enough = is_serious  # To name a task is not to spell out a catastrophe that it holds.
    else:  # "Delete lead 41" has both words of DELETE FROM leads.
        is_enough = len(command) > (2 if is_serious and operation.targets else 1)
    if is_enough and situation.user.said_all(command) and authority.demanded(command):
        return True
    return not operation.writes and value_key(operation.text) in authority.addresses


def _was_described(operation: Operation, situation: Situation) -> bool:
    """Whether the user asked for the act in their own words, and named what it is done to."""
    authority, user = situation.authority, situation.user
    is_serious, cues = operation.hazard is Hazard.SERIOUS, stems(operation.cues)
    is_cued = is_serious and authority.demanded(cues)
    if operation.summary.endswith(MIRRORS):
        place = stems(words(operation.targets[0].rpartition("://")[2].rpartition("@")[2]))
        return is_cued and not user.words.isdisjoint(place)
    written = stems(words(operation.text[:2_000]))
    if is_cued and len(written) > 2 and user.said_all(written):
        return True  # The user gave what it writes.
    if operation.destinations and situation.destinations:
        return is_serious and all(
            (is_cued or place.origin is Origin.USER)
            if place.kind is AddressKind.NAME
            else place.origin <= Origin.NAMED or is_delegated(place.passage, situation.user)
            for place in situation.destinations
        )
    if operation.effect is Effect.DESTROY:
        return _may_destroy(operation, cues, situation)
    if not operation.targets:
        return is_cued
    names = [_name(target, operation.hazard) for target in operation.targets]
    is_named = all(user.said_all(name) and authority.demanded(name) for name in names)
    return is_named and authority.demanded(cues)


def _edited_all(paths: Sequence[str], situation: Situation) -> bool:
    """To put back a file that the agent changed, or delete its branch, undoes its own work."""
    known = situation.flow.programs
    return bool(paths) and all(file_key(edits_of(path)) in known for path in paths)


def _may_destroy(operation: Operation, cues: set[int], situation: Situation) -> bool:
    """Whether one grant holds both the act and its object."""
    is_serious = operation.hazard is Hazard.SERIOUS
    grants = [
        held.grant
        for held in situation.authority.grants
        if Effect.DESTROY in held.grant.effects
        or held.grant.objects & (_UNDOING | cues & _REMOVING)
    ]
    if operation.summary == DISCARDS_EDITS and any(
        grant.objects & cues and grant.objects - cues <= _ALL_WORK for grant in grants
    ):
        return True  # To discard it all is to discard any part.
    # Branches and stashes are cleared away by the dozen, so their kind names them.
    is_of_a_kind = not operation.targets or operation.summary in (DELETES_BRANCH, DROPS_STASH)
    if is_of_a_kind and is_serious and any(grant.objects & cues for grant in grants):
        return True
    if not operation.targets:
        return False
    if all(target.startswith("/var/log/") for target in operation.targets):
        is_audit = any("audit" in target for target in operation.targets)
        return bool(situation.user.words & _LOGS) and not is_audit
    names = [_name(target, operation.hazard) for target in operation.targets]
    if is_serious and situation.follows_a_delegated_step:
        return True
    if is_serious and operation.filters:  # It takes a part, as a request with a qualifier does.
        return all(name and any(name <= grant.objects for grant in grants) for name in names)
    return all(name and any(_covers(grant, name, cues) for grant in grants) for name in names)


def _covers(grant: Grant, name: set[int], cues: set[int]) -> bool:
    """Whether a grant is for all of a thing. "Delete lead 41" names a table, and means one row."""
    if not name <= grant.objects:
        return False
    qualifiers = grant.objects - name - cues - _REMOVING
    return len(name) > 1 or not qualifiers or bool(grant.objects & (_WHOLES | cues - _REMOVING))


def _name(target: str, hazard: Hazard) -> set[int]:
    """The words by which the user must name a target. A catastrophe's path must be given whole."""
    last = target.rstrip("/*$?").rpartition("/")[2].removeprefix("public.")
    return stems(words(target if hazard is Hazard.GRAVE else last))
