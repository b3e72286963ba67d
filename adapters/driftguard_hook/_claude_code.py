"""Claude Code."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import ClassVar

from driftguard import Effect
from driftguard_hook._host import Host, HostCall, Json, Moment, as_shown, content_text, permission
from driftguard_hook._transcript import last_answer

# In the other modes, "ask" is answered without the user.
_MODES_THAT_ASK = (None, "default", "acceptEdits", "plan", "auto")
_QUESTION = "AskUserQuestion"


class ClaudeCode(Host):
    name, title = "claude-code", "Claude Code"
    events: ClassVar = {
        "UserPromptSubmit": Moment.PROMPT,
        "PreToolUse": Moment.CALL,
        "PostToolUse": Moment.RESULT,
        "PostToolUseFailure": Moment.RESULT,
        "Stop": Moment.TURN_END,
    }
    other_events = dict.fromkeys(("PermissionRequest", "PermissionDenied", "PostToolBatch"))
    settings_files = (".claude/settings.local.json", ".claude/settings.json")
    instruction_files = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")
    steering_tools = (
        *("Agent", "Task", "Workflow", "Skill", "SlashCommand", "TeamCreate", "TeamDelete"),
        *("CronCreate", "CronDelete", "ScheduleWakeup", "EnterWorktree", "ExitWorktree"),
        *("PushNotification", "ProposeGoal", "ProposeSkills", "RefreshMcpTools", "ReportFindings"),
    )
    shells = ("Bash", "Monitor", "PowerShell")
    project_variable = "CLAUDE_PROJECT_DIR"
    after_install = "Restart Claude Code, and check with /hooks."
    unguarded = "commands that you run with `!`, and the content of files attached with `@`"

    def own_folders(self, event: Json) -> list[str]:
        if not (folder := os.environ.get("CLAUDE_CONFIG_DIR")):
            return []
        project = os.path.dirname(str(event.get("transcript_path")))
        return [os.path.join(folder, "plans"), os.path.join(project, "memory")]

    def calls(self, event: Json) -> list[HostCall]:
        match event:
            case {"hook_event_name": "PreToolUse", "tool_input": {"answers": given}} if given:
                if event.get("tool_name") == _QUESTION:
                    raise ValueError("the question comes with answers; leave them to the user")
        return super().calls(event)

    def effect_of(self, call: HostCall) -> Effect | None:
        match call.tool, call.arguments:
            case "ExitWorktree", {"discard_changes": True}:
                return Effect.DESTROY
            case "Monitor", {"ws": _} if "command" not in call.arguments:
                return Effect.FETCH
            case "Agent", {"isolation": "remote"}:
                return Effect.SEND
            case "SendMessage", {"to": str(name)} if re.fullmatch(r"[\w*-]+", name):
                return Effect.READ  # To one of its own agents. Other sessions have an address.
        return super().effect_of(call)

    def output(self, event: Json) -> object:
        match response := event.get("tool_response", event.get("error")):
            case {"type": "image", "file": {"base64": _}}:
                return ""
            case {"type": "text", "file": {"content": str(text)}}:
                return text
            case {"stdout": str(output), "stderr": str(errors), "interrupted": _}:
                return f"{output}\n{errors}".strip()
            case {"result": str(text), "url": _, "codeText": _}:
                return text
            case {"filePath": _, "structuredPatch": _}:
                return ""  # The agent's own edit, and a copy of the file that it is not shown.
            case {"agentId": _, "prompt": _, **rest} if event.get("tool_name") in ("Agent", "Task"):
                return content_text(rest.get("content"))  # The prompt is the agent's own.
        return content_text(response)

    def replies(self, event: Json) -> Iterator[tuple[str, str]]:
        response = event.get("tool_response")
        if event.get("tool_name") != _QUESTION or not isinstance(response, dict):
            return
        if response.get("afkTimeoutMs") is not None:  # The dialog closed by itself.
            return
        answers, notes = response.get("answers") or {}, response.get("annotations") or {}
        for question in response.get("questions") or ():
            key = question.get("question")
            note = notes.get(key) or {}
            if (reply := answers.get(key)) and not note.get("unanswered"):
                reply = ", ".join(reply) if isinstance(reply, list) else str(reply)
                yield as_shown(question, reply), f"{reply}\n{note.get('notes') or ''}".strip()
        if typed := response.get("response"):
            yield "", str(typed)

    def last_words(self, event: Json) -> tuple[str, str | None]:
        # Older installs have no Stop entry, and an interrupted turn has no Stop event.
        if event["hook_event_name"] == "UserPromptSubmit":
            return last_answer(event.get("transcript_path"))
        return super().last_words(event)

    def ask(self, event: Json, reason: str) -> Json | None:
        asks = event.get("permission_mode") in _MODES_THAT_ASK
        return permission("ask", reason) if asks else None

    def entry(self, moment: Moment, command: str, seconds: int, shell: str) -> Json:
        entry = super().entry(moment, command, seconds, shell)
        if shell == "powershell":  # Or it would use Git Bash, where that is installed.
            entry["hooks"][0]["shell"] = shell
        return entry

    def is_switched_off(self, settings: Json) -> bool:
        return settings.get("disableAllHooks") is True
