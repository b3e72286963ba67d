"""Serves on standard input and output, and answers what was asked before the input ended."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

import anyio
from mcp import stdio_server, types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.shared.message import SessionMessage

_SECONDS_TO_FINISH = 10.0


class Hello(NamedTuple):
    """What the client's first request says of it."""

    is_newer: bool = False
    """It speaks the newer protocol: 2026-07-28 or later. All before that are "older"."""
    capabilities: types.ClientCapabilities = types.ClientCapabilities()
    info: types.Implementation | None = None


async def serve(
    server_for: Callable[[Hello], Awaitable[Server[Any] | None]],
    changes: NotificationOptions | None = None,
) -> None:
    """Serve what `server_for` makes for this client, until the client leaves.

    Left to itself, the SDK drops the last requests of a script that pipes them in.
    """
    unanswered: set[object] = set()
    to_server, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_server = anyio.create_memory_object_stream[SessionMessage]()

    async def pass_in() -> None:
        async with to_server:
            if first:
                unanswered.add(first.id)
                await to_server.send(SessionMessage(first))
            async for item in stdin:
                match getattr(item, "message", None):
                    case types.JSONRPCRequest(id=id, method=how) if how != "subscriptions/listen":
                        unanswered.add(id)
                    case types.JSONRPCNotification(params={"requestId": int(id) | str(id)}):
                        unanswered.discard(id)  # It was cancelled.
                await to_server.send(item)
            with anyio.move_on_after(_SECONDS_TO_FINISH):
                while unanswered:
                    await anyio.sleep(0.01)

    async def pass_out() -> None:
        async with stdout, from_server:
            async for item in from_server:
                await stdout.send(item)
                if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
                    unanswered.discard(item.message.id)

    async with stdio_server() as (stdin, stdout), anyio.create_task_group() as group:
        group.start_soon(pass_out)
        async with outgoing:
            first, hello = await _opening(stdin, outgoing)
            if (server := await server_for(hello)) is None:
                while first:  # The input cannot be left while the client holds it open.
                    await outgoing.send(_error(first, "No MCP server behind the proxy started"))
                    first, _ = await _opening(stdin, outgoing)
                return
            group.start_soon(pass_in)
            await server.run(incoming, outgoing, server.create_initialization_options(changes))


async def _opening(stdin: Any, outgoing: Any) -> tuple[types.JSONRPCRequest | None, Hello]:
    """The request with which the client introduces itself, or None if it leaves before that."""
    async for item in stdin:
        if not isinstance(request := getattr(item, "message", None), types.JSONRPCRequest):
            continue
        params = request.params or {}
        meta = params.get("_meta")
        if request.method == "initialize":
            return request, _hello(
                params.get("capabilities"), params.get("clientInfo"), is_newer=False
            )
        if isinstance(meta, dict) and types.PROTOCOL_VERSION_META_KEY in meta:
            offered = meta.get(types.CLIENT_CAPABILITIES_META_KEY)
            return request, _hello(offered, meta.get(types.CLIENT_INFO_META_KEY), is_newer=True)
        pong = types.JSONRPCResponse(jsonrpc="2.0", id=request.id, result={})
        too_early = _error(request, "Received request before initialization was complete")
        await outgoing.send(SessionMessage(pong) if request.method == "ping" else too_early)
    return None, Hello()


def _hello(capabilities: object, info: object, *, is_newer: bool) -> Hello:
    hello = Hello(is_newer)
    with suppress(ValueError):  # The SDK will tell the client what is wrong.
        hello = hello._replace(capabilities=types.ClientCapabilities.model_validate(capabilities))
        hello = hello._replace(info=types.Implementation.model_validate(info))
    return hello


def _error(request: types.JSONRPCRequest, message: str) -> SessionMessage:
    error = types.ErrorData(code=types.INVALID_REQUEST, message=message)
    return SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=request.id, error=error))
