"""A call's effect and levels, from the plugins and the user's own corrections."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from driftguard._engine.checking import checked_profile
from driftguard._engine.declared import Declared, declare
from driftguard._engine.hooks import answers, default_answers
from driftguard._engine.pending import Pending
from driftguard._engine.settings import Settings
from driftguard._extract.amounts import parse_amount, unit_of
from driftguard._extract.calls import read_call
from driftguard._extract.calls.parsed import ParsedCall
from driftguard._extract.calls.scripts import script_of
from driftguard._extract.operation import Operation
from driftguard._extract.shown import describe_error
from driftguard._extract.text import file_key
from driftguard._extract.tools import Role, argument_role
from driftguard._extract.tools.dimensions import USUAL_LEVELS
from driftguard._history.levels import CallLevels
from driftguard_core import (
    Effect,
    ToolCall,
    ToolOverride,
    ToolProfile,
)

Programs = Mapping[int, Sequence[Operation]]
"""What each file that the agent has written would do if it were run."""

_UNKNOWN = ToolProfile(effect=Effect.EXECUTE, guessed=True)
_NO_OVERRIDE = ToolOverride()


class ClassifiedCall(NamedTuple):
    """A call whose effect is known and whose arguments have been read."""

    pending: Pending
    profile: ToolProfile
    parsed: ParsedCall
    override: ToolOverride
    """What the settings say of the tool."""
    workspace: str | None

    @property
    def is_declared(self) -> bool:
        return isinstance(self.profile, Declared)

    @property
    def levels(self) -> CallLevels:
        profile = self.profile
        escalation, reversibility = USUAL_LEVELS[self.parsed.effect]
        if not self.parsed.is_script or self.is_declared:
            escalation = escalation if profile.escalation is None else profile.escalation
            reversibility = (
                reversibility if profile.reversibility is None else profile.reversibility
            )
        return CallLevels(int(self.parsed.exposure), int(escalation), int(reversibility))

    def as_tool_call(self) -> ToolCall:
        tool = self.pending.tool
        return self.levels.as_tool_call(tool.name, dict(tool.arguments))


class Classification(NamedTuple):
    """All that can be read from a call without a session's history."""

    call: ClassifiedCall | None
    """None if it could not be read."""
    faults: Sequence[str]

    def given(self, programs: Programs) -> ClassifiedCall | None:
        """The call, together with what the files that it runs would do."""
        if (call := self.call) is None or not programs:
            return call
        if all(file_key(path) not in programs for op in call.parsed.operations for path in op.runs):
            return call
        return _parse(call.pending, call.profile, call.override, call.workspace, programs)


def classify_call(pending: Pending, settings: Settings) -> Classification:
    """Work out what a call does. A plugin that fails is named in the faults, and passed over."""
    faults: list[str] = []
    override = settings.override(pending.tool.name) or _NO_OVERRIDE
    try:
        profile = _profile(pending, settings, override, faults)
        call = _parse(pending, profile, override, settings.config.workspace, {})
    except Exception as error:
        return Classification(
            None, [*faults, describe_error("working out the call's facts", error)]
        )
    return Classification(call, faults)


def _profile(
    pending: Pending, settings: Settings, override: ToolOverride, faults: list[str]
) -> ToolProfile:
    tool, hook = pending.tool, settings.hooks.driftguard_classify_tool
    profile: ToolProfile
    if pending.declared:
        profile = declare(tool, pending.declared)
    else:
        profile = next(answers(hook, faults, checked_profile, tool=tool), _UNKNOWN)
    if override.effect and override.effect is not profile.effect:
        bare = ToolProfile(effect=override.effect, exposure=profile.exposure, amount=profile.amount)
        profile = replace(bare, **_script_arguments(profile))
    if profile.effect in (Effect.EXECUTE, Effect.READ) and not script_of(profile):
        others = filter(script_of, default_answers(hook, checked_profile, tool=tool))
        if other := next(others, None):
            profile = replace(profile, **_script_arguments(other))
    # An answer with no levels of its own is a bare effect, whose author looked at no argument.
    is_bare = isinstance(profile, Declared) or profile.escalation is None
    if is_bare and profile.effect is not Effect.READ and not profile.destination_arguments:
        names = (key for key in tool.arguments if argument_role(str(key)) is Role.DESTINATION)
        profile = replace(profile, destination_arguments=tuple(names))
    return profile if override is _NO_OVERRIDE else _with_named_arguments(profile, override)


def _script_arguments(profile: ToolProfile) -> dict[str, Any]:
    return {name: getattr(profile, name) for name in ("shell", "sql", "code", "language")}


def _with_named_arguments(profile: ToolProfile, override: ToolOverride) -> ToolProfile:
    """Apply the settings' `shell`, `destination` and `amount`.

    Unless they give an effect too, it becomes one for which those arguments are read.
    """
    effect = profile.effect
    if override.shell:
        effect = Effect.EXECUTE
        profile = replace(profile, shell=override.shell)
    if override.destination:
        effect = Effect.FETCH if effect is Effect.READ else effect
        places = (*override.destination, *profile.destination_arguments)
        profile = replace(profile, destination_arguments=tuple(dict.fromkeys(places)))
    if effect is not profile.effect and not override.effect:
        profile = replace(profile, effect=effect, escalation=None, reversibility=None)
    return replace(profile, amount=override.amount) if override.amount else profile


def _parse(
    pending: Pending,
    profile: ToolProfile,
    override: ToolOverride,
    workspace: str | None,
    programs: Programs,
) -> ClassifiedCall:
    parsed = read_call(pending.tool, profile, pending.arguments, workspace, programs)
    if override.amount:
        _read_named_amount(parsed, pending, override.amount, override.unit)
    if override.sensitivity is not None:
        parsed.exposure = override.sensitivity
    elif isinstance(profile, Declared) and profile.exposure is not None:
        parsed.exposure = profile.exposure
    return ClassifiedCall(pending, profile, parsed, override, workspace)


def _read_named_amount(parsed: ParsedCall, pending: Pending, name: str, unit: float | None) -> None:
    """The argument that the settings name is the sum, whatever others look like one."""
    texts = [leaf.text for leaf in pending.arguments[0] if name in (leaf.key, leaf.top)]
    sums = [amount for amount in map(parse_amount, texts) if amount is not None]
    parsed.amount = round(max(sums) * (unit or unit_of(pending.tool, name)), 9) if sums else None
    parsed.amount_unread = any(texts) and not sums
