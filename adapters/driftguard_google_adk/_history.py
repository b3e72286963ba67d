"""Translates an ADK session's events, and its agents' instructions and tools."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from google.adk.agents import InvocationContext, LlmAgent
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.events import Event
from google.adk.events._rewind_events import get_active_events
from google.adk.tools.base_tool import BaseTool
from google.genai import types

from driftguard.adapting import Conversation, Ran, Said, Speaker, is_refusal

REJECTED = {"error": "This tool call is rejected."}
"""ADK's own result for a call that a person did not confirm."""
_QUESTIONS = ("adk_request_confirmation", "adk_request_credential")


def history_of(invocation: InvocationContext, conversation: Conversation) -> Iterator[Said | Ran]:
    """The history, from the events: a model's request shows other agents' words as the user's."""
    calls: dict[str | None, types.FunctionCall] = {}
    users: set[str] = set()
    agent = getattr(invocation.agent, "name", None)
    for event in get_active_events(list(invocation.session.events)):
        if summary := event.actions.compaction:
            yield Said(text_of(summary.compacted_content), Speaker.INSIDE, event.id)
            continue
        calls.update((call.id, call) for call in event.get_function_calls())
        yield from _results(event, calls, conversation)
        speech = event.input_transcription or event.output_transcription
        if not (text := text_of(event.content) or (speech and speech.text)):
            continue
        if event.author != "user":
            if event.author != agent:
                yield Said(text, Speaker.INSIDE, event.id)
            yield Said(text, Speaker.AGENT, event.id)
        elif not event.node_info.path:
            users.add(text)
            yield Said(text, Speaker.OUTSIDE, event.id)
        elif text not in users:  # What a workflow or another agent gave this one to do.
            yield Said(text, Speaker.INSIDE, event.id)


def _results(
    event: Event, calls: dict[str | None, types.FunctionCall], conversation: Conversation
) -> Iterator[Ran]:
    for part in (event.content and event.content.parts) or ():
        if part.code_execution_result:
            yield Ran(f"code {event.id}", part.code_execution_result.output)
    for result in event.get_function_responses():
        if result.name in _QUESTIONS or result.response == REJECTED or is_held(event, result.id):
            continue
        call_id, output = conversation.call_id(result.id or event.id), output_of(result.response)
        if call := calls.get(result.id):
            yield Ran(call_id, output, call.name, call.args)
        # The application's is the later result of a long-running call, which has had one already.
        if call is None or event.author == "user":
            yield Ran(f"later {call_id}", output)


def is_held(holder: Any, call_id: str | None) -> bool:
    """Whether an event or a context says that the call waits for a person, and will run again."""
    actions = holder.actions
    return call_id in {*actions.requested_tool_confirmations, *actions.requested_auth_configs}


def output_of(response: Any) -> object:
    """A result, without the dictionary that ADK wants around it."""
    if isinstance(response, dict) and len(response) == 1:
        if "result" in response or is_refusal(response.get("error")):
            return next(iter(response.values()))
    return response


def text_of(content: object) -> str:
    if isinstance(content, types.Content):
        return "\n".join(
            part.text for part in content.parts or () if part.text and not part.thought
        )
    return content if isinstance(content, str) else ""


async def instructions_of(invocation: InvocationContext) -> str:
    """The agent's instructions as written: ADK fills them in with state, which agents write."""
    agent, context = invocation.agent, ReadonlyContext(invocation)
    if not isinstance(agent, LlmAgent):
        return ""
    texts = [text_of(agent.static_instruction), (await agent.canonical_instruction(context))[0]]
    if isinstance(root := agent.root_agent, LlmAgent) and root.global_instruction:
        texts.insert(0, (await root.canonical_global_instruction(context))[0])
    return "\n\n".join(filter(None, texts))


def schema_of(tool: BaseTool) -> dict[str, Any]:
    declared = tool._get_declaration() or types.FunctionDeclaration()
    parameters = declared.parameters_json_schema
    if parameters is None and declared.parameters:
        parameters = declared.parameters.json_schema.model_dump(
            mode="json", by_alias=True, exclude_none=True
        )
    hints = getattr(getattr(tool, "raw_mcp_tool", None), "annotations", None)
    return {
        "name": tool.name,
        "description": tool.description,
        "parameters": parameters or {},
        "annotations": hints.model_dump(by_alias=True, exclude_none=True) if hints else {},
    }
