"""The hosts, and which of them sent an event."""

from __future__ import annotations

from driftguard_hook._claude_code import ClaudeCode
from driftguard_hook._codex import Codex
from driftguard_hook._cursor import Cursor
from driftguard_hook._gemini_cli import GeminiCli
from driftguard_hook._host import Host, Json, Moment, text_in

HOSTS = {host.name: host for host in (ClaudeCode(), Codex(), GeminiCli(), Cursor())}
ALIASES = {"claude": "claude-code", "gemini": "gemini-cli"}
_KEYS_OF_A_CALL = ("tool", "command", "function_call")


def recognise(event: Json, installed_for: str | None) -> tuple[Host, Moment | None]:
    """The host that sent an event, and what the event stands for.

    Raises ValueError for an unknown event that carries a call, since silence would allow it.
    """
    kind = text_in(event, "hook_event_name")
    # Codex's events have the names of Claude Code's.
    is_codex = "turn_id" in event or event.get("tool_name") == "apply_patch"
    likeliest = HOSTS["codex" if is_codex else installed_for or "claude-code"]
    for host in (likeliest, *HOSTS.values()):
        if kind in host.events or kind in host.other_events:
            return host, host.events.get(kind) or host.other_events[kind]
    if any(key.lower().startswith(_KEYS_OF_A_CALL) for key in event):
        raise ValueError(f"the event {kind!r} carries a tool call, and this release cannot read it")
    return likeliest, None
