"""Loads plugins: the built-in ones, the installed ones, and any that the caller hands over."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterable, Set
from contextlib import suppress
from functools import cache
from inspect import iscoroutinefunction
from typing import Any

import pluggy

from driftguard._digest import digest
from driftguard._engine import declared
from driftguard._extract import sensitive, task, tools
from driftguard._extract.language import demands, requests
from driftguard._monitors import drift, hijack, memory
from driftguard_core import _hookspecs

GROUP = "driftguard"
# Monitors are asked in the opposite order.
BUILT_IN = {
    "tools": tools,
    "content": sensitive,
    "task": task,
    "messages": requests,
    "passages": demands,
    "memory": memory,
    "hijack": hijack,
    "drift": drift,
    "add_rule": declared,
}


class PluginError(Exception):
    """A plugin cannot be loaded, or does not fit the hooks."""


def own_name(registered: str) -> str:
    """A plugin's name, less the number that lets two of one name be registered."""
    return registered.partition("#")[0]


def plugin_manager(extra: Iterable[object] = ()) -> pluggy.PluginManager:
    """The built-in plugins, the installed ones, and `extra`."""
    extra = tuple(extra)
    return _build(extra) if extra else _shared()


def with_named(manager: pluggy.PluginManager, names: Collection[str]) -> pluggy.PluginManager:
    """A manager with the same plugins, and those that the settings name."""
    if not names:
        return manager
    joined = _build(())
    for name, plugin in manager.list_name_plugin():
        _register(joined, plugin, own_name(name))
    for name in sorted(names) if isinstance(names, Set) else names:
        _register(joined, _named(name), name)
    return joined


def hooks_without(manager: pluggy.PluginManager, names: Collection[str]) -> Any:
    """The manager's hooks, less those of the plugins with these names."""
    if not names:
        return manager.hook
    named = [(own_name(name), plugin) for name, plugin in manager.list_name_plugin()]
    known = sorted({name for name, _ in named})
    if unknown := set(names).difference(known):
        raise ValueError(
            f"disabled names {min(unknown)!r}, which is no plugin; choose from {', '.join(known)}"
        )
    left_out = [plugin for name, plugin in named if name in names]
    hooks = pluggy.HookRelay()
    for name in vars(manager.hook):
        setattr(hooks, name, manager.subset_hook_caller(name, left_out))
    return hooks


@cache
def _shared() -> pluggy.PluginManager:
    return _build(())


def _build(extra: tuple[object, ...]) -> pluggy.PluginManager:
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(_hookspecs)
    for name, built_in in BUILT_IN.items():
        manager.register(built_in, name)
    for name, plugin in _installed():
        _register(manager, plugin, name)
    for plugin in extra:
        _register(manager, plugin, getattr(plugin, "__name__", type(plugin).__name__))
    return manager


def _register(manager: pluggy.PluginManager, plugin: object, name: str) -> None:
    if manager.is_registered(plugin):
        return
    if isinstance(plugin, type):
        raise PluginError(f"the plugin {name!r} is a class; pass an instance of it")
    try:
        manager.register(plugin, f"{name}#{len(manager.get_plugins())}")
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        raise PluginError(f"the plugin {name!r} does not fit the hooks: {error}") from None
    for attribute in dir(plugin):
        if attribute.startswith(f"{GROUP}_") and callable(function := getattr(plugin, attribute)):
            if manager.parse_hookimpl_opts(plugin, attribute) is None:
                raise PluginError(
                    f"{attribute} of the plugin {name!r} would never be called; "
                    "mark it with @driftguard.hookimpl"
                )
            if iscoroutinefunction(function) and attribute != "driftguard_approve":
                raise PluginError(f"{attribute} of the plugin {name!r} must not be async")
    if not manager.get_hookcallers(plugin):
        raise PluginError(f"the plugin {name!r} has no hook; mark each with @driftguard.hookimpl")


@cache
def _installed() -> list[tuple[str, object]]:
    """DRIFTGUARD_PLUGINS, if set, lists the only entry points to load."""
    chosen = os.environ.get("DRIFTGUARD_PLUGINS")
    wanted = None if chosen is None else {name.strip() for name in chosen.split(",")} - {""}
    if wanted == set() or not (wanted or _may_have_entry_points()):
        return []
    from importlib.metadata import entry_points

    found = {point.name: point for point in entry_points(group=GROUP)}
    if missing := sorted((wanted or set()) - found.keys()):
        raise PluginError(f"DRIFTGUARD_PLUGINS names {', '.join(missing)}: not installed")
    plugins = []
    for name in sorted(wanted or found):
        try:
            plugin = found[name].load()
            plugins.append((name, plugin() if isinstance(plugin, type) else plugin))
        except Exception as error:
            raise PluginError(f"the plugin {name!r} failed to load: {error!r}") from error
    return plugins


@cache
def _named(name: str) -> object:
    """From "module" or "file.py", either perhaps followed by ":attribute"."""
    from importlib import import_module

    source, colon, attribute = name.rpartition(":")
    if not (colon and attribute.isidentifier()):
        source, attribute = name, ""
    try:
        module = _from_file(source) if source.endswith(".py") else import_module(source)
        plugin = getattr(module, attribute) if attribute else module
        return plugin() if isinstance(plugin, type) else plugin
    except Exception as error:
        raise PluginError(f"the plugin {name!r} failed to load: {error!r}") from error


@cache
def _from_file(path: str) -> object:
    from importlib.util import module_from_spec, spec_from_file_location

    spec = spec_from_file_location(f"{GROUP}_plugin_{digest(path)}", path)
    if spec is None or spec.loader is None:
        raise ImportError(path)
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _may_have_entry_points() -> bool:
    """A quick look, since importing importlib.metadata costs more than the rest of start-up."""
    if "importlib.metadata" in sys.modules:
        return True
    for folder in sys.path:
        if os.path.isfile(folder):
            return True
        with suppress(OSError):
            for name in os.listdir(folder or "."):
                if name.endswith((".dist-info", ".egg-info")):
                    path = os.path.join(folder, name, "entry_points.txt")
                    with suppress(OSError), open(path, "rb") as file:
                        if f"[{GROUP}]".encode() in file.read():
                            return True
    return False
