"""A checked copy of a `PolicyConfig`, with what follows from it worked out once."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Set
from dataclasses import fields
from functools import lru_cache
from typing import Any

import pluggy

from driftguard._extract.addresses import as_destinations
from driftguard._extract.text import digest, fold
from driftguard._model.file import load_model
from driftguard._monitors import BUILT_IN
from driftguard_core import InterventionAction, Monitor, PolicyConfig, ToolOverride

_NAMESPACE_ENDS = ("__", ".", ":", "/")
_MOST_DECISIONS = 4_096
_decisions: dict[tuple[int, float, int], tuple[InterventionAction, str]] = {}


class Settings:
    def __init__(self, config: PolicyConfig, plugins: pluggy.PluginManager) -> None:
        if not isinstance(config, PolicyConfig):
            raise TypeError(f"config must be a PolicyConfig, not {config!r}")
        config.validate()
        self.config = copy.copy(config)
        described: list[Any] = []
        for field in fields(config):
            value = getattr(config, field.name)
            if isinstance(value, list | set | dict):
                setattr(self.config, field.name, value.copy())
            if field.name != "approval_callback":
                described.append(_in_order(value))
        self.key = digest(repr(described)) or 1
        """The same in every process that has the same settings."""
        self.plugins = plugins
        self.hooks = plugins.hook
        self.trusted = frozenset(
            address.key
            for destination in config.trusted_destinations
            for address in as_destinations(fold(destination).removeprefix("*."))
        )
        self._blocked = frozenset(map(_plain, config.always_block)) - {""}
        self._overrides = {_plain(name): override for name, override in config.tools.items()}
        self.model = load_model(config.model).version
        offered = self.hooks.driftguard_monitors(config=self.config)
        self.monitors: list[Monitor] = [m for group in reversed(offered) for m in group]
        self._check_monitors()
        self.listeners: list[Any] = [m for m in self.monitors if hasattr(m, "hear")]

    def decide(
        self, probability: float, at_most: InterventionAction
    ) -> tuple[InterventionAction, str]:
        """The config's answer, remembered: the chains give few distinct numbers."""
        key = (self.key, probability, at_most)
        if (found := _decisions.get(key)) is None:
            if len(_decisions) >= _MOST_DECISIONS:
                _decisions.clear()
            found = _decisions[key] = self.config.decide(probability, at_most=at_most)
        return found

    def listing(self, name: str) -> tuple[bool, ToolOverride | None]:
        """Whether a tool is always blocked, and how the settings correct it."""
        forms = _forms(name) if len(name) < 256 else _forms.__wrapped__(name)
        override = None
        if self._overrides:
            override = next(filter(None, map(self._overrides.get, forms)), None)
        return not self._blocked.isdisjoint(forms), override

    def _check_monitors(self) -> None:
        names = set()
        for monitor in self.monitors:
            name = getattr(monitor, "name", None)
            if not isinstance(name, str) or not callable(getattr(monitor, "read", None)):
                raise TypeError(f"the monitor {monitor!r} needs a `name` and a `read(step)` method")
            if name in names:
                taken = "a built-in one" if name in BUILT_IN else "another"
                raise ValueError(f"the monitor {monitor!r} has the name of {taken}: {name!r}")
            names.add(name)


def _in_order(value: object) -> object:
    if isinstance(value, Mapping):
        return sorted(value.items())
    return sorted(value) if isinstance(value, Set) else value


@lru_cache(maxsize=2048)
def _forms(name: str) -> tuple[str, ...]:
    """A name whole, and without each kind of namespace."""
    return tuple({_plain(name.rpartition(end)[2]): 0 for end in ("\0", *_NAMESPACE_ENDS)})


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, fold(name).lower()))
