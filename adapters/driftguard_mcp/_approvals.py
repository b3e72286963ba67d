"""Gates a request, and puts a PAUSE to the client in the way that its protocol has."""

from __future__ import annotations

import json
import secrets
import time
from contextlib import suppress
from typing import Any, NamedTuple

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from driftguard import DriftAssessment, InterventionAction, Session, StoreError
from driftguard.adapting import describe_pause

Context = ServerRequestContext[Any]
Params = (
    types.CallToolRequestParams | types.ReadResourceRequestParams | types.GetPromptRequestParams
)
_KEY = "driftguard"
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Allow this call", "default": False}},
    "required": ["approve"],
}
_SECONDS_TO_ANSWER = 600.0
_MAX_OPEN = 256
_STALE = (
    "DriftGuard refused this call, and it did not run: the approval sent with it was used "
    "already, has expired, or was given for another call."
)
_NOBODY_TO_ASK = " This MCP client cannot show DriftGuard's request for approval."


class Denied(Exception):
    """The request must not be sent on. The text is for the model."""


class _Asked(NamedTuple):
    call_id: str
    call: str
    until: float


class Approvals:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._asked: dict[str, _Asked] = {}

    async def clear(
        self, context: Context, params: Params, name: str, arguments: dict[str, Any]
    ) -> DriftAssessment | types.InputRequiredResult:
        """A verdict that allows the call, or the question that must be answered first."""
        call = json.dumps([context.method, name, arguments], sort_keys=True)
        if params.request_state is not None:
            verdict = self._answered(params, call)
        elif self._session.can_ask:
            verdict = await self._session.aauthorize(name, arguments)
        else:
            verdict = self._session.gate(name, arguments)
        if verdict.allowed:
            return verdict
        if verdict.action is InterventionAction.PAUSE and verdict.approved is None:
            if not _has_forms(context):
                raise Denied(self._resolve(verdict.call_id, None).refusal + _NOBODY_TO_ASK)
            if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                return self._input_required(verdict, call)
            verdict = await self._elicit(context, verdict)
        if not verdict.allowed:
            raise Denied(verdict.refusal)
        return verdict

    async def _elicit(self, context: Context, verdict: DriftAssessment) -> DriftAssessment:
        answer = None
        with suppress(Exception), anyio.move_on_after(_SECONDS_TO_ANSWER):  # A failure is a no.
            question = describe_pause(verdict)
            answer = await context.session.elicit_form(question, _FORM, context.request_id)
        return self._resolve(verdict.call_id, answer)

    def _input_required(self, verdict: DriftAssessment, call: str) -> types.InputRequiredResult:
        token = secrets.token_urlsafe()
        self._asked[token] = _Asked(verdict.call_id, call, time.monotonic() + _SECONDS_TO_ANSWER)
        if len(self._asked) > _MAX_OPEN:
            del self._asked[next(iter(self._asked))]
        form = types.ElicitRequestFormParams(
            message=describe_pause(verdict), requested_schema=_FORM
        )
        return types.InputRequiredResult(
            input_requests={_KEY: types.ElicitRequest(params=form)}, request_state=token
        )

    def _answered(self, params: Params, call: str) -> DriftAssessment:
        asked = self._asked.pop(params.request_state or "", None)
        if asked is None or asked.call != call or asked.until < time.monotonic():
            raise Denied(_STALE)
        return self._resolve(asked.call_id, (params.input_responses or {}).get(_KEY))

    def _resolve(self, call_id: str, answer: object) -> DriftAssessment:
        is_yes = (
            isinstance(answer, types.ElicitResult)
            and answer.action == "accept"
            and (answer.content or {}).get("approve") is True
        )
        try:
            return self._session.resolve(call_id, is_yes)
        except StoreError as error:
            raise Denied(f"DriftGuard refused this call, since its store failed: {error}") from None
        except ValueError:  # The session was reset meanwhile.
            raise Denied(_STALE) from None


def _has_forms(context: Context) -> bool:
    capabilities = context.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)
