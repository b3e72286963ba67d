"""The proxy's life: start the servers, serve the client, pass on changes, and stop them all."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import anyio
from anyio.abc import TaskGroup
from mcp import types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.shared import subscriptions

import driftguard
from driftguard import Guard, Session
from driftguard_mcp._approvals import Approvals
from driftguard_mcp._catalog import Catalog
from driftguard_mcp._client import Context, ProxyClient
from driftguard_mcp._entry import Entry
from driftguard_mcp._forwarding import Forwarder
from driftguard_mcp._relay import Relay
from driftguard_mcp._servers_file import read_servers
from driftguard_mcp._stdio import Hello, serve
from driftguard_mcp._subscriptions import Subscriptions
from driftguard_mcp._transports import Unavailable
from driftguard_mcp._upstream import Upstream, label_of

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
    context: Mapping[str, Any] | None = None,
) -> None:
    """Guard MCP servers as one session, on standard input and output, until the client leaves.

    `servers` is the path of an mcp.json, or one server's command as a list. `guard` is by default
    `Guard.default()`. A PAUSE goes to its approver if it has one, else to the client as a form.
    `session_id` names a stored session to continue, and `context` says whom the run is for. A call
    fails when its server has been silent for `timeout` seconds.

    Raises ValueError for a bad file, command or timeout, and ConnectionError if no server starts.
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
    session = (guard or Guard.default()).session(session_id, context=context)
    if all(entry.lacks_its_program for entry in entries.values()):  # No need to wait for a client.
        labels = (label_of(name, entry) for name, entry in entries.items())
        raise ConnectionError("; ".join(f"{it} did not start: No such file" for it in labels))
    if not anyio.run(_run, entries, session, timeout):
        raise ConnectionError("no MCP server behind the proxy could be started")


async def _run(entries: dict[str, Entry], session: Session, timeout: float) -> bool:
    """Serve the client, and say whether any server started.

    The servers start only once the client has said what it offers them.
    """
    proxy: _Proxy | None = None

    async def start(hello: Hello) -> Server[Any] | None:
        """Start the servers, and return the one that the client talks to. None if all failed."""
        nonlocal proxy
        proxy = _Proxy(entries, session, timeout, ProxyClient(hello, group))
        return await proxy.start(group, min(timeout, _SECONDS_TO_START))

    async with anyio.create_task_group() as group:
        await serve(start, _ALL_CHANGES)
        assert proxy is not None
        has_served = proxy.is_serving
        await proxy.stop()
        group.cancel_scope.cancel()
    return has_served


class _Proxy:
    def __init__(
        self, entries: dict[str, Entry], session: Session, timeout: float, client: ProxyClient
    ) -> None:
        approvals = Approvals(session, client)
        relay = Relay(session, client, approvals, is_shared=len(entries) > 1)
        self.is_serving = False
        self._client = client
        self._upstreams = [
            Upstream(name, entry, timeout, client, relay) for name, entry in entries.items()
        ]
        self._catalog = Catalog(self._upstreams, session)
        self._forwarder = Forwarder(session, self._catalog, client, approvals)
        self._subscriptions = Subscriptions(self._catalog, client)
        self._holding = anyio.CancelScope()
        self._released = anyio.Event()

    async def start(self, group: TaskGroup, seconds: float) -> Server[Any] | None:
        """None if there is nothing to serve."""
        group.start_soon(self._hold_upstreams)
        group.start_soon(self._stop_on_signal)
        with anyio.move_on_after(seconds):
            for upstream in self._upstreams:
                await upstream.settled.wait()
        for upstream in self._upstreams:
            if not upstream.settled.is_set():
                upstream.report("is slow to start, and will be added when it answers")
        self.is_serving = not all(upstream.has_failed for upstream in self._upstreams)
        return self._server() if self.is_serving else None

    async def stop(self) -> None:
        self._holding.cancel()
        await self._released.wait()

    async def _hold_upstreams(self) -> None:
        with self._holding:
            async with anyio.create_task_group() as group:
                for upstream in self._upstreams:
                    group.start_soon(upstream.run, self._changed)
        self._released.set()

    async def _stop_on_signal(self) -> None:
        """Stop the servers first: each has its own process group, and could outlive the proxy."""
        if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
            return
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
            number = await anext(signals)
            await self.stop()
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
            on_subscriptions_listen=self._subscriptions.listen,
        )
        if any(
            getattr(upstream.capabilities.resources, "subscribe", not upstream.settled.is_set())
            for upstream in self._upstreams
        ):
            add, changes = server.add_request_handler, self._subscriptions
            add("resources/subscribe", types.SubscribeRequestParams, changes.subscribe)
            add("resources/unsubscribe", types.UnsubscribeRequestParams, changes.unsubscribe)
        if offered("logging"):
            server.add_request_handler(
                "logging/setLevel", types.SetLevelRequestParams, self._set_level
            )
        for method, handler in (
            ("notifications/initialized", self._client.on_initialized),
            ("notifications/roots/list_changed", self._roots_changed),
        ):
            server.add_notification_handler(method, types.NotificationParams, handler)
        return server

    async def _set_level(
        self, context: Context, params: types.SetLevelRequestParams
    ) -> types.EmptyResult:
        async def tell(upstream: Upstream) -> None:
            with suppress(Unavailable):
                await upstream.send(lambda via, _: via.log_from(params.level, exactly=True))

        self._client.log_level = params.level
        async with anyio.create_task_group() as group:
            for upstream in self._upstreams:
                group.start_soon(tell, upstream)
        return types.EmptyResult()

    async def _roots_changed(self, context: Context, params: object) -> None:
        async with anyio.create_task_group() as group:
            for upstream in self._upstreams:
                group.start_soon(upstream.announce_roots)

    async def _changed(self, upstream: Upstream, event: subscriptions.ServerEvent | None) -> None:
        """Pass a server's change on. None is a new connection, which may change every list."""
        if event is None:
            await self._catalog.describe(upstream)
        if self.is_serving:
            for change in [event] if event else _EVERY_LIST:
                await self._subscriptions.publish(change)
