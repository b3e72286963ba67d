"""What the routes share. Every route under /v1 belongs to a router that names who may call it."""

from __future__ import annotations

import json
from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import AfterValidator

from driftguard import Session
from driftguard_server._access import Caller, Role
from driftguard_server._bodies import Problem
from driftguard_server._errors import HttpError
from driftguard_server._service import Service

SessionId = Annotated[
    str,
    Path(max_length=512, description="Your name for the conversation. Percent-encode a slash."),
    AfterValidator(lambda text: unquote(text)),
]
_ERRORS = {
    400: "The body cannot be read.",
    401: "No valid token.",
    403: "The wrong kind of token, an unknown host, or another site's page.",
    404: "There is no such thing.",
    413: "The body is too large.",
    415: "The body is not marked as JSON.",
    422: "A value is missing or wrong.",
    429: "Too many requests.",
    503: "The store failed.",
}


def router_for(*roles: Role) -> APIRouter:
    """A router whose routes refuse every other caller, before they read a body."""
    wanted = " or ".join(f"the {role}'s token" for role in roles)

    class Route(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def for_those_roles(request: Request) -> Response:
                caller = request.scope.get("state", {}).get("caller")
                if caller is None or caller.role not in roles:
                    raise HttpError(403, f"This needs {wanted}.")
                return await handle(request)

            return for_those_roles

    errors: dict[int | str, dict[str, Any]] = {
        status: {"model": Problem, "description": text} for status, text in _ERRORS.items()
    }
    return APIRouter(route_class=Route, responses=errors, tags=[*roles])


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def caller_of(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


def reply(data: object) -> Response:
    """A JSON reply. It is ASCII, since an agent's text may hold half a surrogate pair."""
    return Response(json.dumps(data), media_type="application/json")


def reply_stored(session: Session) -> Response:
    """Say whether the store has taken all that the session was told."""
    return reply({"stored": not session._ledger.is_behind})
