"""`Session`: the guard of one conversation."""

from __future__ import annotations

import json
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol, Self, TypeAlias

from driftguard._api import approval
from driftguard._api.audit_entry import AuditEntry
from driftguard._api.context import checked_context
from driftguard._api.offloading import off_loop
from driftguard._api.registry import CallRegistry, Checked
from driftguard._digest import digest
from driftguard._engine.describing import hear_role
from driftguard._engine.listening import hear_agent, hear_user
from driftguard._engine.pending import Pending, read_pending
from driftguard._engine.plugins import plugin_manager
from driftguard._engine.settings import Settings
from driftguard._extract.inputs import as_text, own_words, read_tools
from driftguard._extract.shown import shown
from driftguard._history.events import CallAnswered, ContextGiven, Event
from driftguard._history.state import AUDIT_LOG_LENGTH, Plan, SessionState
from driftguard._policy.case import Question
from driftguard._storage.ledger import Ledger
from driftguard_core import (
    DriftAssessment,
    InterventionAction,
    PolicyConfig,
    SafetyState,
    ToolCall,
    ToolQuery,
)

Approver: TypeAlias = Callable[[DriftAssessment], bool | Awaitable[bool]]
Reviewer: TypeAlias = "Callable[[str], str | Awaitable[str]] | _ChatModel"
_EXPORT_VERSION = 1


class _ChatModel(Protocol):
    def invoke(self, prompt: str, /) -> object: ...


