"""One server behind the proxy. Whatever becomes of it, the others go on."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import product
from typing import Any, TypeVar

import anyio
from anyio.abc import TaskGroup
from mcp import Client, MCPError, types
from mcp.client.session import ClientRequestContext
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.shared.subscriptions import ServerEvent, event_from_wire

from driftguard_mcp._client import Progress, ProxyClient
from driftguard_mcp._connection import Connection
from driftguard_mcp._entry import Entry
from driftguard_mcp._relay import Relay
from driftguard_mcp._roots import Roots
from driftguard_mcp._transports import Unavailable, open_streams, transports_of

_Result = TypeVar("_Result")
_Changed = Callable[["Upstream", ServerEvent | None], Awaitable[None]]
# For each kind of listing, the capability that offers it.
_KINDS = {
    "tools": "tools",
    "prompts": "prompts",
    "resources": "resources",
    "resource_templates": "resources",
}
_SECONDS_TO_LIST = 10.0
_MAX_PAGES = _MAX_ROUNDS = 1_000


def label_of(name: str, entry: Entry) -> str:
    return f"the MCP server {name or entry.command!r}"


class Upstream:
    _group: TaskGroup
    _changed: _Changed

    def __init__(
        self, name: str, entry: Entry, timeout: float, client: ProxyClient, relay: Relay
    ) -> None:
        self.name, self.entry, self.label = name, entry, label_of(name, entry)
        self.listed: dict[str, list[Any]] = {kind: [] for kind in _KINDS}
        """Its latest list of each kind, which is kept if it stops."""
        self.capabilities = types.ServerCapabilities()
        self.instructions = ""
        self.has_failed = False
        self.settled = anyio.Event()
        """It has connected, or failed to."""
        self._timeout = entry.timeout / 1000 if entry.timeout else timeout
        self._client, self._relay, self._roots = client, relay, Roots(name, client)
        self._connection: Connection | None = None
        self._connecting = anyio.Lock()
        self._subscribers: Counter[str] = Counter()
        self._clocks: set[anyio.CancelScope] = set()
        self._questions = 0

    async def run(self, changed: _Changed) -> None:
        """Hold its connections until cancelled. `changed` gets None for each new one."""
        self._changed = changed
        async with anyio.create_task_group() as self._group:
            try:
                await self._connect()
            except Exception as error:
                self.has_failed = True
                self.report(f"did not start: {_cause(error)}")
            self.settled.set()
            await anyio.sleep_forever()

    def report(self, problem: str) -> None:
        print(f"driftguard: {self.label} {problem}", file=sys.stderr)

    async def fetch_roots(self) -> None:
        """Bring an older server's roots up to date. A newer one asks whenever it needs them."""
        if (not self._connection or self._connection.is_older) and await self._roots.fetch():
            await self.announce_roots()

    async def announce_roots(self) -> None:
        if self._connection and self._connection.is_older:
            self._roots.expect_a_request()
            with suppress(Exception):  # A new connection asks afresh.
                changed = types.RootsListChangedNotification()
                await self._connection.client.session.send_notification(changed)

    async def send(
        self,
        request: Callable[[Connection, Progress], Awaitable[_Result]],
        progress: Progress | None = None,
        log_level: types.LoggingLevel | None = None,
    ) -> _Result:
        """Make a request, and time it. Progress restarts the clock.

        Raises the server's own MCPError, or Unavailable.
        """
        clock = anyio.CancelScope()

        async def on_progress(done: float, total: float | None, message: str | None) -> None:
            self._restart(clock)
            if progress:
                await progress(done, total, message)

        async def attempt() -> _Result:
            connection = await self._connected()
            with connection.in_use():
                try:
                    await connection.log_from(log_level, exactly=not self._client.hello.is_newer)
                    await self._roots.applied()
                    self._restart(clock)
                    return await request(connection, on_progress)
                except SessionNotFoundError:
                    connection.ended.set()
                    raise

        self._clocks.add(clock)
        self._restart(clock)
        try:
            with clock:
                # The server turned it away unread. After any other failure, it may have run.
                with suppress(SessionNotFoundError):
                    return await attempt()
                return await attempt()
        except SessionNotFoundError:
            raise Unavailable(f"{self.label} does not know the session that it just gave") from None
        except ConnectionClosedError:
            raise Unavailable(f"{self.label} has stopped") from None
        except (MCPError, Unavailable):
            raise
        except Exception as error:
            raise Unavailable(f"{self.label} gave no usable answer ({_cause(error)})") from None
        finally:
            self._clocks.remove(clock)
        raise Unavailable(f"{self.label} did not answer within {self._timeout:g} seconds")

    async def refresh(self, kind: str) -> None:
        """List one kind of item again. If that fails, the last list stays."""

        def is_offered() -> bool:
            return getattr(self.capabilities, _KINDS[kind]) is not None

        may_be_up_now = self.entry.url and self.has_failed and not self._connection
        if not (is_offered() or may_be_up_now):
            return

        async def every_page(connection: Connection, _: Progress) -> list[Any]:
            if not is_offered():
                return []
            items, cursor = [], None
            for _page in range(_MAX_PAGES):
                page = await getattr(connection.client, f"list_{kind}")(cursor=cursor)
                items += getattr(page, kind)
                if not (cursor := page.next_cursor):
                    break
            return [item for item in items if kind != "tools" or self.entry.offers(item.name)]

        try:
            with anyio.fail_after(_SECONDS_TO_LIST):
                self.listed[kind] = await self.send(every_page)
        except (MCPError, TimeoutError, Unavailable) as error:
            if getattr(error, "code", None) != types.METHOD_NOT_FOUND:
                self.report(f"did not list its {kind}: {_cause(error)}")

    async def subscribe(self, uri: str) -> None:
        await self.send(lambda connection, _: connection.subscribe(uri))
        self._subscribers[uri] += 1

    async def unsubscribe(self, uri: str) -> None:
        self._subscribers -= Counter([uri])
        if uri not in self._subscribers:
            await self.send(lambda connection, _: connection.unsubscribe(uri))

    async def _connected(self) -> Connection:
        """A live connection. HTTP is tried again, but not a process, whose state went with it."""
        if not self.settled.is_set() or (self.entry.command and not self._connection):
            raise Unavailable(f"{self.label} is not running")
        async with self._connecting:
            if self._connection and not self._connection.ended.is_set():
                return self._connection
            if self.entry.command:
                raise Unavailable(f"{self.label} has stopped")
            try:
                return await self._connect()
            except Exception as error:
                raise Unavailable(f"{self.label} cannot be reached ({_cause(error)})") from None

    async def _connect(self) -> Connection:
        connection = await self._open()
        if connection.is_older:
            self._roots.expect_a_request()
        self._connection, self.capabilities = connection, connection.client.server_capabilities
        self.instructions = connection.client.instructions or ""
        await connection.log_from(self._client.log_level, exactly=True)
        for uri in list(self._subscribers):
            with suppress(MCPError):  # The resource may be gone.
                await connection.subscribe(uri)
        await self._changed(self, None)
        return connection

    async def _open(self) -> Connection:
        """Connect, in the client's own protocol if the server speaks that."""
        modes = ["auto"] if self._client.hello.is_newer else ["legacy", "auto"]
        failures: list[Exception] = []
        for transport, mode in product(transports_of(self.entry), modes):
            connection = Connection()
            streams = open_streams(self.name, self.entry, transport)
            try:
                await self._group.start(
                    connection.hold, streams, partial(self._sdk_client, connection, mode)
                )
                return connection
            except Exception as error:
                failures.append(error)
                cause = _innermost(error)
                if not isinstance(cause, MCPError) or isinstance(cause, ConnectionClosedError):
                    break
        raise failures[0]

    def _sdk_client(self, connection: Connection, mode: str, transport: Any) -> Client:
        """The SDK's client, offering the server what our client offers and no more."""
        hello = self._client.hello
        offered = hello.capabilities

        async def list_roots(context: ClientRequestContext) -> Any:
            return await self._roots.answer(str(context.request_id), connection.is_older)

        async def relay(how: Any, context: ClientRequestContext, params: Any) -> Any:
            with self._clocks_stopped():
                return await how(self.name, str(context.request_id), params)

        sample, elicit = partial(relay, self._relay.sample), partial(relay, self._relay.elicit)
        return Client(
            transport,
            mode=mode,
            client_info=hello.info,
            list_roots_callback=list_roots if offered.roots else None,
            sampling_callback=sample if offered.sampling else None,
            sampling_capabilities=offered.sampling,
            elicitation_callback=elicit if offered.elicitation else None,
            elicitation_capabilities=offered.elicitation,
            input_required_max_rounds=_MAX_ROUNDS,
            message_handler=self._on_message,
            validate_tool_results=False,
            cache=None,
        )

    async def _on_message(self, message: types.ServerNotification | Exception) -> None:
        if isinstance(message, types.LoggingMessageNotification):
            message.params.meta = None
            await self._client.log(self.name, message)
        elif isinstance(message, types.ElicitCompleteNotification):
            await self._client.notify(message)
        elif not isinstance(message, Exception):
            if event := event_from_wire(message.method, dict(message.params or {})):
                await self._changed(self, event)

    @contextmanager
    def _clocks_stopped(self) -> Iterator[None]:
        """Stop the timeouts while the server waits for the client's answer."""
        self._questions += 1
        self._restart(*self._clocks)
        try:
            yield
        finally:
            self._questions -= 1
            self._restart(*self._clocks)

    def _restart(self, *clocks: anyio.CancelScope) -> None:
        for clock in clocks:
            clock.deadline = math.inf if self._questions else anyio.current_time() + self._timeout


def _innermost(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _cause(error: BaseException) -> str:
    """An error in words. An unknown one's text is left out, since it may quote a URL's token."""
    error = _innermost(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, MCPError):
        return repr(error.message[:200])
    return str(error) if isinstance(error, Unavailable) else type(error).__name__
