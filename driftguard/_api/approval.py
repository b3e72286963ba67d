"""Calls an approver or a listener, plain or async, from any code. Only `True` is a yes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from driftguard._api.offloading import off_loop
from driftguard._extract.shown import describe_error
from driftguard._history.events import CallAnswered
from driftguard_core import DriftAssessment, InterventionAction

if TYPE_CHECKING:
    from driftguard._api.registry import CallRegistry
    from driftguard._api.waiting import Waits

_Callback = Callable[[DriftAssessment], object]
_asked: ContextVar[tuple[CallRegistry, int] | None] = ContextVar("driftguard_asked", default=None)
"""The registry and the key of the call that an approver is being asked about."""


def ask_in_inbox(verdict: DriftAssessment) -> bool:
    """An approver that waits for the answer in the inbox of `driftguard serve`.

    Give it to a Guard that has the service's store. It serves plain and async code alike. With no
    answer in the settings' `approval_timeout`, the call is refused.
    """
    import time

    for seconds in (waits := _waits()):
        time.sleep(seconds)
    return waits.is_approved


async def _await_inbox(verdict: DriftAssessment) -> bool:
    """`ask_in_inbox` for async code. It holds no thread while it waits, and can be cancelled."""
    import asyncio

    waits = _waits()
    while seconds := await off_loop(next, waits, 0.0):
        await asyncio.sleep(seconds)
    return waits.is_approved


def _waits() -> Waits:
    from driftguard._api.waiting import Waits

    if (asked := _asked.get()) is None:
        raise RuntimeError("ask_in_inbox is for a Guard to call: Guard(approver=ask_in_inbox)")
    return Waits(*asked)


@contextmanager
def _asking_about(calls: CallRegistry, key: int) -> Iterator[None]:
    token = _asked.set((calls, key))
    try:
        yield
    finally:
        _asked.reset(token)


def is_waiting(verdict: DriftAssessment) -> bool:
    """Whether the verdict is a PAUSE that still needs an answer."""
    paused = verdict.action is InterventionAction.PAUSE
    return paused and verdict.approved is None and not verdict.shadow


def ask(
    approver: _Callback, verdict: DriftAssessment, calls: CallRegistry, key: int
) -> CallAnswered:
    """The approver's answer about the call `key`. An error is a refusal that names it."""
    try:
        with _asking_about(calls, key):
            answer = approver(verdict)
            if isinstance(answer, Awaitable):
                answer = _wait_for(answer)
    except Exception as error:
        return CallAnswered(key, False, describe_error("the approver", error))
    return CallAnswered(key, answer is True, None)


async def aask(
    approver: _Callback, verdict: DriftAssessment, calls: CallRegistry, key: int
) -> CallAnswered:
    """`ask` for async code. A plain approver runs off the event loop."""
    try:
        with _asking_about(calls, key):
            answer = await off_loop(_await_inbox if approver is ask_in_inbox else approver, verdict)
            if isinstance(answer, Awaitable):
                answer = await answer
    except Exception as error:
        return CallAnswered(key, False, describe_error("the approver", error))
    return CallAnswered(key, answer is True, None)


def notify(listener: _Callback, verdict: DriftAssessment) -> None:
    if isinstance(told := listener(verdict), Coroutine):
        _wait_for(told)


async def anotify(listener: _Callback, verdict: DriftAssessment) -> None:
    """`notify` on the caller's loop, where a plain listener can start a task."""
    if isinstance(told := listener(verdict), Coroutine):
        await told


def _wait_for(answer: Awaitable[object]) -> object:
    """Await from plain code: in a new thread, since this one may be running an event loop."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor
    from contextvars import copy_context

    async def wait() -> object:
        return await answer

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(copy_context().run, lambda: asyncio.run(wait())).result()
