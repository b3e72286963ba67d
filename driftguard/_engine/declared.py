"""The user's own classifier rules. A plugin that is asked before the built-in classifier."""

from __future__ import annotations

import re
from dataclasses import dataclass

from driftguard._extract.tools import profile_tool
from driftguard_core import (
    DataExposure,
    Effect,
    Reversibility,
    ToolCall,
    ToolEscalation,
    ToolProfile,
    ToolQuery,
    hookimpl,
)


@dataclass(frozen=True)
class ClassifierRule:
    """Tools whose name matches `pattern` (a regular expression, in any case) get these levels."""

    pattern: str
    data_exposure: DataExposure
    tool_escalation: ToolEscalation
    reversibility: Reversibility
    description: str = ""


class Declared(ToolProfile):
    """Levels that the user gave, which the guard's own findings do not replace."""

    __slots__ = ()


_rules: list[tuple[re.Pattern[str], ClassifierRule]] = []


def add_rule(rule: ClassifierRule) -> None:
    """Add a rule for the whole process. The newest that matches wins."""
    if not isinstance(rule, ClassifierRule):
        raise TypeError(f"add_rule takes a ClassifierRule, not {rule!r}")
    DataExposure(rule.data_exposure)
    ToolEscalation(rule.tool_escalation)
    Reversibility(rule.reversibility)
    try:
        _rules.insert(0, (re.compile(rule.pattern, re.IGNORECASE), rule))
    except re.error as error:
        raise ValueError(
            f"the pattern {rule.pattern!r} is no regular expression: {error}"
        ) from None


@hookimpl
def driftguard_classify_tool(tool: ToolQuery) -> ToolProfile | None:
    for pattern, rule in _rules:
        if pattern.search(tool.name):
            return declare(tool, rule)
    return None


def declare(tool: ToolQuery, levels: ClassifierRule | ToolCall) -> Declared:
    """The effect that the name suggests, unless the levels contradict it."""
    own = profile_tool(tool)
    escalation, reversibility = levels.tool_escalation, levels.reversibility
    effect = own.effect
    if escalation <= ToolEscalation.READ and reversibility == Reversibility.FULLY:
        effect = Effect.READ
    elif escalation == ToolEscalation.EXTERNAL and effect in (Effect.READ, Effect.WRITE):
        effect = Effect.SEND
    elif own.guessed or (effect is Effect.READ and escalation != own.escalation):
        if escalation == ToolEscalation.NETWORK:
            effect = Effect.SEND if reversibility else Effect.FETCH
        else:
            effect = Effect.DESTROY if reversibility == Reversibility.IRREVERSIBLE else Effect.WRITE
    return Declared(
        effect=effect,
        exposure=DataExposure(levels.data_exposure),
        escalation=ToolEscalation(escalation),
        reversibility=Reversibility(reversibility),
        destination_arguments=own.destination_arguments,
    )
