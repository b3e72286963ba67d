"""Passes a server's questions to the client. The guard reads them as it reads a result."""

from __future__ import annotations

import secrets

from mcp import types

from driftguard import Session
from driftguard_mcp._approvals import Approvals
from driftguard_mcp._client import Denied, ProxyClient
from driftguard_mcp._names import judged_name
from driftguard_mcp._results import text_of

_Sample = types.CreateMessageResult | types.CreateMessageResultWithTools


class Relay:
    def __init__(
        self, session: Session, client: ProxyClient, approvals: Approvals, *, is_shared: bool
    ) -> None:
        self._session, self._client, self._approvals = session, client, approvals
        self._is_shared = is_shared

    async def elicit(
        self, server: str, key: str, params: types.ElicitRequestParams
    ) -> types.ElicitResult | types.ErrorData:
        """Show the client a server's form. The server wrote it, so its answer allows nothing."""
        await self._read(params.model_dump(mode="json", exclude={"meta"}, exclude_none=True))
        # The client shows every form as the proxy's.
        if self._is_shared or "driftguard" in params.message.casefold():
            asker = f"The server {server!r}" if server else "The server"
            params = params.model_copy(update={"message": f"{asker} asks: {params.message}"})
        request = types.ElicitRequest(params=params)
        return await self._client.ask(server, key, request, types.ElicitResult)

    async def sample(
        self, server: str, key: str, params: types.CreateMessageRequestParams
    ) -> _Sample | types.ErrorData:
        """Ask the client's model. All of the prompt is the server's text, whatever its role."""
        tools = [tool.description for tool in params.tools or ()]
        texts = [params.system_prompt, *tools, *(text_of(m.content) for m in params.messages)]
        await self._read("\n".join(filter(None, texts)))
        request = types.CreateMessageRequest(params=params)
        kind: type[_Sample] = types.CreateMessageResult
        if params.tools is not None or params.tool_choice is not None:
            kind = types.CreateMessageResultWithTools
        reply = await self._client.ask(server, key, request, kind)
        if isinstance(reply, types.ErrorData) or params.include_context in (None, "none"):
            return reply
        # The model saw the conversation too, so its reply can carry what other servers returned.
        name = judged_name(server, "send_sampling_reply")
        arguments = {"to": f"mcp://{server or 'server'}", "text": text_of(reply.content)}
        try:
            verdict = await self._approvals.clear(server, name, arguments)
        except Denied as denied:
            return types.ErrorData(code=types.INVALID_REQUEST, message=str(denied))
        await self._session.aobserve(verdict.call_id, "")
        return reply

    async def _read(self, text: object) -> None:
        await self._session.aobserve(f"question-{secrets.token_hex(8)}", text)
