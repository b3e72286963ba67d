"""The proxy's client, and how to ask it something in the middle of one of its requests.

The older protocol lets a server send a request at any time. On the newer one, a question is the
answer to a request, which the client then repeats with its reply. The work behind that request
waits meanwhile, so it is gated once and runs once, however often the request is repeated.
"""

from __future__ import annotations

import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast, get_args

import anyio
from anyio.abc import TaskGroup
from mcp import MCPError, ServerSession, types
from mcp.server.context import ServerRequestContext

from driftguard_mcp._stdio import Hello

Context = ServerRequestContext[Any]
Params = (
    types.CallToolRequestParams | types.ReadResourceRequestParams | types.GetPromptRequestParams
)
Progress = Callable[[float, float | None, str | None], Awaitable[None]]
_Result = TypeVar("_Result")
_Answer = TypeVar("_Answer", bound=types.Result)
LEVELS: tuple[types.LoggingLevel, ...] = get_args(types.LoggingLevel)
STALE = (
    "DriftGuard refused this call, and it did not run: the answer sent with it was used "
    "already, has expired, or was given for another call."
)
_SECONDS_TO_ANSWER = 600.0
_MAX_WAITING = 256
_NO_ANSWER = types.ErrorData(code=types.INTERNAL_ERROR, message="The client gave no answer")


class Denied(Exception):
    """The request must not be sent on. The text is for the model."""


@dataclass(eq=False)
class _Question:
    key: str
    request: types.InputRequest
    answer: object = None
    settled: anyio.Event = field(default_factory=anyio.Event)


@dataclass(eq=False)
class _Request:
    """One request of a client on the newer protocol, through all its repeats."""

    server: str
    call: object
    context: Context | None = None
    """None while the client is away with a question."""
    questions: list[_Question] = field(default_factory=list)
    asked: dict[str, _Question] = field(default_factory=dict)
    outcome: list[object] = field(default_factory=list)
    news: anyio.Event = field(default_factory=anyio.Event)
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)


_current: ContextVar[_Request | None] = ContextVar("driftguard_mcp_request", default=None)


