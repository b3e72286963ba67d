"""Serves on standard input and output, and answers what was asked before the input ended."""

from __future__ import annotations

from typing import Any

import anyio
from mcp import stdio_server, types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.shared.message import SessionMessage

_SECONDS_TO_FINISH = 10.0


async def serve(server: Server[Any], changes: NotificationOptions | None = None) -> None:
    """Left to itself, the SDK drops the last requests of a script that pipes them in."""
    unanswered: set[object] = set()
    to_server, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_server = anyio.create_memory_object_stream[SessionMessage]()

    async def pass_in() -> None:
        async with to_server:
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
        group.start_soon(pass_in)
        group.start_soon(pass_out)
        async with outgoing:
            await server.run(incoming, outgoing, server.create_initialization_options(changes))
