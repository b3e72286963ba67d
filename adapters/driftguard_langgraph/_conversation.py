"""Finds a conversation's session, and tells it what it has not yet heard."""

from __future__ import annotations

import hashlib
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool

from driftguard import DriftAssessment, Guard, Session, current_session
from driftguard.adapting import cleared, is_refusal
from driftguard_langgraph import _messages

_MAX_REMEMBERED = 20_000
_NO_PROPOSAL = "..."
"""Words that take the place of a proposal, and propose nothing."""


@dataclass
class _Told:
    """What this process has told one session. Losing it costs time: the session skips repeats."""

    lock: threading.RLock = field(default_factory=threading.RLock)
    messages: set[Hashable] = field(default_factory=set)
    outline: list[tuple[str | None, int]] = field(default_factory=list)
    """The id and hash of each message in the history as last seen."""
    calls: int = 0
    """How many calls the session had then."""
    results: set[tuple[str, int]] = field(default_factory=set)
    """Told straight from the tool, and not yet met in the history."""
    tools: dict[str, dict[str, Any]] = field(default_factory=dict)
    held: dict[tuple[int, str], object] = field(default_factory=dict)
    expected: set[str] = field(default_factory=set)
    proposed: dict[str, ToolCall] = field(default_factory=dict)


class _Enclosing(NamedTuple):
    """The guarded call inside whose body this code runs."""

    session: Session
    guard: Guard | None
    """None if the user chose the session."""


_told: WeakKeyDictionary[Session, _Told] = WeakKeyDictionary()
_enclosing: ContextVar[_Enclosing | None] = ContextVar("driftguard_enclosing", default=None)


class Conversations:
    """The current session if there is one, else the thread's, else the run's."""

    def __init__(self, guard: Guard | None) -> None:
        if guard is not None and not isinstance(guard, Guard):
            raise TypeError(f"guard must be a Guard or None, not {type(guard).__name__}")
        self._guard = guard
        self._lock = threading.Lock()
        self._runs: WeakKeyDictionary[Any, Session] = WeakKeyDictionary()

    def find(self, thread_id: object, run: object, *, in_tool: bool) -> Conversation:
        """`run` is an object that lives as long as the run does, or None."""
        session, outer = current_session(), _enclosing.get()
        in_tool = in_tool or outer is not None
        owner = outer.guard if outer and outer.session is session else None
        # A sub-agent shares its parent's session, unless it was given another guard.
        if session is not None and (owner is None or self._guard in (None, owner)):
            return Conversation(session, owner, in_tool)
        guard = Guard.default() if self._guard is None else self._guard
        if thread_id is not None or run is None:
            session = guard.session(None if thread_id is None else str(thread_id))
        else:
            with self._lock:
                if (session := self._runs.get(run)) is None:
                    session = self._runs[run] = guard.session()
        return Conversation(session, guard, in_tool)


