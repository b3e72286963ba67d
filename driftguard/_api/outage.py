"""Verdicts that are given while a session's store is away, and how they reach it later."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from driftguard._engine.judging import faulted
from driftguard._engine.pending import Pending
from driftguard._history.bounded import trim
from driftguard._history.calls import OpenCall, VerdictRecord
from driftguard._history.events import CallJudged, Event
from driftguard._history.state import MAX_OPEN_CALLS, Plan, SessionState
from driftguard._storage.base import StoreError
from driftguard._storage.ledger import Ledger
from driftguard_core import InterventionAction, PolicyConfig

_PAUSE, _BLOCK = InterventionAction.PAUSE, InterventionAction.BLOCK


class Judging(NamedTuple):
    """One call, ready to be set against any state."""

    pending: Pending
    judge: Callable[[SessionState], CallJudged]
    standing: Callable[[SessionState], OpenCall | None]
    """The call as it was judged before, if that verdict still stands."""


class Held(NamedTuple):
    """A call that only the outage has stopped. It counts once it is answered, or has run."""

    pending: Pending
    record: VerdictRecord
    opening: Plan


class Outage:
    """Judges calls while the store is away. Use it under the ledger's lock."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.held: dict[str, Held] = {}
        """By call id."""

    def check(
        self, judging: Judging, error: StoreError, config: PolicyConfig
    ) -> tuple[VerdictRecord, bool]:
        """The verdict by all that this worker knows, and whether it is new."""
        ledger, pending, failure = self._ledger, judging.pending, failure_of(error)
        if call := judging.standing(ledger.state):
            if call.record.approved and is_shared(call.key, ledger):
                return naming(call.record, failure)._replace(approved=False), False
            if call.record.action >= min(_PAUSE, config.on_error):
                return naming(call.record, failure), False
        found = judging.judge(ledger.state).call.record
        record = faulted(found, failure, config)
        if not ledger.has_room:
            full = "too much is waiting for the store to admit another call"
            stopped = record._replace(action=max(record.action, _PAUSE))
            return stopped.answered(False, full, None), True
        # With an error in its record, neither a block nor an answer would be remembered.
        opening = _opening(judging, record._replace(error=found.error), failure)
        earlier = self.held.pop(pending.call_id, None)
        if found.action < _PAUSE <= record.action and not record.shadow:
            self.held[pending.call_id] = Held(pending, record, opening)
            trim(self.held, MAX_OPEN_CALLS)
            return record, earlier is None or earlier.pending.key != pending.key
        ledger.defer(opening, pending.tool.arguments)
        return record, True

    def admit(self, call_id: str) -> None:
        """Let a held call count."""
        if held := self.held.pop(call_id, None):
            self._ledger.defer(held.opening, held.pending.tool.arguments)


def failure_of(error: StoreError) -> str:
    return f"the store failed: {error}"


def naming(record: VerdictRecord, failure: str) -> VerdictRecord:
    """The same verdict, with the store's failure among its errors."""
    return record._replace(error=f"{record.error}; {failure}" if record.error else failure)


def is_shared(key: int, ledger: Ledger) -> bool:
    """Whether this stopped call is in the store, where another worker may answer and run it."""
    call = ledger.saved.open.get(key)
    return call is not None and call.record.action >= _PAUSE


def _opening(judging: Judging, given: VerdictRecord, failure: str) -> Plan:
    """Opens the call with the verdict that was given, in a state that may hold more by then."""

    def plan(state: SessionState) -> list[Event]:
        if (known := judging.standing(state)) and known.record.action >= given.action >= _PAUSE:
            return []
        event = judging.judge(state)
        call, now = event.call, event.call.record
        if now.action == _BLOCK and given.action == _PAUSE:
            return [event]
        if now.action < _PAUSE <= given.action:  # Only a stopped call has the keys of an answer.
            call = call._replace(keys=judging.judge(replace(state, fault=failure)).call.keys)
        elif given.action < _PAUSE <= now.action:  # So that a retry is judged afresh.
            call = call._replace(settings=0)
        record = given._replace(step=now.step, before=now.before)
        return [event._replace(call=call._replace(record=record))]

    return plan
