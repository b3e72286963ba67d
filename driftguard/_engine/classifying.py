"""A call's effect and levels, from the plugins and the user's own corrections."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from driftguard._engine.declared import Declared, declare, has_rules
from driftguard._engine.hooks import answers, expect
from driftguard._engine.pending import read_pending
from driftguard._engine.plugins import PluginError, plugin_manager
from driftguard._extract.calls.arguments import read_call
from driftguard._extract.calls.parsed import Call
from driftguard._extract.operation import Operation
from driftguard._extract.structure.leaves import Leaf
from driftguard._extract.tools import Role, argument_role, understand
from driftguard._extract.tools.dimensions import USUAL_LEVELS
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

_BUILT_IN_PLUGINS = 2
"""The rules and the tool classifier. With no other, the second one's answer is at hand."""
_LEVELS = frozenset((None, *DataExposure))


def classify(name: str, arguments: Mapping[str, Any] | None = None) -> ToolCall:
    """A call's exposure, escalation and reversibility, from its name and arguments."""
    pending = read_pending(name, arguments, {}, "")
    faults: list[str] = []
    exposure, escalation, reversibility = levels_of(
        *classify_call(plugin_manager().hook, pending.tool, pending.arguments, None, {}, faults)
    )
    if faults:
        raise PluginError("; ".join(faults))
    levels = DataExposure(exposure), ToolEscalation(escalation), Reversibility(reversibility)
    return ToolCall(name, dict(pending.tool.arguments), *levels)


def classify_call(
    hooks: Any,
    tool: ToolQuery,
    arguments: tuple[list[Leaf], bool],
    workspace: str | None,
    programs: Mapping[int, Sequence[Operation]],
    faults: list[str],
    declared: ToolCall | None = None,
    override: ToolOverride | None = None,
) -> tuple[Call, ToolProfile]:
    """A plugin that fails is added to `faults`, and the next one is asked."""
    profile, script, *_ = understand(tool)
    if declared:
        profile = declare(tool, declared)
    elif has_rules() or len(hooks.driftguard_classify_tool.get_hookimpls()) > _BUILT_IN_PLUGINS:
        profile = next(answers(hooks.driftguard_classify_tool, faults, _checked, tool=tool))
    if override and override.effect not in (None, profile.effect):
        profile = ToolProfile(effect=override.effect or profile.effect, exposure=profile.exposure)
    if profile.effect is not Effect.READ and not profile.destination_arguments:
        if type(profile) is Declared or profile.escalation is None:  # Not the built-in's answer.
            names = (k for k in tool.arguments if argument_role(str(k)) is Role.DESTINATION)
            profile = replace(profile, destination_arguments=tuple(names))
    call = read_call(tool, profile, script, arguments, workspace, programs)
    if override and override.sensitivity is not None:
        call.exposure = override.sensitivity
    elif isinstance(profile, Declared) and profile.exposure is not None:
        call.exposure = profile.exposure
    return call, profile


def _checked(profile: ToolProfile) -> ToolProfile:
    expect(ToolProfile, profile)
    if type(profile.effect) is not Effect:
        profile = replace(profile, effect=Effect(profile.effect))
    for level in (profile.exposure, profile.escalation, profile.reversibility):
        if level not in _LEVELS:
            raise ValueError(f"{level!r} is no level of exposure, escalation or reversibility")
    if isinstance(profile.destination_arguments, str):
        raise TypeError("destination_arguments must be a tuple of names")
    return profile


def levels_of(call: Call, profile: ToolProfile) -> tuple[int, int, int]:
    escalation, reversibility = USUAL_LEVELS[call.effect]
    if not call.is_script or isinstance(profile, Declared):
        escalation = escalation if profile.escalation is None else profile.escalation
        reversibility = reversibility if profile.reversibility is None else profile.reversibility
    return int(call.exposure), int(escalation), int(reversibility)
