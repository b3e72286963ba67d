"""The capability that gates an agent's tools and output functions."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from pydantic_ai import (
    AgentRunResult,
    ApprovalRequired,
    CallToolsNode,
    DeferredToolRequests,
    ModelRequestNode,
    ModelRetry,
    RunContext,
    ToolDefinition,
    ToolDenied,
    ToolReturn,
    UserPromptNode,
)
from pydantic_ai.capabilities import (
    AbstractCapability,
    AgentNode,
    CapabilityOrdering,
    WrapOutputProcessHandler,
    WrapToolExecuteHandler,
)
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ModelRequest, ToolCallPart, UserPromptPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.output import OutputContext
from pydantic_core import to_json, to_jsonable_python

from driftguard import DriftAssessment, Guard, current_session
from driftguard.adapting import (
    ContextOption,
    Conversation,
    check_options,
    describe_pause,
    is_waiting,
    off_loop,
)
from driftguard_pydantic_ai._history import Listener, text_of


class DriftGuardCapability(AbstractCapability[Any]):
    """Gates every tool and output function of an agent.

    A PAUSE goes to the guard's approver, or else becomes one of the `approvals` of a
    `DeferredToolRequests`. `context` says whom a run is for: a dictionary, or a function of the
    run's `RunContext`.
    """

    id = "driftguard"
    _listener: Listener

    def __init__(self, guard: Guard | None = None, *, context: ContextOption = None) -> None:
        check_options(guard, context)
        self._guard, self._context = guard, context

    @classmethod
    def combine(cls, capabilities: Sequence[AbstractCapability[Any]]) -> AbstractCapability[Any]:
        return capabilities[-1]  # A run's own replaces the agent's, so each call is gated once.

    @classmethod
    def get_serialization_name(cls) -> None:
        return None  # An agent spec cannot hold a Guard.

    def get_ordering(self) -> CapabilityOrdering:
        # Nearest to the tool, so that another capability's retry is gated again.
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        def listener() -> Listener:
            session = current_session() or (self._guard or Guard.default()).session(
                ctx.conversation_id
            )
            return Listener(Conversation(session), self._context)

        of_run = copy.copy(self)
        of_run._listener = await off_loop(listener)
        return of_run

    async def before_node_run(
        self, ctx: RunContext[Any], *, node: AgentNode[Any]
    ) -> AgentNode[Any]:
        if not (self._listener.opening or isinstance(node, UserPromptNode)):
            opening = self._listener.opening = list(ctx.messages)
            if isinstance(node, ModelRequestNode):
                opening.append(node.request)
            elif isinstance(node, CallToolsNode) and node.user_prompt:  # It came with answers.
                opening.append(ModelRequest([UserPromptPart(node.user_prompt)]))
        return node

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        native = request_context.model_request_parameters.native_tools
        if kinds := sorted({tool.kind for tool in native} - {"tool_search"}):
            warnings.warn(
                f"DriftGuard cannot guard the tools that the provider runs: {', '.join(kinds)}. "
                "Use ones that run here, as in WebSearch(native=False, local='duckduckgo'), "
                "MCP(url, native=False) or a function tool.",
                stacklevel=1,
            )
        await off_loop(self._listener.catch_up, ctx)
        return request_context

    async def after_run(
        self, ctx: RunContext[Any], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        def hear_end(output: object) -> None:
            self._listener.catch_up(ctx)
            if isinstance(output, str):
                self._listener.conversation.answered(output)
            elif not isinstance(output, DeferredToolRequests):
                text = to_json(output, serialize_unknown=True, bytes_mode="base64").decode()
                self._listener.conversation.answered(text, shown=False)

        await off_loop(hear_end, result.output)
        return result

    async def after_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Any
    ) -> Any:
        # The application runs an external tool, so this is the last that a hook sees of its call.
        if tool_def.kind == "external":
            verdict = await self._admit(ctx, call.tool_name, call.args_as_dict(), call.tool_call_id)
            if not verdict.allowed:
                raise ToolFailed(verdict.refusal)
        return args

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        conversation = self._listener.conversation
        verdict = await self._admit(
            ctx, call.tool_name, call.args_as_dict(), call.tool_call_id, can_pause=_can_pause(ctx)
        )
        if is_waiting(verdict):
            raise ApprovalRequired({"driftguard": describe_pause(verdict)})
        if not verdict.allowed:
            return ToolDenied(verdict.refusal)
        try:
            with conversation.running(verdict, _function_of(ctx, call.tool_name)):
                result = await handler(args)
        except ApprovalRequired:
            await off_loop(conversation.give_back, verdict)
            raise
        output = result
        if isinstance(result, ToolReturn):
            extra = text_of(result.content)
            output = [result.return_value, extra] if extra else result.return_value
        await off_loop(conversation.observe, verdict.call_id, output)
        return result

    async def wrap_output_process(
        self,
        ctx: RunContext[Any],
        *,
        output_context: OutputContext,
        output: Any,
        handler: WrapOutputProcessHandler,
    ) -> Any:
        conversation, call = self._listener.conversation, output_context.tool_call
        stops_nothing = conversation.session.config.stops_nothing
        if not output_context.has_function or (ctx.partial_output and stops_nothing):
            return await handler(output)
        if ctx.partial_output:
            raise ModelRetry("Half a call cannot be judged.")  # The stream passes over it.
        given = call.args_as_dict() if call else to_jsonable_python(output, serialize_unknown=True)
        arguments = given if isinstance(given, dict) else {"input": given}
        name = output_context.function_name or "output_function"
        call_id = call.tool_call_id if call else f"output {ctx.run_id} {ctx.run_step}"
        verdict = await self._admit(ctx, name, arguments, call_id)
        if not verdict.allowed:
            raise ModelRetry(verdict.refusal)
        with conversation.running(verdict):
            result = await handler(output)
        await off_loop(conversation.observe, verdict.call_id, result)
        return result

    async def _admit(
        self,
        ctx: RunContext[Any],
        name: str,
        arguments: dict[str, Any],
        call_id: str,
        *,
        can_pause: bool = False,
    ) -> DriftAssessment:
        await off_loop(self._listener.catch_up, ctx)
        answer = True if ctx.tool_call_approved else None
        conversation = self._listener.conversation
        return await conversation.admit(
            name, arguments, call_id, can_pause=can_pause, answer=answer
        )


def _can_pause(ctx: RunContext[Any]) -> bool:
    """Whether anything takes a deferred call. Pydantic AI has no public way to ask."""
    try:
        run: Any = ctx
        return bool(
            run.root_capability._handles_deferred_tool_calls(ctx)
            or run._output_submitter.deps().output_schema.allows_deferred_tools
        )
    except AttributeError:
        return True  # If nothing does, the run ends with an error that says what to add.


def _function_of(ctx: RunContext[Any], name: str) -> Callable[..., object] | None:
    """The function behind a tool, which may have another name."""
    tool: Any = ctx.tool_manager and (ctx.tool_manager.tools or {}).get(name)
    while hasattr(tool, "source_tool"):
        tool = tool.source_tool
    schema = getattr(getattr(tool, "call_func", None), "__self__", None)
    return getattr(schema, "function", None)
