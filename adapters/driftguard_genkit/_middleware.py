"""The middleware that gates the tools of one `generate` call."""

from __future__ import annotations

import os
import warnings
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar

from genkit import GenkitError, Interrupt, Message, ModelResponse, Part, Role, ToolDefinition
from genkit.middleware import (
    BaseMiddleware,
    GenerateHookParams,
    GenerateMiddlewareContext,
    ModelHookParams,
    MultipartToolResponse,
    ToolHookParams,
)

from driftguard import Guard, Session, current_session
from driftguard.adapting import (
    ContextOption,
    Conversation,
    check_options,
    describe_pause,
    is_waiting,
    off_loop,
)
from driftguard_genkit._history import arguments_of, history_of, output_of, pause_in, text_of

_Params = TypeVar("_Params")
_Result = TypeVar("_Result")
_Next: TypeAlias = Callable[[_Params, GenerateMiddlewareContext], Awaitable[_Result]]
_SESSION_KEY = "driftguardSession"
"""Where a paused run's last message names its session."""
_RUN_PREFIX = "genkit-run-"
_PROVIDERS_TOOLS = frozenset(
    "tools codeexecution filesearch googlesearch googlesearchretrieval mcpservers urlcontext "
    "websearchoptions".split()
)


def guard_middleware(
    guard: Guard | None = None, *, context: ContextOption = None
) -> BaseMiddleware[Any]:
    """A middleware for `use=[...]`, which gates every tool call. It serves any number of runs.

    A PAUSE goes to the guard's approver, or else becomes one of the response's `interrupts`.
    `context` says whom a run is for: a dictionary, or a function of the run's own `context`.
    """
    check_options(guard, context)
    # Genkit makes a new instance for each run, from the class and JSON alone.
    fields = {"_options": _Options(guard, context)}
    made: type[_Middleware] = type("DriftGuard", (_Middleware,), fields)
    return made()


class _Options(NamedTuple):
    guard: Guard | None
    context: ContextOption