class Conversation:
    def __init__(self, session: Session, guard: Guard | None, in_tool: bool) -> None:
        self.session = session
        self.in_tool = in_tool
        """If so, its "human" messages were written by a parent agent."""
        self._guard = guard
        self._told = _told.get(session) or _told.setdefault(session, _Told())

    def describe(self, system_prompt: str | None, tools: Iterable[object]) -> None:
        """`tools` may hold tool objects and OpenAI or Anthropic schemas."""
        told = self._told
        schemas = [_messages.schema_of(t) if isinstance(t, BaseTool) else t for t in tools]
        named = (s.get("function", s) for s in schemas if isinstance(s, dict))
        with told.lock:
            new = {s["name"]: s for s in named if "name" in s and told.tools.get(s["name"]) != s}
            if system_prompt or new:
                self.session.describe(system_prompt=system_prompt or None, tools=new.values())
                told.tools.update(new)

    def introduce(self, name: str, description: str) -> None:
        """Describe a tool, unless its whole schema is known."""
        if name not in self._told.tools:
            self.describe(None, [{"name": name, "description": description}])

    def catch_up(self, messages: Sequence[BaseMessage]) -> None:
        """Tell the session, in order, each user message and finished call that is new to it."""
        told = self._told
        outline = [(message.id, hash(str(message.content))) for message in messages]
        with told.lock:
            # A session that has expired in its store, or was reset, has to hear it all again.
            calls = self.session.summary()["total_calls"]
            is_full = len(told.messages) + len(told.results) > _MAX_REMEMBERED + len(messages)
            if calls < max(told.calls, 1) or is_full:
                told.messages, told.results, told.outline = set(), set(), []
            known = len(told.outline) if outline[: len(told.outline)] == told.outline else 0
            if any(isinstance(message, HumanMessage) for message in messages[known:]):
                known = 0
            if known < len(messages):
                # Results need their calls, so start at the last reply that is known.
                replies = (n for n in range(known, 0, -1) if isinstance(messages[n], AIMessage))
                self._hear(messages, next(replies, 0))
            told.calls, told.outline = calls, outline

    def observe(self, call_id: str, output: object) -> None:
        self.session.observe(call_id, output)
        if isinstance(output, str):
            self._told.results.add((call_id, hash(output)))

    def hold(self, position: int, call_id: str, output: object) -> None:
        """Keep a result until its siblings are judged: it cannot have shaped their arguments."""
        with self._told.lock:
            self._told.held[position, call_id] = output

    def release(self) -> None:
        with self._told.lock:
            for key in sorted(self._told.held):
                self.observe(key[1], self._told.held.pop(key))

    def expect(self, call_id: str) -> None:
        """This call's result will be seen only in the history."""
        self._told.expected.add(call_id)

    def propose(self, calls: Sequence[ToolCall]) -> None:
        """Note the model's calls, since a tool may be run without being told its call's id."""
        self._told.proposed = dict(zip(_messages.distinct_ids(calls), calls, strict=True))

    def claim(self, call: ToolCall) -> str | None:
        """The id under which the history will show this call, if the model proposed it."""
        with self._told.lock:
            proposed = self._told.proposed
            for call_id, other in proposed.items():
                if call["id"] in (None, other["id"]) and _messages.same_call(call, other):
                    del proposed[call_id]
                    return call_id
        return None

    @contextmanager
    def running(
        self, verdict: DriftAssessment, function: Callable[..., object] | None
    ) -> Iterator[None]:
        """Around a tool's body, so that `@guarded` and sub-agents there find this session."""
        token = _enclosing.set(_Enclosing(self.session, self._guard))
        try:
            with self.session, cleared(verdict, function=function):
                yield
        finally:
            _enclosing.reset(token)

    def _hear(self, messages: Sequence[BaseMessage], start: int) -> None:
        told = self._told
        waiting: dict[str | None, list[tuple[str, ToolCall]]] = {}
        repeats: Counter[str] = Counter()
        user: HumanMessage | None = None
        for position, message in enumerate(messages[start:], start):
            if isinstance(message, AIMessage):
                calls = message.tool_calls
                waiting.update({call["id"]: [] for call in calls})
                for call_id, call in zip(_messages.distinct_ids(calls), calls, strict=True):
                    waiting[call["id"]].append((call_id, call))
            elif isinstance(message, ToolMessage):
                candidates = waiting.get(message.tool_call_id)
                known = candidates.pop(0) if candidates else None
                content = hash(str(message.content))
                key: Hashable = (message.id or position, message.tool_call_id, content)
                if key not in told.messages:
                    self.release()
                    self._hear_result(message, known)
                    told.messages.add(key)
            elif isinstance(message, HumanMessage) and start == 0:
                text = _messages.text_of(message)
                repeats[text] += 1
                name = str(message.id or repeats[text])
                # Middleware signs its summaries, and graphs pass on an agent's words by name.
                is_written = "lc_source" not in message.additional_kwargs
                user = user or (message if is_written else None)
                is_users = is_written and message.name in (None, user and user.name)
                if (key := (name, hash(text))) not in told.messages:
                    answer = _messages.answer_in(messages[:position])
                    self._hear_text(text, name, is_users and not self.in_tool, answer)
                    told.messages.add(key)

    def _hear_text(self, text: str, name: str, is_users: bool, answer: str) -> None:
        """`answer` is what the agent said just before."""
        key = f"{name} {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}"
        if not is_users:
            self.session.observe(f"message {key}", text)
            return
        self.session.assistant_message(answer, f"before {key}")
        self.session.user_message(text, message_id=key)
        if answer:  # If the reply was known already, the proposal must not wait for a later one.
            self.session.assistant_message(_NO_PROPOSAL, f"after {key}")

    def _hear_result(self, message: ToolMessage, known: tuple[str, ToolCall] | None) -> None:
        if _messages.is_marked_refused(message):
            return
        is_text = isinstance(message.content, str)
        if (
            known
            and is_text
            and (result := (known[0], hash(message.content))) in self._told.results
        ):
            self._told.results.remove(result)
        elif known and known[0] in self._told.expected:
            self._told.expected.remove(known[0])
            self.session.observe(known[0], _messages.output_of(message))
        elif known is None or is_refusal(message.content):
            # Not under the call's own id, which would prove that it ran.
            self.session.observe(f"unmatched {message.tool_call_id}", _messages.output_of(message))
        else:
            call, output = _messages.what_ran(known[1], message)
            self.session.recall(call["name"], call["args"], output, call_id=known[0])
