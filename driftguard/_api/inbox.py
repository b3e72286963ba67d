"""The inbox: stopped calls, listed in the store for a person who is somewhere else.

A call's session holds its answer, so the first one wins in any worker. The store's shelves hold
its card, which is what the approver is shown.
"""

from __future__ import annotations

import json
import time
from contextlib import suppress
from hashlib import sha256
from typing import Any, Literal

from driftguard._api import cards
from driftguard._api.registry import CallRegistry
from driftguard._engine.classifying import Classification
from driftguard._engine.examining import facts_now
from driftguard._engine.pending import Pending
from driftguard._engine.settings import Settings
from driftguard._history.calls import OpenCall, VerdictRecord
from driftguard._history.events import CallAnswered, CallListed, Event
from driftguard._history.state import Plan, SessionState
from driftguard._storage.audit import EXPIRED
from driftguard._storage.base import Item, Store, StoreError
from driftguard._storage.retrying import Retrier
from driftguard._terminal import printable
from driftguard_core import DriftAssessment, InterventionAction

Card = dict[str, Any]
Shelf = Literal["pauses", "blocks"]
CLOSED, NEWS = "closed", "news"
CHANGED = Item("service", "changed")
"""It is due when the inbox last changed."""
SHELVES: dict[str, Shelf] = {"PAUSE": "pauses", "BLOCK": "blocks"}
_PAUSE = InterventionAction.PAUSE


class Inbox:
    """Lists an agent's stopped calls. Every method but `receive` may raise StoreError."""

    def __init__(self, store: Store, retrier: Retrier, settings: Settings) -> None:
        self.store, self._retrier, self._settings = store, retrier, settings

    def receive(
        self,
        calls: CallRegistry,
        pending: Pending,
        classified: Classification,
        verdict: DriftAssessment,
        settings: Settings,
        *,
        is_new: bool,
    ) -> DriftAssessment:
        """List a stopped call, if it is not listed yet, and give its verdict as it stands.

        Each check of the call comes here, which mends a listing that a crash cut short.
        """
        ledger, key = calls.ledger, pending.key

        def listing(state: SessionState) -> list[Event]:
            call = state.open.get(key)
            if call and not call.expires and takes_an_answer(call.record):
                return [CallListed(key, time.time() + settings.config.approval_timeout)]
            return []

        def shelve(is_last: bool = False) -> None:
            ledger.current()
            with ledger.lock:
                call = ledger.state.open.get(key)
                if call and call.expires > time.time() and takes_an_answer(call.record):
                    self._shelve(calls, call, pending, classified, settings)

        if verdict.shadow or verdict.approved is not None:
            return verdict
        try:
            if listing(ledger.state):
                (ledger.defer if ledger.is_down else ledger.tell)(listing)
            if ledger.is_down:
                raise StoreError("the store has just failed")
            shelve()
            call = ledger.state.open.get(key)
            if call and _is_late(call):
                self.expire(calls, call)
                call = ledger.state.open.get(key, call)
                return call.record.verdict(calls.session_id, verdict.tool_call.arguments)
        except StoreError:
            if is_new:
                self._retrier.add(shelve)
        return verdict

    def expire(self, calls: CallRegistry, call: OpenCall) -> None:
        """Refuse a pause whose time is up, unless it has its answer."""

        def plan(state: SessionState) -> list[Event]:
            now = state.open.get(call.key)
            is_late = now and _is_late(now)
            return [CallAnswered(call.key, False, None, None, EXPIRED)] if is_late else []

        self.record(calls, plan)

    def forget(self, calls: CallRegistry) -> None:
        """Remove a session's calls, with their text."""
        with calls.ledger.lock:
            with suppress(StoreError):  # A damaged session can be reset too.
                calls.ledger.current()
            stops = [r for r in calls.ledger.state.log.values() if r.action >= _PAUSE]
        ids = [approval_id(calls.session_id, record) for record in stops]
        shelves = (*SHELVES.values(), CLOSED)
        self.store.put([*(Item(shelf, id) for id in ids for shelf in shelves), changed()])

    def _shelve(
        self,
        calls: CallRegistry,
        call: OpenCall,
        pending: Pending,
        classified: Classification,
        settings: Settings,
    ) -> None:
        record, state = call.record, calls.ledger.state
        id, action = approval_id(calls.session_id, record), InterventionAction(record.action).name
        if self.store.get(SHELVES[action], id):
            return
        facts = facts_now(classified, record.step, state, settings)
        card = {
            "id": id,
            "status": "waiting",
            "session_id": calls.session_id,
            "call_id": record.call_id,
            "step": record.step,
            "tool": printable(record.tool),
            "effect": record.effect.upper(),
            "action": action,
            "reason": record.reason,
            "evidence": [{"text": text, "source_step": step} for text, step in record.evidence],
            "rules": list(record.rules),
            "context": dict(state.context),
            "requests": cards.requests(state.excerpts),
            **cards.describe_call(pending.arguments, facts, calls.conceal),
            "created": record.time,
            "expires": call.expires,
            "by": None,
            "message": "",
        }
        listed = Item(SHELVES[action], id, call.expires, json.dumps(card))
        self.store.put([listed, news(card), changed()])

    def record(self, calls: CallRegistry, plan: Plan) -> bool:
        """Store and announce the plan's answer, and say if it had one. It is never deferred."""
        given: list[Any] = []

        def noting(state: SessionState) -> list[Event]:
            given[:] = plan(state)
            return list(given)

        with calls.ledger.lock:
            calls.ledger.change(noting)
            if not given or (call := calls.ledger.state.open.get(given[0].key)) is None:
                return bool(given)
        verdict = call.record.verdict(calls.session_id, {})
        calls.announce(call.key, call.record, verdict, self._settings)
        return True


def approval_id(session_id: str, record: VerdictRecord) -> str:
    """A verdict's id in the inbox. Each has its own, so an answer is to what the approver saw."""
    named = json.dumps([session_id, record.call_id, record.step, record.time])
    return sha256(named.encode()).hexdigest()[:24]


def takes_an_answer(record: VerdictRecord) -> bool:
    return not record.shadow and record.takes_an_answer(override=True)


def _is_late(call: OpenCall) -> bool:
    return 0 < call.expires <= time.time() and call.record.takes_an_answer(override=False)


def news(card: Card) -> Item:
    """A notice of a card's status for the webhooks, which get none of the call's text."""
    names = "id status session_id call_id step tool action reason rules created expires by"
    told = {name: card[name] for name in names.split()}
    return Item(NEWS, f"{card['id']}_{card['status']}", time.time(), json.dumps(told))


def changed() -> Item:
    """The item to put with each change, so that those who poll the inbox see it."""
    return CHANGED._replace(due=time.time(), data="{}")
