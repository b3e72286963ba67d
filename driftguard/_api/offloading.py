"""Runs the guard's work away from an event loop."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TYPE_CHECKING, ParamSpec, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
# Each call that waits for a hung store, or for a person, holds one. They are made as needed.
_MAX_THREADS = 1_024
is_off_loop = ContextVar("driftguard_off_loop", default=False)
"""Whether an event loop is running beside this work."""


async def off_loop(
    work: Callable[_Arguments, _Result], /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
) -> _Result:
    """Await `work`, which may wait for a store or read much text, without stalling other tasks.

    It runs on one of the guard's own threads, with a copy of the caller's context variables. If the
    caller is cancelled, it still runs to its end. With no asyncio loop, it runs in place.
    """
    import asyncio
    from concurrent.futures import Future

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return work(*args, **kwargs)
    context, done = copy_context(), Future[_Result]()
    context.run(is_off_loop.set, True)
    done.set_running_or_notify_cancel()

    def run() -> None:
        try:
            done.set_result(context.run(work, *args, **kwargs))
        except StopIteration as error:  # A future cannot carry it, and would never end.
            done.set_exception(RuntimeError(f"{work!r} raised {error!r}"))
        except BaseException as error:
            done.set_exception(error)

    # Starting a thread waits for the interpreter's lock, so even that is left to another.
    starter, workers = _pools(os.getpid())
    once = [run]
    _hand(starter, [lambda: _hand(workers, once)])
    return await asyncio.wrap_future(done)


def _hand(pool: Executor, once: list[Callable[[], None]]) -> None:
    """Run the job in `once` on the pool, or here if that has no thread to give.

    The pool may have queued it all the same, so whoever runs it takes it out of the list.
    """

    def take() -> None:
        try:
            job = once.pop()
        except IndexError:
            return
        job()

    try:
        pool.submit(take)
    except RuntimeError:
        take()


@cache
def _pools(process: int) -> tuple[Executor, Executor]:
    """The starter and the workers, for each process. Slow tools can fill the loop's own pool."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(1, "driftguard"), ThreadPoolExecutor(_MAX_THREADS, "driftguard")
