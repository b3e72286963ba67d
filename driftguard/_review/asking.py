"""Puts a prompt to a reviewer, plain or async, from any code, and waits no longer than allowed.

It runs with empty context variables. A model that inherited the agent's would stream its reply to
the user, and the guard's own callbacks would hear it as part of the run.
"""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import Context
from typing import Any, TypeVar

from driftguard._extract.shown import describe_error
from driftguard._policy.case import Opinion
from driftguard._review.reply import read_reply

_Result = TypeVar("_Result")
_under_way: dict[tuple[int, int, str], Future[Opinion]] = {}
"""By process, reviewer and prompt: checks of one call that come at once share one request."""


def consult(ask: Any, prompt: str, seconds: float) -> Opinion:
    """The reviewer's opinion. After a failure it has no verdict, and its reason says why."""

    def whole() -> object:
        reply = ask(prompt)
        return asyncio.run(_awaited(reply, seconds)) if isinstance(reply, Awaitable) else reply

    with _request(ask, prompt) as (shared, is_ours):
        if is_ours:
            try:
                shared.set_result(_opinion(_in_a_thread(whole).result(seconds)))
            except Exception as error:
                shared.set_result(_failure(error, seconds))
    try:
        return shared.result(seconds)
    except TimeoutError as error:  # This thread may be holding up the loop that is asking.
        return _failure(error, seconds)


async def aconsult(ask: Any, prompt: str, seconds: float) -> Opinion:
    """`consult` for async code. An async reviewer runs on this loop, as its client may need."""

    async def whole() -> object:
        reply = await asyncio.wrap_future(_in_a_thread(ask, prompt))
        return await reply if isinstance(reply, Awaitable) else reply

    with _request(ask, prompt) as (shared, is_ours):
        if is_ours:
            try:
                asking = asyncio.create_task(whole(), context=Context())
                shared.set_result(_opinion(await _awaited(asking, seconds)))
            except Exception as error:
                shared.set_result(_failure(error, seconds))
    return await asyncio.wrap_future(shared)


@contextmanager
def _request(ask: object, prompt: str) -> Iterator[tuple[Future[Opinion], bool]]:
    """Where the opinion will be, and whether it is for this caller to get it."""
    key, own = (os.getpid(), id(ask), prompt), _running(Future[Opinion]())
    shared = _under_way.setdefault(key, own)
    try:
        yield shared, shared is own
    finally:
        if shared is own:
            del _under_way[key]
            if not own.done():
                own.set_result(Opinion("", "the request to the reviewer was cancelled"))


def _running(future: Future[_Result]) -> Future[_Result]:
    """One waiter's cancellation must not cancel it for the rest."""
    future.set_running_or_notify_cancel()
    return future


async def _awaited(reply: Awaitable[object], seconds: float) -> object:
    return await asyncio.wait_for(reply, seconds)


def _in_a_thread(work: Callable[..., object], *given: Any) -> Future[object]:
    """A daemon, so that a reviewer that never answers does not keep the program from ending."""
    done = _running(Future[object]())

    def run() -> None:
        try:
            done.set_result(Context().run(work, *given))
        except BaseException as error:
            is_plain = isinstance(error, Exception) and not isinstance(error, StopIteration)
            done.set_exception(error if is_plain else RuntimeError(repr(error)))

    threading.Thread(target=run, name="driftguard-reviewer", daemon=True).start()
    return done


def _opinion(reply: object) -> Opinion:
    try:
        return read_reply(reply)
    except ValueError as error:
        return Opinion("", f"the reviewer could not be understood: {error}")


def _failure(error: Exception, seconds: float) -> Opinion:
    if isinstance(error, TimeoutError):
        return Opinion("", f"the reviewer timed out: it has {seconds:g} seconds to answer")
    return Opinion("", describe_error("the reviewer", error))
