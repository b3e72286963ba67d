"""What the hook needs to know of a coding agent. Each host's module fills this in."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

from driftguard import Effect

Json = dict[str, Any]
_MEDIA = ("image", "audio")
_PATH_KEYS = ("file_path", "notebook_path", "path")


class Moment(Enum):
    """What an event stands for."""

    PROMPT = auto()
    CALL = auto()
    RESULT = auto()
    TURN_END = auto()


class FileArgument(NamedTuple):
    key: str
    path: str


class HostCall(NamedTuple):
    """A tool call that an event carries."""

    tool: str
    arguments: Any
    folder: str = ""
    """Where it runs, if the call itself says so."""
    known_as: str = ""
    """What the agent would call it, if it was translated."""

    def file_argument(self) -> FileArgument | None:
        """The argument that names a file, if this is one of the host's own tools."""
        if not isinstance(self.arguments, dict) or self.tool.lower().startswith("mcp"):
            return None
        for key in _PATH_KEYS:
            if isinstance(path := self.arguments.get(key), str) and path:
                return FileArgument(key, path)
        return None


class Host:
    """One coding agent. The defaults follow Claude Code's format, which the others build on."""

    name: str
    """As `--host` takes it."""
    title: str
    events: ClassVar[Mapping[str, Moment]]
    """The events that `install` adds the hook to."""
    other_events: ClassVar[Mapping[str, Moment | None]] = {}
    """The events that a user may add it to by hand. None marks one that it passes over."""
    settings_files: tuple[str, ...]
    """Below a project or the home folder. `install` writes to the first."""
    instruction_files: tuple[str, ...]
    steering_tools: tuple[str, ...]
    """Its tools that only steer the host itself. The calls that follow are judged one by one."""
    shells: tuple[str, ...]
    """Its tools that run the shell command in `command`."""
    project_variable = ""
    """The environment variable in which it names the project's folder."""
    after_install: str
    """What the user must do next."""
    unguarded: str
    """What the hook cannot see there, for `driftguard doctor`."""

    def session_id(self, event: Json) -> str:
        return text_in(event, "session_id")

    def project_folders(self, event: Json) -> list[str]:
        """Where the session began, if the host says so. `cwd` follows the agent."""
        return [folder] if (folder := os.environ.get(self.project_variable)) else []

    def own_folders(self, event: Json) -> list[str]:
        """Where it keeps plans and memories, if that is not in its usual folder."""
        return []

    def calls(self, event: Json) -> list[HostCall]:
        """The calls that an event carries. Raises ValueError if they cannot be read."""
        if "tool_input" not in event:
            raise ValueError("the event has no 'tool_input'")
        return [HostCall(text_in(event, "tool_name"), event["tool_input"])]

    def command_of(self, call: HostCall) -> str | None:
        """The shell command that a call runs, if any."""
        match call.arguments:
            case {"command": str(command)} if call.tool in self.shells:
                return command
        return None

    def effect_of(self, call: HostCall) -> Effect | None:
        """The effect of one of its own tools, where the name would mislead."""
        return Effect.READ if call.tool in self.steering_tools else None

    def output(self, event: Json) -> object:
        """What the model gets to read of a result."""
        return content_text(event.get("tool_response"))

    def replies(self, event: Json) -> Iterator[tuple[str, str]]:
        """Each question as it was shown and its reply, if the result is the user's own answer."""
        return iter(())

    def last_words(self, event: Json) -> tuple[str, str | None]:
        """What the agent last said to the user, and its id, as far as the event shows."""
        return str(event.get("last_assistant_message") or ""), None

    def ask(self, event: Json, reason: str) -> Json | None:
        """The answer that puts a call to the user. None if nobody would be asked."""
        return None

    def deny(self, for_the_model: str, for_the_user: str) -> Json:
        """The answer that refuses a call."""
        return {**permission("deny", for_the_model), "systemMessage": for_the_user}

    def carry_on(self, moment: Moment | None) -> Json | None:
        """The answer that stops nothing. It is silence: "allow" would skip the user's own rules."""
        return None

    def entry(self, moment: Moment, command: str, seconds: int, shell: str) -> Json:
        """What its settings hold for one event."""
        matcher = {"matcher": "*"} if moment in (Moment.CALL, Moment.RESULT) else {}
        return {**matcher, "hooks": [{"type": "command", "command": command, "timeout": seconds}]}

    def prepare(self, settings: Json) -> None:
        """Add what a settings file needs beside the entries."""

    def is_switched_off(self, settings: Json) -> bool:
        """Whether these settings keep every hook from running."""
        return False


def deletion(shell: str, path: str) -> HostCall:
    """A file's deletion as an `rm` command, which the guard weighs by the file that it names."""
    import shlex

    return HostCall(shell, {"command": shlex.join(["rm", "--", path])}, known_as=path)


def permission(decision: str, reason: str) -> Json:
    """An answer to a call, in Claude Code's format."""
    return {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": decision,
            "permissionDecisionReason": reason,
        }
    }


def text_in(event: Json, key: str) -> str:
    if not isinstance(value := event.get(key), str) or not value:
        raise ValueError(f"the event needs text in {key!r}")
    return value


def content_text(content: object) -> object:
    """The text of a list of content blocks. Anything else is kept whole."""
    match content:
        case None:
            return ""
        case [*blocks] if blocks and None not in (texts := list(map(_block_text, blocks))):
            return "\n".join(filter(None, texts))
    return content


def _block_text(block: object) -> str | None:
    match block:
        case {"text": str(text), **rest} if rest in ({}, {"type": "text"}):
            return text
        case {"type": kind, "source": _} | {"type": kind, "data": _} if kind in _MEDIA:
            return ""
    return None


def as_shown(question: object, reply: str) -> str:
    """A question of a dialog, with the descriptions of the options that the user chose."""
    if not isinstance(question, dict):
        return ""
    chosen = (
        str(option.get("description", ""))
        for option in question.get("options") or ()
        if isinstance(option, dict) and option.get("label") in (reply, *reply.split(", "))
    )
    return " ".join((*chosen, str(question.get("question", "")))).strip()
