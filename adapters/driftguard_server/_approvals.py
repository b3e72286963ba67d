"""An approver's side of the inbox. A listed call is checked against its session when it is read."""

from __future__ import annotations

import json
import time
from contextlib import suppress

from driftguard import Guard
from driftguard._api import cards
from driftguard._api.inbox import CLOSED, SHELVES, Card, Shelf, changed, news, takes_an_answer
from driftguard._extract.shown import shown
from driftguard._history.calls import OpenCall
from driftguard._history.events import CallAnswered, Event
from driftguard._history.state import SessionState
from driftguard._storage.audit import EXPIRED
from driftguard._storage.base import Item, StoreError, Unreachable

_SECONDS_KEPT = 86_400.0
_SECONDS_TO_SWEEP = 30.0
_SWEPT_AT_ONCE = 100


class Approvals:
    """Lists and answers stopped calls. Every method raises StoreError if the store fails."""

    def __init__(self, guard: Guard) -> None:
        if (inbox := guard._inbox and guard._inbox()) is None:
            raise ValueError("the service needs a store: sqlite:///FILE or redis://HOST")
        self._guard, self._inbox, self.store = guard, inbox, inbox.store

    def waiting(self, shelf: Shelf, start: int, limit: int) -> tuple[list[Card], int]:
        """Some of the calls that wait, the soonest to expire first, and how many there are."""
        while True:
            items, count = self.store.shelf(shelf, start, limit)
            found = [self._current(_card(item), or_as_listed=True) for item in items]
            if all(card["status"] == "waiting" for card in found):
                return found, count

    def find(self, id: str) -> Card | None:
        """A call that waits, or did within the last day."""
        for shelf in (*SHELVES.values(), CLOSED):
            if item := self.store.get(shelf, id):
                return _card(item) if shelf == CLOSED else self._current(_card(item))
        return None

    def answer(self, card: Card, approved: bool, by: str, message: str = "") -> tuple[Card, bool]:
        """The call as it stands after this answer, and whether this was the answer that counts."""
        calls, name = self._guard.session(card["session_id"])._calls, shown(by, 200)
        said = f"The approver says: {message}" if message and not approved else ""

        def plan(state: SessionState) -> list[Event]:
            call = _waiting_call(card, state)
            if call is None or call.expires <= time.time():
                return []
            return [
                CallAnswered(call.key, approved, None, by=name, message=said, is_a_persons=True)
            ]

        is_first = self._inbox.record(calls, plan)
        return self._current(card) if card["status"] == "waiting" else card, is_first

    def sweep(self) -> None:
        """Close the calls whose time is up."""
        for shelf in SHELVES.values():
            for item in self.store.take_due(shelf, time.time() + _SECONDS_TO_SWEEP, _SWEPT_AT_ONCE):
                with suppress(StoreError):  # A damaged session must hold up no other.
                    self._current(_card(item))

    def _current(self, card: Card, *, or_as_listed: bool = False) -> Card:
        """A listed call as its session has it now. One that waits no longer leaves the list.

        With `or_as_listed`, the card of a damaged session is returned as it is.
        """
        calls = self._guard.session(card["session_id"])._calls
        with calls.ledger.lock:
            try:
                state = calls.ledger.current()
            except StoreError as error:
                # A damaged session must not hide the others' calls.
                if or_as_listed and not isinstance(error, Unreachable):
                    return card
                raise
            if call := _waiting_call(card, state):
                if call.expires > time.time():
                    return card | {"requests": cards.requests(state.excerpts)}
                self._inbox.expire(calls, call)
            record = calls.ledger.state.log.get(card["step"])
        card = card | {"status": "withdrawn" if call is None else "expired"}
        if record and record.time == card["created"] and record.approved is not None:
            card["status"] = "approved" if record.approved else "refused"
            if record.guidance == EXPIRED:
                card["status"] = "expired"
            card |= {"by": record.by, "message": "" if record.approved else record.guidance}
        closed = Item(CLOSED, card["id"], time.time() + _SECONDS_KEPT, json.dumps(card))
        listed = Item(SHELVES[card["action"]], card["id"])
        self.store.put([listed, closed, news(card), changed()])
        return card


def _waiting_call(card: Card, state: SessionState) -> OpenCall | None:
    call = state.open_call(card["call_id"])
    is_same = call and (call.record.step, call.record.time) == (card["step"], card["created"])
    return call if call and is_same and takes_an_answer(call.record) else None


def _card(item: Item) -> Card:
    card: Card = json.loads(item.data or "")
    return card
