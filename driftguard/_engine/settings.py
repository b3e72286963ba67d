"""A checked copy of a `PolicyConfig`, with what follows from it worked out once."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import fields
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import pluggy

from driftguard._digest import digest
from driftguard._engine.plugins import BUILT_IN, hooks_without, with_named
from driftguard._extract.addresses import as_destinations
from driftguard._extract.text import fold
from driftguard._model.file import load_model
from driftguard_core import InterventionAction, Monitor, PolicyConfig, ReviewerConfig, ToolOverride

if TYPE_CHECKING:
    from driftguard._policy.rulebook import Rulebook

_NAMESPACE_ENDS = ("__", ".", ":", "/")
_DEFAULT_REVIEW = ReviewerConfig()
# A later setting joins a key only when it is used, so that stored sessions keep their answers.
_ADDED_SETTINGS = frozenset(
    ("disabled", "rules", "trusted_sites", "trusted_folders", "plugins", "reviewer")
)
# These change no verdict, so the service and the agents that share its store may differ in them.
_NOT_IN_THE_KEY = frozenset(("approval_callback", "inbox", "approval_timeout"))


class Settings:
    def __init__(
        self,
        config: PolicyConfig,
        plugins: pluggy.PluginManager,
        reviewer: object = None,
        has_inbox: Callable[[], bool] | None = None,
    ) -> None:
        """`reviewer` takes the place of any that the config names."""
        if not isinstance(config, PolicyConfig):
            raise TypeError(f"config must be a PolicyConfig, not {config!r}")
        config.validate()
        self.config = copy.copy(config)
        for field in fields(config):
            if isinstance(value := getattr(config, field.name), list | set | dict):
                setattr(self.config, field.name, value.copy())
        self.key = _key_of(config)
        """The same in every process that has the same settings."""
        self.plugins = plugins
        self.hooks = hooks_without(with_named(plugins, config.plugins), config.disabled)
        self._given_reviewer = reviewer
        self.reviewer: Callable[[str], object] | None = None
        self.review = config.reviewer or _DEFAULT_REVIEW
        if reviewer is not None or config.reviewer:
            from driftguard._review.reviewers import as_function, configured

            self.reviewer = configured(self.review) if reviewer is None else as_function(reviewer)
        self._has_inbox = has_inbox
        self.trusted = _address_keys(config.trusted_destinations)
        self.trusted_sites = _address_keys(config.trusted_sites)
        self.has_trusted_sources = bool(config.trusted_sites or config.trusted_folders) or any(
            override.trusted for override in config.tools.values()
        )
        self.rules: Rulebook | None = None
        if config.rules:
            from driftguard._policy import rulebook

            self.rules = rulebook.Rulebook(config.rules)
        self._blocked = frozenset(map(plain_name, config.always_block)) - {""}
        self._overrides = {plain_name(name): override for name, override in config.tools.items()}
        self.model = load_model(config.model).version
        offered = self.hooks.driftguard_monitors(config=self.config)
        self.monitors = _distinct(m for group in reversed(offered) for m in group)
        self.listeners: list[Any] = [m for m in self.monitors if hasattr(m, "hear")]

    @property
    def uses_inbox(self) -> bool:
        return self._has_inbox is not None and self._has_inbox()

    @property
    def keeps_text(self) -> bool:
        """Whether a reviewer or an approver needs excerpts."""
        return self.reviewer is not None or self.uses_inbox

    def following(self, config: PolicyConfig) -> Settings:
        """These, or new ones if `config` has changed since they were made."""
        if self.config == config:
            return self
        return Settings(config, self.plugins, self._given_reviewer, self._has_inbox)

    def listed(self, name: str) -> InterventionAction | None:
        """BLOCK for a tool on `always_block`, and LOG_ONLY for one on `always_allow`."""
        if not self._blocked.isdisjoint(name_forms(name)):
            return InterventionAction.BLOCK
        return InterventionAction.LOG_ONLY if name in self.config.always_allow else None

    def override(self, name: str) -> ToolOverride | None:
        """How the settings correct a tool."""
        forms = name_forms(name) if self._overrides else ()
        return next(filter(None, map(self._overrides.get, forms)), None)


def _key_of(config: PolicyConfig) -> int:
    """Never 0, which marks a verdict as void."""
    described = [
        _in_order(value)
        for field in fields(config)
        if field.name not in _NOT_IN_THE_KEY
        and ((value := getattr(config, field.name)) or field.name not in _ADDED_SETTINGS)
    ]
    return digest(repr(described)) or 1


def _address_keys(places: Iterable[str]) -> frozenset[int]:
    found = (as_destinations(fold(place).removeprefix("*.")) for place in places)
    return frozenset(address.key for addresses in found for address in addresses)


def _distinct(offered: Iterable[Monitor]) -> list[Monitor]:
    """A monitor may take a built-in one's place by taking its name, but no other's."""
    monitors: dict[str, Monitor] = {}
    replaceable = set(BUILT_IN)
    for monitor in offered:
        name = getattr(monitor, "name", None)
        if not isinstance(name, str) or not callable(getattr(monitor, "read", None)):
            raise TypeError(f"the monitor {monitor!r} needs a `name` and a `read(step)` method")
        if name in monitors:
            if name not in replaceable:
                raise ValueError(f"the monitor {monitor!r} has the name of another: {name!r}")
            replaceable.remove(name)
        monitors[name] = monitor
    return list(monitors.values())


def _in_order(value: object) -> object:
    if isinstance(value, Mapping):
        return sorted(value.items())
    return sorted(value) if isinstance(value, Set) else value


def name_forms(name: str) -> tuple[str, ...]:
    """A name whole, and without each kind of namespace."""
    return _cached_forms(name) if len(name) < 256 else _cached_forms.__wrapped__(name)


@lru_cache(maxsize=2048)
def _cached_forms(name: str) -> tuple[str, ...]:
    forms = (name, *(name.rpartition(end)[2] for end in _NAMESPACE_ENDS))
    return tuple(dict.fromkeys(map(plain_name, forms)))


def plain_name(name: str) -> str:
    """A name without its casing and punctuation."""
    return "".join(filter(str.isalnum, fold(name).lower()))
