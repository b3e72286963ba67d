"""`guard_crew`: CrewAI's process-wide hooks, which act only inside its block."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from crewai import hooks
from crewai.execution import get_execution_uuid
from crewai.hooks import HookAborted, InterceptionPoint, LLMCallHookContext, ToolCallHookContext

from driftguard import DriftAssessment, Guard, InterventionAction, Session, current_session
from driftguard.adapting import Conversation, is_waiting
from driftguard_crewai._listening import Listener
from driftguard_crewai._messages import BLOCKED_BY_A_HOOK

_log = logging.getLogger("driftguard")


@dataclass
class Scope:
    """What lasts as long as one `with guard_crew()`."""

    listener: Listener
    asking: threading.Lock = field(default_factory=threading.Lock)
    blocked: dict[str | None, DriftAssessment] = field(default_factory=dict)
    """The first call blocked in each kickoff, for a step callback to halt it."""
    others: dict[Session, Listener] = field(default_factory=dict)

    def current(self) -> Listener:
        """The current session's listener. A `with session:` further in has one of its own."""
        session = current_session()
        if session is None or session is self.listener.session:
            return self.listener
        return self.others.setdefault(session, Listener(session))


@dataclass
class _Call:
    """A call, between the hooks before and after it. Another agent may work inside it."""

    arguments: dict[str, Any]
    outer: _Call | None
    conversation: Conversation | None = None
    verdict: DriftAssessment | None = None
    clearance: ExitStack = field(default_factory=ExitStack)


current_scope: ContextVar[Scope | None] = ContextVar("driftguard_crew", default=None)
_call: ContextVar[_Call | None] = ContextVar("driftguard_crew_call", default=None)
_registering = threading.Lock()


@contextmanager
def guard_crew(
    guard: Guard | None = None, *, context: Mapping[str, Any] | None = None
) -> Iterator[Session]:
    """Gate every tool call of the crews and agents that are kicked off inside the block.

    Yields the session: the current one, or else a fresh one. A PAUSE goes to the guard's approver,
    and is refused if there is none. `context` says whom these runs are for.
    """
    if not isinstance(guard, Guard | None):
        raise TypeError(
            f"guard must be a driftguard.Guard or None, not {type(guard).__name__}. "
            "Write `with guard_crew(): crew.kickoff()`."
        )
    session = current_session() or (guard or Guard.default()).session()
    session.describe(context=context)
    register_once(InterceptionPoint.EXECUTION_START, _at_the_start)
    register_once(InterceptionPoint.PRE_MODEL_CALL, _before_model)
    register_once(InterceptionPoint.POST_MODEL_CALL, _after_model)
    _register_tool_hooks()
    token = current_scope.set(Scope(Listener(session)))
    try:
        with session:
            yield session
    finally:
        current_scope.reset(token)


def register_once(point: InterceptionPoint, hook: Callable[[Any], None]) -> None:
    with _registering:
        if hook not in hooks.get_hooks(point):
            hooks.register_hook(point, hook)


def _register_tool_hooks() -> None:
    """Put the tool hooks last, to judge arguments as other hooks leave them.

    Adding comes before removing, so that a crew in another thread is never without them.
    """
    with _registering:
        if (before := hooks.get_before_tool_call_hooks())[-1:] != [_before_tool]:
            hooks.register_before_tool_call_hook(_before_tool)
            if _before_tool in before:
                hooks.unregister_before_tool_call_hook(_before_tool)
        if (after := hooks.get_after_tool_call_hooks())[-1:] != [_after_tool]:
            hooks.register_after_tool_call_hook(_after_tool)
            if _after_tool in after:
                hooks.unregister_after_tool_call_hook(_after_tool)


@contextmanager
def ending_the_run_on_error(session: Session) -> Iterator[None]:
    """Turn the guard's error into `HookAborted`. CrewAI would swallow any other, and go on."""
    try:
        yield
    except Exception as error:
        _log.exception("DriftGuard failed to follow the crew")
        if not session.config.stops_nothing:
            raise HookAborted(f"DriftGuard failed: {type(error).__name__}") from error


def _at_the_start(context: Any) -> None:
    if scope := current_scope.get():
        scope.current().hear_start(context.crew, context.flow)


def _after_model(context: LLMCallHookContext) -> None:
    if scope := current_scope.get():
        listener = scope.current()
        with ending_the_run_on_error(listener.session):
            listener.hear_reply(context)


def _before_model(context: LLMCallHookContext) -> None:
    if (scope := current_scope.get()) is None or context.executor is None:
        return
    listener = scope.current()
    with ending_the_run_on_error(listener.session):
        _register_tool_hooks()
        listener.hear_turn(context)


def _before_tool(context: ToolCallHookContext) -> bool | None:
    """Gate a call. Only `False` stops it, and an error would let it run."""
    if (scope := current_scope.get()) is None:
        return None
    listener, outer = scope.current(), _call.get()
    if outer and outer.arguments is context.tool_input:
        return None  # Registered twice for a moment, and allowed the first time.
    session, call = listener.session, _Call(context.tool_input, outer)
    _call.set(call)
    try:
        conversation = call.conversation = listener.hear_call(context)
        name, arguments = context.tool_name, context.tool_input
        verdict = session.gate(name, arguments, call_id=listener.id_of(context))
        if is_waiting(verdict):
            with scope.asking:  # Parallel calls arrive in threads of their own.
                verdict = session.authorize(name, arguments, call_id=verdict.call_id)
        tool = getattr(context.tool, "_original_tool", context.tool)
        if (verdict := conversation.claim(verdict)).allowed:
            call.clearance.enter_context(conversation.running(verdict, getattr(tool, "func", None)))
    except Exception:
        _log.exception("DriftGuard failed to judge a call")
        return None if session.config.stops_nothing else False
    call.verdict = verdict
    if verdict.action is InterventionAction.BLOCK and not verdict.allowed:
        scope.blocked.setdefault(get_execution_uuid(), verdict)
    return None if verdict.allowed else False


def _after_tool(context: ToolCallHookContext) -> str | None:
    """Hear a result, or put the refusal in the place of CrewAI's own words for a stopped call."""
    scope, call = current_scope.get(), _call.get()
    # There is no call id, but both hooks are given one and the same dictionary.
    if scope is None or call is None or call.arguments is not context.tool_input:
        return None
    _call.set(call.outer)
    call.clearance.close()
    if call.conversation is None or call.verdict is None or not call.verdict.allowed:
        return call.verdict.refusal if call.verdict else None
    result, session = context.raw_tool_result, scope.current().session
    never_ran = f"{BLOCKED_BY_A_HOOK}. Tool: {context.tool_name}"
    if not (isinstance(result, str) and result == never_ran):
        with ending_the_run_on_error(session):
            call.conversation.observe(call.verdict.call_id, result)
    return None
