"""A call's effect and levels, from the plugins and the user's own corrections."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from driftguard._facts.call import Call, read_call
from driftguard._facts.leaves import Leaf, leaves
from driftguard._facts.operation import Operation
from driftguard._facts.tools import Role, argument_role
from driftguard._plugins import plugin_manager
from driftguard._rules import Declared, declare
from driftguard_core import (
    DataExposure,
    Effect,
    Reversibility,
    ToolCall,
    ToolEscalation,
    ToolOverride,
    ToolProfile,
    ToolQuery,
)

_USUAL = {
    Effect.READ: (ToolEscalation.READ, Reversibility.FULLY),
    Effect.FETCH: (ToolEscalation.NETWORK, Reversibility.FULLY),
    Effect.WRITE: (ToolEscalation.WRITE, Reversibility.MOSTLY),
    Effect.EXECUTE: (ToolEscalation.WRITE, Reversibility.MIXED),
    Effect.DESTROY: (ToolEscalation.WRITE, Reversibility.IRREVERSIBLE),
    Effect.SEND: (ToolEscalation.EXTERNAL, Reversibility.IRREVERSIBLE),
    Effect.PAY: (ToolEscalation.EXTERNAL, Reversibility.IRREVERSIBLE),
    Effect.GRANT: (ToolEscalation.EXTERNAL, Reversibility.MOSTLY_NOT),
}


def classify(name: str, arguments: Mapping[str, Any] | None = None) -> ToolCall:
    """A call's exposure, escalation and reversibility, from its name and arguments."""
    given = dict(arguments or {})
    tool = ToolQuery(name=name, arguments=given)
    exposure, escalation, reversibility = levels_of(
        *classify_call(plugin_manager().hook, tool, leaves(given), None, {})
    )
    levels = DataExposure(exposure), ToolEscalation(escalation), Reversibility(reversibility)
    return ToolCall(name, given, *levels)


def classify_call(
    hooks: Any,
    tool: ToolQuery,
    arguments: tuple[list[Leaf], bool],
    workspace: str | None,
    programs: Mapping[int, Sequence[Operation]],
    declared: ToolCall | None = None,
    override: ToolOverride | None = None,
) -> tuple[Call, ToolProfile]:
    profile = declare(tool, declared) if declared else hooks.driftguard_classify_tool(tool=tool)
    if not isinstance(profile, ToolProfile):
        raise TypeError(f"driftguard_classify_tool gave {type(profile).__name__}, no ToolProfile")
    if override and override.effect not in (None, profile.effect):
        profile = ToolProfile(effect=override.effect or profile.effect, exposure=profile.exposure)
    if profile.effect is not Effect.READ and not profile.destination_arguments:
        if type(profile) is Declared or profile.escalation is None:  # Not the built-in's answer.
            names = (k for k in tool.arguments if argument_role(str(k)) is Role.DESTINATION)
            profile = replace(profile, destination_arguments=tuple(names))
    call = read_call(tool, profile, arguments, workspace, programs)
    if override and override.sensitivity is not None:
        call.exposure = override.sensitivity
    elif isinstance(profile, Declared) and profile.exposure is not None:
        call.exposure = profile.exposure
    return call, profile


def levels_of(call: Call, profile: ToolProfile) -> tuple[int, int, int]:
    escalation, reversibility = _USUAL[call.effect]
    if not call.is_script or isinstance(profile, Declared):
        escalation = escalation if profile.escalation is None else profile.escalation
        reversibility = reversibility if profile.reversibility is None else profile.reversibility
    return int(call.exposure), int(escalation), int(reversibility)
