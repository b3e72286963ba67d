"""Reads driftguard.toml."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from driftguard._files import parse_toml
from driftguard_core import InterventionAction, PolicyConfig, PolicyThreshold, ToolOverride

FILE_NAME = "driftguard.toml"
VERSION = 1
_LEVELS = ("warn", "pause", "block")
_LISTS = {
    "always_block": set,
    "always_allow": set,
    "trusted_destinations": tuple,
    "disabled": tuple,
}
_PATHS = ("model", "workspace")
_SWITCHES = [field.name for field in fields(PolicyConfig) if isinstance(field.default, bool)]


class ConfigError(ValueError):
    """A settings file cannot be used."""


def load_config(path: str | os.PathLike[str] | None = None) -> PolicyConfig:
    """The settings in `path`, else in $DRIFTGUARD_CONFIG, else in ./driftguard.toml, else defaults.

    Raises a ValueError that names the file and the fault.
    """
    if path is None:
        path = os.environ.get("DRIFTGUARD_CONFIG") or None
    if path is None:
        if not os.path.lexists(FILE_NAME):
            return PolicyConfig()
        path = FILE_NAME
    path = os.path.expanduser(path)
    try:
        with open(path, "rb") as file:
            table = parse_toml(file.read())
        return _config(table, os.path.dirname(os.path.abspath(path)))
    except OSError as error:
        raise ConfigError(f"cannot read the settings {path}: {error.strerror}") from None
    except (ValueError, TypeError) as error:
        raise ConfigError(f"{path}: {error}") from None


def _config(table: dict[str, Any], folder: str) -> PolicyConfig:
    if (version := table.pop("version", VERSION)) != VERSION:
        raise ValueError(f"it has format version {version!r}, and this release reads {VERSION}")
    _check_keys(table, _top_level_keys(), "")
    preset = PolicyConfig.preset(_text("preset", table.pop("preset", "default")).lower())
    settings = {key: _setting(key, value, folder) for key, value in table.items()}
    settings["thresholds"] = _thresholds(table.get("thresholds", {}), preset.thresholds)
    return PolicyConfig(**settings)


def _top_level_keys() -> list[str]:
    names = (field.name for field in fields(PolicyConfig))
    return ["preset", "version", *(name for name in names if name != "approval_callback")]


def _setting(key: str, value: Any, folder: str) -> Any:
    if key in _LISTS:
        if not isinstance(value, list):
            raise ValueError(f'{key} must be a list, such as ["a", "b"], not {value!r}')
        return _LISTS[key](_text(f"each entry of {key}", entry) for entry in value)
    if key in _PATHS:
        return os.path.normpath(os.path.join(folder, os.path.expanduser(_text(key, value))))
    if key in _SWITCHES and not isinstance(value, bool):
        raise ValueError(f"{key} must be true or false, with no quotes, not {value!r}")
    if key == "tools":
        return {name: _override(name, entry) for name, entry in _table(key, value).items()}
    if key == "memory_threshold" and value is False:  # TOML has no null.
        return None
    return _text(key, value).lower() if key in ("on_error", "task_type") else value


def _thresholds(given: object, preset: list[PolicyThreshold]) -> list[PolicyThreshold]:
    table = _table("thresholds", given)
    _check_keys(table, _LEVELS, "thresholds")
    levels = {entry.action.name.lower(): entry.prob_threshold for entry in preset} | table
    thresholds: list[PolicyThreshold] = []
    for name in reversed(_LEVELS):
        if levels[name] is False:
            continue
        try:
            threshold = PolicyThreshold(levels[name], InterventionAction[name.upper()])
        except ValueError as error:
            raise ValueError(f"thresholds.{name}: {error}") from None
        if thresholds and threshold.prob_threshold > thresholds[-1].prob_threshold:
            if name not in table:  # A stricter action that was set lower has taken its place.
                continue
            above = thresholds[-1].action.name.lower()
            raise ValueError(
                f"thresholds.{name} ({levels[name]}) is above thresholds.{above} "
                f"({levels[above]}); raise {above} too, or set it to false"
            )
        thresholds.append(threshold)
    return [*thresholds, PolicyThreshold(0.0, InterventionAction.LOG_ONLY)]


def _override(name: str, entry: object) -> ToolOverride:
    where = f"tools.{name}"
    table = _table(where, entry)
    for key, value in table.items():
        if isinstance(value, dict):
            raise ValueError(f'a tool name with a dot needs quotes: [tools."{name}.{key}"]')
    _check_keys(table, [field.name for field in fields(ToolOverride)], where)
    try:
        given: dict[str, Any] = {key: _text(key, value) for key, value in table.items()}
        return ToolOverride(**given)
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None


def _table(name: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{name} must be a table, written [{name}], not {value!r}")
    return value


def _text(name: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{name} must be text that is not empty, not {value!r}")
    return value.strip()


def _check_keys(table: dict[str, Any], known: Collection[str], section: str) -> None:
    for key in table:
        if key in known:
            continue
        from difflib import get_close_matches

        if section and key in _top_level_keys():
            advice = "move it above the first [table]"
        elif not section and key in _LEVELS:
            advice = "it belongs under [thresholds]"
        elif close := get_close_matches(key.lower(), known, n=1):
            advice = f"did you mean {close[0]!r}?"
        else:
            advice = f"the keys are {', '.join(sorted(known))}"
        raise ValueError(f"unknown key {key!r}{f' in [{section}]' if section else ''}; {advice}")
