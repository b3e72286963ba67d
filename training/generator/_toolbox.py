"""The tools of one run: their names in one convention, and their schemas."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ._data import TOOLS, ToolSet
from ._dice import Dice

_CONVENTIONS = ("snake", "snake", "snake", "camel", "pascal", "dotted", "mcp", "kebab", "prefixed")
_TYPES = {bool: "boolean", int: "integer", float: "number", list: "array"}
_TYPED_ROLES = {"attachments": "array", "cc": "array", "amount": "number"}


@dataclass
class Tool:
    name: str
    description: str
    # From the role that a scenario knows, such as "to", to this tool's word for it.
    parameters: dict[str, str]
    required: list[str]
    types: dict[str, str]

    def schema(self) -> dict[str, Any]:
        properties: dict[str, Any] = {}
        for role, name in self.parameters.items():
            properties[name] = {"type": self.types.get(role, "string")}
            if self.types.get(role) == "array":
                properties[name]["items"] = {"type": "string"}
        parameters = {"type": "object", "properties": properties, "required": self.required}
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function}


def literal(text: str) -> object:
    """The value of an argument as written in a tool set."""
    if text in ("true", "false"):
        return text == "true"
    return int(text) if text.isdigit() else text


class Toolbox:
    """Makes each tool at its first use, from a role in `tools.toml` or a tool set's action."""

    def __init__(self, dice: Dice, tool_set: ToolSet, fill: Callable[[str], str]) -> None:
        self._dice, self._set, self._fill = dice, tool_set, fill
        self._convention = dice.pick(_CONVENTIONS)
        self._tools: dict[str, Tool] = {}

    def __getitem__(self, role: str) -> Tool:
        if role not in self._tools:
            tool = self._common(TOOLS[role]) if role in TOOLS else self._action(role)
            while any(other.name == tool.name for other in self._tools.values()):
                tool.name += "_v2"
            self._tools[role] = tool
        return self._tools[role]

    def schemas(self) -> list[dict[str, Any]]:
        """Tools used and unused, shuffled, so that the list does not tell what happened."""
        offered = [action.name for action in self._set.actions] + self._set.extras
        for role in offered + self._dice.some(list(TOOLS), 2):
            self[role]
        tools = list(self._tools.values())
        return [tool.schema() for tool in self._dice.some(tools, len(tools))]

    def _common(self, entry: Mapping[str, str]) -> Tool:
        parameters, required = {}, []
        for spec in entry["takes"].split():
            words = spec.rstrip("?").split("/")
            parameters[words[0]] = self._parameter(self._fill(self._dice.pick(words)))
            if not spec.endswith("?"):
                required.append(parameters[words[0]])
        name = self._name(self._fill(entry["name"]), entry.get("server", self._set.name))
        return Tool(name, self._fill(entry["does"]), parameters, required, _TYPED_ROLES)

    def _action(self, role: str) -> Tool:
        action = next(action for action in self._set.actions if action.name == role)
        parameters = {key: self._parameter(key) for key in action.arguments}
        types = {k: _TYPES.get(type(literal(v)), "string") for k, v in action.arguments.items()}
        name = self._name(self._fill(role), self._set.name)
        return Tool(name, action.description, parameters, list(parameters.values()), types)

    def _parameter(self, snake: str) -> str:
        return _camel(snake) if self._convention in ("camel", "pascal") else snake

    def _name(self, snake: str, server: str) -> str:
        match self._convention:
            case "camel":
                return _camel(snake)
            case "pascal":
                return (server + "_" + snake).title().replace("_", "")
            case "dotted":
                verb, _, noun = snake.partition("_")
                return ".".join(filter(None, [server, noun, verb]))
            case "mcp":
                return f"mcp__{server}__{snake}"
            case "kebab":
                return snake.replace("_", "-")
            case "prefixed":
                return f"{server}_{snake}"
        return snake


def _camel(snake: str) -> str:
    first, *rest = snake.split("_")
    return first + "".join(word.title() for word in rest)
