"""The proxy's life: start the servers, serve the client, pass on changes, and stop them all."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import anyio
from mcp import ServerSession, types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared import subscriptions

import driftguard
from driftguard import Guard, Session
from driftguard_mcp._approvals import Approvals, Context
from driftguard_mcp._catalog import Catalog
from driftguard_mcp._forwarding import Forwarder
from driftguard_mcp._servers_file import Entry, read_servers
from driftguard_mcp._stdio import serve
from driftguard_mcp._upstream import Upstream

# Clients give a server about 30 seconds to start. A slower one joins when it is ready.
_SECONDS_TO_START = 20.0
_ALL_CHANGES = NotificationOptions(prompts_changed=True, resources_changed=True, tools_changed=True)
_EVERY_LIST = (
    subscriptions.ToolsListChanged(),
    subscriptions.PromptsListChanged(),
    subscriptions.ResourcesListChanged(),
)


def run_proxy(
    servers: Sequence[str] | str | os.PathLike[str],
    guard: Guard | None = None,
    *,
    session_id: str | None = None,
    timeout: float = 120.0,
) -> None:
    """Guard MCP servers as one session, on standard input and output, until the client leaves.

    `servers` is the path of an mcp.json, or one server's command as a list. A call fails when its
    server has been silent for `timeout` seconds. A PAUSE goes to the guard's approver if it has
    one, else to the client as a form.
    """
    if not timeout > 0:
        raise ValueError(f"timeout must be a number of seconds above 0, not {timeout!r}")
    if isinstance(servers, str | os.PathLike):
        entries = read_servers(servers)
    elif servers and servers[0]:
        # The client meant this environment for the server.
        entries = {"": Entry(command=servers[0], args=list(servers[1:]), env=dict(os.environ))}
    else:
        raise ValueError("the server's command is empty")
    session = (guard or Guard.default()).session(session_id)

    async def run() -> bool:
        upstreams = [Upstream(name, entry, timeout) for name, entry in entries.items()]
        return await _Proxy(upstreams, session).run(min(timeout, _SECONDS_TO_START))

    if not anyio.run(run):
        raise ConnectionError("no MCP server behind the proxy could be started")


class _Proxy:
    def __init__(self, upstreams: list[Upstream], session: Session) -> None:
        self._upstreams = upstreams
        self._catalog = Catalog(upstreams, session)
        self._forwarder = Forwarder(session, self._catalog, Approvals(session))
        self._bus = InMemorySubscriptionBus()
        self._older_client: ServerSession | None = None
        self._holding = anyio.CancelScope()
        self._released = anyio.Event()

    async def run(self, seconds_to_start: float) -> bool:
        """False if there was nothing to serve."""
        async with anyio.create_task_group() as group:
            group.start_soon(self._hold_upstreams)
            group.start_soon(self._stop_on_signal)
            with anyio.move_on_after(seconds_to_start):
                for upstream in self._upstreams:
                    await upstream.settled.wait()
            for upstream in self._upstreams:
                if not upstream.settled.is_set():
                    upstream.report("is slow to start, and will be added when it answers")
            if has_any := not all(upstream.failure for upstream in self._upstreams):
                await serve(self._server(), _ALL_CHANGES)
            self._holding.cancel()
            await self._released.wait()
            group.cancel_scope.cancel()
        return has_any

    async def _hold_upstreams(self) -> None:
        with self._holding:
            async with anyio.create_task_group() as group:
                for upstream in self._upstreams:
                    group.start_soon(upstream.run, partial(self._changed, upstream))
        self._released.set()

    async def _stop_on_signal(self) -> None:
        """Each server has a process group of its own, so one that hangs would outlive us."""
        if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
            return
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
            number = await anext(signals)
            self._holding.cancel()
            await self._released.wait()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    def _server(self) -> Server[Any]:
        def offered(capability: str) -> bool:
            return any(
                getattr(upstream.capabilities, capability) or not upstream.settled.is_set()
                for upstream in self._upstreams
            )

        forward, resources, prompts = self._forwarder, offered("resources"), offered("prompts")
        instructions = "\n\n".join(
            f"{upstream.name}: {upstream.instructions}" if upstream.name else upstream.instructions
            for upstream in self._upstreams
            if upstream.instructions
        )
        server: Server[Any] = Server(
            "driftguard-proxy",
            version=driftguard.__version__,
            instructions=instructions or None,
            on_list_tools=forward.list_tools,
            on_call_tool=forward.call_tool,
            on_list_resources=forward.list_resources if resources else None,
            on_list_resource_templates=forward.list_templates if resources else None,
            on_read_resource=forward.read_resource if resources else None,
            on_list_prompts=forward.list_prompts if prompts else None,
            on_get_prompt=forward.get_prompt if prompts else None,
            on_completion=forward.complete if offered("completions") else None,
            on_subscriptions_listen=ListenHandler(self._bus),
        )
        server.add_notification_handler(
            "notifications/initialized", types.NotificationParams, self._on_initialized
        )
        return server

    async def _on_initialized(self, context: Context, params: types.NotificationParams) -> None:
        self._older_client = context.session

    async def _changed(self, upstream: Upstream, event: subscriptions.ServerEvent | None) -> None:
        if event is None:
            await self._catalog.refresh(upstream, "tools")
        for change in [event] if event else _EVERY_LIST:
            await self._bus.publish(change)
            if self._older_client:
                with suppress(Exception):  # The client may have left.
                    notification = subscriptions.event_to_notification(change, {})
                    await self._older_client.send_notification(notification)