class ProxyClient:
    def __init__(self, hello: Hello, group: TaskGroup) -> None:
        self.hello, self._group = hello, group
        self.log_level: types.LoggingLevel | None = None
        """As a client on the older protocol last set it."""
        self._session: ServerSession | None = None
        self._initialized = anyio.Event()
        self._open: list[_Request] = []
        self._waiting: dict[str, _Request] = {}

    async def on_initialized(self, context: Context, params: object = None) -> None:
        self._session = context.session
        self._initialized.set()

    async def serve(
        self, context: Context, params: Params, server: str, work: Callable[[], Awaitable[_Result]]
    ) -> _Result | types.InputRequiredResult:
        """The result of `work`, or the questions that it waits on."""
        if not self.hello.is_newer:
            await self.on_initialized(context)  # Some clients never say so.
            return await work()
        if offered := context.session.client_capabilities:  # Each request states them anew.
            self.hello = self.hello._replace(capabilities=offered)
        call = (context.method, params.model_dump(include={"name", "uri", "arguments"}))
        if params.request_state is None:
            request = _Request(server, call)
            self._open.append(request)
            self._group.start_soon(_work_on, request, work)
        else:
            request = self._resumed(params, call)
        request.context = context
        try:
            while not (request.questions or request.outcome):
                await request.news.wait()
                request.news = anyio.Event()
        except BaseException:
            self._close(request)
            raise
        request.context = None
        if request.questions:
            return self._input_required(request)
        self._close(request)
        if isinstance(outcome := request.outcome[0], Exception):
            raise outcome
        return cast(_Result, outcome)

    async def ask(
        self, server: str, key: str, question: types.InputRequest, kind: type[_Answer]
    ) -> _Answer | types.ErrorData:
        """Put a question to the client, and return its answer or error. Silence is an error too."""
        answer: object = None
        with anyio.move_on_after(_SECONDS_TO_ANSWER):
            if self.hello.is_newer:
                answer = await self._ask_in_a_result(server, _Question(key, question))
            else:
                answer = await self._ask_directly(question, kind)
        if isinstance(answer, types.Result):  # The SDK has only guessed its kind.
            with suppress(ValueError):
                return kind.model_validate(answer.model_dump(by_alias=True, exclude_unset=True))
        return answer if isinstance(answer, types.ErrorData) else _NO_ANSWER

    async def notify(self, notification: types.ServerNotification) -> None:
        """Send a notification that belongs to no request. Only the older protocol has those."""
        if self._session:
            with suppress(Exception):  # The client may have left.
                await self._session.send_notification(notification)

    async def log(self, server: str, message: types.LoggingMessageNotification) -> None:
        """Pass a server's log message on, if the client wants its level."""

        def is_wanted(least: types.LoggingLevel | None) -> bool:
            return least is not None and message.params.level in LEVELS[LEVELS.index(least) :]

        if not self.hello.is_newer:
            await self._initialized.wait()
            if is_wanted(self.log_level or "debug"):
                await self.notify(message)
        for request in self._open:
            context = request.context
            if context and request.server == server and is_wanted(self.level_for(context)):
                await context.session.send_notification(message, context.request_id)
                return

    def level_for(self, context: Context) -> types.LoggingLevel | None:
        level = (context.meta or {}).get(types.LOG_LEVEL_META_KEY, self.log_level)
        return level if level in LEVELS else None

    def progress_for(self, context: Context) -> Progress:
        """A callback that reports progress to the client, on the latest repeat of its request."""
        request = _current.get()

        async def report(done: float, total: float | None, message: str | None) -> None:
            if latest := request.context if request else context:
                await latest.session.report_progress(done, total, message)

        return report

    async def _ask_directly(self, question: types.InputRequest, kind: type[_Answer]) -> object:
        await self._initialized.wait()
        assert self._session is not None
        try:
            return await self._session.send_request(question, kind)
        except MCPError as error:
            return error.error
        except ValueError:  # The answer had the wrong shape.
            return None

    async def _ask_in_a_result(self, server: str, question: _Question) -> object:
        request = _current.get()
        if request not in self._open:
            # An older server does not say which call its question is for. Any can carry it.
            its_own = [other for other in self._open if other.server == server]
            request = max(reversed(its_own), key=lambda r: r.context is not None, default=None)
        if request is None:
            return None
        request.questions.append(question)
        request.news.set()
        try:
            await question.settled.wait()
        finally:
            if question in request.questions:
                request.questions.remove(question)
        return question.answer

    def _input_required(self, request: _Request) -> types.InputRequiredResult:
        request.asked = {question.key: question for question in request.questions}
        token = secrets.token_urlsafe()
        self._waiting[token] = request
        if len(self._waiting) > _MAX_WAITING:
            self._close(self._waiting.pop(next(iter(self._waiting))))
        questions = {key: question.request for key, question in request.asked.items()}
        return types.InputRequiredResult(input_requests=questions, request_state=token)

    def _resumed(self, params: Params, call: object) -> _Request:
        """The request that this one repeats, with its answers filled in. Raises Denied if none."""
        request = self._waiting.pop(params.request_state or "", None)
        if request is None:
            raise Denied(STALE)
        if request.call != call:
            self._close(request)
            raise Denied(STALE)
        for key, question in request.asked.items():
            question.answer = (params.input_responses or {}).get(key)
            question.settled.set()
        request.questions = [q for q in request.questions if not q.settled.is_set()]
        return request

    def _close(self, request: _Request) -> None:
        self._open.remove(request)
        request.scope.cancel()
        for question in request.questions:
            question.settled.set()


async def _work_on(request: _Request, work: Callable[[], Awaitable[object]]) -> None:
    _current.set(request)
    with request.scope:
        try:
            request.outcome.append(await work())
        except Exception as error:
            request.outcome.append(error)
        request.news.set()
