"""One approval runs one call, whichever workers hear of it."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from driftguard._api.outage import failure_of, is_shared
from driftguard._history.bounded import trim
from driftguard._history.calls import OpenCall
from driftguard._history.events import CallClaimed, Event
from driftguard._history.state import MAX_OPEN_CALLS, SessionState
from driftguard._storage.base import StoreError
from driftguard._storage.ledger import Ledger
from driftguard_core import DriftAssessment

_USED = "its approval has been used already, or has lapsed"


class _Approval(NamedTuple):
    key: int
    was_asked: bool
    """This worker's approver gave it. An answer from outside may have reached others too."""


class Claims:
    """Uses a session's approvals up, and remembers which of them this worker recorded."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._given: dict[tuple[str, int], _Approval] = {}
        """By the verdict's id and step. A step taken in an outage may be stored as another."""

    def note(self, verdict: DriftAssessment, key: int, *, was_asked: bool) -> None:
        """This worker has recorded an approval."""
        self._given[verdict.call_id, verdict.step] = _Approval(key, was_asked)
        trim(self._given, MAX_OPEN_CALLS)

    def claim(self, verdict: DriftAssessment) -> DriftAssessment:
        """The approved verdict, or a refusal if the approval is not to be had."""
        ledger, given = self._ledger, self._given.get((verdict.call_id, verdict.step))
        was_asked = given is not None and given.was_asked
        is_first = False

        def plan(state: SessionState) -> list[Event]:
            nonlocal is_first
            is_first = False
            if (call := state.open_call(verdict.call_id)) is None:
                return []
            is_the_same = call.key == given.key if given else call.record.step == verdict.step
            if not is_the_same:
                return []
            # An answer in the inbox is to this very verdict, whatever ran under its id before.
            is_for_this = was_asked or (call.expires and call.record.by)
            is_unused = not call.claimed and bool(is_for_this or not _has_run(call, state))
            is_first = bool(call.record.approved) and is_unused
            return [CallClaimed(call.key, True)] if is_first else []

        with ledger.lock:
            try:
                ledger.change(plan)
            except StoreError as error:
                is_ours = given and not is_shared(given.key, ledger)
                if not (is_ours and (was_asked or ledger.has_loaded) and ledger.has_room):
                    return refused(verdict, failure_of(error))
                if plan(ledger.state):
                    ledger.defer(plan)
            return verdict if is_first else refused(verdict, _USED)


def refused(verdict: DriftAssessment, error: str | None) -> DriftAssessment:
    """The verdict of an approved call that may not run after all."""
    if not error:
        return replace(verdict, approved=False)
    return replace(verdict, approved=False, error=error, reason=f"{verdict.reason} Then {error}.")


def _has_run(call: OpenCall, state: SessionState) -> bool:
    """Whether the same id and arguments were approved before, and have had their result."""
    return call.key in state.heard and any(
        past.call_id == call.record.call_id and past.approved and past.step != call.record.step
        for past in state.log.values()
    )
