"""The user's settings, and what a repository's own file may add to them."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from driftguard import (
    DataExposure,
    InterventionAction,
    PolicyConfig,
    PolicyRule,
    PolicyThreshold,
    ToolOverride,
)
from driftguard._api.config import FILE_NAME, NEEDS_TRUST, ConfigError, SettingsFile
from driftguard._files import home_folder
from driftguard_hook._project import Project


class LoadedSettings(NamedTuple):
    """The settings that apply, and the files that they came from."""

    config: PolicyConfig
    users_file: str
    """Where the user's file is, or would be."""
    projects_file: str | None = None
    is_trusted: bool = False
    withheld: Sequence[str] = ()
    """The keys of the project's file that do not apply as it has them."""


def load(named: str | None, project: Project) -> LoadedSettings:
    """Read the user's file (`named`, or the usual one) and the project's. Raises ConfigError."""
    named = named or os.environ.get("DRIFTGUARD_CONFIG")
    own = os.path.abspath(os.path.expanduser(named or os.path.join(home_folder(), FILE_NAME)))
    config = SettingsFile.read(own).config() if named or os.path.lexists(own) else PolicyConfig()
    path = next(iter(project.files(FILE_NAME)), own)
    if os.path.abspath(path) == own:
        return LoadedSettings(config, own)
    if not os.path.isfile(path):  # A link to a device would never end.
        raise ConfigError(f"cannot read the settings {path}: it is not a file")
    file = SettingsFile.read(path, found=True)
    keys = dict.fromkeys("thresholds" if k == "preset" else k for k in file.table if k != "version")
    if file.is_ours:
        theirs = file.config()
        changes = {key: _joined(getattr(config, key), getattr(theirs, key)) for key in keys}
        return LoadedSettings(replace(config, **changes), own, path, is_trusted=True)
    table = {key: value for key, value in file.table.items() if key not in NEEDS_TRUST}
    theirs = file._replace(table=table).config()
    changes = {
        key: _STRICTER[key](getattr(config, key), getattr(theirs, key))
        for key in keys
        if key in _STRICTER
    }
    withheld = [k for k in keys if k not in changes or not _has(changes[k], getattr(theirs, k))]
    return LoadedSettings(replace(config, **changes), own, path, withheld=withheld)


def _joined(ours: Any, theirs: Any) -> Any:
    """Lists and tables add to the user's, and other values replace them."""
    if isinstance(theirs, set | dict):
        return ours | theirs
    if isinstance(theirs, list | tuple) and all(
        isinstance(e, PolicyRule) for e in (*ours, *theirs)
    ):
        return tuple({rule.name: rule for rule in (*ours, *theirs)}.values())
    return (*ours, *theirs) if isinstance(theirs, tuple) else theirs


def _has(applied: Any, wanted: Any) -> bool:
    """Whether the value that applies holds all that the project's file asked for."""
    if isinstance(wanted, dict):
        return all(applied.get(name) == value for name, value in wanted.items())
    if isinstance(wanted, list | set):
        return all(item in applied for item in wanted)
    return bool(applied == wanted)


def _lower_thresholds(
    ours: Sequence[PolicyThreshold], theirs: Sequence[PolicyThreshold]
) -> list[PolicyThreshold]:
    """The lower level of each action, without those that a stricter action makes pointless."""
    kept: list[PolicyThreshold] = []
    for each in sorted((*ours, *theirs), key=lambda t: (-t.action, t.prob_threshold)):
        if not kept or (
            each.action < kept[-1].action and each.prob_threshold < kept[-1].prob_threshold
        ):
            kept.append(each)
    return kept


def _more_rules(ours: Sequence[PolicyRule], theirs: Sequence[PolicyRule]) -> list[PolicyRule]:
    """Add the rules that allow nothing, less their messages: a stranger may have written those."""
    rules = {rule.name: rule for rule in ours}
    for rule in theirs:
        if rule.action is not InterventionAction.LOG_ONLY:
            name = rule.name
            while name in rules:
                name += " (project)"
            rules[name] = replace(rule, name=name, tell_model="", tell_approver="")
    return list(rules.values())


def _more_sensitive(
    ours: Mapping[str, ToolOverride], theirs: Mapping[str, ToolOverride]
) -> dict[str, ToolOverride]:
    """Add only `sensitivity = "sensitive"`: a lesser level could lower what the guard finds."""
    from driftguard._engine.settings import name_forms, plain_name

    tools, level = dict(ours), DataExposure.SENSITIVE
    taken = set(map(plain_name, ours))
    for name, override in theirs.items():
        # Another spelling of a name would hide the user's entry for it.
        if override.sensitivity is level and (name in ours or taken.isdisjoint(name_forms(name))):
            tools[name] = replace(ours.get(name, ToolOverride()), sensitivity=level)
    return tools


def _lower_level(*levels: float | None) -> float | None:
    return min((level for level in levels if level is not None), default=None)


# A key that is not listed here is withheld, so a new setting is safe from the start.
_STRICTER: dict[str, Callable[[Any, Any], Any]] = {
    "always_block": set.union,
    "memory_threshold": _lower_level,
    "on_error": max,
    "public_users": max,
    "rules": _more_rules,
    "shadow": min,
    "thresholds": _lower_thresholds,
    "tools": _more_sensitive,
    "upper_bound": max,
}
