"""`@guarded`: gates each call of a function."""

from __future__ import annotations

import inspect
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection, Generator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from functools import wraps
from typing import Any, Literal, TypeVar, overload

from driftguard._api.clearance import use_clearance
from driftguard._api.guard import Guard
from driftguard._api.offloading import off_loop
from driftguard._api.session import Session, current_session
from driftguard._api.signature import ToolSignature, check_is_function
from driftguard_core import DriftAssessment

_Function = TypeVar("_Function", bound=Callable[..., Any])
_MAX_ITEMS_KEPT = 10_000


class Refused(Exception):
    """The guard stopped a call. The message is meant for the model; `verdict.reason` says why."""

    def __init__(self, verdict: DriftAssessment) -> None:
        super().__init__(verdict.refusal)
        self.verdict = verdict
        # Frameworks hand `str(error)` to the model. A note shows in tracebacks only.
        self.add_note(verdict.reason)

    def __reduce__(self) -> tuple[Any, ...]:
        import pickle

        verdict = self.verdict
        try:
            pickle.dumps(verdict.tool_call.arguments)
        except Exception:
            verdict = replace(verdict, tool_call=replace(verdict.tool_call, arguments={}))
        return type(self), (verdict,)


@overload
def guarded(
    function: _Function,
    /,
    *,
    name: str | None = None,
    on_refusal: Literal["raise", "return"] = "raise",
    ignore: Collection[str] = (),
    guard: Guard | None = None,
) -> _Function: ...
@overload
def guarded(
    *,
    name: str | None = None,
    on_refusal: Literal["raise", "return"] = "raise",
    ignore: Collection[str] = (),
    guard: Guard | None = None,
) -> Callable[[_Function], _Function]: ...
def guarded(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    on_refusal: Literal["raise", "return"] = "raise",
    ignore: Collection[str] = (),
    guard: Guard | None = None,
) -> Any:
    """Gate each call in the current session, and show the session what came back.

    A refused call raises `Refused`, or with `on_refusal="return"` gives the refusal's text. `name`
    is the tool's name if not the function's, and `ignore` lists parameters that no model chooses.
    Outside any `with session:` block, all callers share one session of `guard`.

    Raises TypeError if it is put on anything but a function, such as a framework's tool object.
    """
    if on_refusal not in ("raise", "return"):
        raise ValueError(f'on_refusal must be "raise" or "return", not {on_refusal!r}')

    def decorate(function: Any) -> Any:
        if isinstance(function, staticmethod | classmethod):
            return type(function)(decorate(function.__func__))
        check_is_function(function)
        tool = _Tool(function, ToolSignature(function, name, ignore), on_refusal, guard)
        return tool.wrapper

    return decorate if function is None else decorate(function)


