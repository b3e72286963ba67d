"""Gates a request, and puts a PAUSE to the client as a form."""

from __future__ import annotations

from typing import Any

from mcp import types

from driftguard import DriftAssessment, Session, StoreError
from driftguard.adapting import describe_pause, is_waiting, off_loop
from driftguard_mcp._client import STALE, Denied, ProxyClient

_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Allow this call", "default": False}},
    "required": ["approve"],
}
_NOBODY_TO_ASK = " This MCP client cannot show DriftGuard's request for approval."


class Approvals:
    def __init__(self, session: Session, client: ProxyClient) -> None:
        self._session, self._client = session, client

    async def clear(self, server: str, name: str, arguments: dict[str, Any]) -> DriftAssessment:
        """Gate a call, ask about a pause and claim the approval. A refusal raises Denied."""
        judge = self._session.aauthorize if self._session.can_ask else self._session.agate
        verdict = await judge(name, arguments)
        if is_waiting(verdict):
            modes = self._client.hello.capabilities.elicitation
            if modes is None or (modes.form is None and modes.url is not None):
                raise Denied((await self._resolve(verdict, None)).refusal + _NOBODY_TO_ASK)
            verdict = await self._resolve(verdict, await self._is_approved(server, verdict))
        if verdict.approved:
            verdict = await off_loop(self._session.claim, verdict)
        if not verdict.allowed:
            raise Denied(verdict.refusal)
        return verdict

    async def _is_approved(self, server: str, verdict: DriftAssessment) -> bool:
        message = await off_loop(describe_pause, verdict)
        form = types.ElicitRequestFormParams(message=message, requested_schema=_FORM)
        answer = await self._client.ask(
            server, "driftguard", types.ElicitRequest(params=form), types.ElicitResult
        )
        return (
            isinstance(answer, types.ElicitResult)
            and answer.action == "accept"
            and (answer.content or {}).get("approve") is True
        )

    async def _resolve(self, verdict: DriftAssessment, approved: bool | None) -> DriftAssessment:
        """Record the answer to a pause. None says that there was nobody to ask."""
        try:
            if approved is None:
                return await off_loop(self._session._refuse_unasked, verdict.call_id)
            return await off_loop(self._session.resolve, verdict.call_id, approved)
        except StoreError as error:
            raise Denied(f"DriftGuard refused this call, since its store failed: {error}") from None
        except ValueError:  # The session was reset meanwhile.
            raise Denied(STALE) from None
