"""Reads driftguard.toml."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import fields, replace
from typing import Any, NamedTuple

from driftguard._files import parse_toml
from driftguard_core import (
    InterventionAction,
    PolicyConfig,
    PolicyRule,
    PolicyThreshold,
    ReviewerConfig,
    ToolOverride,
)

FILE_NAME = "driftguard.toml"
VERSION = 1
MORE = "more"
NEEDS_TRUST = ("plugins", "reviewer")
"""The keys that run code or send text away, which a file that was merely found may not set."""
_WITHHELD = (
    "DriftGuard: %s sets %s, which is ignored: the file was only found here, and is not trusted "
    "as it is now. Read it, then run `driftguard trust` on it, or name it in DRIFTGUARD_CONFIG."
)
_LEVELS = ("warn", "pause", "block")
_LISTS = {
    "always_block": set,
    "always_allow": set,
    "trusted_destinations": tuple,
    "disabled": tuple,
    "trusted_sites": tuple,
    "trusted_folders": tuple,
    "plugins": tuple,
}
_PATHS = ("model", "workspace")
_SWITCHES = [field.name for field in fields(PolicyConfig) if isinstance(field.default, bool)]


class ConfigError(ValueError):
    """A settings file cannot be used."""


class SettingsFile(NamedTuple):
    """A settings file, and on whose word it is read."""

    path: str
    content: bytes
    table: dict[str, Any]
    was_named: bool
    """The user chose it: by an argument, `--config` or DRIFTGUARD_CONFIG."""

    @classmethod
    def read(cls, path: str | os.PathLike[str], *, found: bool = False) -> SettingsFile:
        """`found` says that nobody named it, so it may have come with a stranger's repository."""
        path = os.path.expanduser(path)
        try:
            with open(path, "rb") as file:
                content = file.read()
            return cls(path, content, _with_more(parse_toml(content)), not found)
        except OSError as error:
            raise ConfigError(f"cannot read the settings {path}: {error.strerror}") from None
        except ValueError as error:
            raise ConfigError(f"{path}: {error}") from None

    @classmethod
    def find(cls, path: str | os.PathLike[str] | None = None) -> SettingsFile | None:
        """`path`, else the file that DRIFTGUARD_CONFIG names, else any ./driftguard.toml."""
        if path is None:
            path = os.environ.get("DRIFTGUARD_CONFIG") or None
        if path is not None:
            return cls.read(path)
        return cls.read(FILE_NAME, found=True) if os.path.lexists(FILE_NAME) else None

    @property
    def is_ours(self) -> bool:
        """Whether the user named it, or has trusted it as it is now."""
        if self.was_named:
            return True
        from driftguard._api.trust import is_trusted

        return is_trusted(self.path, self.content)

    def config(self) -> PolicyConfig:
        """Its settings. If it is not ours, those in `NEEDS_TRUST` are left out, with a warning."""
        table = dict(self.table)
        if (withheld := [key for key in NEEDS_TRUST if table.get(key)]) and not self.is_ours:
            import logging

            table = {key: value for key, value in table.items() if key not in withheld}
            logging.getLogger("driftguard").warning(_WITHHELD, self.path, " and ".join(withheld))
        try:
            return _config(table, os.path.dirname(os.path.abspath(self.path)))
        except (ValueError, TypeError) as error:
            raise ConfigError(f"{self.path}: {error}") from None


def load_config(path: str | os.PathLike[str] | None = None) -> PolicyConfig:
    """The settings in `path`, else in $DRIFTGUARD_CONFIG, else in ./driftguard.toml, else defaults.

    The last of those files may name plugins or a reviewer only after `driftguard trust`. Raises a
    ValueError that names the file and the fault.
    """
    file = SettingsFile.find(path)
    return file.config() if file else PolicyConfig()


def _with_more(table: dict[str, Any]) -> dict[str, Any]:
    """Merge the [[more]] tables in. They let a file be added to, since no key may come twice."""
    additions = table.pop(MORE, [])
    if not isinstance(additions, list) or not all(isinstance(each, dict) for each in additions):
        raise ValueError(f"{MORE} must be a list of tables: start each with [[{MORE}]]")
    for addition in additions:
        table = _joined(table, addition)
    return table


def _joined(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _joined(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return old + [item for item in new if item not in old]
    return new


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
        entries = (_text(f"each entry of {key}", entry) for entry in value)
        return _LISTS[key](_plugin(e, folder) if key == "plugins" else e for e in entries)
    if key == "rules":
        return _rules(value)
    if key == "reviewer":
        return _reviewer(_table(key, value), folder)
    if key in _PATHS:
        return os.path.normpath(os.path.join(folder, os.path.expanduser(_text(key, value))))
    if key in _SWITCHES or key == "inbox":
        return _switch(key, value)
    if key == "tools":
        return {name: _override(name, entry) for name, entry in _table(key, value).items()}
    if key == "memory_threshold" and value is False:  # TOML has no null.
        return None
    return _text(key, value).lower() if key in ("on_error", "task_type") else value


def _plugin(name: str, folder: str) -> str:
    is_a_file = name.endswith(".py") or ".py:" in name
    return os.path.normpath(os.path.join(folder, os.path.expanduser(name))) if is_a_file else name


def _reviewer(table: dict[str, Any], folder: str) -> ReviewerConfig:
    if "key" in table or "api_key" in table:
        raise ValueError("[reviewer] holds no key: name its environment variable in key_variable")
    _check_keys(table, [field.name for field in fields(ReviewerConfig)], "reviewer")
    try:
        if isinstance(command := table.get("command", ()), str):
            import shlex

            command = shlex.split(command)
        reviewer = ReviewerConfig(**table | {"command": command})
    except (ValueError, TypeError) as error:
        raise ValueError(f"[reviewer]: {error}") from None
    # The hook runs in strangers' folders, where a relative path would name their program.
    words = (
        os.path.join(folder, w) if w.startswith(("./", "../")) else w for w in reviewer.command
    )
    return replace(reviewer, command=tuple(words))


def _rules(given: object) -> list[PolicyRule]:
    from driftguard._policy.examples import examples_of
    from driftguard._policy.rulebook import Rulebook

    if not isinstance(given, list) or not all(isinstance(entry, dict) for entry in given):
        raise ValueError("rules must be a list of tables: start each with [[rules]]")
    rules = []
    for number, table in enumerate(given, 1):
        try:
            _check_keys(table, [field.name for field in fields(PolicyRule)], "[rules]")
            if missing := [key for key in ("name", "when", "action") if key not in table]:
                raise ValueError(f"it needs {' and '.join(missing)}")
            _switch("enforce", table.get("enforce", False))
            rules.append(PolicyRule(**table))
            examples_of(rules[-1])
        except (ValueError, TypeError) as error:
            where = f"the rule {table['name']!r}" if table.get("name") else f"rule {number}"
            raise ValueError(f"{where}: {error}") from None
    Rulebook(rules)  # A bad condition fails here, where the file can be named.
    return rules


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
        return ToolOverride(**{key: _tool_setting(key, value) for key, value in table.items()})
    except (ValueError, TypeError) as error:
        raise ValueError(f"{where}: {error}") from None


def _tool_setting(key: str, value: Any) -> Any:
    if key == "trusted":
        return _switch(key, value)
    if key == "unit":
        return 0.01 if value == "cents" else value
    if key == "destination" and isinstance(value, list):
        return [_text(f"each entry of {key}", entry) for entry in value]
    return _text(key, value)


def _switch(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{name} must be true or false, with no quotes, not {value!r}")
    return value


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
