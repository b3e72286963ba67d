"""Reads CrewAI's messages, in which the user's words lie among its own templates."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from crewai.agents.constants import FINAL_ANSWER_ACTION
from crewai.agents.parser import AgentAction, OutputParserError, parse
from crewai.utilities.i18n import I18N_DEFAULT
from crewai.utilities.string_utils import sanitize_tool_name

from driftguard.adapting import Ran, Said, Speaker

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


class Call(NamedTuple):
    name: str
    arguments: dict[str, Any]


def text(message: Mapping[str, Any]) -> str:
    content = message.get("content")
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return str(content or "")


def without_templates(prompt: str) -> str:
    return "\n".join(line for line in prompt.split("\n") if line not in _TEMPLATE_LINES).strip()


def _request(prompt: str) -> tuple[str, str]:
    """The user's words in a message of `Agent.kickoff`, and the memories added to them."""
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


def answer(reply: str) -> str:
    """What of a reply the user is shown. In text mode, the model's thoughts come first."""
    _, marked, final = reply.rpartition(FINAL_ANSWER_ACTION)
    is_step = reply.lstrip().startswith(("Thought:", "Action:"))
    return final.strip() if marked or not is_step else ""


def history(messages: Sequence[Mapping[str, Any]], *, replay_steps: bool) -> Iterator[Said | Ran]:
    """An agent's history. Text mode's steps have no ids, so are calls only with `replay_steps`."""
    made: dict[str, Call] = {}
    for position, message in enumerate(messages):
        content, role = text(message), message["role"]
        made.update(calls(message))
        if role == "user":
            own, recalled = _request(content)
            if content.startswith(_SUMMARY_OPENING):
                yield Said(content, Speaker.INSIDE)
            elif own:
                yield Said(own, Speaker.OUTSIDE)
            if recalled:
                yield Ran("memory", recalled)
        elif role == "tool":
            call_id = str(message.get("tool_call_id"))
            yield _ran(call_id, content, made.get(call_id))
        elif role == "assistant" and (step := _text_step(content)):
            yield _ran(f"step {position}", step[1], step[0] if replay_steps else None)
        elif role == "assistant" and not message.get("tool_calls"):
            yield Said(answer(content), Speaker.AGENT)


def _ran(call_id: str, result: str, call: Call | None) -> Ran:
    if call is None or result.startswith(BLOCKED_BY_A_HOOK):
        return Ran(call_id, result)
    return Ran(call_id, result, *call)


def calls(message: Mapping[str, Any]) -> Iterator[tuple[str, Call]]:
    """Each native call in a message, with its id."""
    for call in message.get("tool_calls") or ():
        function = call["function"]
        yield str(call["id"]), Call(function["name"], _parsed(function["arguments"]))


def call_of(action: AgentAction) -> Call:
    return Call(sanitize_tool_name(action.tool) or "unnamed", _parsed(action.tool_input))


def _text_step(message: str) -> tuple[Call | None, str] | None:
    """The call, if it can be read, and the result in a text-mode step."""
    reply, observed, result = message.partition("\nObservation: ")
    if not observed:
        return None
    try:
        action = parse(reply)
    except OutputParserError:
        return None, result
    return call_of(action) if isinstance(action, AgentAction) else None, result


def _parsed(arguments: Any) -> dict[str, Any]:
    """Text that is no JSON object is one argument, never no arguments."""
    try:
        value = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"input": arguments}
