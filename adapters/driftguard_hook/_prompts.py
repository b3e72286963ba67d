"""Tells what the person typed from what a host hands to the agent in their place."""

from __future__ import annotations

import re

from driftguard_hook._host import HostCall, Json
from driftguard_hook._notes import Note

# What follows one of these is not the user's. Its end cannot be found, since the text in it may
# hold a closing tag of its own.
_RELAYED = re.compile(
    r"<(?:task-notification|[a-z-]{1,30}-message(?<!command-message)|channel(?= source=)"
    r"|local-command-std(?:out|err)|bash-std(?:out|err)|subagent_notification|hook_prompt"
    r"|user_shell_command)[\s>]|--- Content from referenced files ---"
)
# A host puts these before or after what the user typed.
_CONTEXT = re.compile(r"<(system-reminder|ide_[a-z_]{1,30}|hook_context|session_context)>")
_OPENING_TAG = re.compile(r"\s*+<([a-z]++(?:[-_][a-z]++)*+)[\s>]")
_TYPED_TAGS = ("command-name", "command-message", "bash-input", "user_query")
_MAX_CONTEXTS = 10
_SCHEDULERS = ("CronCreate", "ScheduleWakeup")


def split_prompt(prompt: str) -> tuple[str, str]:
    """The user's own words, and the rest."""
    rest = ""
    if found := _RELAYED.search(prompt):
        prompt, rest = prompt[: found.start()], prompt[found.start() :]
        if prompt.rstrip().endswith(":") and "\n" not in prompt.strip():  # The host's lead-in.
            return "", prompt + rest
    for _ in range(_MAX_CONTEXTS):
        if not (found := _CONTEXT.search(prompt)):
            break
        closing = f"</{found[1]}>"
        start, end = found.start(), prompt.rfind(closing)
        end = end + len(closing) if end > start else len(prompt)
        prompt, rest = prompt[:start] + prompt[end:], f"{prompt[start:end]}\n{rest}"
    else:
        return "", prompt + rest
    tag = _OPENING_TAG.match(prompt)
    if tag and tag[1] not in _TYPED_TAGS and prompt.rstrip().endswith(f"</{tag[1]}>"):
        if not tag[1].isalpha() or tag[0].endswith(" "):  # People write plain tags, such as <task>.
            return "", prompt + rest
    return prompt.strip(), rest


def is_typed(event: Json) -> bool:
    """False if the event shows that a program sent the prompt, or the agent had scheduled it."""
    origin = event.get("origin") or event.get("source") or "user"
    kind = origin.get("kind") if isinstance(origin, dict) else origin
    if kind not in ("user", "human", "sdk") or event.get("agent_id"):
        return False
    return not _scheduled(str(event["prompt"])).read()


def note_schedule(call: HostCall) -> None:
    """Remember a prompt that the agent schedules, since it comes back looking like the user's."""
    match call.arguments:
        case {"prompt": str(prompt)} if call.tool in _SCHEDULERS:
            _scheduled(prompt).write(True)


def _scheduled(prompt: str) -> Note:
    return Note("scheduled", *prompt.split())
