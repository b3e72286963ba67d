"""Where blocking work runs."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

_Arguments = TypeVarTuple("_Arguments")
_Result = TypeVar("_Result")
SMALL_BODY = 32_000
_LANES = 4
_SECONDS_IN_A_LANE = 0.05
_SECONDS_STALLED = 2.0
_SECONDS_WARY = 10.0
# Each call that waits for a reviewer or a hung store holds one. They are made as needed.
_pool = ThreadPoolExecutor(512, "driftguard-server")


def in_thread(
    work: Callable[[*_Arguments], _Result], *arguments: *_Arguments
) -> asyncio.Future[_Result]:
    """Run blocking work on a thread. It is lighter than `off_loop`, by one hand-over."""
    return asyncio.get_running_loop().run_in_executor(_pool, work, *arguments)


class Runner:
    """Runs the work of agents' requests, which is mostly for the processor.

    Many threads that take turns at that cost more than the work itself, and can starve one another
    of the store's lock. So quick work runs in place, and the rest a few at a time.
    """

    def __init__(self, *, is_local: bool) -> None:
        """`is_local` says that the work normally waits for nothing but the local disk."""
        self._in_place_from = 0.0 if is_local else float("inf")
        self._lanes = asyncio.Semaphore(_LANES)

    async def run(self, work: Callable[[], _Result], size: int) -> _Result:
        """Run the work of a request whose body has `size` bytes."""
        start = time.monotonic()
        if start >= self._in_place_from and size <= SMALL_BODY:
            return self._timed(work)
        async with self._lanes:
            done = in_thread(self._timed, work)
            # Work that waits for a reviewer or a hung store gives its lane up.
            await asyncio.wait([done], timeout=_SECONDS_IN_A_LANE)
        return await done

    def _timed(self, work: Callable[[], _Result]) -> _Result:
        """Run the work. After a stall, as on a locked store, none runs in place for a while."""
        start = time.monotonic()
        try:
            return work()
        finally:
            if (now := time.monotonic()) - start > _SECONDS_STALLED:
                self._in_place_from = max(self._in_place_from, now + _SECONDS_WARY)
