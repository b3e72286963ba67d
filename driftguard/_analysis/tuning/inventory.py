"""How each of an agent's tools is understood."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from driftguard._engine.classifying import ClassifiedCall, classify_call
from driftguard._engine.pending import read_pending
from driftguard._engine.plugins import PluginError, plugin_manager
from driftguard._engine.settings import Settings
from driftguard._extract.inputs import read_tools
from driftguard._traces.run import calls_in
from driftguard_core import (
    DataExposure,
    Effect,
    InterventionAction,
    PolicyConfig,
    ToolCall,
    ToolQuery,
)

_LARGEST_SCHEMA_FILE = 20_000_000
_ENVELOPE_KEYS = ("jsonrpc", "id", "nextCursor", "_meta")
_SCHEMA_KEYS = frozenset("description parameters input_schema inputSchema".split())
_MESSAGE_KEYS = frozenset("role messages content arguments attributes".split())


@dataclass
class Tool:
    """What was seen of one tool."""

    name: str
    calls: int = 0
    effects: Counter[Effect] = field(default_factory=Counter)
    """By number of calls. A tool that was never called has its schema's, with 0."""
    exposure: DataExposure = DataExposure.NONE
    destination_arguments: set[str] = field(default_factory=set)
    guessed: bool = False
    runs_scripts: bool = False
    setting: str | None = None
    """The key in the settings that decides for this tool, if one does."""

    @property
    def basis(self) -> str:
        if self.setting:
            return self.setting
        return "guess" if self.guessed else "command" if self.runs_scripts else "recognised"


class Inventory:
    """Classifies the tools that runs call or offer, as the guard would."""

    def __init__(self, config: PolicyConfig) -> None:
        self._config = config
        self._settings_in = lru_cache(maxsize=16)(
            lambda workspace: Settings(
                replace(config, workspace=workspace, reviewer=None), plugin_manager()
            )
        )
        self._settings_in(config.workspace)  # Bad settings fail here, before anything is read.
        self._called: dict[str, Tool] = {}
        self._offered: dict[str, ToolQuery] = {}

    def add(self, run: Mapping[str, Any]) -> None:
        offered = {tool.name: tool for tool in read_tools(run.get("tools") or ())}
        self._offered |= offered
        workspace = self._config.workspace or run.get("workspace")
        for call in calls_in(run.get("messages", ())):
            name, arguments = call["function"]["name"], call["function"].get("arguments")
            tool = self._called.setdefault(name, Tool(name))
            tool.effects[self._read(tool, arguments, offered, workspace)] += 1
            tool.calls += 1

    def tools(self) -> list[Tool]:
        """Guesses first, then the busiest."""
        tools = list(self._called.values())
        for name in self._offered.keys() - self._called.keys():
            tools.append(tool := Tool(name))
            tool.effects[self._read(tool, {}, self._offered, None)] = 0
        return sorted(tools, key=lambda tool: (tool.basis != "guess", -tool.calls, tool.name))

    def classified(self, call: ToolCall, workspace: str | None) -> ClassifiedCall | None:
        pending = read_pending(call.name, call.arguments, self._offered, "")
        return classify_call(pending, self._settings_in(self._config.workspace or workspace)).call

    def _read(
        self, tool: Tool, arguments: object, offered: Mapping[str, ToolQuery], workspace: str | None
    ) -> Effect:
        pending = read_pending(tool.name, arguments, offered, "")
        settings = self._settings_in(workspace)
        call, faults = classify_call(pending, settings)
        if faults or call is None:
            raise PluginError("; ".join(faults))
        override, listed = settings.override(tool.name), settings.listed(tool.name)
        if override and override.effect:
            tool.setting = "tools"
        else:
            tool.guessed |= call.profile.guessed
        if listed is not None:
            tool.setting = "always_block" if listed is InterventionAction.BLOCK else "always_allow"
        tool.exposure = max(tool.exposure, call.parsed.exposure)
        tool.destination_arguments.update(call.profile.destination_arguments)
        tool.runs_scripts |= call.parsed.is_script
        return call.parsed.effect


def schemas_in(path: str) -> list[Any] | None:
    """A JSON list of tool schemas, or MCP's answer to `tools/list`. None for anything else."""
    if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_SCHEMA_FILE:
        return None
    try:
        with open(path, "rb") as file:
            found = json.loads(file.read())
    except (OSError, RecursionError, ValueError):
        return None  # The readers of logs say what is wrong with it.
    for key in ("result", "tools"):
        if isinstance(found, dict) and found.keys() <= {*_ENVELOPE_KEYS, key}:
            found = found.get(key, found)
    return found if isinstance(found, list) and found and all(map(_is_schema, found)) else None


def _is_schema(entry: object) -> bool:
    entry = entry.get("function", entry) if isinstance(entry, dict) else None
    if not isinstance(entry, dict) or "name" not in entry or not _MESSAGE_KEYS.isdisjoint(entry):
        return False
    return len(entry) == 1 or not _SCHEMA_KEYS.isdisjoint(entry)
