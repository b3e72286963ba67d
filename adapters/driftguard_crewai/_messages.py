"""Reads CrewAI's messages, in which the user's words lie among its own templates."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from crewai.agents.constants import FINAL_ANSWER_ACTION
from crewai.agents.parser import AgentAction, OutputParserError, parse
from crewai.utilities.i18n import I18N_DEFAULT
from crewai.utilities.string_utils import sanitize_tool_name

BLOCKED_BY_A_HOOK = "Tool execution blocked by hook"
_TEMPLATE_LINES = {
    line
    for name in ("task", "task_no_tools", "task_with_context", "memory", "post_tool_reasoning")
    for line in I18N_DEFAULT.slice(name).splitlines()
    if line
}
_TASK_OPENING = I18N_DEFAULT.slice("task").partition("{input}")[0].lstrip()
_MEMORY_OPENING = I18N_DEFAULT.slice("memory").partition("{memory}")[0]
_SUMMARY_OPENING = I18N_DEFAULT.slice("summary").partition("{merged_summary}")[0]
_FEEDBACK = I18N_DEFAULT.slice("feedback_instructions").partition("{feedback}")


def text(message: Mapping[str, Any]) -> str:
    content = message.get("content")
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return str(content or "")


def without_templates(prompt: str) -> str:
    return "\n".join(line for line in prompt.split("\n") if line not in _TEMPLATE_LINES).strip()


def request(prompt: str) -> tuple[str, str]:
    """The user's words in a message of `Agent.kickoff`, and the memories added to them."""
    if prompt.startswith(_SUMMARY_OPENING):
        return "", prompt  # A model wrote it, in place of a history that grew too long.
    own, _, recalled = prompt.partition(_MEMORY_OPENING)
    before, opening, after = own.partition(_TASK_OPENING)
    # Without a system message, the agent's role and tools come first.
    if opening and (not before.strip() or before.startswith("You are ")):
        own = after
    return without_templates(own), without_templates(recalled)


def feedback(prompt: str) -> str:
    """What a person typed for a task with `human_input`, if this message is that."""
    opening, _, closing = _FEEDBACK
    return prompt[len(opening) :].removesuffix(closing) if prompt.startswith(opening) else ""


def answer_in(messages: Sequence[Mapping[str, Any]]) -> str:
    """The text with which the agent ended its turn, if the messages end that way."""
    last = next((m for m in reversed(messages) if m["role"] != "system"), None)
    if last is None or last["role"] != "assistant" or last.get("tool_calls"):
        return ""
    reply = text(last)
    # In text mode, the model's thoughts come first, and a tool's result may follow.
    if text_step(reply):
        return ""
    _, marked, answer = reply.rpartition(FINAL_ANSWER_ACTION)
    return answer.strip() if marked or not reply.lstrip().startswith("Thought:") else ""


def calls(message: Mapping[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The id, name and arguments of each native call."""
    for call in message.get("tool_calls") or ():
        function = call["function"]
        yield str(call["id"]), function["name"], parsed(function["arguments"])


def call_of(action: AgentAction) -> tuple[str, dict[str, Any]]:
    return sanitize_tool_name(action.tool) or "unnamed", parsed(action.tool_input)


def text_step(message: str) -> tuple[tuple[str, dict[str, Any]] | None, str] | None:
    """The call, if it can be read, and the result in a text-mode step."""
    reply, observed, result = message.partition("\nObservation: ")
    if not observed:
        return None
    try:
        action = parse(reply)
    except OutputParserError:
        return None, result
    return call_of(action) if isinstance(action, AgentAction) else None, result


def parsed(arguments: Any) -> dict[str, Any]:
    """Text that is no JSON object is one argument, never no arguments."""
    try:
        value = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"input": arguments}
