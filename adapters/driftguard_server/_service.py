"""One worker's parts, and the chores that it does between requests."""

from __future__ import annotations

import asyncio
import logging
import os
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from driftguard import Guard, load_config
from driftguard._api.inbox import CLOSED, Card
from driftguard._storage.base import SERVICE_MARK, Item, StoreError
from driftguard._storage.sqlite import SQLiteStore
from driftguard._storage.tally import Tally
from driftguard_server._access import SIGN_INS, Access
from driftguard_server._approvals import Approvals
from driftguard_server._briefings import PROMPTS, TEXTS, TOOLS, Briefings
from driftguard_server._metrics import Metrics
from driftguard_server._notices import Notices, link_to
from driftguard_server._options import Options, Secrets
from driftguard_server._threads import Runner, in_thread

_SECONDS_ANNOUNCED = 3_600.0
"""How long after the service stops agents go on listing their calls, so a restart loses none."""
_DROPPED_AT_ONCE = 500
_log = logging.getLogger("driftguard.server")


class Service:
    def __init__(self, options: Options, secrets: Secrets) -> None:
        """Raises ValueError for bad settings, and StoreError for a store that cannot be used."""
        config = replace(load_config(options.config), inbox=True)
        if options.approval_timeout is not None:
            config = replace(config, approval_timeout=options.approval_timeout)
        self.options = options
        self.guard = Guard(config, store=options.store, audit_file=options.audit_file)
        self.approvals = Approvals(self.guard)
        self.store = self.approvals.store
        self.access = Access(options, secrets, self.store)
        self.briefings = Briefings(self.store)
        self.notices = Notices(options.url, secrets, self.store)
        waits_for_others = config.reviewer or config.plugins or os.environ.get("DRIFTGUARD_PLUGINS")
        self.runner = Runner(is_local=options.store.startswith("sqlite:") and not waits_for_others)
        self.metrics = Metrics(self.store, self.tally, self.notices)
        self._tally, self._tally_lock = Tally(self.store), threading.Lock()
        self._announce()

    @contextmanager
    def tally(self) -> Iterator[Tally]:
        """The audit trail summed up to now. It blocks, so use it on a thread."""
        with self._tally_lock:
            self._tally.catch_up()
            yield self._tally

    def linked(self, card: Card) -> Card:
        """The card, with the address of its page."""
        return card | {"link": link_to(self.options.url, card["id"])}

    async def do_chores(self) -> None:
        """Do the background work until cancelled. Any number of workers may do it at once."""
        await asyncio.gather(
            _every(0.5, partial(in_thread, self.approvals.sweep)),
            _every(0.25, self.notices.send_due),
            _every(0.25, partial(in_thread, self._checkpoint)),
            _every(10, partial(in_thread, self._announce)),
            _every(60, partial(in_thread, self._drop_old)),
        )

    def _checkpoint(self) -> None:
        if isinstance(self.store, SQLiteStore):
            self.store.checkpoint()

    def _announce(self) -> None:
        """Tell the agents that share the store that a service is running."""
        self.store.put([SERVICE_MARK._replace(due=time.time() + _SECONDS_ANNOUNCED, data="{}")])

    def _drop_old(self) -> None:
        for shelf in (CLOSED, SIGN_INS, TOOLS, PROMPTS, TEXTS):
            while old := self.store.take_due(shelf, time.time(), _DROPPED_AT_ONCE):
                self.store.put([Item(shelf, item.id) for item in old])


async def _every(seconds: float, chore: Callable[[], Awaitable[object]]) -> None:
    has_failed = False
    while True:
        try:
            await chore()
            has_failed = False
        except Exception as error:
            if not has_failed:
                is_a_bug = not isinstance(error, StoreError)
                _log.warning("A chore failed, and is tried again: %s", error, exc_info=is_a_bug)
            has_failed = True
        await asyncio.sleep(seconds)
