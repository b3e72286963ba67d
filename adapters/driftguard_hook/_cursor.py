"""Cursor. It also runs the hooks in Claude Code's settings, with events of its own."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import ClassVar

from driftguard_hook._host import Host, HostCall, Json, Moment, content_text, deletion, text_in

_SHELL = ("beforeShellExecution", "afterShellExecution")
_OUTPUTS = ("tool_output", "error_message", "output", "result_json", "content")


class Cursor(Host):
    name, title = "cursor", "Cursor"
    events: ClassVar = {
        "beforeSubmitPrompt": Moment.PROMPT,
        "preToolUse": Moment.CALL,
        "postToolUse": Moment.RESULT,
        "postToolUseFailure": Moment.RESULT,
        "afterAgentResponse": Moment.TURN_END,
    }
    other_events: ClassVar = {
        "beforeShellExecution": Moment.CALL,
        "beforeMCPExecution": Moment.CALL,
        "beforeReadFile": Moment.CALL,
        "afterShellExecution": Moment.RESULT,
        "afterMCPExecution": Moment.RESULT,
    }
    settings_files = (".cursor/hooks.json",)
    instruction_files = ("AGENTS.md", ".cursorrules")
    steering_tools = ("Task",)
    shells = ("Shell",)
    project_variable = "CURSOR_PROJECT_DIR"
    after_install = "Restart Cursor, and check under Settings, Hooks."
    unguarded = "Tab completions, and the content of attached files"

    def session_id(self, event: Json) -> str:
        return text_in(event, "conversation_id" if "conversation_id" in event else "session_id")

    def project_folders(self, event: Json) -> list[str]:
        roots = event.get("workspace_roots")
        roots = [root for root in roots if isinstance(root, str)] if isinstance(roots, list) else []
        # On Windows they are written /c:/work.
        return [re.sub(r"^/(?=\w:)", "", root) for root in roots] or super().project_folders(event)

    def calls(self, event: Json) -> list[HostCall]:
        kind = event["hook_event_name"]
        if kind in _SHELL:
            return [HostCall("Shell", {"command": text_in(event, "command")})]
        if kind == "beforeReadFile":
            return [HostCall("Read", {"file_path": text_in(event, "file_path")})]
        ((tool, arguments, *_),) = super().calls(event)
        match tool, _decoded(arguments):
            case "Shell", {"command": command, **rest}:
                folder = rest.get("working_directory") or rest.get("cwd") or ""
                return [HostCall(tool, {"command": command}, str(folder))]
            case "Delete", {"file_path": str(path)} | {"path": str(path)}:
                return [deletion("Shell", path)]
        return [HostCall(tool, _decoded(arguments))]

    def output(self, event: Json) -> object:
        match output := _decoded(next((event[key] for key in _OUTPUTS if key in event), None)):
            case {"exitCode": _, **streams}:
                return "\n".join(map(str, streams.values()))
            case {"content": [*blocks], **rest} if rest.keys() <= {"isError"}:
                return content_text(blocks)
        return content_text(output)

    def last_words(self, event: Json) -> tuple[str, str | None]:
        return str(event.get("text") or ""), None

    def ask(self, event: Json, reason: str) -> Json | None:
        # On preToolUse, "ask" lets the call run.
        asks = event["hook_event_name"] in ("beforeShellExecution", "beforeMCPExecution")
        return {"permission": "ask", "user_message": reason} if asks else None

    def deny(self, for_the_model: str, for_the_user: str) -> Json:
        # Its command line gives the model `user_message` alone, so that needs the advice too.
        message = f"{for_the_user}\n{for_the_model}"
        return {"permission": "deny", "user_message": message, "agent_message": for_the_model}

    def carry_on(self, moment: Moment | None) -> Json | None:
        """An explicit answer, since Cursor takes silence for a failure."""
        if moment is Moment.CALL:
            return {"permission": "allow"}
        return {"continue": True} if moment is Moment.PROMPT else {}

    def entry(self, moment: Moment, command: str, seconds: int, shell: str) -> Json:
        closed = {"failClosed": True} if moment is Moment.CALL else {}
        return {"command": command, "timeout": seconds, **closed}

    def prepare(self, settings: Json) -> None:
        settings.setdefault("version", 1)


def _decoded(value: object) -> object:
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
