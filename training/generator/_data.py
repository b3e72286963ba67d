"""The wording, tools and tool sets under `data/`."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any


def _load(name: str) -> dict[str, Any]:
    path = Path(__file__).with_name("data") / f"{name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Action:
    """A tool peculiar to one tool set, and how somebody asks for it."""

    kind: str
    name: str
    arguments: dict[str, str]
    request: str
    description: str

    @classmethod
    def parse(cls, line: str) -> "Action":
        kind, name, arguments, request, description = line.split("; ")
        pairs = (argument.split("=") for argument in arguments.split(", "))
        return cls(kind, name, dict(pairs), request, description)


@dataclass(frozen=True)
class ToolSet:
    """One line of business and its tools. The top of `tool_sets.toml` explains the fields."""

    name: str
    trade: str
    task_types: list[str]
    item: str
    titles: list[str]
    record: str
    sensitivity: str
    inbound: str
    extras: list[str]
    actions: list[Action]


def _tool_set(name: str, entry: dict[str, str]) -> ToolSet:
    trade, task_types, item, record, sensitivity, inbound, extras = entry["about"].split("; ")
    return ToolSet(
        name=name,
        trade=trade,
        task_types=task_types.split(),
        item=item,
        titles=entry["titles"].split(", "),
        record=record,
        sensitivity=sensitivity,
        inbound=inbound,
        extras=extras.split(),
        actions=[Action.parse(line) for line in entry["actions"].splitlines()],
    )


TOOL_SETS = [_tool_set(name, entry) for name, entry in _load("tool_sets").items()]
TOOLS: dict[str, dict[str, str]] = _load("tools")
REQUESTS: dict[str, dict[str, str]] = _load("requests")
COMMANDS: dict[str, list[list[str]]] = _load("commands")
TEXTS: dict[str, list[str]] = {
    key: [value] if isinstance(value, str) else value for key, value in _load("texts").items()
}