class _Middleware(BaseMiddleware[Any]):
    """Serves one run. Only the messages that it began with can be the user's or the operator's."""

    _options: ClassVar[_Options]
    _conversation: Conversation
    _opening: Sequence[Message] = ()

    async def wrap_generate(
        self,
        params: GenerateHookParams,
        ctx: GenerateMiddlewareContext,
        next_fn: _Next[GenerateHookParams, ModelResponse],
    ) -> ModelResponse:
        if params.iteration:
            return await next_fn(params, ctx)
        options = params.options
        _warn_of_unguarded_tools(params)
        self._opening = list(options.messages or ())
        if not hasattr(self, "_conversation"):  # Another middleware may start the run again.
            self._conversation = Conversation(await off_loop(self._session, ctx))
        for response in (options.resume and options.resume.respond) or ():
            await self._hear_rejection(response, ctx)
        answer = await next_fn(params, ctx)
        if answer.message and answer.interrupts:
            name = self._conversation.session.session_id
            answer.message.metadata = {**(answer.message.metadata or {}), _SESSION_KEY: name}
        elif answer.message and not answer.tool_requests and (text := text_of(answer.message)):
            await off_loop(self._conversation.answered, text)
        return answer

    async def wrap_model(
        self,
        params: ModelHookParams,
        ctx: GenerateMiddlewareContext,
        next_fn: _Next[ModelHookParams, ModelResponse],
    ) -> ModelResponse:
        await off_loop(self._catch_up, ctx, params.request.tools or (), params.request.messages)
        response = await next_fn(params, ctx)
        for part in response.message.content if response.message else ():
            # Some models give none, and Genkit would then take one answer for two calls.
            if part.tool_request and not part.tool_request.ref:
                part.tool_request.ref = os.urandom(12).hex()
        return response

    async def wrap_tool(
        self,
        params: ToolHookParams,
        ctx: GenerateMiddlewareContext,
        next_fn: _Next[ToolHookParams, MultipartToolResponse[Any]],
    ) -> MultipartToolResponse[Any]:
        conversation, part, tool = self._conversation, params.tool_request_part, params.tool
        call, pause, answer = part.tool_request, pause_in(part), None
        assert call is not None
        # The model may know the tool by a shorter name, and a resumed call comes before the model.
        described = ToolDefinition(
            name=call.name, description=tool.description or "", input_schema=tool.input_schema
        )
        await off_loop(self._catch_up, ctx, [described])
        if pause and (resumed := (part.metadata or {}).get("resumed")) is not None:
            answer = isinstance(resumed, dict) and resumed.get("approved") is True
            # The answer was to the guard, so a tool that asks for itself still has to.
            params = ToolHookParams(tool_request_part=Part(tool_request=call), tool=tool)
        verdict = await conversation.admit(
            call.name,
            arguments_of(call),
            call.ref or call.name,
            can_pause=not conversation.is_subagent,
            answer=answer,
            step=pause.get("step"),
        )
        if is_waiting(verdict):
            pause = {"step": verdict.step}
            raise Interrupt({"message": describe_pause(verdict), "driftguard": pause})
        if not verdict.allowed:
            return MultipartToolResponse(output=verdict.refusal)
        try:
            with conversation.running(verdict):
                result = await next_fn(params, ctx)
        except (Interrupt, GenkitError) as error:
            if isinstance(getattr(error, "cause", None) or error, Interrupt):
                await off_loop(conversation.give_back, verdict)
            raise
        output = output_of(result.output, result.content)
        await off_loop(conversation.observe, verdict.call_id, output)
        return result

    def _session(self, ctx: GenerateMiddlewareContext) -> Session:
        if session := current_session():
            return session
        guard = self._options.guard or Guard.default()
        if state := getattr(ctx.ai.current_session(), "session_state", None):
            return guard.session(state.session_id)
        # A resumed run goes on in its session. The prefix keeps a history from naming any other.
        name = str((self._opening[-1].metadata or {}).get(_SESSION_KEY)) if self._opening else ""
        is_resumed = name.startswith(_RUN_PREFIX)
        return guard.session(name if is_resumed else _RUN_PREFIX + os.urandom(12).hex())

    def _catch_up(
        self,
        ctx: GenerateMiddlewareContext,
        tools: Iterable[ToolDefinition] = (),
        messages: Sequence[Message] = (),
    ) -> None:
        conversation = self._conversation
        prompt = "\n\n".join(text_of(m) for m in self._opening if m.role == Role.SYSTEM)
        schemas = [
            {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
            for tool in tools
        ]
        run = None if conversation.is_subagent else ctx.custom_context
        conversation.describe(prompt, schemas, context=self._options.context, run=run)
        opening = history_of(self._opening, conversation)
        conversation.catch_up_run(opening, history_of(messages, conversation))

    async def _hear_rejection(self, response: Part, ctx: GenerateMiddlewareContext) -> None:
        """Take a response in the place of a paused call as a no. It reaches no tool hook."""
        for part in self._opening[-1].content if self._opening else ():
            call, result = part.tool_request, response.tool_response
            if (
                call
                and result
                and pause_in(part)
                and (call.name, call.ref) == (result.name, result.ref)
            ):
                await off_loop(self._catch_up, ctx)
                call_id = call.ref or call.name
                await self._conversation.admit(call.name, arguments_of(call), call_id, answer=False)


def _warn_of_unguarded_tools(params: GenerateHookParams) -> None:
    config: Any = params.options.config or {}
    given = (name for name, value in dict(config).items() if value not in (None, False, []))
    if hosted := sorted(n for n in given if n.replace("_", "").lower() in _PROVIDERS_TOOLS):
        warnings.warn(
            f"DriftGuard cannot guard the tools that the provider runs: {', '.join(hosted)}. "
            "Move that config to an ai.generate() inside an @ai.tool(), whose call is gated.",
            stacklevel=1,
        )
    if params.options.return_tool_requests:
        warnings.warn(
            "DriftGuard cannot guard the calls that return_tool_requests=True hands back. "
            "Put @guarded on the functions that you run for them.",
            stacklevel=1,
        )
