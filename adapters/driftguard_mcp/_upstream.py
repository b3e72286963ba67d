"""One server behind the proxy. Whatever becomes of it, the others go on."""

from __future__ import annotations

import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import anyio
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.subscriptions import ServerEvent, event_from_wire
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from driftguard_mcp._servers_file import Entry

_Result = TypeVar("_Result")
Progress = Callable[[float, float | None, str | None], Awaitable[None]]
# For each kind of listing, the capability that offers it.
KINDS = {
    "tools": "tools",
    "prompts": "prompts",
    "resources": "resources",
    "resource_templates": "resources",
}
_SECONDS_TO_LIST = 10.0
_MAX_PAGES = 1_000


class Unavailable(Exception):
    """A server gave no answer. The text is the proxy's own."""


class Upstream:
    def __init__(self, name: str, entry: Entry, timeout: float) -> None:
        self.name = name
        """Empty for the one server of `driftguard proxy -- COMMAND`."""
        self.label = f"the MCP server {name or entry.command!r}"
        self.listed: dict[str, list[Any]] = {kind: [] for kind in KINDS}
        """The last that it told us, which outlives it."""
        self.capabilities = types.ServerCapabilities()
        self.instructions = ""
        self.failure = ""
        self.settled = anyio.Event()
        """It has connected, or failed to."""
        self._entry, self._timeout = entry, timeout
        self._client: Client | None = None

    async def run(self, changed: Callable[[ServerEvent | None], Awaitable[None]]) -> None:
        """Hold the connection until cancelled. `changed` gets None once it stands."""

        async def on_message(message: object) -> None:
            if event := event_from_wire(getattr(message, "method", ""), None):
                await changed(event)

        try:
            async with Client(
                self._entry.connect(),
                message_handler=on_message,
                validate_tool_results=False,
                cache=None,
            ) as client:
                self._client, self.capabilities = client, client.server_capabilities
                self.instructions = client.instructions or ""
                await changed(None)
                self.settled.set()
                if client.protocol_version in MODERN_PROTOCOL_VERSIONS:
                    await _listen(client)
                await anyio.sleep_forever()
        except Exception as error:
            self.failure = f"{'stopped' if self._client else 'did not start'}: {_cause(error)}"
            self.report(self.failure)
        finally:
            self._client = None
            self.settled.set()

    def report(self, problem: str) -> None:
        print(f"driftguard: {self.label} {problem}", file=sys.stderr)

    async def send(
        self,
        request: Callable[[Client, Progress], Awaitable[_Result]],
        progress: Progress | None = None,
    ) -> _Result:
        """Raises the server's own MCPError, or Unavailable. Progress restarts the clock."""
        if (client := self._client) is None:
            raise Unavailable(f"{self.label} is not running")
        clock = anyio.move_on_after(self._timeout)

        async def on_progress(done: float, total: float | None, message: str | None) -> None:
            clock.deadline = anyio.current_time() + self._timeout
            if progress:
                await progress(done, total, message)

        try:
            with clock:
                return await request(client, on_progress)
        except ConnectionClosedError:
            raise Unavailable(f"{self.label} has stopped") from None
        except MCPError:
            raise
        except Exception as error:
            raise Unavailable(f"{self.label} gave no usable answer ({_cause(error)})") from None
        raise Unavailable(f"{self.label} did not answer within {self._timeout:g} seconds")

    async def refresh(self, kind: str) -> None:
        if self._client is None or getattr(self.capabilities, KINDS[kind]) is None:
            return

        async def every_page(client: Client, _: Progress) -> list[Any]:
            items, cursor = [], None
            for _page in range(_MAX_PAGES):
                page = await getattr(client, f"list_{kind}")(cursor=cursor)
                items += getattr(page, kind)
                if not (cursor := page.next_cursor):
                    break
            return items

        try:
            with anyio.fail_after(_SECONDS_TO_LIST):
                self.listed[kind] = await self.send(every_page)
        except (MCPError, TimeoutError, Unavailable) as error:
            if getattr(error, "code", None) != types.METHOD_NOT_FOUND:
                self.report(f"did not list its {kind}: {_cause(error)}")


async def _listen(client: Client) -> None:
    """On the newer protocol, changes come only to those who subscribe. `on_message` gets them."""
    with suppress(Exception):  # A server need not offer this.
        async with client.listen(
            tools_list_changed=True, prompts_list_changed=True, resources_list_changed=True
        ) as changes:
            async for _ in changes:
                pass


def _cause(error: BaseException) -> str:
    """Without the text of an unknown error, which may quote a URL's token or the server."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, MCPError):
        return repr(error.message[:200])
    return str(error) if isinstance(error, Unavailable) else type(error).__name__
