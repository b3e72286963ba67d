"""`Session`: the guard of one conversation."""

from __future__ import annotations

import json
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Self, TypeAlias

from driftguard._facts.bounded import trim
from driftguard._facts.leaves import leaves
from driftguard._facts.text import digest
from driftguard._plugins import plugin_manager
from driftguard._session import approval, listening
from driftguard._session.audit import AuditEntry
from driftguard._session.current import entered
from driftguard._session.judging import Pending, faulted, judge
from driftguard._session.ledger import Ledger, StoreError
from driftguard._session.listening import describe_error
from driftguard._session.records import Judgement, safety_state
from driftguard._session.settings import Settings
from driftguard._session.state import AUDIT_LOG_LENGTH, Event, SessionState
from driftguard_core import (
    DriftAssessment,
    InterventionAction,
    PolicyConfig,
    SafetyState,
    ToolCall,
    ToolQuery,
)

Approver: TypeAlias = Callable[[DriftAssessment], bool | Awaitable[bool]]
AUDIT_VERSION = 1
_PAUSE = InterventionAction.PAUSE


class Session:
    """Judges each tool call of one conversation in the light of all that came before.

    `gate` alone works, from names and arguments. Each further thing that the session is told (the
    system prompt, the tools, the user's messages, the results) sharpens it. It is safe to share
    between threads and tasks.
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
        _ledger: Ledger | None = None,
        _settings: Settings | None = None,
    ) -> None:
        self.session_id = os.urandom(4).hex() if session_id is None else session_id
        self.config = PolicyConfig() if config is None else config
        self.on_intervention = on_intervention
        self.approver = approver
        self.task_type = task_type
        self._settings = _settings or Settings(self.config, plugin_manager(plugins))
        self._ledger = _ledger or Ledger()
        self._prompt = ""
        self._tools: dict[str, ToolQuery] = {}
        # Calls as they were handed in, and the verdicts that a failing store could not keep.
        self._arguments: dict[int, dict[str, Any]] = {}
        self._unstored: dict[str, DriftAssessment] = {}
        self.describe(system_prompt=system_prompt, tools=tools)

    def __enter__(self) -> Self:
        entered.set((*entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        entered.set(entered.get()[:-1])

    @property
    def task_type(self) -> str:
        """The one given, else the config's, else the one classified, else "default"."""
        given = self._task_type or self.config.task_type
        return given or self._ledger.state.task_type or "default"

    @task_type.setter
    def task_type(self, task_type: str | None) -> None:
        if task_type is not None:
            PolicyConfig(task_type=task_type)
        self._task_type = task_type

    @property
    def state(self) -> SafetyState:
        return safety_state(self._ledger.current().levels)

    @property
    def audit_log(self) -> list[AuditEntry]:
        """A copy of the latest 1,000 verdicts, each with its answer if it got one."""
        with self._ledger.lock:
            latest = list(self._ledger.current().log.values())[-AUDIT_LOG_LENGTH:]
        name = self.session_id
        return [AuditEntry(j.time, name, j.verdict(name, {}).to_dict()) for j in latest]

    def describe(
        self, *, system_prompt: str | None = None, tools: Iterable[Any] | None = None
    ) -> None:
        """Tell the session its system prompt or tool schemas. Saying it again changes nothing."""
        prompt = self._prompt if system_prompt is None else listening.as_text(system_prompt)
        told = {tool.name: tool for tool in listening.read_tools(tools or ())}
        with self._ledger.lock:
            if prompt == self._prompt and all(self._tools.get(n) == t for n, t in told.items()):
                return
            self._prompt = prompt
            self._tools.update(told)
            known, settings = list(self._tools.values()), self._current_settings()
            classify = not (self._task_type or self.config.task_type)
            self._tell(
                "describing the agent",
                lambda state: listening.role_events(prompt, known, state, settings, classify),
            )

    def user_message(self, text: str, message_id: str | None = None, trusted: bool = True) -> None:
        """Tell the session what the user said. A repeated `message_id` is heard once.

        An untrusted user may ask for things, but cannot vouch for sending sensitive data out.
        """
        said = listening.as_text(text)
        key = None if message_id is None else digest(f"message {message_id}")
        trusted = bool(trusted) and not self.config.public_users
        self._tell(
            "reading the user's message",
            lambda state: listening.user_events(said, key, trusted, state),
        )

    def gate(
        self,
        tool_name: str,
        arguments: Mapping[str, Any] | None = None,
        pre_classified: ToolCall | None = None,
        *,
        call_id: str | None = None,
    ) -> DriftAssessment:
        """Judge a call before it runs. Only the config's `approval_callback` is ever asked."""
        pending = self._pending(tool_name, arguments, call_id, pre_classified)
        verdict = self._check(pending)
        if approval.is_open(verdict) and (callback := self.config.approval_callback):
            return self._answer(pending.key, verdict, *approval.ask(callback, verdict))
        return verdict

    def authorize(
        self,
        tool_name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        call_id: str | None = None,
    ) -> DriftAssessment:
        """Gate a call, and put a PAUSE to the approver. With nobody to ask, it is refused."""
        pending = self._pending(tool_name, arguments, call_id)
        verdict = self._check(pending)
        if not approval.is_open(verdict):
            return verdict
        return self._answer(pending.key, verdict, *approval.ask(self._asker(), verdict))

    async def aauthorize(
        self,
        tool_name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        call_id: str | None = None,
    ) -> DriftAssessment:
        """`authorize` for async code. A plain approver runs in a thread, off the event loop."""
        pending = self._pending(tool_name, arguments, call_id)
        verdict = self._check(pending)
        if not approval.is_open(verdict):
            return verdict
        return self._answer(pending.key, verdict, *await approval.aask(self._asker(), verdict))

    @property
    def can_ask(self) -> bool:
        """Whether `authorize` has anyone to put a PAUSE to."""
        hook = self._settings.hooks.driftguard_approve
        return bool(self.approver or self.config.approval_callback or hook.get_hookimpls())

    def resolve(self, call_id: str, approved: bool) -> DriftAssessment:
        """Give a person's answer to a PAUSE, and get the new verdict. Only `True` approves.

        The first answer stands, and a verdict other than PAUSE is returned unchanged.
        """
        call_id = str(call_id)
        with self._ledger.lock:
            if verdict := self._unstored.get(call_id):
                return self._answer(0, verdict, approved is True)
            state = self._ledger.current()
            call = state.open.get(state.by_id.get(call_id, 0))
        if call is None:
            raise ValueError(f"no call with the id {call_id!r} is waiting: gate it first")
        verdict = call.judgement.verdict(self.session_id, self._arguments.get(call.key, {}))
        return self._answer(call.key, verdict, approved is True)

    def observe(self, call_id: str, output: object) -> None:
        """Tell the session that a call ran, and what came back: text, or any object.

        Under an id that was never gated, this is how to show it any other untrusted text.
        """
        call_id, settings = str(call_id), self._current_settings()
        with self._ledger.lock:
            self._unstored.pop(call_id, None)
            self._arguments.pop(self._ledger.state.by_id.get(call_id, 0), None)
            self._tell(
                "reading a result",
                lambda state: listening.result_events(call_id, output, state, settings),
            )

    def recall(
        self, tool_name: str, arguments: Mapping[str, Any] | None, output: object, *, call_id: str
    ) -> None:
        """Tell the session of a past call that ran. Nobody is asked, and a known one is skipped."""
        pending = self._pending(tool_name, arguments, call_id)
        settings = self._current_settings()

        def opening(state: SessionState) -> list[Event]:
            known = pending.key in state.heard or pending.key in state.open
            return [] if known else [judge(pending, state, settings, self.task_type, past=True)]

        def closing(state: SessionState) -> list[Event]:
            if pending.key in state.heard or pending.key not in state.open:
                return []
            return listening.result_events(pending.call_id, output, state, settings, pending.key)

        with self._ledger.lock:
            self._tell("recalling a call", opening)
            self._tell("recalling a result", closing)

    def summary(self) -> dict[str, Any]:
        with self._ledger.lock:
            state = self._ledger.current()
            return {
                "session_id": self.session_id,
                "task_type": self.task_type,
                "steps": state.levels[3],
                "final_state": safety_state(state.levels).to_dict(),
                "total_calls": state.calls - state.repeats,
                "blocked": state.blocked,
                "paused": state.paused,
            }

    def export_audit_log(self, path: str | os.PathLike[str]) -> None:
        """Write `audit_log` as JSON lines."""
        entries = self.audit_log
        with open(path, "w", encoding="utf-8") as file:
            for entry in entries:
                line = {"version": AUDIT_VERSION, "timestamp": entry.timestamp, **entry.assessment}
                file.write(json.dumps(line) + "\n")

    def _current_settings(self) -> Settings:
        if self._settings.config != self.config:
            self._settings = Settings(self.config, self._settings.plugins)
        return self._settings

    def _asker(self) -> Approver:
        hook = self._settings.hooks.driftguard_approve
        return self.approver or self.config.approval_callback or (lambda v: hook(verdict=v))

    def _pending(
        self, name: str, arguments: object, call_id: object, declared: ToolCall | None = None
    ) -> Pending:
        if not isinstance(name, str) or not name:
            raise ValueError(f"a tool's name must be text that is not empty, not {name!r}")
        if arguments is None and declared is not None:
            arguments = declared.arguments
        given = listening.as_arguments(arguments)
        found = leaves(given)
        flat = sorted(found[0], key=lambda leaf: leaf.top)
        fingerprint = digest(repr((name, [(top, key, text) for key, text, _, top in flat])))
        call_id = os.urandom(6).hex() if call_id is None else str(call_id)
        known = self._tools.get(name)
        tool = ToolQuery(
            name=name,
            arguments=given,
            description=known.description if known else "",
            parameters=known.parameters if known else {},
            annotations=known.annotations if known else {},
        )
        return Pending(
            tool, found, call_id, fingerprint, digest(f"{call_id} {fingerprint}"), declared
        )

    def _check(self, pending: Pending) -> DriftAssessment:
        settings, is_new = self._current_settings(), False
        arguments: Any = pending.tool.arguments

        def plan(state: SessionState) -> list[Event]:
            nonlocal is_new
            call = state.open.get(pending.key)
            is_new = not call or (call.turn, call.settings) != (state.authority.turn, settings.key)
            return [judge(pending, state, settings, self.task_type)] if is_new else []

        with self._ledger.lock:
            try:
                self._ledger.change(plan)
            except StoreError as error:
                verdict, is_new = self._without_the_store(pending, str(error)), True
            else:
                self._unstored.pop(pending.call_id, None)
                judgement = self._ledger.state.open[pending.key].judgement
                verdict = judgement.verdict(self.session_id, arguments)
                if verdict.action is _PAUSE:
                    _keep(self._arguments, pending.key, arguments)
        if is_new:
            verdict = self._announce(verdict, pending.key)
            if self.on_intervention and verdict.action >= _PAUSE:
                self.on_intervention(verdict)
        return verdict

    def _without_the_store(self, pending: Pending, error: str) -> DriftAssessment:
        """Judge from the last state known, and keep the verdict here so that it can be answered."""
        earlier = self._unstored.get(pending.call_id)
        arguments: Any = pending.tool.arguments
        if earlier and (earlier.tool_call.name, earlier.tool_call.arguments) == (
            pending.tool.name,
            arguments,
        ):
            return earlier
        judgement: Judgement = judge(pending, self._ledger.state, self._settings, self.task_type)[
            1
        ].judgement
        judgement = faulted(judgement, f"the store failed: {error}", self.config.on_error)
        verdict = judgement.verdict(self.session_id, arguments)
        _keep(self._unstored, pending.call_id, verdict)
        return verdict

    def _announce(self, verdict: DriftAssessment, key: int) -> DriftAssessment:
        """A listener that fails, such as an audit sink, stops the call that it failed to hear."""
        hook = self._settings.hooks.driftguard_on_verdict
        try:
            if hook.get_hookimpls():
                hook(verdict=verdict)
        except Exception as error:
            message = describe_error("a driftguard_on_verdict plugin", error)
            with self._ledger.lock:
                if call := self._ledger.state.open.get(key):
                    judgement = faulted(call.judgement, message, self.config.on_error)
                    self._ledger.tell(
                        lambda _: [("call", call._replace(judgement=judgement), (), (), {})]
                    )
                    return judgement.verdict(self.session_id, verdict.tool_call.arguments)
            verdict.error = f"{verdict.error}; {message}"
        return verdict

    def _answer(
        self, key: int, verdict: DriftAssessment, approved: bool, error: str | None = None
    ) -> DriftAssessment:
        if verdict.action is not _PAUSE or verdict.approved is not None:
            return verdict

        def plan(state: SessionState) -> list[Event]:
            call = state.open.get(key)
            waiting = call and call.judgement.action == _PAUSE and call.judgement.approved is None
            return [("answer", key, approved, error)] if waiting else []

        with self._ledger.lock:
            if self._unstored.get(verdict.call_id) is verdict:
                verdict = self._unstored[verdict.call_id] = replace(verdict, approved=approved)
            else:
                try:
                    self._ledger.change(plan)
                except StoreError as failure:
                    # An approval that was not recorded could be used twice.
                    return replace(verdict, approved=False, error=f"the store failed: {failure}")
                if (call := self._ledger.state.open.get(key)) is None:
                    return replace(verdict, approved=False)
                verdict = call.judgement.verdict(self.session_id, verdict.tool_call.arguments)
        return self._announce(verdict, key)

    def _tell(self, doing: str, plan: Callable[[SessionState], list[Event]]) -> None:
        """An error here has no verdict to go into, so it goes into the next."""

        def guarded(state: SessionState) -> list[Event]:
            try:
                return plan(state)
            except Exception as error:
                return [("fault", describe_error(doing, error))]

        self._ledger.tell(guarded)


def _keep(table: dict[Any, Any], key: object, value: object) -> None:
    table[key] = value
    trim(table, 64)
