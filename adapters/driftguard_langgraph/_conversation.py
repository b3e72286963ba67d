"""Finds a conversation's session, and keeps track of the calls that are under way in it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from langchain_core.messages import BaseMessage, ToolCall
from langchain_core.tools import BaseTool

from driftguard import DriftAssessment, Guard, Session, current_session
from driftguard.adapting import ContextOption, Conversation, Ran, Said, Speaker, check_options
from driftguard_langgraph import _messages

_MAX_UNDER_WAY = 1_000


@dataclass
class _Calls:
    """One session's calls between their verdicts and their results, in this process."""

    lock: threading.RLock = field(default_factory=threading.RLock)
    tools: set[str] = field(default_factory=set)
    """The names of those that have been described."""
    held: dict[tuple[int, str], object] = field(default_factory=dict)
    """Results that wait for their siblings' verdicts, by position and call id."""
    expected: dict[str, tuple[ToolCall, object]] = field(default_factory=dict)
    """Calls that `gate_node` let through, each with its run's token."""
    written: dict[str, ToolCall] = field(default_factory=dict)
    """The calls in the model's latest reply that have not started."""
    running: list[ToolCall] = field(default_factory=list)


class _Enclosing(NamedTuple):
    """The guarded call inside whose body this code runs."""

    session: Session
    guard: Guard | None
    """None if the user chose the session."""


class Run(NamedTuple):
    """What LangChain shows of the run that this code is in."""

    thread_id: object
    token: object
    """An object that lives as long as the run does, or None."""
    context: object
    in_tool: bool
    is_whole: bool = False
    """Its messages are all that the thread holds."""


_calls: WeakKeyDictionary[Session, _Calls] = WeakKeyDictionary()
_enclosing: ContextVar[_Enclosing | None] = ContextVar("driftguard_enclosing", default=None)


class Conversations:
    """Finds a run's session: the current one, else the thread's, else one of its own."""

    def __init__(self, guard: Guard | None, context: ContextOption = None) -> None:
        check_options(guard, context)
        self._guard, self._context = guard, context
        self._lock = threading.Lock()
        self._runs: WeakKeyDictionary[Any, Session] = WeakKeyDictionary()

    def find(self, run: Run) -> GraphConversation:
        session, outer = current_session(), _enclosing.get()
        owner = outer.guard if outer and outer.session is session else None
        # A subagent shares its parent's session, unless it was given another guard.
        if session is not None and (owner is None or self._guard in (None, owner)):
            return GraphConversation(session, owner, run, self._context)
        guard = Guard.default() if self._guard is None else self._guard
        if run.thread_id is not None or run.token is None:
            session = guard.session(None if run.thread_id is None else str(run.thread_id))
        else:
            with self._lock:
                if (session := self._runs.get(run.token)) is None:
                    session = self._runs[run.token] = guard.session()
        return GraphConversation(session, guard, run, self._context)


class GraphConversation(Conversation):
    """A `Conversation` in LangChain's terms, which also knows the calls that are under way."""

    def __init__(self, session: Session, guard: Guard | None, run: Run, context: ContextOption):
        super().__init__(session, is_subagent=run.in_tool)
        self._guard, self._run, self._context = guard, run, context
        self._calls = _calls.get(session) or _calls.setdefault(session, _Calls())

    def introduce(self, system_prompt: str | None, tools: Iterable[object]) -> None:
        """Describe the agent. `tools` may hold tool objects and OpenAI or Anthropic schemas."""
        schemas = (_messages.schema_of(t) if isinstance(t, BaseTool) else t for t in tools)
        unwrapped = (s.get("function", s) for s in schemas if isinstance(s, dict))
        named = [schema for schema in unwrapped if "name" in schema]
        self.describe(system_prompt, named, context=self._context, run=self._run.context)
        self._calls.tools.update(schema["name"] for schema in named)

    def mention(self, name: str, description: str) -> None:
        """Describe a tool, unless its whole schema is known."""
        is_known = name in self._calls.tools
        self.introduce(None, [] if is_known else [{"name": name, "description": description}])

    def follow(self, messages: Sequence[BaseMessage]) -> None:
        """Catch up on the messages, with any results that were held or expected."""
        calls, run = self._calls, self._run
        items = list(_messages.history(messages))
        with calls.lock:
            results = {item.call_id: n for n, item in enumerate(items) if isinstance(item, Ran)}
            if any(call_id in results for _, call_id in calls.held):
                self.release()
            for call_id in [call_id for call_id in results if call_id in calls.expected]:
                self._arrived(items, results[call_id], calls.expected.pop(call_id)[1])
            self.catch_up(items, thread=str(run.thread_id) if run.is_whole else None)

    def hold(self, position: int, call_id: str, output: object) -> None:
        """Keep a result until its siblings are judged: it cannot have shaped their arguments."""
        with self._calls.lock:
            self._calls.held[position, call_id] = output

    def release(self) -> None:
        """Hear the results that were held, in the order of their calls."""
        with self._calls.lock:
            for key in sorted(self._calls.held):
                self.observe(key[1], self._calls.held.pop(key))

    def expect(self, call_id: str, call: ToolCall) -> None:
        """Note an allowed call whose result will be seen only in the history."""
        with self._calls.lock:
            expected = self._calls.expected
            expected[call_id] = call, self._run.token
            if len(expected) > _MAX_UNDER_WAY:
                del expected[next(iter(expected))]

    def note_reply(self, calls: Sequence[ToolCall]) -> None:
        """Note the model's calls, since a tool may be run without being told its call's id."""
        self._calls.written = dict(zip(_messages.distinct_ids(calls), calls, strict=True))

    def id_in_history(self, call: ToolCall) -> str | None:
        """The id under which the history will show this call, if the model wrote it."""
        with self._calls.lock:
            written = self._calls.written
            for call_id, other in written.items():
                if call["id"] in (None, other["id"]) and _messages.same_call(call, other):
                    del written[call_id]
                    return call_id
        return None

    def is_gated_already(self, call: Mapping[str, Any]) -> bool:
        """Whether a middleware or a node has just let this very call through."""
        calls = self._calls
        with calls.lock:
            under_way = [*calls.running, *(other for other, _ in calls.expected.values())]
        return any(o["id"] == call["id"] and _messages.same_call(call, o) for o in under_way)

    @contextmanager
    def calling(
        self, call: ToolCall, verdict: DriftAssessment, function: Callable[..., object] | None
    ) -> Iterator[None]:
        """Put around a tool's body: `running`, and what subagents and callbacks need to know."""
        token = _enclosing.set(_Enclosing(self.session, self._guard))
        self._calls.running.append(call)
        try:
            with self.running(verdict, function):
                yield
        finally:
            self._calls.running.remove(call)
            _enclosing.reset(token)

    def _arrived(self, items: list[Said | Ran], position: int, run: object) -> None:
        ran = items[position]
        assert isinstance(ran, Ran)
        self.observe(ran.call_id, ran.output)
        # Within one run, a message between a result and the model's reply came with that result.
        for later in range(position + 1, len(items)) if run and run is self._run.token else ():
            item = items[later]
            if isinstance(item, Said):
                if item.speaker is Speaker.AGENT:
                    break
                items[later] = item._replace(speaker=Speaker.INSIDE)
