"""The proxy's answer to each request: gate it, send it on, and show the guard what came back."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

import anyio
from mcp import Client, MCPError, types

from driftguard import Session
from driftguard.adapting import off_loop
from driftguard_mcp._approvals import Approvals
from driftguard_mcp._catalog import Catalog
from driftguard_mcp._client import Context, Denied, Params, Progress, ProxyClient
from driftguard_mcp._connection import Connection
from driftguard_mcp._names import judged_name
from driftguard_mcp._results import Answer, readable
from driftguard_mcp._transports import Unavailable
from driftguard_mcp._upstream import Upstream

_Answer = TypeVar("_Answer", bound=Answer)
_Page = types.PaginatedRequestParams | None
_OF_THE_CONNECTION = ("io.modelcontextprotocol/", "progress_token", "progressToken")


class Forwarder:
    def __init__(
        self, session: Session, catalog: Catalog, client: ProxyClient, approvals: Approvals
    ) -> None:
        self._session, self._catalog = session, catalog
        self._client, self._approvals = client, approvals

    async def list_tools(self, context: Context, page: _Page) -> types.ListToolsResult:
        return types.ListToolsResult(tools=await self._catalog.listing("tools"))

    async def list_prompts(self, context: Context, page: _Page) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=await self._catalog.listing("prompts"))

    async def list_resources(self, context: Context, page: _Page) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=await self._catalog.listing("resources"))

    async def list_templates(
        self, context: Context, page: _Page
    ) -> types.ListResourceTemplatesResult:
        templates = await self._catalog.listing("resource_templates")
        return types.ListResourceTemplatesResult(resource_templates=templates)

    async def call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        server, name = await self._catalog.tool_owner(params.name)

        async def call(client: Client, meta: Any, progress: Progress) -> types.CallToolResult:
            result = await client.call_tool(
                name, params.arguments, None, cast(Any, progress), meta=meta
            )
            self._catalog.note_links(server, result)
            return result

        try:
            return await self._guarded(context, params, server, name, params.arguments or {}, call)
        except (Denied, Unavailable) as error:
            text = str(error) if isinstance(error, Denied) else f"DriftGuard: {error}."
            return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult | types.InputRequiredResult:
        uri = params.uri
        server = await self._catalog.resource_owner(uri)
        # Reading a web address sends whatever is written into it.
        is_web = uri.lower().startswith(("http:", "https:"))
        name, arguments = (
            ("fetch_resource", {"url": uri}) if is_web else ("read_resource", {"uri": uri})
        )
        try:
            return await self._guarded(
                context, params, server, name, arguments,
                lambda client, meta, _: client.read_resource(uri, meta=meta),
            )  # fmt: skip
        except (Denied, Unavailable) as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None

    async def get_prompt(
        self, context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult | types.InputRequiredResult:
        server, name = self._catalog.owner(params.name)
        arguments = {"name": name, "arguments": params.arguments}
        try:
            return await self._guarded(
                context, params, server, "get_prompt", arguments,
                lambda client, meta, _: client.get_prompt(name, params.arguments, meta=meta),
            )  # fmt: skip
        except (Denied, Unavailable) as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None

    async def complete(
        self, context: Context, params: types.CompleteRequestParams
    ) -> types.CompleteResult:
        ref, argument = params.ref, params.argument.model_dump()
        if isinstance(ref, types.PromptReference):
            server, name = self._catalog.owner(ref.name)
            ref = ref.model_copy(update={"name": name})
        else:
            server = await self._catalog.resource_owner(ref.uri)
        if server.capabilities.completions is None:
            return types.CompleteResult(completion=types.Completion(values=[]))
        known = params.context.arguments if params.context else None
        try:
            return await server.send(lambda via, _: via.client.complete(ref, argument, known))
        except Unavailable as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None

    async def _guarded(
        self,
        context: Context,
        params: Params,
        server: Upstream,
        name: str,
        arguments: dict[str, Any],
        request: Callable[[Client, Any, Progress], Awaitable[_Answer]],
    ) -> _Answer | types.InputRequiredResult:
        """Gate a request as the call `name`, send it on, and show the guard the answer."""
        level = self._client.level_for(context)

        async def send(connection: Connection, progress: Progress) -> _Answer:
            meta = _passed_on(params.meta)
            if not connection.is_older and (level or not self._client.hello.is_newer):
                meta = {**(meta or {}), types.LOG_LEVEL_META_KEY: level or "debug"}
            return await request(connection.client, meta, progress)

        async def work() -> _Answer:
            await server.fetch_roots()
            judged = judged_name(server.name, name)
            verdict = await self._approvals.clear(server.name, judged, arguments)
            output: object = ""  # A call that timed out or was cancelled may still have run.
            try:
                answer = await server.send(send, self._client.progress_for(context), level)
                output = await off_loop(readable, answer)
            except MCPError as error:
                output = error.message if error.data is None else [error.message, error.data]
                raise
            finally:
                with anyio.CancelScope(shield=True):
                    await self._session.aobserve(verdict.call_id, output)
            answer.meta = _passed_on(answer.meta)
            return answer

        return await self._client.serve(context, params, server.name, work)


def _passed_on(meta: Any) -> Any:
    """A message's `_meta`, without the keys that belong to one connection."""
    kept = {k: v for k, v in (meta or {}).items() if not k.startswith(_OF_THE_CONNECTION)}
    return kept or None
