"""`Conversation`, through which an adapter tells a session what an agent hears and does."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from driftguard._api.clearance import cleared
from driftguard._api.offloading import off_loop
from driftguard._api.session import Session
from driftguard._extract.inputs import read_tools
from driftguard._extract.structure.leaves import leaves
from driftguard._history.events import CallClaimed, Event
from driftguard._history.state import SessionState
from driftguard._hosting.following import Follower, Told, result_mark
from driftguard._hosting.items import Ran, Said, Speaker
from driftguard._hosting.options import ContextOption
from driftguard_core import DriftAssessment, InterventionAction


class _Caller(NamedTuple):
    """The guarded call inside whose body this code runs."""

    call_id: str
    """Empty if the host does not show which call it is."""
    prompt: str
    """The system prompt of the agent that made it."""


_caller: ContextVar[_Caller | None] = ContextVar("driftguard_caller", default=None)
_told: WeakKeyDictionary[Session, Told] = WeakKeyDictionary()


class Conversation:
    """One agent's view of a session. It decides who is speaking, so that adapters only translate.

    Make one where the agent runs; it is cheap, and all that lasts is in the session. One that is
    made in the body of a `running` call, or with `is_subagent`, is a subagent's. The methods may
    wait for a store, so async code calls them through `off_loop`.
    """

    def __init__(self, session: Session, *, is_subagent: bool = False) -> None:
        if not isinstance(session, Session):
            raise TypeError(f"session must be a Session, not {type(session).__name__}")
        self.session = session
        self._outer = _caller.get() or (_Caller("", "") if is_subagent else None)
        self._told = _told.get(session) or _told.setdefault(session, Told())
        self._follower = Follower(session, self._told, self._outer and self._outer.call_id)
        self._opening_texts: set[str] | None = None

    @property
    def is_subagent(self) -> bool:
        """Whether this agent works for another, so that its request is not the user's."""
        return self._outer is not None

    def call_id(self, given: str) -> str:
        """The session's id for a call. A subagent's ids are kept apart from its caller's."""
        return f"{self._outer.call_id}/{given}" if self._outer and self._outer.call_id else given

    def describe(
        self,
        system_prompt: str | None = None,
        tools: Iterable[Any] = (),
        *,
        context: ContextOption = None,
        run: object = None,
    ) -> None:
        """Tell the session the prompt, the tools and whom the run is for, before each step.

        A subagent's prompt joins its caller's. A `context` that is a function is given `run`, the
        host's own run context; without a `run`, the session keeps the context that it has.
        """
        told = self._told
        if callable(context):
            context = None if run is None else context(run)
        if system_prompt and self._outer and self._outer.prompt:
            system_prompt = f"{self._outer.prompt}\n\n{system_prompt}"
        new = [tool for tool in tools if tool != told.tools.get(_name_in(tool))]
        if new or context is not None or (system_prompt and system_prompt != told.prompt):
            self.session.describe(system_prompt=system_prompt or None, tools=new, context=context)
            told.prompt = system_prompt or told.prompt
            told.tools.update((read.name, tool) for tool in new for read in read_tools([tool]))

    def catch_up(self, history: Iterable[Said | Ran], *, thread: str | None = None) -> None:
        """Tell the session what it lacks of the history, which may be given again at every step.

        A message that was trimmed from its start stands. One that was edited away, or left behind
        by a fork, loses its authority. Name the `thread` only if the history is all that the
        thread holds: then even its first message can be told to have been replaced.
        """
        self._follower.follow(list(history), thread, is_new=False)

    def catch_up_run(self, opening: Iterable[Said | Ran], history: Iterable[Said | Ran]) -> None:
        """`catch_up`, for a host that does not show who adds a message in the middle of a run.

        Only the `opening`, which the run was started with, can be the user's. It is read once, so
        keep one `Conversation` for the run.
        """
        if self._opening_texts is None:
            self.catch_up(opening := list(opening))
            self._opening_texts = {item.text for item in opening if isinstance(item, Said)}
        later: list[Said | Ran] = []
        for item in history:
            if isinstance(item, Ran) or item.speaker is Speaker.AGENT:
                later.append(item)
            elif item.text not in self._opening_texts:
                later.append(Said(item.text, Speaker.INSIDE))
        self.catch_up(later)

    def hear(self, item: Said | Ran) -> None:
        """Tell the session of one new item, for a host that shows events and no history."""
        self._follower.follow([item], None, is_new=True)

    def answered(self, text: str, *, shown: bool = True) -> None:
        """The agent ended its turn with these words. If they were `shown`, a yes accepts them."""
        self._follower.refresh()
        self._follower.note_wording([text], ends_turn=not self.is_subagent)
        if shown and not self.is_subagent:
            self.session.assistant_message(text)

    async def admit(
        self,
        name: str,
        arguments: Mapping[str, Any] | None,
        call_id: str,
        *,
        can_pause: bool = False,
        answer: bool | None = None,
        step: int | None = None,
    ) -> DriftAssessment:
        """The last verdict on a call, for an async host with one hook just before the tool.

        It gates the call, asks the approver, and does `resume` and `claim`. `call_id` is the host's
        own. `answer` is a person's, if the run was resumed with one, and `step` is for `resume`.
        If the host `can_pause` and there is no approver, the verdict may be one that `is_waiting`.
        """
        session = self.session
        is_left_to_host = answer is False or (not session.can_ask and (can_pause or answer))
        judge = session.agate if is_left_to_host else session.aauthorize
        verdict = await judge(name, arguments, call_id=self.call_id(call_id))
        if answer is False or (answer and not verdict.shadow):
            verdict = await off_loop(self.resume, verdict, answer, step=step)
        return await off_loop(self.claim, verdict)

    def resume(
        self, verdict: DriftAssessment, approved: bool, *, step: int | None = None
    ) -> DriftAssessment:
        """Apply an answer that the host kept with a paused run, to the call's verdict as it is now.

        A saved run can be resumed twice, and an answer whose call has run approves nothing. `step`
        is that of the verdict that was asked about, for a host that may use a call's id again.
        """
        session = self.session
        with session._ledger.lock:
            state = self._follower.refresh()
            log, call = state.log, state.open_call(verdict.call_id)
            asked = [log[step]] if step in log else log.values() if step is None else []
            is_spent = any(
                past.approved and past.call_id == verdict.call_id and past.step != verdict.step
                for past in asked
            )
            approved = approved is True and not is_spent
            try:
                verdict = session.resolve(verdict.call_id, approved)
            except ValueError:  # Another worker has just run it.
                verdict, approved = replace(verdict, approved=False), False
            if call and approved and step == verdict.step:
                # The answer is to this very verdict, whatever ran under the same id before.
                session._calls._claims.note(verdict, call.key, was_asked=True)
        if verdict.allowed and not approved:  # The no stands, whatever the guard says by now.
            return replace(verdict, action=InterventionAction.PAUSE, approved=False, shadow=False)
        return verdict

    def claim(self, verdict: DriftAssessment) -> DriftAssessment:
        """Use an approval up, just before its tool runs. Run it only if this is still `allowed`."""
        if not verdict.allowed:
            return verdict
        # A tool may pass its arguments on to another agent, as that one's request.
        texts = [leaf.text for leaf in leaves(verdict.tool_call.arguments)[0] if " " in leaf.text]
        if texts:
            self._follower.note_wording(texts)
        return self.session.claim(verdict)

    def give_back(self, verdict: DriftAssessment) -> None:
        """Undo `claim`, for a call that did not finish and that the host will run again."""

        def plan(state: SessionState) -> list[Event]:
            call = state.open_call(verdict.call_id)
            return [CallClaimed(call.key, False)] if call and call.claimed else []

        if verdict.approved:
            self.session._ledger.tell(plan)

    @contextmanager
    def running(
        self, verdict: DriftAssessment, function: Callable[..., object] | None = None
    ) -> Iterator[None]:
        """Put around a tool's body, so that `@guarded` and subagents there find the session."""
        outer, prompt = _caller.get(), self._told.prompt
        _caller.set(_Caller(verdict.call_id, prompt))
        try:
            with self.session, cleared(verdict, function=function):
                yield
        finally:
            _caller.set(outer)

    def observe(self, call_id: str, output: object) -> None:
        """Tell the session a call's result. The same result in the history is then passed over."""
        self.session.observe(call_id, output)
        if isinstance(output, str):
            self._told.items.add(result_mark(call_id, output))


def _name_in(schema: Any) -> str:
    if not isinstance(schema, Mapping):
        return ""
    return str(schema.get("name") or schema.get("function", {}).get("name"))
