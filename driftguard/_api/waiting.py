"""How an agent waits for the inbox's answer to one of its calls."""

from __future__ import annotations

import logging
import time
from typing import Self

from driftguard._api.registry import CallRegistry
from driftguard._storage.base import StoreError
from driftguard_core import InterventionAction

_SECONDS_BETWEEN_LOOKS = 0.25


class Waits:
    """Each step looks in the store, and gives the seconds to sleep. It ends with the answer."""

    def __init__(self, calls: CallRegistry, key: int) -> None:
        if not (inbox := calls.inbox and calls.inbox()):
            raise RuntimeError("the inbox is off: the Guard needs a store, and inbox = true")
        if not inbox.store.is_served:
            logging.getLogger("driftguard").warning(
                "A call waits for the inbox, but no `driftguard serve` uses this Guard's store. "
                "Give the Guard the store that the service prints, or the service --store."
            )
        self._inbox, self._calls, self._key = inbox, calls, key
        self.is_approved = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> float:
        ledger, failure = self._calls.ledger, None
        try:
            ledger.current()
        except StoreError as error:
            failure = error
        call = ledger.state.open.get(self._key)
        if call is None or not call.expires:
            raise failure or RuntimeError("the call is not in the inbox")
        if call.record.approved is not None or call.record.action != InterventionAction.PAUSE:
            self.is_approved = call.record.approved is True
            raise StopIteration
        if (left := call.expires - time.time()) > 0:
            return min(left, _SECONDS_BETWEEN_LOOKS)
        self._inbox.expire(self._calls, call)
        return next(self)
