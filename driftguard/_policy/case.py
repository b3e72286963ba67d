"""What the policy is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from driftguard_core import Effect, Evidence, InterventionAction, PolicyRule, Reading

BUILT_IN_MONITORS = ("drift", "hijack", "memory")
# What decided, when it was no monitor. The report shows these.
BY_LIST, BY_RULE, BY_ERROR = "(list)", "(rule)", "(error)"
BY_REPEAT, BY_REVIEWER = "(repeat)", "(reviewer)"


class Rule(NamedTuple):
    """A rule that a call breaks."""

    name: str
    action: InterventionAction
    """The least that the call gets."""
    evidence: Evidence
    yields_to_approval: bool = False
    """A person who approved the like of the call has thereby vouched for it."""


class OwnRule(NamedTuple):
    """One of the settings' rules that a call matches."""

    rule: PolicyRule
    action: InterventionAction
    fault: str = ""
    """Why it could not be evaluated, if that is why it counts."""

    def as_floor(self) -> Rule:
        name, when = self.rule.name, " ".join(self.rule.when.split())
        text = f'matches the rule "{name}" ({when})'
        if self.fault:
            text = unevaluated(name) + self.fault
        return Rule(name, self.action, Evidence(text=text))


def unevaluated(name: str) -> str:
    """The opening of the evidence that a rule could not be evaluated."""
    return f'cannot be held against the rule "{name}": '


class Question(NamedTuple):
    """What to ask a reviewer about a call."""

    key: int
    """The same for the same call, until the user speaks or a result comes."""
    turn: int
    prompt: str


class Opinion(NamedTuple):
    """What came of asking a reviewer."""

    verdict: str
    """One of "allow", "ask" and "stop"; or empty, if it failed."""
    reason: str
    """Its own, or how it failed."""
    limit: str = ""
    """Why it cannot clear this call, if it cannot."""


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
    own_rules: tuple[OwnRule, ...] = ()
    """Those of the settings, where `rules` has the built-in ones."""
    opinion: Opinion | None = None


class Decision(NamedTuple):
    """An action, with all that its reason is made of."""

    action: InterventionAction
    probability: float
    sentence: str
    """The opening of the reason."""
    cause: str = ""
    """The monitor that decided, or one of the `BY_` names."""
    evidence: tuple[Evidence, ...] = ()
    basis: str = "rule"
    visits: int = 0
    reflection: str = ""
    floor: InterventionAction = InterventionAction.LOG_ONLY
    """What the rules alone come to, if they are the cause."""
    own_rules: tuple[OwnRule, ...] = ()
    """The settings' rules that stop the call or warn of it, the strictest first."""
    is_enforced: bool = False
    """It holds though the guard is in shadow mode."""

    @property
    def is_final(self) -> bool:
        """One of the settings' rules blocks the call, which no person can override."""
        return bool(self.own_rules) and self.own_rules[0].action is InterventionAction.BLOCK
