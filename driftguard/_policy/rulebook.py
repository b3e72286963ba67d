"""The rules in the settings, ready to be held against calls."""

from __future__ import annotations

from collections.abc import Iterable

from driftguard._policy.case import OwnRule
from driftguard._policy.conditions import condition
from driftguard._policy.operands import Unevaluable
from driftguard_core import InterventionAction, PolicyRule


class Rulebook:
    """Compiles rules once. Raises a ValueError for a condition that cannot be read."""

    def __init__(self, rules: Iterable[PolicyRule]) -> None:
        read = [
            (rule, condition(rule.when, rule.name, rule.action is InterventionAction.LOG_ONLY))
            for rule in rules
        ]
        self._tests = [(rule, found.holds) for rule, found in read]
        self.totalled = tuple(dict.fromkeys(path for _, found in read for path in found.totalled))
        """The fields that some rule adds up."""
        self.counts = any(found.counts for _, found in read)
        """Whether some rule counts calls."""

    def matching(self, call: object) -> tuple[OwnRule, ...]:
        """The rules that match a `RuleFacts`. One that cannot be evaluated does, and stops it."""
        found = []
        for rule, holds in self._tests:
            try:
                if holds(call):
                    found.append(OwnRule(rule, rule.action))
            except Exception as error:  # An argument of the caller's own class may raise anything.
                is_ours = isinstance(error, Unevaluable)
                fault = str(error) if is_ours else f"reading a value raised {type(error).__name__}"
                found.append(OwnRule(rule, max(rule.action, InterventionAction.PAUSE), fault))
        return tuple(found)
