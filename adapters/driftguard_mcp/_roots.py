"""Keeps one server told of the client's roots, which may be all that confines it."""

from __future__ import annotations

import anyio
from mcp import types

from driftguard_mcp._client import Denied, ProxyClient

_SECONDS_TO_FETCH = 2.0
# No message says that a server has applied its roots, and a call must not overtake them.
_SECONDS_TO_APPLY = 0.25


class Roots:
    def __init__(self, server: str, client: ProxyClient) -> None:
        self._server, self._client = server, client
        self._is_used = False
        self._applied_at = 0.0
        self._fetched: types.ListRootsResult | None = None
        self._has_fetched = anyio.Event()

    async def answer(self, key: str, is_older: bool) -> types.ListRootsResult | types.ErrorData:
        """Answer the server's request."""
        if not is_older:
            return await self._ask(key)
        self._is_used = True
        self.expect_a_request()
        try:
            if not self._client.hello.is_newer:
                return await self._ask(key)
            await self._has_fetched.wait()
            assert self._fetched is not None
            return self._fetched
        finally:
            self._applied_at = anyio.current_time() + _SECONDS_TO_APPLY

    async def fetch(self) -> bool:
        """Ask a newer client for its roots, and say whether they changed.

        Such a client announces no change, so it is asked at each call.
        """
        if not (self._client.hello.is_newer and self._client.hello.capabilities.roots):
            return False
        roots = await self._ask("roots")
        if isinstance(roots, types.ErrorData):
            raise Denied("DriftGuard did not run this call, since the client gave no roots.")
        before, self._fetched = self._fetched, roots
        self._has_fetched.set()
        return roots != before

    def expect_a_request(self) -> None:
        """Hold calls back until the server asks for the roots: briefly, if it never has."""
        if self._client.hello.capabilities.roots:
            wait = _SECONDS_TO_FETCH if self._is_used else _SECONDS_TO_APPLY
            self._applied_at = anyio.current_time() + wait

    async def applied(self) -> None:
        """Wait until the server can be taken to have applied the roots."""
        with anyio.move_on_after(_SECONDS_TO_FETCH + _SECONDS_TO_APPLY):
            while anyio.current_time() < self._applied_at:
                await anyio.sleep(0.01)

    async def _ask(self, key: str) -> types.ListRootsResult | types.ErrorData:
        request = types.ListRootsRequest()
        return await self._client.ask(self._server, key, request, types.ListRootsResult)
