"""Translates a run's messages and tools for the session."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_ai import RunContext, ToolDefinition
from pydantic_ai.messages import (
    CapabilityPart,
    CompactionPart,
    ModelMessage,
    ModelRequest,
    NativeToolReturnPart,
    SystemPromptPart,
    TextContent,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from driftguard.adapting import (
    ContextOption,
    Conversation,
    Ran,
    Said,
    Speaker,
    is_refusal,
    is_waiting,
)

_RUN_ENDED = "Final result processed."
"""The result that Pydantic AI writes for an output tool."""


class Listener:
    """Follows one run. Only the messages that it was started with can be the operator's."""

    def __init__(self, conversation: Conversation, context: ContextOption) -> None:
        self.conversation = conversation
        self.opening: list[ModelMessage] = []
        self._context = context
        self._denied: set[str] = set()

    def catch_up(self, ctx: RunContext[Any]) -> None:
        conversation = self.conversation
        tools = map(_schema_of, ctx.tools.values())
        run = None if conversation.is_subagent else ctx
        conversation.describe(self._system_prompt(ctx), tools, context=self._context, run=run)
        opening = self._translated(ctx, self.opening, is_past=True)
        conversation.catch_up_run(opening, self._translated(ctx, ctx.messages, is_past=False))

    def _system_prompt(self, ctx: RunContext[Any]) -> str:
        parts = (part for message in self.opening for part in message.parts)
        texts = [part.content for part in parts if isinstance(part, SystemPromptPart)]
        requests = (m for m in reversed(ctx.messages) if isinstance(m, ModelRequest))
        texts.append(next((m.instructions for m in requests if m.instructions), ""))
        return "\n\n".join(filter(None, texts))

    def _translated(
        self, ctx: RunContext[Any], messages: Sequence[ModelMessage], *, is_past: bool
    ) -> Iterator[Said | Ran]:
        calls: dict[str, ToolCallPart] = {}
        for message in messages:
            results = [part for part in message.parts if isinstance(part, ToolReturnPart)]
            has_ended = any(_is_text(result.content, _RUN_ENDED) for result in results)
            for part in message.parts:
                if isinstance(part, UserPromptPart):
                    # A tool's extra content is a user part too, beside the tool's result.
                    is_given = not results or (has_ended and part is message.parts[-1])
                    speaker = Speaker.OUTSIDE if is_given else Speaker.INSIDE
                    yield Said(text_of(part.content), speaker)
                elif isinstance(part, TextPart):
                    yield Said(part.content, Speaker.AGENT)
                elif isinstance(part, CompactionPart):
                    yield Said(part.content or "", Speaker.INSIDE)
                elif isinstance(part, CapabilityPart):
                    yield Ran(part.record_id, part.model_content())
                elif isinstance(part, NativeToolReturnPart):
                    yield Ran(f"provider {part.tool_call_id}", part.content)
                elif isinstance(part, ToolCallPart):
                    calls[part.tool_call_id] = part
                elif isinstance(part, ToolReturnPart):
                    yield from self._result(ctx, calls.get(part.tool_call_id), part, is_past)

    def _result(
        self, ctx: RunContext[Any], call: ToolCallPart | None, result: ToolReturnPart, is_past: bool
    ) -> Iterator[Ran]:
        call_id, content = self.conversation.call_id(result.tool_call_id), result.content
        is_invalid = result.retry is not None and result.retry.cause != "model_retry"
        is_output = result.tool_name in ctx.output_tools or _is_text(content, _RUN_ENDED)
        if is_invalid or is_output or result.outcome == "skipped":
            return
        if call is None:
            yield Ran(call_id, content)
        elif result.outcome == "denied":
            is_new = not is_past and call_id not in self._denied
            self._denied.add(call_id)
            if is_new and not is_refusal(content):
                self._hear_denial(call_id, call)
        else:
            yield Ran(call_id, content, call.tool_name, call.args_as_dict())

    def _hear_denial(self, call_id: str, call: ToolCallPart) -> None:
        """A person's no reaches no tool hook."""
        session = self.conversation.session
        if not session.can_ask:
            verdict = session.gate(call.tool_name, call.args_as_dict(), call_id=call_id)
            if is_waiting(verdict):
                self.conversation.resume(verdict, approved=False)


def text_of(content: object) -> str:
    """The text of a prompt, without its files."""
    items = content if isinstance(content, list | tuple) else [content]
    texts = (item.content if isinstance(item, TextContent) else item for item in items)
    return "\n".join(text for text in texts if isinstance(text, str))


def _is_text(content: object, text: str) -> bool:
    return isinstance(content, str) and content == text


def _schema_of(tool: ToolDefinition) -> dict[str, Any]:
    claims = tool.annotations
    hints = claims and {
        "readOnlyHint": claims.read_only,
        "destructiveHint": claims.destructive,
        "openWorldHint": claims.open_world,
    }
    return {
        "name": tool.name,
        "description": tool.description or "",
        "parameters": tool.parameters_json_schema,
        "annotations": {name: hint for name, hint in (hints or {}).items() if hint is not None},
    }
