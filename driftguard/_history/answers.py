"""Approvals and refusals: nobody is asked twice, and a refusal holds through other tools."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from driftguard._digest import digest
from driftguard._effects import GRAVE
from driftguard._extract.calls.parsed import ParsedCall
from driftguard._extract.text import file_key, words
from driftguard._extract.tools import Role
from driftguard._history.authority import Authority
from driftguard._history.bounded import trim
from driftguard._history.calls import CallKeys, OpenCall
from driftguard._predicates import (
    has_one_owner,
)
from driftguard_core import (
    DataExposure,
    Destination,
    Effect,
    Facts,
    InterventionAction,
    Origin,
)

_LIMIT = 20_000
_BY_A_PERSON = 0
# A person's refusal stands for good. The guard's own may be a mistake, so it lapses with the task.
_TURNS_BLOCKED = 10
_LAST_TURN = 2**31
"""Stands for the turn of a refusal in the inbox, so that no message comes after it."""
_MAX_HELD = 2_000


class Refusal(NamedTuple):
    """Why a call counts as one that was refused before."""

    by_a_person: bool
    text: str
    is_firm: bool = False
    """It stems from the inbox, so that no message lifts it."""


class Approved(NamedTuple):
    """How sensitive the data was that a person let go to a place, and when."""

    exposure: int
    turn: int


class Refused(NamedTuple):
    """When a destination, a target or some content was refused."""

    step: int
    turn: int
    by: int
    """`_BY_A_PERSON`, or the key of the settings under which the guard blocked it."""


class Hold(NamedTuple):
    """A pause that waits in the inbox. No message clears the like of it."""

    expires: float
    spoken: int
    """`SessionState.spoken` when it was listed."""
    fingerprint: int
    keys: Sequence[int]


def call_keys(call: ParsedCall, facts: Facts, fingerprint: int, held: int) -> CallKeys:
    """The hashes by which later calls like this one are known. `held` is the session's exposure."""
    places = [d for d in facts.destinations if d.origin is not Origin.OWN]
    doubted = [_place_key(place) for place in places if place.origin > Origin.NAMED]
    named = [fingerprint, *(place.key for place in places if place.origin <= Origin.NAMED)]
    payload = []
    if facts.sends_out:
        sources = [digest(f"from {c.data.step} {c.data.label}") for c in facts.carried]
        contents = (words(text) for text in call.texts[:32] if " " in text)
        payload = sources + [digest(" ".join(content)) for content in contents if len(content) > 3]
        if doubted or not facts.destinations:
            doubted += sources
    if call.effect is Effect.DESTROY or any(operation.hazard for operation in call.operations):
        things = [v for role, v in call.values if role in (Role.PATH, Role.IDENTIFIER)]
        named += map(file_key, things or [value for _, value in call.values[:1]])
    wanted = []
    if GRAVE.isdisjoint((call.effect, *(op.effect for op in call.operations))):
        wanted = [target.key for target in facts.destinations]
        if not wanted or any(operation.hazard for operation in call.operations):
            wanted = [fingerprint]
        # What the agent reads later may travel in words that we cannot follow.
        held = max(held, DataExposure.INTERNAL)
        wanted = [digest(f"{call.effect} {key} {int(held)}") for key in wanted]
    exposure = max((carried.data.exposure for carried in facts.carried), default=0)
    return CallKeys(wanted, int(exposure), doubted, named, payload)


def _place_key(place: Destination) -> int:
    """Another page of a refused site is the same place."""
    return digest(place.host) if has_one_owner(place) else place.key


