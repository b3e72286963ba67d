"""One connection to a server: a process, or an HTTP session."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from typing import Any

import anyio
from anyio.abc import TaskGroup, TaskStatus
from mcp import Client, MCPError, types
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from driftguard_mcp._client import LEVELS

_SECONDS_TO_LISTEN_AGAIN = 2.0


class Connection:
    client: Client
    _group: TaskGroup

    def __init__(self) -> None:
        self.ended = anyio.Event()
        """Set when it takes no more requests. Those under way may finish."""
        self.is_older = True
        self._users = 0
        self._level: types.LoggingLevel | None = None
        self._listening: dict[str, anyio.CancelScope] = {}

    async def hold(
        self,
        transport: AbstractAsyncContextManager[Any],
        client_on: Callable[[Any], Client],
        *,
        task_status: TaskStatus[None],
    ) -> None:
        """Connect, and stay connected until it has ended. Only a failure to connect is raised."""
        has_started = False
        try:
            async with (
                client_on(self._watched(transport)) as self.client,
                anyio.create_task_group() as self._group,
            ):
                self.is_older = self.client.protocol_version not in MODERN_PROTOCOL_VERSIONS
                if not self.is_older:
                    lists = (f"{kind}_list_changed" for kind in ("tools", "prompts", "resources"))
                    wanted = dict.fromkeys(lists, True)
                    self._group.start_soon(self._listen, wanted, anyio.CancelScope(), anyio.Event())
                has_started = True
                task_status.started()
                await self.ended.wait()
                while self._users:
                    await anyio.sleep(0.05)
                self._group.cancel_scope.cancel()
        except Exception:
            if not has_started:
                raise
        finally:
            self.ended.set()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1

    async def log_from(self, level: types.LoggingLevel | None, *, exactly: bool) -> None:
        """Set an older server's log level.

        It has one level for all requests, so without `exactly` the level is only ever lowered.
        """
        if not (level and self.is_older and self.client.server_capabilities.logging):
            return
        if self._level and (level == self._level if exactly else not _is_below(level, self._level)):
            return
        self._level = level
        with suppress(MCPError):  # The call matters more than its log.
            await self._tell(types.SetLevelRequest(params=types.SetLevelRequestParams(level=level)))

    async def subscribe(self, uri: str) -> None:
        if self.is_older:
            await self._tell(types.SubscribeRequest(params=types.SubscribeRequestParams(uri=uri)))
        elif uri not in self._listening:
            scope, answered = self._listening.setdefault(uri, anyio.CancelScope()), anyio.Event()
            self._group.start_soon(self._listen, {"resource_subscriptions": [uri]}, scope, answered)
            await answered.wait()

    async def unsubscribe(self, uri: str) -> None:
        if self.is_older:
            params = types.UnsubscribeRequestParams(uri=uri)
            await self._tell(types.UnsubscribeRequest(params=params))
        elif scope := self._listening.pop(uri, None):
            scope.cancel()

    async def _tell(self, request: types.ClientRequest) -> None:
        await self.client.session.send_request(request, types.EmptyResult)

    async def _listen(self, wanted: Any, scope: anyio.CancelScope, answered: anyio.Event) -> None:
        """Keep a subscription open. The changes themselves reach the client's message handler."""
        with scope, suppress(Exception):  # A server need not offer this.
            while True:
                with suppress(SubscriptionLost, ConnectionClosedError):
                    async with self.client.listen(**wanted) as changes:
                        answered.set()
                        async for _ in changes:
                            pass
                await anyio.sleep(_SECONDS_TO_LISTEN_AGAIN)
        answered.set()

    @asynccontextmanager
    async def _watched(self, transport: AbstractAsyncContextManager[Any]) -> AsyncIterator[Any]:
        """The transport, with `ended` set when it closes. The SDK only fails the next request."""
        passed, received = anyio.create_memory_object_stream[Any]()

        async def pass_on() -> None:
            with passed, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in incoming:
                    await passed.send(message)
                self.ended.set()

        async with transport as (incoming, outgoing), anyio.create_task_group() as group:
            group.start_soon(pass_on)
            with received:
                yield received, outgoing
            group.cancel_scope.cancel()


def _is_below(level: types.LoggingLevel, other: types.LoggingLevel) -> bool:
    return LEVELS.index(level) < LEVELS.index(other)
