"""Gemini CLI. Its documentation offers a hook no way to ask."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import ClassVar

from driftguard_hook._host import Host, HostCall, Json, Moment, as_shown, content_text


class GeminiCli(Host):
    name, title = "gemini-cli", "Gemini CLI"
    events: ClassVar = {
        "BeforeAgent": Moment.PROMPT,
        "BeforeTool": Moment.CALL,
        "AfterTool": Moment.RESULT,
        "AfterAgent": Moment.TURN_END,
    }
    settings_files = (".gemini/settings.json",)
    instruction_files = ("GEMINI.md",)
    steering_tools = ("invoke_agent", "activate_skill", "complete_task", "exit_plan_mode")
    shells = ("run_shell_command",)
    project_variable = "GEMINI_PROJECT_DIR"
    after_install = "Restart Gemini CLI, and check with /hooks."
    unguarded = "commands that you run with `!`, and folders that you have not trusted in it"

    def calls(self, event: Json) -> list[HostCall]:
        (call,) = super().calls(event)
        match event.get("mcp_context"), call.tool, call.arguments:
            case {"server_name": str(server), "tool_name": str(tool)}, _, _:
                return [HostCall(f"mcp__{server}__{tool}", call.arguments)]
            case _, "run_shell_command", {"dir_path": str(folder), **arguments}:
                return [HostCall(call.tool, arguments, folder)]
            case _, "web_fetch", {"prompt": str(prompt)} if "url" not in call.arguments:
                urls = [url.rstrip(".,;)") for url in re.findall(r"(?i)https?://\S+", prompt)]
                return [HostCall(call.tool, {**call.arguments, "url": urls})]
        return [call]

    def output(self, event: Json) -> object:
        match response := event.get("tool_response"):
            case {"llmContent": {"inlineData": _}}:
                return ""
            case {"llmContent": str(text)}:
                inner = text.removeprefix("<untrusted_context>\n")
                return inner.removesuffix("\n</untrusted_context>").removeprefix("Output: ")
            case {"llmContent": content}:
                return content_text(content)
        return response

    def replies(self, event: Json) -> Iterator[tuple[str, str]]:
        if event.get("tool_name") != "ask_user" or event.get("mcp_context"):
            return
        try:
            answers = json.loads(str(self.output(event)))["answers"]
        except (ValueError, TypeError, KeyError):  # It was dismissed.
            return
        for number, question in enumerate(event["tool_input"].get("questions") or ()):
            if reply := answers.get(str(number)):
                yield as_shown(question, reply), reply

    def last_words(self, event: Json) -> tuple[str, str | None]:
        return str(event.get("prompt_response") or ""), None

    def deny(self, for_the_model: str, for_the_user: str) -> Json:
        return {"decision": "deny", "reason": for_the_model, "systemMessage": for_the_user}

    def entry(self, moment: Moment, command: str, seconds: int, shell: str) -> Json:
        return super().entry(moment, command, seconds * 1000, shell)

    def is_switched_off(self, settings: Json) -> bool:
        hooks = settings.get("hooksConfig")
        return isinstance(hooks, dict) and hooks.get("enabled") is False
