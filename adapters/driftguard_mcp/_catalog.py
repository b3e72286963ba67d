"""What the servers offer, under the names that the client sees, and who owns each."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import anyio
from mcp import InvalidUriTemplate, MCPError, UriTemplate, types

from driftguard import Session
from driftguard.adapting import off_loop
from driftguard_mcp._names import judged_name, shown_name
from driftguard_mcp._upstream import Upstream

_MAX_LINKS = 10_000


class Catalog:
    def __init__(self, servers: Sequence[Upstream], session: Session) -> None:
        self._servers, self._session = servers, session
        self._links: dict[str, Upstream] = {}

    async def listing(self, kind: str) -> list[Any]:
        """All the servers' items of one kind, such as "tools", asked for afresh."""
        async with anyio.create_task_group() as group:
            for server in self._servers:
                group.start_soon(self.refresh, server, kind)
        if kind not in ("tools", "prompts"):
            return [item for server in self._servers for item in server.listed[kind]]
        return [
            item.model_copy(update={"name": shown_name(server.name, item.name)})
            for server in self._servers
            for item in server.listed[kind]
        ]

    async def refresh(self, server: Upstream, kind: str) -> None:
        await server.refresh(kind)
        if kind == "tools":
            await self.describe(server)

    async def describe(self, server: Upstream) -> None:
        """Show the guard what the server says of itself and its tools."""
        tools: list[object] = [
            tool.model_copy(update={"name": judged_name(server.name, tool.name)})
            for tool in server.listed["tools"]
        ]
        if server.instructions:  # Like a tool's description, they allow nothing.
            tools.append({"name": server.label, "description": server.instructions})
        await off_loop(self._session.describe, tools=tools)

    async def tool_owner(self, shown: str) -> tuple[Upstream, str]:
        """As `owner`, for a tool.

        A server that filters its tools must list this one, or another spelling could get past.
        """
        server, name = self.owner(shown)
        if all(tool.name != name for tool in server.listed["tools"]):
            await self.refresh(server, "tools")
            if server.entry.filters_tools and all(t.name != name for t in server.listed["tools"]):
                raise MCPError(types.INVALID_PARAMS, f"No server behind the proxy has {shown!r}")
        return server, name

    def owner(self, shown: str) -> tuple[Upstream, str]:
        """The server of a tool or a prompt, and its own name for it."""
        for server in self._servers:
            prefix = shown_name(server.name, "")
            if shown.startswith(prefix) and shown != prefix:
                return server, shown.removeprefix(prefix)
        raise MCPError(types.INVALID_PARAMS, f"No server behind the proxy has {shown!r}")

    def note_links(self, server: Upstream, result: types.CallToolResult) -> None:
        """Remember which server gave each link, for when the client reads it."""
        for block in result.content:
            if isinstance(block, types.ResourceLink):
                self._links[block.uri] = server
        while len(self._links) > _MAX_LINKS:
            del self._links[next(iter(self._links))]

    async def resource_owner(self, uri: str) -> Upstream:
        """The server of a resource. They are not tried in turn, which would show each the URI."""
        offering = [server for server in self._servers if server.capabilities.resources]
        if len(offering) == 1:
            return offering[0]
        if (owner := self._known_owner(uri)) is None:
            await self.listing("resources")
            await self.listing("resource_templates")
            owner = self._known_owner(uri)
        if owner is None:
            raise MCPError(types.INVALID_PARAMS, f"No server behind the proxy has {uri!r}")
        return owner

    def _known_owner(self, uri: str) -> Upstream | None:
        for server in self._servers:
            if any(resource.uri == uri for resource in server.listed["resources"]):
                return server
        for server in self._servers:
            for template in server.listed["resource_templates"]:
                with suppress(InvalidUriTemplate):
                    pattern = template.uri_template
                    if pattern == uri or UriTemplate.parse(pattern).match(uri) is not None:
                        return server
        return self._links.get(uri)
