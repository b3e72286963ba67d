"""Where calls are handed in: a check counts once, and a verdict gets one answer."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from driftguard._engine import listening
from driftguard._engine.hooks import answers, describe_error
from driftguard._engine.judging import faulted, judge
from driftguard._engine.pending import Pending
from driftguard._engine.settings import Settings
from driftguard._history.bounded import trim
from driftguard._history.records import Judgement
from driftguard._history.state import MAX_OPEN_CALLS, Event, SessionState
from driftguard._storage.ledger import Ledger, StoreError
from driftguard_core import DriftAssessment, InterventionAction

_PAUSE = InterventionAction.PAUSE


class Desk:
    """Keeps a session's calls in its ledger, and carries on with care while the store is down."""

    def __init__(self, session_id: str, ledger: Ledger) -> None:
        self._session_id = session_id
        self._ledger = ledger
        self._arguments: dict[int, dict[str, Any]] = {}
        """Of paused calls, for the verdict that answers them. They are never stored."""
        self._unstored: dict[str, tuple[int, Judgement]] = {}
        """By call id: the key and the judgement that a failing store could not keep."""
        self.trail: Callable[[DriftAssessment], None] | None = None
        """A Guard's audit trail. It hears each verdict last, with the listeners' errors in it."""

    def check(
        self, pending: Pending, settings: Settings, task_type: Callable[[], str]
    ) -> tuple[DriftAssessment, bool]:
        """The verdict, and whether it is new. The task type may change as the ledger catches up."""
        ledger, key, is_new = self._ledger, pending.key, False
        arguments: Any = pending.tool.arguments

        def plan(state: SessionState) -> list[Event]:
            nonlocal is_new
            call = state.open.get(key)
            is_new = not call or (call.turn, call.settings) != (state.authority.turn, settings.key)
            return [judge(pending, state, settings, task_type())] if is_new else []

        with ledger.lock:
            try:
                ledger.change(plan)
            except StoreError as error:
                kept = self._unstored.get(pending.call_id)
                if is_new := kept is None or kept[0] != key:
                    judgement = judge(pending, ledger.state, settings, task_type())[1].judgement
                    judgement = faulted(judgement, _failure(error), settings.config.on_error)
                    _keep(self._unstored, pending.call_id, (key, judgement))
                judgement = self._unstored[pending.call_id][1]
            else:
                self._unstored.pop(pending.call_id, None)
                judgement = ledger.state.open[key].judgement
            if judgement.action == _PAUSE:
                _keep(self._arguments, key, arguments)
        verdict = judgement.verdict(self._session_id, arguments)
        return self._announce(key, judgement, verdict, settings) if is_new else verdict, is_new

    def waiting(self, call_id: str) -> tuple[int, DriftAssessment]:
        """The key and the verdict of the call that has this id and no result yet."""
        with self._ledger.lock:
            if kept := self._unstored.get(call_id):
                key, judgement = kept
            else:
                state = self._ledger.current()
                if (call := state.open.get(state.by_id.get(call_id, 0))) is None:
                    raise ValueError(f"no call with the id {call_id!r} is waiting: gate it first")
                key, judgement = call.key, call.judgement
            return key, judgement.verdict(self._session_id, self._arguments.get(key, {}))

    def answer(
        self,
        key: int,
        verdict: DriftAssessment,
        settings: Settings,
        approved: bool,
        error: str | None = None,
    ) -> DriftAssessment:
        """Record the answer to a PAUSE. `error` is the approver's own."""
        if verdict.action is not _PAUSE or verdict.approved is not None:
            return verdict
        is_first = False

        def plan(state: SessionState) -> list[Event]:
            nonlocal is_first
            call = state.open.get(key)
            is_first = call is not None and call.judgement.is_waiting
            return [("answer", key, approved, error)] if is_first else []

        with self._ledger.lock:
            kept = self._unstored.get(verdict.call_id)
            if kept and kept[0] == key:
                is_first = kept[1].is_waiting
                judgement = kept[1].answered(approved, error) if is_first else kept[1]
                self._unstored[verdict.call_id] = (key, judgement)
            else:
                try:
                    self._ledger.change(plan)
                except StoreError as failure:
                    # An approval that was not recorded could be used twice.
                    verdict = _refused(verdict, _failure(failure))
                    if self.trail:
                        with suppress(Exception):  # The call is stopped already.
                            self.trail(verdict)
                    return verdict
                if (call := self._ledger.state.open.get(key)) is None:
                    return _refused(verdict, error)
                judgement = call.judgement
        verdict = judgement.verdict(self._session_id, verdict.tool_call.arguments)
        return self._announce(key, judgement, verdict, settings) if is_first else verdict

    def observe(self, call_id: str, output: object, settings: Settings) -> None:
        with self._ledger.lock:
            self._unstored.pop(call_id, None)
            self._arguments.pop(self._ledger.state.by_id.get(call_id, 0), None)
            self.tell(
                "reading a result",
                lambda state: listening.result_events(call_id, output, state, settings),
            )

    def recall(
        self, pending: Pending, output: object, settings: Settings, task_type: Callable[[], str]
    ) -> None:
        key = pending.key

        def opening(state: SessionState) -> list[Event]:
            if key in state.heard or key in state.open:
                return []
            event = judge(pending, state, settings, task_type(), past=True)
            error = event[1].judgement.error  # Nobody sees this verdict, so the next one names it.
            return [event, ("fault", error)] if error else [event]

        def closing(state: SessionState) -> list[Event]:
            if key in state.heard or key not in state.open:
                return []
            return listening.result_events(pending.call_id, output, state, settings, key)

        with self._ledger.lock:
            self.tell("recalling a call", opening)
            self.tell("recalling a result", closing)

    def tell(
        self, doing: str, plan: Callable[[SessionState], list[Event]], *, lasting: bool = False
    ) -> None:
        """An error here has no verdict to go into, so it goes into the next."""

        def guarded(state: SessionState) -> list[Event]:
            try:
                return plan(state)
            except Exception as error:
                return [("fault", describe_error(doing, error))]

        self._ledger.tell(guarded, lasting=lasting)

    def _announce(
        self, key: int, judgement: Judgement, verdict: DriftAssessment, settings: Settings
    ) -> DriftAssessment:
        """A listener that fails, such as an audit sink, stops the call that it failed to hear."""
        hook = settings.hooks.driftguard_on_verdict
        if not (hook.get_hookimpls() or self.trail):
            return verdict
        faults: list[str] = []
        list(answers(hook, faults, verdict=verdict))
        if self.trail:
            least = settings.config.on_error
            heard = _stopped(judgement, "; ".join(faults), least) if faults else judgement
            try:
                self.trail(heard.verdict(self._session_id, {}))
            except Exception as error:
                faults.append(describe_error("the audit trail", error))
        if faults:
            failure, least = "; ".join(faults), settings.config.on_error
            judgement = _stopped(judgement, failure, least)

            def plan(state: SessionState) -> list[Event]:
                if (call := state.open.get(key)) is None:
                    return []
                call = call._replace(judgement=_stopped(call.judgement, failure, least))
                return [("call", call, (), (), {})]

            with self._ledger.lock:
                if judgement.call_id in self._unstored:
                    self._unstored[judgement.call_id] = (key, judgement)
                else:
                    self._ledger.tell(plan)
        # A fresh one, since a listener may have kept or changed the other.
        return judgement.verdict(self._session_id, verdict.tool_call.arguments)


def _failure(error: StoreError) -> str:
    return f"the store failed: {error}"


def _stopped(judgement: Judgement, error: str, least: InterventionAction) -> Judgement:
    """An approval that a listener failed to hear is void."""
    judgement = faulted(judgement, error, least)
    is_void = judgement.approved and least >= _PAUSE
    return judgement._replace(approved=False) if is_void else judgement


def _refused(verdict: DriftAssessment, error: str | None) -> DriftAssessment:
    return replace(verdict, approved=False, error=error or verdict.error)


def _keep(table: dict[Any, Any], key: object, value: object) -> None:
    table[key] = value
    trim(table, MAX_OPEN_CALLS)
