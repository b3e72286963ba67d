"""The registry of a session's open calls: a check counts once, and a verdict gets one answer."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any, Literal, Protocol

from driftguard._api.claims import Claims, refused
from driftguard._api.offloading import is_off_loop
from driftguard._api.outage import Judging, Outage, failure_of, is_shared, naming
from driftguard._engine.classifying import Classification, classify_call
from driftguard._engine.examining import still_stands
from driftguard._engine.hooks import answers
from driftguard._engine.judging import Judged, faulted, judge
from driftguard._engine.observing import Result
from driftguard._engine.pending import Pending
from driftguard._engine.settings import Settings
from driftguard._extract.shown import describe_error
from driftguard._history.bounded import trim
from driftguard._history.calls import CallKeys, OpenCall, VerdictRecord
from driftguard._history.concealing import conceal
from driftguard._history.events import CallAnswered, CallJudged, CallReviewed, Event, Fault
from driftguard._history.state import MAX_OPEN_CALLS, Plan, SessionState
from driftguard._policy.case import Opinion, Question
from driftguard._storage.base import Store, StoreError
from driftguard._storage.ledger import Ledger
from driftguard_core import DriftAssessment, InterventionAction

Checked = tuple[DriftAssessment, bool]
"""A verdict, and whether it is new."""

_PAUSE = InterventionAction.PAUSE
_APPROVAL_WAITS = "the approval waits for the store, since another worker may use it"


class _Inbox(Protocol):
    """`Inbox`, which imports this module."""

    store: Store

    def receive(
        self,
        calls: CallRegistry,
        pending: Pending,
        classified: Classification,
        verdict: DriftAssessment,
        settings: Settings,
        *,
        is_new: bool,
    ) -> DriftAssessment: ...

    def expire(self, calls: CallRegistry, call: OpenCall) -> None: ...


class CallRegistry:
    """Keeps a session's calls in its ledger, and carries on with care while the store is down."""

    def __init__(self, session_id: str, ledger: Ledger) -> None:
        self.session_id = session_id
        self.ledger = ledger
        self._arguments: dict[int, dict[str, Any]] = {}
        """Of paused calls, for the verdict that answers them. They are never stored."""
        self._outage, self._claims = Outage(ledger), Claims(ledger)
        self.trail: Callable[[DriftAssessment], None] | None = None
        """A Guard's audit trail. It hears each verdict last, with the listeners' errors in it."""
        self.watcher: Callable[[Judged], None] | None = None
        """For the tuner and the report, which need to know how each verdict came about."""
        self.inbox: Callable[[], _Inbox | None] | None = None
        """A Guard's inbox, while it is switched on."""

    def check(
        self,
        pending: Pending,
        settings: Settings,
        task_type: Callable[[], str],
        reply: tuple[Question, Opinion] | None = None,
    ) -> Checked | Question:
        """The verdict; or a question for the reviewer, after which to check again with its `reply`.

        `task_type` is a function, since the type may change as the ledger catches up.
        """
        ledger, key, is_new = self.ledger, pending.key, False
        question: Question | None = None
        arguments: Any = pending.tool.arguments
        classified = classify_call(pending, settings)

        def judged(state: SessionState) -> Judged:
            # If the user has spoken meanwhile, the reviewer has not heard it.
            opinion = reply[1] if reply and reply[0].turn == state.authority.turn else None
            found = judge(pending, classified, state, settings, task_type(), opinion=opinion)
            if self.watcher and not found.question:
                self.watcher(found)
            return found

        def keys_in(state: SessionState) -> CallKeys:
            return judge(pending, classified, state, settings, task_type()).event.call.keys

        def standing(state: SessionState) -> OpenCall | None:
            call = state.open.get(key)
            return call if call and still_stands(call, classified, state, settings) else None

        def plan(state: SessionState) -> list[Event]:
            nonlocal is_new, question
            is_new, question = standing(state) is None, None
            if not is_new:
                return []
            found = judged(state)
            if (earlier := state.open.get(key)) and earlier.expires:
                from driftguard._engine.inbox import kept_for_the_approver

                if kept := kept_for_the_approver(earlier, found):
                    is_new = False
                    return [CallJudged(kept)]
            if question := found.question:
                return [CallReviewed(question.key)]  # So that parallel calls keep to the budget.
            events = _opening(found.event, pending, state, settings)
            if reply and (opinion := found.case.opinion):
                events.append(CallReviewed(reply[0].key, opinion.verdict, opinion.reason))
            return events

        with ledger.lock:
            try:
                ledger.change(plan)
            except StoreError as error:
                judging = Judging(pending, lambda state: judged(state).event, standing)
                record, is_new = self._outage.check(judging, error, settings.config)
            else:
                if question:
                    return question
                self._outage.held.pop(pending.call_id, None)
                record = ledger.state.open[key].record
            if record.action == _PAUSE:
                self._arguments[key] = arguments
                trim(self._arguments, MAX_OPEN_CALLS)
                if ledger.state.flow.secrets:
                    from driftguard._terminal import holders_of_secrets

                    holders_of_secrets.add(self)
        verdict = record.verdict(self.session_id, arguments)
        if is_new:
            verdict = self.announce(key, record, verdict, settings, keys_in)
        if self.inbox and verdict.action >= _PAUSE and (inbox := self.inbox()):
            verdict = inbox.receive(self, pending, classified, verdict, settings, is_new=is_new)
        return verdict, is_new

    def conceal(self, text: str) -> str:
        """The text without the secrets that the session has read."""
        with self.ledger.lock:
            return conceal(text, self.ledger.state.flow.secrets)

    def waiting(self, call_id: str) -> tuple[int, DriftAssessment]:
        """The key and the verdict of the call that has this id and no result yet."""
        ledger = self.ledger
        with ledger.lock:
            if held := self._outage.held.get(call_id):
                key, record = held.pending.key, held.record
            else:
                try:
                    ledger.current()
                except StoreError:
                    if call_id not in ledger.state.by_id:
                        raise
                if (call := ledger.state.open_call(call_id)) is None:
                    raise ValueError(f"no call with the id {call_id!r} is waiting: gate it first")
                key, record = call.key, call.record
            return key, record.verdict(self.session_id, self._arguments.get(key, {}))

    def answer(
        self,
        answer: CallAnswered,
        verdict: DriftAssessment,
        settings: Settings,
        *,
        override: bool = False,
        source: Literal["outside", "approver", "nobody"] = "outside",
    ) -> DriftAssessment:
        """Record the answer to a PAUSE or, with `override`, to a BLOCK, and give the new verdict.

        Its `source` is `resolve` ("outside"), this worker's approver, or the lack of anyone to ask.
        """
        answer = answer._replace(is_a_persons=source != "nobody" and not answer.error)
        ledger, key, approved, error = self.ledger, answer.key, answer.approved, answer.error
        takes_one = verdict.action is _PAUSE or (override and verdict.action > _PAUSE)
        if not takes_one:
            return verdict
        is_first, failure = False, None

        def plan(state: SessionState) -> list[Event]:
            nonlocal is_first
            call = state.open.get(key)
            is_first = call is not None and call.record.takes_an_answer(override)
            # Nobody knows whether a refusal that had to wait came first, so it is taken to.
            if call and failure and not approved and not call.claimed:
                is_first = call.record.approved is not False
            return [answer] if is_first else []

        with ledger.lock:
            held = self._outage.held.get(verdict.call_id)
            if verdict.approved is not None:
                is_in_doubt = verdict.approved and ledger.is_down and is_shared(key, ledger)
                return refused(verdict, _APPROVAL_WAITS) if is_in_doubt else verdict
            if held and held.pending.key == key and (error or source == "nobody"):
                # No person has refused it, so it rules nothing out.
                del self._outage.held[verdict.call_id]
                record, is_first = held.record.answered(False, error, answer.by), True
            else:
                if held and held.pending.key == key:
                    self._outage.admit(verdict.call_id)
                try:
                    ledger.change(plan)
                except StoreError as cause:
                    failure = failure_of(cause)
                    if plan(ledger.state):
                        ledger.defer(plan)
                if (call := ledger.state.open.get(key)) is None:
                    return refused(verdict, error)
                record = naming(call.record, failure) if failure else call.record
            verdict = record.verdict(self.session_id, verdict.tool_call.arguments)
            if verdict.approved and is_first:
                self._claims.note(verdict, key, was_asked=source == "approver")
            if verdict.approved and failure and is_shared(key, ledger):
                return self._noted(refused(verdict, f"{failure}; {_APPROVAL_WAITS}"))
        return self.announce(key, record, verdict, settings) if is_first else verdict

    def claim(self, verdict: DriftAssessment) -> DriftAssessment:
        """Use an approval up."""
        if verdict.approved is not True or verdict.shadow:
            return verdict
        claimed = self._claims.claim(verdict)
        return claimed if claimed.approved else self._noted(claimed)

    def observe(self, call_id: str, output: object, settings: Settings) -> None:
        """Record a result, and close its call."""
        if is_off_loop.get():
            with _reading_apart(call_id, output, settings) as result:
                self._observe(call_id, output, result)
        else:
            self._observe(call_id, output, Result(call_id, output, settings))

    def _observe(self, call_id: str, output: object, result: Result) -> None:
        result.read_ahead(self.ledger.state)
        with self.ledger.lock:
            self._outage.admit(call_id)
            self._arguments.pop(self.ledger.state.by_id.get(call_id, 0), None)
            self.ledger.tell(result.events, output)

    def recall(
        self, pending: Pending, output: object, settings: Settings, task_type: Callable[[], str]
    ) -> None:
        """Record a past call together with its result, unless the session knows it."""
        if is_off_loop.get() and pending.key not in self.ledger.state.heard:
            with _reading_apart(pending.call_id, output, settings) as result:
                self._recall(pending, output, result, settings, task_type)
        else:
            result = Result(pending.call_id, output, settings)
            self._recall(pending, output, result, settings, task_type)

    def _recall(
        self,
        pending: Pending,
        output: object,
        result: Result,
        settings: Settings,
        task_type: Callable[[], str],
    ) -> None:
        key = pending.key
        # Adapters recall a whole history at every step, and most of it is known.
        classified = cache(partial(classify_call, pending, settings))
        if key not in self.ledger.state.heard:
            classified()
            result.read_ahead(self.ledger.state, pending.tool.name)
        elif self.ledger.is_down:
            return

        def opening(state: SessionState) -> list[Event]:
            if key in state.heard or key in state.open:
                return []
            event = judge(pending, classified(), state, settings, task_type(), past=True).event
            error = event.call.record.error  # Nobody sees this verdict, so the next one names it.
            return [*_opening(event, pending, state, settings), *([Fault(error)] if error else [])]

        def closing(state: SessionState) -> list[Event]:
            return [] if key in state.heard or key not in state.open else result.events(state, key)

        with self.ledger.lock:
            self.tell("recalling a call", lambda: opening, pending.tool.arguments)
            (self.ledger.defer if self.ledger.is_down else self.ledger.tell)(closing, output)

    def tell(
        self, doing: str, read: Callable[[], Plan], holding: object = None, *, lasting: bool = False
    ) -> None:
        """Read something outside the lock, then record it, as `Ledger.tell` does.

        An error goes into the next verdict, which says that it came from `doing` this.
        """

        def fault(error: Exception) -> list[Event]:
            return [Fault(describe_error(doing, error))]

        def guarded(state: SessionState) -> list[Event]:
            try:
                return plan(state)
            except Exception as error:
                return fault(error)

        try:
            plan = read()
        except Exception as error:
            events = fault(error)
            self.ledger.tell(lambda _: events)
        else:
            self.ledger.tell(guarded, holding, lasting=lasting)

    def _noted(self, verdict: DriftAssessment) -> DriftAssessment:
        """Put a refusal that changes no state into the audit trail."""
        if self.trail:
            with suppress(Exception):  # The call is stopped already.
                self.trail(verdict)
        return verdict

    def announce(
        self,
        key: int,
        record: VerdictRecord,
        verdict: DriftAssessment,
        settings: Settings,
        keys_in: Callable[[SessionState], CallKeys] | None = None,
    ) -> DriftAssessment:
        """Tell the listeners and the audit trail of a verdict, and give it as it then stands.

        One that fails stops the call that it failed to hear.
        """
        hook = settings.hooks.driftguard_on_verdict
        if not (hook.get_hookimpls() or self.trail):
            return verdict
        faults: list[str] = []
        list(answers(hook, faults, verdict=verdict))
        if self.trail:
            heard = faulted(record, "; ".join(faults), settings.config) if faults else record
            try:
                self.trail(heard.verdict(self.session_id, {}))
            except Exception as error:
                faults.append(describe_error("the audit trail", error))
        if faults:
            failure = "; ".join(faults)
            record = faulted(record, failure, settings.config)

            def plan(state: SessionState) -> list[Event]:
                if (call := state.open.get(key)) is None:
                    return []
                if keys_in and call.record.action < _PAUSE <= record.action:
                    # Only a stopped call has the keys by which a refusal is remembered.
                    call = call._replace(keys=keys_in(replace(state, fault=failure)))
                call = call._replace(record=faulted(call.record, failure, settings.config))
                return [CallJudged(call)]

            with self.ledger.lock:
                if held := self._outage.held.get(record.call_id):
                    self._outage.held[record.call_id] = held._replace(record=record)
                else:
                    self.ledger.tell(plan)
        # A fresh one, since a listener may have kept or changed the other.
        return record.verdict(self.session_id, verdict.tool_call.arguments)


def _opening(
    event: CallJudged, pending: Pending, state: SessionState, settings: Settings
) -> list[Event]:
    """The events that open a call: its verdict and, where text is kept, its arguments."""
    if not settings.keeps_text:
        return [event]
    from driftguard._engine.reviewing import kept_call

    return [event, kept_call(pending, event.call.record.step, state)]


def _reading_apart(
    call_id: str, output: object, settings: Settings
) -> AbstractContextManager[Result]:
    from driftguard._api.large_results import reading_apart

    return reading_apart(call_id, output, settings)