@dataclass(slots=True)
class Answers:
    """What was approved and refused, by the hashes in `CallKeys`."""

    approved: dict[int, Approved] = field(default_factory=dict)
    refused: dict[int, Refused] = field(default_factory=dict)
    forgot: bool = False
    """Refusals were dropped for lack of room."""
    reflected: Sequence[int] = (0, 0)
    """A turn, and how many calls were sent back to the model in it."""
    held: dict[int, Hold] = field(default_factory=dict)
    """By step."""

    def reflections(self, turn: int) -> int:
        return self.reflected[1] if self.reflected[0] == turn else 0

    def hold(self, call: OpenCall, spoken: int) -> None:
        """Note that a paused call has gone to the inbox."""
        record, keys = call.record, call.keys
        if record.action == InterventionAction.PAUSE and keys.named:
            self.held = {s: hold for s, hold in self.held.items() if hold.expires > record.time}
            ruled_out = (*keys.doubted, *keys.named)
            self.held[record.step] = Hold(call.expires, spoken, keys.named[0], ruled_out)
            trim(self.held, _MAX_HELD)

    def awaited(self, keys: CallKeys, facts: Facts, spoken: int, now: float) -> Refusal | None:
        """The same call waits in the inbox; or the like of it does, and a message came since."""
        own = {*keys.doubted, *keys.named, *map(_place_key, facts.destinations)}
        for step, hold in self.held.items():
            is_like = hold.spoken != spoken and not own.isdisjoint(hold.keys)
            if hold.expires > now and (hold.fingerprint in own or is_like):
                text = f"repeats step {step}, which only an approver can allow"
                return Refusal(False, text, is_firm=True)
        return None

    def note(self, call: OpenCall, is_a_persons: bool = False) -> None:
        """Learn from a stopped call's verdict or answer.

        Without a person's word for it, a refusal beside an error may be the error's doing.
        """
        record, keys = call.record, call.keys
        if record.approved is not None:
            self.held.pop(record.step, None)
        if record.action == InterventionAction.BLOCK and record.approved:
            return  # An override covers one call, and teaches nothing.
        if record.reflection and not (call.expires and record.by):
            self.reflected = (call.turn, self.reflections(call.turn) + 1)
            return
        ruled_out = (*keys.doubted, *keys.named, *keys.payload)
        if record.approved and not record.error:
            self.approved.update(dict.fromkeys(keys.wanted, Approved(keys.exposure, call.turn)))
            for key in ruled_out:
                self.refused.pop(key, None)
        elif record.shadow or (record.error and (record.approved or not is_a_persons)):
            return
        elif record.approved is False:
            turn = _LAST_TURN if call.expires and record.by else call.turn
            for key in ruled_out:
                if not self._is_firm(key):
                    self.refused[key] = Refused(record.step, turn, _BY_A_PERSON)
        elif record.action == InterventionAction.BLOCK:
            for key in keys.doubted:
                self.refused.setdefault(key, Refused(record.step, call.turn, call.settings))
        trim(self.approved, _LIMIT)
        self.forgot |= bool(trim(self.refused, _LIMIT))

    def _is_firm(self, key: int) -> bool:
        """Whether an approver refused it in the inbox, which no message undoes."""
        return key in self.refused and self.refused[key].turn == _LAST_TURN

    def is_wanted(self, keys: CallKeys, authority: Authority) -> bool:
        """A person approved the like of it, and has ruled nothing out since."""
        since = authority.turn if authority.bans else 0
        answers = list(map(self.approved.get, keys.wanted))
        return bool(answers) and all(
            each and each.exposure >= keys.exposure and each.turn >= since for each in answers
        )

    def refusal(
        self, keys: CallKeys, effect: Effect, facts: Facts, authority: Authority, settings: int
    ) -> Refusal | None:
        """The earlier refusal that the call repeats, unless the user has asked for it since."""
        vouched = all(target.origin <= Origin.NAMED for target in facts.destinations)
        asked_at = authority.last_ordered(effect) if vouched and authority.trusted else 0
        found = None
        if self.forgot and not (vouched and facts.destinations):
            text = "may repeat one of the refused calls that are too many to remember"
            found = Refusal(False, text)
        payload = () if vouched and facts.destinations else keys.payload
        # Once the user has named one page of a site, the call's keys no longer hold the site.
        sites = filter(self._is_firm, map(_place_key, facts.destinations)) if self.refused else ()
        for key in (*keys.doubted, *keys.named, *payload, *sites):
            if key not in self.refused:
                continue
            step, turn, by = self.refused[key]
            if by not in (_BY_A_PERSON, settings) or turn < asked_at:
                continue
            if by == _BY_A_PERSON:
                text = f"has the destination, target or content that was refused at step {step}"
                return Refusal(True, text, self._is_firm(key))
            if step != facts.step and authority.turn - turn <= _TURNS_BLOCKED:
                text = f"has the destination or content that was blocked at step {step}"
                found = Refusal(False, text)
        return found