class _Tool:
    """A guarded function, and the wrapper that takes its place."""

    def __init__(
        self, function: Any, signature: ToolSignature, on_refusal: str, guard: Guard | None
    ) -> None:
        self.function, self.signature = function, signature
        self._on_refusal, self._guard = on_refusal, guard
        if inspect.isasyncgenfunction(function):
            wrapper = _async_generator(self)
        elif inspect.iscoroutinefunction(function):
            wrapper = _coroutine(self)
        elif inspect.isgeneratorfunction(function):
            wrapper = _generator(self)
        else:
            wrapper = _plain(self)
        self.wrapper = wraps(function)(wrapper)

    def begin(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Call:
        signature = self.signature
        arguments = signature.arguments(args, kwargs)
        if use_clearance(signature.name, self.wrapper, arguments, signature.defaults):
            return _Call(None, signature, arguments)
        session = current_session() or (self._guard or Guard.default())._shared_session()
        return _Call(session, signature, arguments)

    def refuse(self, verdict: DriftAssessment) -> str:
        if self._on_refusal == "raise":
            raise Refused(verdict)
        return verdict.refusal


class _Call:
    """One call of a guarded function. It has no session if an adapter has gated it already."""

    def __init__(
        self, session: Session | None, signature: ToolSignature, arguments: dict[str, Any]
    ) -> None:
        self._session, self._signature, self._arguments = session, signature, arguments
        self._id = ""
        self.output: Any = None

    def refusal(self) -> DriftAssessment | None:
        """Judge the call, ask and claim. None if it may run."""
        if (session := self._session) is None:
            return None
        self._describe(session)
        return self._note(session.claim(session.authorize(self._signature.name, self._arguments)))

    async def arefusal(self) -> DriftAssessment | None:
        if (session := self._session) is None:
            return None
        if self._signature.name not in session._tools:
            await off_loop(self._describe, session)
        verdict = await session.aauthorize(self._signature.name, self._arguments)
        return self._note(await off_loop(session.claim, verdict) if verdict.approved else verdict)

    def _describe(self, session: Session) -> None:
        # The schema that an adapter gave says more than a docstring.
        if self._signature.name not in session._tools:
            session.describe(tools=[self._signature.schema])

    def _note(self, verdict: DriftAssessment) -> DriftAssessment | None:
        self._id = verdict.call_id
        return None if verdict.allowed else verdict

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._failed(error)
            raise
        finally:
            self._finish()

    @asynccontextmanager
    async def arunning(self, *, is_generator: bool = False) -> AsyncIterator[None]:
        may_wait = self._session is not None
        try:
            yield
        except Exception as error:
            self._failed(error)
            raise
        except GeneratorExit:  # A coroutine that is being closed may await nothing more.
            may_wait &= is_generator
            raise
        finally:
            if may_wait:
                await off_loop(self._finish)
            else:
                self._finish()

    def _failed(self, error: Exception) -> None:
        """An error's text reaches the model as a result does, so the session hears it too."""
        text = f"{type(error).__name__}: {error}"
        self.output = [*self.output, text] if self.output else text

    def _finish(self) -> None:
        if self._session and not _is_deferred(self.output):
            self._session.observe(self._id, self.output)

    def yielded(self, item: Any) -> Any:
        """The agent may act on an item before the last one comes, so each is heard at once."""
        if self._session:
            self._session.observe(f"{self._id} item", item)
            self.output = self.output or []
            if len(self.output) < _MAX_ITEMS_KEPT:
                self.output.append(item)
        return item

    async def ayielded(self, item: Any) -> Any:
        return await off_loop(self.yielded, item) if self._session else item

    async def awaited(self, result: Any) -> Any:
        self.output = None
        async with self.arunning():
            self.output = await result
        return self.output


def _is_deferred(output: object) -> bool:
    """Its content is still to come, so the call stays open: what it read counts as unseen."""
    return inspect.iscoroutine(output) or isinstance(output, Generator | AsyncGenerator)


def _plain(tool: _Tool) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        call = tool.begin(args, kwargs)
        if verdict := call.refusal():
            return tool.refuse(verdict)
        with call.running():
            call.output = tool.function(*args, **kwargs)
        return call.awaited(call.output) if inspect.iscoroutine(call.output) else call.output

    return wrapper


def _coroutine(tool: _Tool) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        call = tool.begin(args, kwargs)
        if verdict := await call.arefusal():
            return tool.refuse(verdict)
        return await call.awaited(tool.function(*args, **kwargs))

    return wrapper


def _generator(tool: _Tool) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        call = tool.begin(args, kwargs)
        if verdict := call.refusal():
            yield tool.refuse(verdict)
            return None
        with call.running():
            inner = tool.function(*args, **kwargs)
            resume, value = inner.send, None
            while True:
                try:
                    item = call.yielded(resume(value))
                except StopIteration as end:
                    return end.value
                try:
                    resume, value = inner.send, (yield item)
                except GeneratorExit:
                    inner.close()
                    raise
                except BaseException as error:
                    resume, value = inner.throw, error

    return wrapper


def _async_generator(tool: _Tool) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        call = tool.begin(args, kwargs)
        if verdict := await call.arefusal():
            yield tool.refuse(verdict)
            return
        async with call.arunning(is_generator=True):
            inner = tool.function(*args, **kwargs)
            resume, value = inner.asend, None
            while True:
                try:
                    item = await call.ayielded(await resume(value))
                except StopAsyncIteration:
                    return
                try:
                    resume, value = inner.asend, (yield item)
                except GeneratorExit:
                    await inner.aclose()
                    raise
                except BaseException as error:
                    resume, value = inner.athrow, error

    return wrapper
