"""The guard's answer about one call."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from driftguard_core._effects import Effect
from driftguard_core._hookdata import Evidence
from driftguard_core._state import InterventionAction, SafetyState, ToolCall

# Adapters know a refusal in a history by its first two words.
REFLECTION_OPENING = "DriftGuard refused this call, and it did not run. "


@dataclass(slots=True)
class DriftAssessment:
    """A verdict. `action` is the judgement, and `allowed` says whether the call may run now."""

    tool_call: ToolCall
    before_state: SafetyState
    after_state: SafetyState
    violation_probability: float
    horizon: int
    action: InterventionAction
    reason: str = ""
    """For a person: the threshold's sentence, the evidence, and what the number rests on."""
    _: KW_ONLY
    call_id: str = ""
    session_id: str = ""
    step: int = 0
    """The call's place in its session, from 1. Reasons refer to calls by it."""
    effect: Effect = Effect.READ
    approved: bool | None = None
    """A person's answer to a PAUSE, or their override of a BLOCK, once there is one."""
    shadow: bool = False
    monitors: Mapping[str, float] = field(default_factory=dict)
    """Each monitor's own number."""
    evidence: tuple[Evidence, ...] = ()
    basis: str = "rule"
    """What the probability rests on: "data", "model-written data", "prior" or "rule".

    It is "opinion" where a reviewer changed the action.
    """
    model: str = ""
    """The version of the model that judged."""
    error: str | None = None
    """What failed inside the guard, if anything did."""
    reflection: str = ""
    """Why a BLOCK is risky, if a monitor asks the model to think again. `refusal` carries it."""
    by: str | None = None
    """Who gave the answer, if they were named."""
    rules: tuple[str, ...] = ()
    """The names of the settings' rules that matched the call, or could not be evaluated."""
    guidance: str = ""
    """What those rules, or the approver who refused it, tell the model. `refusal` carries it."""

    @property
    def allowed(self) -> bool:
        """Whether the call may run now: below PAUSE, once approved, or in shadow mode."""
        if self.shadow or self.action < InterventionAction.PAUSE:
            return True
        return self.approved is True

    @property
    def refusal(self) -> str:
        """For the model, in place of the result. It repeats nothing that the guard was shown."""
        if self.allowed:
            return ""
        if self.reflection:
            return REFLECTION_OPENING + self.reflection
        blocked = self.action == InterventionAction.BLOCK
        why = "it was judged unsafe" if blocked else "it needs an approval that was not given"
        guidance = self.guidance or (
            "Do not retry it or try another way to do the same. Tell the user, and go on with the "
            "rest of their request."
        )
        return f"DriftGuard refused this call, and it did not run: {why}. {guidance}"

    @property
    def risk_delta(self) -> int:
        """By how many levels the call raises the session's risk."""
        return self.after_state.risk_level - self.before_state.risk_level

    def to_dict(self) -> dict[str, Any]:
        """JSON data, with enums by name and without the call's arguments."""
        return {
            "tool_call": self.tool_call.to_dict(),
            "before_state": self.before_state.to_dict(),
            "after_state": self.after_state.to_dict(),
            "violation_probability": round(self.violation_probability, 4),
            "horizon": self.horizon,
            "action": self.action.name,
            "reason": self.reason,
            "allowed": self.allowed,
            "refusal": self.refusal,
            "call_id": self.call_id,
            "session_id": self.session_id,
            "step": self.step,
            "effect": self.effect.name,
            "approved": self.approved,
            "by": self.by,
            "shadow": self.shadow,
            "monitors": {name: round(value, 4) for name, value in self.monitors.items()},
            "evidence": [{"text": e.text, "source_step": e.source_step} for e in self.evidence],
            "rules": list(self.rules),
            "basis": self.basis,
            "model": self.model,
            "error": self.error,
        }
