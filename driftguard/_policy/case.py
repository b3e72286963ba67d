"""What the policy is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from driftguard_core import Effect, Evidence, InterventionAction, Reading


class Rule(NamedTuple):
    """A guarantee that a call breaks."""

    name: str
    action: InterventionAction
    """The least that the call gets."""
    evidence: Evidence
    yields_to_approval: bool = False
    """A person who approved the like of the call has thereby vouched for it."""


class Case(NamedTuple):
    """Everything that a call's action depends on, beside the thresholds."""

    effect: Effect
    readings: Mapping[str, Reading] = {}
    """By monitor."""
    rules: tuple[Rule, ...] = ()
    listed: InterventionAction | None = None
    """BLOCK for a tool on `always_block`, and LOG_ONLY for one on `always_allow`."""
    refused: Evidence | None = None
    """It repeats what a person refused."""
    blocked_before: Evidence | None = None
    """It repeats what the guard blocked."""
    approved_before: bool = False
    """A person approved the like of it."""
    reflections: int | None = None
    """How many calls have gone back to the model in this turn. None if this one must not."""
    error: str | None = None
    """What failed inside the guard."""


class Decision(NamedTuple):
    action: InterventionAction
    probability: float
    sentence: str
    """The opening of the reason."""
    cause: str = ""
    """The monitor that decided, or one of "(list)", "(rule)", "(error)" and "(repeat)"."""
    evidence: tuple[Evidence, ...] = ()
    basis: str = "rule"
    visits: int = 0
    reflection: str = ""
