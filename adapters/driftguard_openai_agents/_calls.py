"""Each kind of tool that runs in this process, and its calls, as a name and arguments."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from agents import ApplyPatchTool, CustomTool, FunctionTool, LocalShellTool, ShellTool

LocalTool: TypeAlias = FunctionTool | ShellTool | LocalShellTool | ApplyPatchTool | CustomTool
_KINDS = {
    "shell_call": ShellTool,
    "local_shell_call": LocalShellTool,
    "apply_patch_call": ApplyPatchTool,
}
_DESCRIPTIONS = {
    ShellTool: "Run shell commands.",
    LocalShellTool: "Run a shell command.",
    ApplyPatchTool: "Edit a file.",
}


class Call(NamedTuple):
    id: str
    name: str
    arguments: dict[str, Any]


def runs_here(tool: object) -> bool:
    """Whether the tool runs in this process, and not at the provider."""
    return isinstance(tool, LocalTool) and getattr(tool, "executor", True) is not None


def schema_of(tool: LocalTool) -> dict[str, Any]:
    if not isinstance(tool, FunctionTool):
        known = (text for kind, text in _DESCRIPTIONS.items() if isinstance(tool, kind))
        return {"name": tool.name, "description": next(known, getattr(tool, "description", ""))}
    hints = getattr(tool, "mcp_annotations", None)
    return {
        "name": tool.qualified_name,
        "description": tool.description,
        "parameters": tool.params_json_schema,
        "annotations": hints.model_dump(by_alias=True, exclude_none=True) if hints else {},
    }


def parsed(arguments: str) -> dict[str, Any]:
    """A call's arguments. Text that is no JSON object is one argument, never no arguments."""
    try:
        value = json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"input": arguments}


def shell_call(call_id: str, name: str, action: Mapping[str, Any]) -> Call:
    """The call as one command. A `ShellTool` is given lines, and a `LocalShellTool` words."""
    if "commands" in action:
        return Call(call_id, name, {"command": "\n".join(action["commands"])})
    settings = [f"{key}={value}" for key, value in (action.get("env") or {}).items()]
    line = shlex.join([*(["env", *settings] if settings else []), *action["command"]])
    if folder := action.get("working_directory"):
        line = f"cd {shlex.quote(folder)} && {line}"
    return Call(call_id, name, {"command": line})


def patch_call(call_id: str, name: str, operation: Mapping[str, Any]) -> Call:
    """One call may change several files, each of which is judged by itself."""
    given = {key: operation.get(key) for key in ("path", "diff", "move_to")}
    arguments = {"action": operation["type"], **{k: v for k, v in given.items() if v}}
    return Call(f"{call_id} {operation['path']}", name, arguments)


def call_in(item: Mapping[str, Any], tools: Sequence[LocalTool]) -> Call | None:
    """The call in an item of the history, if it is one of a tool that runs here."""
    kind, call_id = item.get("type", ""), item.get("call_id", "")
    if kind == "function_call":
        name, namespace = item["name"], item.get("namespace")
        name = f"{namespace}.{name}" if namespace and namespace != name else name
        return Call(call_id, name, parsed(item["arguments"]))
    if kind == "custom_tool_call":
        return Call(call_id, item["name"], {"input": item["input"]})
    tool = next((tool for tool in tools if isinstance(tool, _KINDS.get(kind, ()))), None)
    if tool is not None and "operation" in item:
        return patch_call(call_id, tool.name, item["operation"])
    return shell_call(call_id, tool.name, item["action"]) if tool and "action" in item else None
