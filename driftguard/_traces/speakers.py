"""Knows the text that programs put in the user's role, by the words that open it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from driftguard._traces.events import Event, Relayed, Said, Shown

# Output, other agents' reports, and summaries that replace what was read.
_UNTRUSTED = (
    *("<local-command-std", "<bash-std", "<task-notification>", "<teammate-message", "<channel "),
    *("<user_shell_command>", "<subagent_notification>", "<state_snapshot>"),
    *("<tool_response>", "<tool_result>", "<function_results>"),
    "Here is a summary of the conversation to date:",  # LangChain
    "You are in the middle of a conversation that has been summarized.",  # Deep Agents
    "Summary of the conversation so far:",  # LangMem
    "This session is being continued from a previous conversation",  # Claude Code
    "Another language model started to solve this problem",  # Codex
)
# The program's own notes to the model.
_NOTES = ("<session_context>", "# AGENTS.md instructions")
# A reminder holds for a moment, and nothing marks the end of its bans.
_REMINDER = "<system-reminder>"
# The parts that follow one of these in a message are not the user's either.
_DIVIDERS = (
    "--- Content from referenced files ---",  # Gemini CLI
    "For context: below is a transcript",  # Google ADK
)
_OLD_ADK_DIVIDER = "For context:"
_OPENINGS = _UNTRUSTED + _NOTES + _DIVIDERS + (_REMINDER, _OLD_ADK_DIVIDER)


def attributed(parts: Iterable[Event]) -> Iterator[Event]:
    """The parts of one message, where those that a program wrote lose their authority."""
    divided = False
    for part in parts:
        if not isinstance(part, Said) or not (divided or part.text.lstrip().startswith(_OPENINGS)):
            yield part
            continue
        text = part.text.strip()
        divided = divided or text.startswith(_DIVIDERS) or text == _OLD_ADK_DIVIDER
        if divided or text.startswith(_UNTRUSTED):
            yield from untrusted([part])
        elif part.role == "user" and text.startswith(_NOTES):
            yield Relayed(part.text)
        elif part.role != "user" or not text.startswith(_REMINDER):
            yield part


def untrusted(events: Iterable[Event]) -> Iterator[Event]:
    """Read a message from elsewhere as untrusted text, of which only the bans count."""
    for event in events:
        if isinstance(event, Said) and event.role != "assistant":
            yield from (Shown(event.text), Relayed(event.text))
        else:
            yield event


def delegated(events: Iterable[Event], call: str | None = None) -> Iterator[Event]:
    """Read a sub-agent's events. Only the bans of its prompts count, and it proposes nothing.

    `call` is the id of the call that runs it, if that is known.
    """
    for event in events:
        if not isinstance(event, Said):
            yield event
        elif event.role == "user":
            yield Relayed(event.text, call)
