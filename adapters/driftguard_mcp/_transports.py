"""Opens the streams to a server."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client

from driftguard_mcp._entry import Entry

_SECONDS_FOR_HEADERS = 10.0
_SECONDS_IN_A_YEAR = 365 * 24 * 3600.0


class Unavailable(Exception):
    """A server gave no answer. The text is the proxy's own."""


def transports_of(entry: Entry) -> list[str]:
    """The transports to try, in order. Clients write a plain `url` for either kind of HTTP."""
    if entry.command:
        return ["stdio"]
    return ["sse"] if entry.type == "sse" else ["http", "sse"]


@asynccontextmanager
async def open_streams(name: str, entry: Entry, transport: str) -> AsyncIterator[Any]:
    """Open one transport, with no limit on a result's size. The proxy keeps the time itself."""
    if transport == "stdio":
        start = StdioServerParameters(
            command=entry.command, args=entry.args, env=entry.env, cwd=entry.cwd
        )
        async with stdio_client(start) as streams:
            yield streams
        return
    auth = None
    if entry.headers_helper:
        auth = _HeadersHelper(name, entry)
        await auth.run()
    if transport == "sse":
        async with sse_client(
            entry.url,
            headers=entry.headers,
            sse_read_timeout=_SECONDS_IN_A_YEAR,
            auth=auth,
            max_sse_event_size=None,
        ) as streams:
            yield streams
        return
    hooks = {"response": [_mend_status_of_lost_session]}
    async with (
        httpx2.AsyncClient(
            headers=entry.headers, auth=auth, timeout=None, event_hooks=hooks
        ) as http,
        streamable_http_client(
            entry.url, http_client=http, keep_open_on_network_error=True, max_sse_event_size=None
        ) as streams,
    ):
        yield streams


async def _mend_status_of_lost_session(response: httpx2.Response) -> None:
    """Many servers turn an unknown session away with 400, where the protocol says 404."""
    if response.status_code == 400 and MCP_SESSION_ID in response.request.headers:
        # Only the transports' own words: a tool that ran may complain of some session too.
        said = (await response.aread()).lower()
        if b"no valid session id" in said or b"missing session id" in said:
            response.status_code = 404


class _HeadersHelper(httpx2.Auth):
    """Claude Code's `headersHelper`: a shell command that prints headers, such as a fresh token."""

    def __init__(self, name: str, entry: Entry) -> None:
        self._entry = entry
        self._about = {"CLAUDE_CODE_MCP_SERVER_NAME": name, "CLAUDE_CODE_MCP_SERVER_URL": entry.url}
        self._headers = httpx2.Headers()

    async def run(self) -> None:
        try:
            with anyio.fail_after(_SECONDS_FOR_HEADERS):
                ran = await anyio.run_process(
                    self._entry.headers_helper,
                    stdin=subprocess.DEVNULL,
                    cwd=self._entry.cwd,
                    env=os.environ | self._about,
                )
            self._headers = httpx2.Headers(json.loads(ran.stdout))
        except Exception:
            raise Unavailable("its headersHelper printed no JSON object of headers") from None

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        request.headers.update(self._headers)
        if (yield request).status_code == 401:
            with suppress(Unavailable):  # The refusal stands, and other calls go on.
                await self.run()
                request.headers.update(self._headers)
                yield request
