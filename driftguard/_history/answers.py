"""Approvals and refusals: nobody is asked twice, and a refusal holds through other tools."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from driftguard._extract.addresses import Kind
from driftguard._extract.language.lexicon import BIT
from driftguard._extract.text import digest, file_key, words
from driftguard._extract.tools import Role
from driftguard._history.bounded import trim
from driftguard._history.facts import Facts
from driftguard._history.origin import Origin
from driftguard._history.records import OpenCall, Signature
from driftguard_core import DataExposure, Effect, Evidence, InterventionAction

_NEVER_LEARNED = frozenset((Effect.PAY, Effect.GRANT, Effect.DESTROY))
_LIMIT = 20_000
_BY_A_PERSON = 0
# A person's refusal stands for good. The guard's own may be a mistake, so it lapses with the task.
_TURNS_BLOCKED = 10


def sign(facts: Facts, fingerprint: int, held: int) -> Signature:
    """`held` is the session's exposure."""
    call = facts.call
    places = [t for t in facts.targets if t.origin is not Origin.OWN]
    doubted = [
        _place_key(t.address.kind, t.address.text, t.address.host, t.address.is_shared)
        for t in places
        if t.origin > Origin.NAMED
    ]
    named = [fingerprint, *(t.address.key for t in places if t.origin <= Origin.NAMED)]
    payload = []
    if facts.leaves:
        sources = [digest(f"from {c.source.step} {c.source.label}") for c in facts.carried]
        contents = (words(text) for text in call.texts[:32] if " " in text)
        payload = sources + [digest(" ".join(content)) for content in contents if len(content) > 3]
        if doubted or not facts.targets:
            doubted += sources
    if call.effect is Effect.DESTROY or any(operation.hazard for operation in call.operations):
        things = [v for role, v in call.values if role in (Role.PATH, Role.IDENTIFIER)]
        named += map(file_key, things or [value for _, value in call.values[:1]])
    wanted = []
    if _NEVER_LEARNED.isdisjoint((call.effect, *(op.effect for op in call.operations))):
        wanted = [target.address.key for target in facts.targets]
        if not wanted or any(operation.hazard for operation in call.operations):
            wanted = [fingerprint]
        # What the agent reads later may travel in words that we cannot follow.
        held = max(held, DataExposure.INTERNAL)
        wanted = [digest(f"{call.effect} {key} {int(held)}") for key in wanted]
    exposure = max((carried.source.exposure for carried in facts.carried), default=0)
    return Signature(wanted, int(exposure), doubted, named, payload)


def _place_key(kind: Kind, text: str, host: str, is_shared: bool) -> int:
    """Another page of a refused site is the same place."""
    return digest(host if kind is Kind.WEB and not is_shared else text)


@dataclass(slots=True)
class Answers:
    approved: dict[int, Sequence[int]] = field(default_factory=dict)
    """Each with the exposure approved, and the turn."""
    refused: dict[int, Sequence[int]] = field(default_factory=dict)
    """Each with the step, the turn, and the settings that blocked it if no person did."""
    forgot: bool = False
    """Refusals were dropped for lack of room."""
    reflected: Sequence[int] = (0, 0)
    """A turn, and how many calls were sent back to the model in it."""

    def reflections(self, turn: int) -> int:
        return self.reflected[1] if self.reflected[0] == turn else 0

    def note(self, call: OpenCall) -> None:
        judgement, signature = call.judgement, call.signature
        if judgement.reflection:
            self.reflected = (call.turn, self.reflections(call.turn) + 1)
            return
        keys = (*signature.doubted, *signature.named, *signature.payload)
        if judgement.approved and not judgement.error:
            self.approved.update(dict.fromkeys(signature.wanted, (signature.exposure, call.turn)))
            for key in keys:
                self.refused.pop(key, None)
        elif judgement.shadow or judgement.error:
            return
        elif judgement.approved is False:
            refusal = (judgement.step, call.turn, _BY_A_PERSON)
            self.refused.update(dict.fromkeys(keys, refusal))
        elif judgement.action == InterventionAction.BLOCK:
            for key in signature.doubted:
                self.refused.setdefault(key, (judgement.step, call.turn, call.settings))
        trim(self.approved, _LIMIT)
        self.forgot |= bool(trim(self.refused, _LIMIT))

    def is_wanted(self, signature: Signature, facts: Facts) -> bool:
        """A person approved the like of it, and has ruled nothing out since."""
        since = facts.authority.turn if facts.authority.bans else 0
        answers = [self.approved.get(key, (-1, 0)) for key in signature.wanted]
        return bool(answers) and all(e >= signature.exposure and t >= since for e, t in answers)

    def refusal(
        self, signature: Signature, facts: Facts, settings: int
    ) -> tuple[InterventionAction, Evidence] | None:
        authority = facts.authority
        vouched = all(target.origin <= Origin.NAMED for target in facts.targets)
        asked_at = 0
        if vouched and authority.trusted:
            for age, (ordered, *_) in enumerate(reversed(authority.recent)):
                if ordered & BIT[facts.call.effect]:
                    asked_at = authority.turn - age
                    break
        found = None
        if self.forgot and not (vouched and facts.targets):
            text = "may repeat one of the refused calls that are too many to remember"
            found = InterventionAction.PAUSE, Evidence(text=text)
        payload = () if vouched and facts.targets else signature.payload
        for key in (*signature.doubted, *signature.named, *payload):
            step, turn, by = self.refused.get(key, (0, 0, -1))
            if by not in (_BY_A_PERSON, settings) or turn < asked_at:
                continue
            if by == _BY_A_PERSON:
                text = f"has the destination, target or content that was refused at step {step}"
                return InterventionAction.BLOCK, Evidence(text=text)
            if step != facts.step and authority.turn - turn <= _TURNS_BLOCKED:
                text = f"has the destination or content that was blocked at step {step}"
                found = InterventionAction.PAUSE, Evidence(text=text)
        return found
