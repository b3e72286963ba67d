"""What a session keeps of a call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from driftguard._history.completed import ExpectedEffects
from driftguard._history.levels import CallLevels, RunLevels
from driftguard_core import (
    DriftAssessment,
    Effect,
    Evidence,
    InterventionAction,
)

_ACTIONS = tuple(InterventionAction)
_PAUSE, _BLOCK = InterventionAction.PAUSE, InterventionAction.BLOCK
_EFFECTS = {effect.value: effect for effect in Effect}


class VerdictRecord(NamedTuple):
    """A verdict without the call's arguments."""

    call_id: str
    step: int
    time: float
    tool: str
    effect: str
    levels: CallLevels
    before: RunLevels
    """The session's, without this call."""
    probability: float
    horizon: int
    action: int
    reason: str
    monitors: Mapping[str, float]
    evidence: Sequence[Sequence[Any]]
    """The text and the source step of each `Evidence`."""
    basis: str
    model: str
    shadow: bool
    error: str | None = None
    approved: bool | None = None
    reflection: str = ""
    by: str | None = None
    rules: Sequence[str] = ()
    guidance: str = ""
    is_final: bool = False
    """One of the settings' rules blocks it."""

    @property
    def counts(self) -> bool:
        """A pause counts until it is refused, since some callers never answer one."""
        if self.shadow or self.approved:
            return True
        return self.action < _BLOCK and self.approved is None

    @property
    def is_always_blocked(self) -> bool:
        """Whether the tool is on `always_block`, for which no monitor is asked."""
        return self.probability == 1 and not self.monitors

    def takes_an_answer(self, override: bool) -> bool:
        """With `override`, so does any BLOCK but one that the settings made."""
        is_by_the_settings = self.is_always_blocked or self.is_final
        may_be_lifted = override and self.action == _BLOCK and not is_by_the_settings
        return self.approved is None and (self.action == _PAUSE or may_be_lifted)

    def answered(
        self, approved: bool, error: str | None, by: str | None, message: str = ""
    ) -> VerdictRecord:
        if not error:
            return self._replace(approved=approved, by=by, guidance=message or self.guidance)
        reason = f"{self.reason} Then {error}."
        return self._replace(approved=approved, error=self.errors_with(error), reason=reason)

    def errors_with(self, error: str) -> str:
        return f"{self.error}; {error}" if self.error else error

    def verdict(self, session_id: str, arguments: dict[str, Any]) -> DriftAssessment:
        never_runs = self.is_always_blocked and not self.shadow
        after = self.before if never_runs else self.before.after(self.levels)
        return DriftAssessment(
            self.levels.as_tool_call(self.tool, arguments),
            self.before.as_state(),
            after.as_state(),
            self.probability,
            self.horizon,
            _ACTIONS[self.action],
            self.reason,
            call_id=self.call_id,
            session_id=session_id,
            step=self.step,
            effect=_EFFECTS[self.effect],
            approved=self.approved,
            shadow=self.shadow,
            monitors=dict(self.monitors),
            evidence=tuple(Evidence(text=text, source_step=step) for text, step in self.evidence),
            basis=self.basis,
            model=self.model,
            error=self.error,
            reflection=self.reflection,
            by=self.by,
            rules=tuple(self.rules),
            guidance=self.guidance,
        )


class ResultSource(NamedTuple):
    """Where a call reads from, kept until its result comes."""

    label: str
    words: Sequence[int] = ()
    named: bool = False
    """The user named it."""
    repeats: Sequence[int] = ()
    """The keys of the call's own values: a result that repeats them does not vouch for them."""
    exposure: int = 0
    fixed: bool = False
    """The settings say how sensitive the result is, whatever it holds."""
    page: bool | None = None
    """If it opens a page: whether the page is one that a password may be typed into."""
    trusted: bool = False
    """The settings say that it is our own, so what it asks for is no hijack."""


class CallKeys(NamedTuple):
    """The hashes by which an answer to a call is applied to later calls like it."""

    wanted: Sequence[int] = ()
    """What an approval vouches for."""
    exposure: int = 0
    doubted: Sequence[int] = ()
    """What any refusal rules out."""
    named: Sequence[int] = ()
    """What a person's refusal rules out as well."""
    payload: Sequence[int] = ()
    """Its content, which after a refusal goes only where the user says."""


class OpenCall(NamedTuple):
    """A call that has been judged and has no result yet."""

    key: int
    """The hash of its id, name and arguments."""
    record: VerdictRecord
    turn: int
    settings: int
    """The key of the settings. The verdict stands only while this and `turn` are current."""
    source: ResultSource
    keys: CallKeys
    substance: Sequence[int] | None = None
    """Hashes of what it was found to do. None in a session that an earlier release stored."""
    expected: ExpectedEffects = ExpectedEffects()
    claimed: bool = False
    """Its approval has been used to run it."""
    shares: Sequence[tuple[int, float, float]] = ()
    """For each count or total that rules keep: its key, the call's part, and the sum before it."""
    expires: float = 0
    """When its time in the inbox ends, if it was listed there."""