class Session:
    """Judges each tool call of one conversation in the light of all that came before.

    `gate` alone works, from names and arguments. Each further thing that the session is told (the
    system prompt, the tools, the user's messages, the results) sharpens it. It is safe to share
    between threads and tasks.

    Every argument is optional. `config` defaults to `PolicyConfig()`, and no settings file is read.
    `on_intervention` hears each new PAUSE or BLOCK. `system_prompt`, `tools` and `context` are as
    in `describe`, and `approver`, `plugins` and `reviewer` as in `Guard`. A bad one raises
    TypeError or ValueError.
    """

    def __init__(
        self,
        session_id: str | None = None,
        task_type: str | None = None,
        config: PolicyConfig | None = None,
        on_intervention: Callable[[DriftAssessment], object] | None = None,
        *,
        system_prompt: str | None = None,
        tools: Iterable[Any] | None = None,
        approver: Approver | None = None,
        plugins: Iterable[object] = (),
        context: Mapping[str, Any] | None = None,
        reviewer: Reviewer | None = None,
        _ledger: Ledger | None = None,
        _settings: Settings | None = None,
    ) -> None:
        for name, callback in (("on_intervention", on_intervention), ("approver", approver)):
            if callback is not None and not callable(callback):
                raise TypeError(f"{name} must be a function, not {callback!r}")
        self.session_id = os.urandom(4).hex() if session_id is None else session_id
        self.config = PolicyConfig() if config is None else config
        self.on_intervention = on_intervention
        self.approver = approver
        self.task_type = task_type
        self._settings = _settings or Settings(self.config, plugin_manager(plugins), reviewer)
        self._ledger = _ledger or Ledger()
        self._prompt = ""
        self._tools: dict[str, ToolQuery] = {}
        self._calls = CallRegistry(self.session_id, self._ledger)
        self.describe(system_prompt=system_prompt, tools=tools, context=context)

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])

    @property
    def task_type(self) -> str:
        """The one given, else the config's, else the one classified, else "default"."""
        given = self._task_type or self.config.task_type
        return given or self._ledger.state.task_type or "default"

    @task_type.setter
    def task_type(self, task_type: str | None) -> None:
        if task_type is not None:
            PolicyConfig(task_type=task_type)  # Raises ValueError for an unknown one.
        self._task_type = task_type

    @property
    def state(self) -> SafetyState:
        """The highest exposure, escalation and irreversibility so far, and the count of steps."""
        return self._ledger.current().levels.as_state()

    @property
    def context(self) -> dict[str, Any]:
        """A copy of whom the run is for, as rules see it."""
        return checked_context(self._ledger.current().context)

    @property
    def audit_log(self) -> list[AuditEntry]:
        """A copy of the latest 1,000 verdicts, each with its answer if it got one."""
        with self._ledger.lock:
            latest = list(self._ledger.current().log.values())[-AUDIT_LOG_LENGTH:]
        name = self.session_id
        return [AuditEntry(j.time, name, j.verdict(name, {}).to_dict()) for j in latest]

    def describe(
        self,
        *,
        system_prompt: str | None = None,
        tools: Iterable[Any] | None = None,
        context: Mapping[str, Any] | None = None,
    ) -> None:
        """Tell the session its system prompt, its tool schemas, or whom the run is for.

        Saying it again changes nothing. `context` is JSON data, and replaces any earlier one.
        """
        if context is not None:
            given = checked_context(context)
            self._ledger.tell(lambda state: [] if state.context == given else [ContextGiven(given)])
        prompt = self._prompt if system_prompt is None else as_text(system_prompt)
        told = {tool.name: tool for tool in read_tools(tools or ())}
        with self._ledger.lock:
            if prompt == self._prompt and all(self._tools.get(n) == t for n, t in told.items()):
                return
            self._prompt = prompt
            self._tools.update(told)
            known, settings = list(self._tools.values()), self._current_settings()
            classify = not (self._task_type or self.config.task_type)
            self._calls.tell(
                "describing the agent",
                lambda: hear_role(prompt, known, settings, classify),
                prompt,
                lasting=True,
            )

    def user_message(self, text: str, message_id: str | None = None, trusted: bool = True) -> None:
        """Tell the session what the user said. A repeated `message_id` is heard once.

        An untrusted user may ask for things, but cannot vouch for sending sensitive data out.
        """
        said, settings = own_words(text), self._current_settings()
        key = None if message_id is None else digest(f"message {message_id}")
        trusted = bool(trusted) and not self.config.public_users
        self._hear(
            "reading the user's message", said, key, lambda: hear_user(said, key, trusted, settings)
        )

    def assistant_message(self, text: str, message_id: str | None = None) -> None:
        """Tell the session what the agent said to the user. A repeated `message_id` is heard once.

        The agent's words allow nothing. But if they propose something and the user's next message
        says yes, that allows what the proposal spelled out; and a no rules it out.
        """
        said, settings = own_words(text), self._current_settings()
        key = None if message_id is None else digest(f"assistant {message_id}")
        if said.strip():
            self._hear(
                "reading the agent's message",
                said,
                key,
                lambda: hear_agent(said, key, settings, lazily=self._ledger._journal is None),
            )

    def gate(
        self,
        tool_name: str,
        arguments: Mapping[str, Any] | None = None,
        pre_classified: ToolCall | None = None,
        *,
        call_id: str | None = None,
    ) -> DriftAssessment:
        """Judge a call before it runs, and return the verdict. Run it only if that is `allowed`.

        `arguments` is a dictionary or its JSON. `call_id` ties the call to its answer and its
        result; checking the same call again counts once. `pre_classified` replaces the guard's own
        levels for it. Nobody is asked but a reviewer and the config's `approval_callback`.

        Raises ValueError for a tool name that is not text. A failure inside the guard is not
        raised: the verdict names it, and is at least the config's `on_error`.
        """
        pending = read_pending(tool_name, arguments, self._tools, call_id, pre_classified)
        verdict = self._check(pending)
        if approval.is_waiting(verdict) and (callback := self.config.approval_callback):
            return self._answer(verdict, approval.ask(callback, verdict, self._calls, pending.key))
        return verdict

    async def agate(
        self,
        tool_name: str,
        arguments: Mapping[str, Any] | None = None,
        pre_classified: ToolCall | None = None,
        *,
        call_id: str | None = None,
    ) -> DriftAssessment:
        """`gate` for async code. The work is done off the event loop."""
        key, verdict = await self._acheck(tool_name, arguments, call_id, pre_classified)
        if approval.is_waiting(verdict) and (callback := self.config.approval_callback):
            answer = await approval.aask(callback, verdict, self._calls, key)
            return await off_loop(self._answer, verdict, answer)
        return verdict

    def authorize(
        self,
        tool_name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        call_id: str | None = None,
    ) -> DriftAssessment:
        """Gate a call, and put a PAUSE to the approver. With nobody to ask, it is refused."""
        pending = read_pending(tool_name, arguments, self._tools, call_id)
        verdict = self._check(pending)
        if not approval.is_waiting(verdict):
            return verdict
        return self._answer(verdict, approval.ask(self._asker(), verdict, self._calls, pending.key))

    async def aauthorize(
        self,
        tool_name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        call_id: str | None = None,
    ) -> DriftAssessment:
        """`authorize` for async code. Only an async approver runs on the event loop."""
        key, verdict = await self._acheck(tool_name, arguments, call_id)
        if not approval.is_waiting(verdict):
            return verdict
        answer = await approval.aask(self._asker(), verdict, self._calls, key)
        return await off_loop(self._answer, verdict, answer)

    @property
    def can_ask(self) -> bool:
        """Whether `authorize` has anyone to put a PAUSE to."""
        hook = self._settings.hooks.driftguard_approve
        return bool(self.approver or self.config.approval_callback or hook.get_hookimpls())

    def resolve(
        self, call_id: str, approved: bool, *, by: str | None = None, override: bool = False
    ) -> DriftAssessment:
        """Give a person's answer to a PAUSE, and get the new verdict. Only `True` approves.

        With `override`, the answer may lift a BLOCK too, unless the settings made it (a rule or
        `always_block`). That covers this one call, and teaches nothing. `by` names the person in
        the audit trail.

        The first answer stands, and a verdict that takes none is returned unchanged. Raises
        ValueError if no call with this id is waiting.
        """
        if by is not None and not isinstance(by, str):
            raise TypeError(f"by must be a person's name as text, not {by!r}")
        key, verdict = self._calls.waiting(str(call_id))
        settings = self._current_settings()
        is_listed = settings.listed(verdict.tool_call.name) is InterventionAction.BLOCK
        answer = CallAnswered(key, approved is True, None, by and shown(by, 200))
        return self._calls.answer(
            answer, verdict, settings, override=override is True and not is_listed
        )

    def claim(self, verdict: DriftAssessment) -> DriftAssessment:
        """Use an approval up, just before its call runs. Run it only if this is still `allowed`.

        Of all who claim one approval, in any worker, one gets it. Other verdicts are unchanged.
        The approval stays used if the tool fails, since it may have had its effect. Only an adapter
        gives one back, with `Conversation.give_back`, when its host will run the same call again.
        """
        if not isinstance(verdict, DriftAssessment):
            raise TypeError(f"claim takes the call's verdict, not {verdict!r}")
        return self._calls.claim(verdict)

    def observe(self, call_id: str, output: object) -> None:
        """Tell the session that a call ran, and what came back: text, or any object.

        Under an id that was never gated, this is how to show it any other untrusted text.
        """
        self._calls.observe(str(call_id), output, self._current_settings())

    async def aobserve(self, call_id: str, output: object) -> None:
        """`observe` for async code. The work is done off the event loop."""
        await off_loop(self.observe, call_id, output)

    def recall(
        self, tool_name: str, arguments: Mapping[str, Any] | None, output: object, *, call_id: str
    ) -> None:
        """Tell the session of a past call that ran. Nobody is asked, and a known one is skipped."""
        pending = read_pending(tool_name, arguments, self._tools, call_id)
        self._calls.recall(pending, output, self._current_settings(), lambda: self.task_type)

    def summary(self) -> dict[str, Any]:
        """The session's totals and its `state`, as JSON data."""
        with self._ledger.lock:
            state = self._ledger.current()
            return {
                "session_id": self.session_id,
                "task_type": self.task_type,
                "steps": state.levels.steps,
                "final_state": state.levels.as_state().to_dict(),
                "total_calls": state.calls - state.repeats,
                "blocked": state.blocked,
                "paused": state.paused,
            }

    def export_audit_log(self, path: str | os.PathLike[str]) -> None:
        """Write `audit_log` as JSON lines, each with the session's present context, if any."""
        entries = self.audit_log
        whom = {"context": context} if (context := self._ledger.state.context) else {}
        with open(path, "w", encoding="utf-8") as file:
            for entry in entries:
                head = {"version": _EXPORT_VERSION, "timestamp": entry.timestamp}
                file.write(json.dumps(head | entry.assessment | whom) + "\n")

    def _refuse_unasked(self, call_id: str) -> DriftAssessment:
        """`resolve` for a host with nobody to ask. A pause for an error rules nothing out."""
        key, verdict = self._calls.waiting(call_id)
        answer = CallAnswered(key, False, None)
        return self._calls.answer(answer, verdict, self._current_settings(), source="nobody")

    def _current_settings(self) -> Settings:
        self._settings = self._settings.following(self.config)
        return self._settings

    def _hear(self, doing: str, said: str, key: int | None, read: Callable[[], Plan]) -> None:
        """Read and record a message, unless it is known: adapters repeat a history at each step."""

        def unless_still_known(state: SessionState) -> list[Event]:
            return [] if key in state.heard else read()(state)

        is_known = key in self._ledger.state.heard
        if not (is_known and self._ledger.is_down):
            self._calls.tell(doing, (lambda: unless_still_known) if is_known else read, said)

    def _asker(self) -> Approver:
        """Whom `authorize` asks: the approver, else the config's callback, else the plugins."""
        hook = self._settings.hooks.driftguard_approve
        return self.approver or self.config.approval_callback or (lambda v: hook(verdict=v))

    def _check(self, pending: Pending) -> DriftAssessment:
        """The verdict, after any question to the reviewer, and before any to a person."""
        settings = self._current_settings()
        check = partial(self._calls.check, pending, settings, lambda: self.task_type)
        checked = check()
        while isinstance(checked, Question):
            from driftguard._review.asking import consult

            opinion = consult(settings.reviewer, checked.prompt, settings.review.timeout)
            checked = check((checked, opinion))
        verdict, is_new = checked
        if is_new and self.on_intervention and verdict.action >= InterventionAction.PAUSE:
            approval.notify(self.on_intervention, verdict)
        return verdict

    async def _acheck(
        self, name: str, arguments: object, call_id: str | None, declared: ToolCall | None = None
    ) -> tuple[int, DriftAssessment]:
        """`_check` for async code. It gives the call's key too."""

        def begin() -> tuple[Pending, Settings, Checked | Question]:
            pending = read_pending(name, arguments, self._tools, call_id, declared)
            settings = self._current_settings()
            return pending, settings, self._calls.check(pending, settings, lambda: self.task_type)

        pending, settings, checked = await off_loop(begin)
        check = partial(self._calls.check, pending, settings, lambda: self.task_type)
        while isinstance(checked, Question):
            from driftguard._review.asking import aconsult

            opinion = await aconsult(settings.reviewer, checked.prompt, settings.review.timeout)
            checked = await off_loop(check, (checked, opinion))
        verdict, is_new = checked
        if is_new and self.on_intervention and verdict.action >= InterventionAction.PAUSE:
            await approval.anotify(self.on_intervention, verdict)
        return pending.key, verdict

    def _answer(self, verdict: DriftAssessment, answer: CallAnswered) -> DriftAssessment:
        return self._calls.answer(
            answer, verdict, self._settings, source="approver" if self.can_ask else "nobody"
        )


_entered: ContextVar[tuple[Session, ...]] = ContextVar("driftguard_sessions", default=())


def current_session() -> Session | None:
    """The session of the innermost `with session:` block of this thread or task, if any."""
    sessions = _entered.get()
    return sessions[-1] if sessions else None
