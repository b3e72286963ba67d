"""The proxy's answer to each request: gate it, send it on, and show the guard what came back."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

from mcp import Client, MCPError, types

from driftguard import Session
from driftguard_mcp._approvals import Approvals, Context, Denied, Params
from driftguard_mcp._catalog import Catalog, judged_name
from driftguard_mcp._results import Answer, readable
from driftguard_mcp._upstream import Progress, Unavailable, Upstream

_Answer = TypeVar("_Answer", bound=Answer)
_Page = types.PaginatedRequestParams | None
_OF_THE_CONNECTION = ("io.modelcontextprotocol/", "progress_token", "progressToken")


class Forwarder:
    def __init__(self, session: Session, catalog: Catalog, approvals: Approvals) -> None:
        self._session, self._catalog, self._approvals = session, catalog, approvals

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
        server, name = self._catalog.owner(params.name)
        if all(tool.name != name for tool in server.listed["tools"]):
            await self._catalog.refresh(server, "tools")

        async def call(client: Client, progress: Progress) -> types.CallToolResult:
            result = await client.call_tool(
                name, params.arguments, None, cast(Any, progress), meta=_passed_on(params.meta)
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
        uri, meta = params.uri, _passed_on(params.meta)
        server = await self._catalog.resource_owner(uri)
        # Reading a web address sends whatever is written into it.
        is_web = uri.lower().startswith(("http:", "https:"))
        name, arguments = (
            ("fetch_resource", {"url": uri}) if is_web else ("read_resource", {"uri": uri})
        )
        try:
            return await self._guarded(
                context, params, server, name, arguments,
                lambda client, _: client.read_resource(uri, meta=meta),
            )  # fmt: skip
        except (Denied, Unavailable) as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None

    async def get_prompt(
        self, context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult | types.InputRequiredResult:
        server, name = self._catalog.owner(params.name)
        arguments, meta = {"name": name, "arguments": params.arguments}, _passed_on(params.meta)
        try:
            return await self._guarded(
                context, params, server, "get_prompt", arguments,
                lambda client, _: client.get_prompt(name, params.arguments, meta=meta),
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
            return await server.send(lambda client, _: client.complete(ref, argument, known))
        except Unavailable as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None

    async def _guarded(
        self,
        context: Context,
        params: Params,
        server: Upstream,
        name: str,
        arguments: dict[str, Any],
        request: Callable[[Client, Progress], Awaitable[_Answer]],
    ) -> _Answer | types.InputRequiredResult:
        verdict = await self._approvals.clear(context, params, judged_name(server, name), arguments)
        if isinstance(verdict, types.InputRequiredResult):
            return verdict
        output: object = ""  # A call that timed out or was cancelled may still have run.
        try:
            answer = await server.send(request, context.session.report_progress)
            output = readable(answer)
        except MCPError as error:
            output = error.message if error.data is None else [error.message, error.data]
            raise
        finally:
            self._session.observe(verdict.call_id, output)
        answer.meta = _passed_on(answer.meta)
        return answer


def _passed_on(meta: Any) -> Any:
    kept = {k: v for k, v in (meta or {}).items() if not k.startswith(_OF_THE_CONNECTION)}
    return kept or None
