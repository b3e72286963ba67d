"""Codex. It takes "ask" for a failed hook, and runs the call."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, ClassVar

from driftguard_hook._host import Host, HostCall, Json, Moment, as_shown, deletion

_PATCH, _BEGIN = "apply_patch", "*** Begin Patch"
_HEADERS = ("*** Add File", "*** Update File", "*** Delete File", "*** Move to")


class Codex(Host):
    name, title = "codex", "Codex"
    events: ClassVar = {
        "UserPromptSubmit": Moment.PROMPT,
        "PreToolUse": Moment.CALL,
        "PostToolUse": Moment.RESULT,
        "Stop": Moment.TURN_END,
    }
    other_events = dict.fromkeys(["PermissionRequest"])
    settings_files = (".codex/hooks.json",)
    instruction_files = ("AGENTS.override.md", "AGENTS.md")
    steering_tools = (
        "spawn_agent",
        "send_input",
        "send_message",
        "followup_task",
        "resume_agent",
        "close_agent",
    )
    shells = ("Bash",)
    after_install = "Restart Codex, and trust the hook under /hooks: until then it does not run."
    unguarded = "its web search, and every call until you trust the hook under /hooks"

    def calls(self, event: Json) -> list[HostCall]:
        (call,) = super().calls(event)
        match call.tool, call.arguments:
            case "apply_patch", str(patch) | {"command": str(patch)} | {"input": str(patch)}:
                if changes := list(_changes(patch)):
                    return changes
                raise ValueError("the patch names no file")
            case "apply_patch", _:
                raise ValueError("the patch is not text")
            case "Bash", {"command": str(command)} if _BEGIN in command:
                return [call, *_changes(command)]
            case "write_stdin", {"chars": str(typed)} if typed.strip():
                return [HostCall("Bash", {"command": typed})]
        return [call]

    def replies(self, event: Json) -> Iterator[tuple[str, str]]:
        if event.get("tool_name") != "request_user_input":
            return
        response: Any = event.get("tool_response")
        try:
            answers = (json.loads(response) if isinstance(response, str) else response)["answers"]
        except (ValueError, TypeError, KeyError):  # It failed, or was cancelled.
            return
        for question in event["tool_input"].get("questions") or ():
            if reply := ", ".join(answers.get(question.get("id"), {}).get("answers", ())):
                yield as_shown(question, reply), reply


def _changes(patch: str) -> Iterator[HostCall]:
    """A patch as one call for each file, since each is judged by its own path."""
    sections: list[tuple[str, str, list[str]]] = []
    for line in patch.split("\n"):
        header, _, path = line.strip().partition(": ")
        if header in _HEADERS:
            sections.append((header, path.strip(), []))
        elif sections:
            sections[-1][2].append(line.removesuffix("\r"))
    for header, path, lines in sections:
        old, new = ("\n".join(line[1:] for line in lines if line[:1] == sign) for sign in "-+")
        if header == "*** Delete File":
            yield deletion("Bash", path)
        elif header == "*** Add File":
            yield HostCall(_PATCH, {"file_path": path, "content": new})
        else:
            yield HostCall(_PATCH, {"file_path": path, "old_string": old, "new_string": new})
