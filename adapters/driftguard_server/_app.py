"""Puts the service's parts together as one ASGI application."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.types import ASGIApp

import driftguard
from driftguard._storage.base import SERVICE_MARK, StoreError
from driftguard_server import _agent_routes, _approver_routes, _pages
from driftguard_server import _bodies as bodies
from driftguard_server._admission import Admission
from driftguard_server._errors import HttpError, store_failure
from driftguard_server._routing import reply, router_for, service_of
from driftguard_server._service import Service
from driftguard_server._threads import in_thread

_ABOUT = """A guard for AI agents' tool calls. Send each message, gate each call before it runs,
and send its result. A route's tag says whose token it needs."""
_health_router = APIRouter()
_metrics_router = router_for("metrics", "approver", "agent")


@_health_router.get(
    "/healthz", response_model=bodies.Health, responses={503: {"model": bodies.Problem}}
)
async def health(request: Request) -> Response:
    """Whether the service and its store answer. It needs no token."""
    try:
        await in_thread(service_of(request).store.get, SERVICE_MARK.shelf, SERVICE_MARK.id)
    except StoreError:
        raise HttpError(503, "The store does not answer.") from None
    return reply({"status": "ok"})


@_metrics_router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> Response:
    """For Prometheus. It holds counts, and no names."""
    return Response(service_of(request).metrics.text(), media_type=CONTENT_TYPE_LATEST)


class _Api(FastAPI):
    """Adds the bearer token to the OpenAPI description, and says that errors are always JSON."""

    def openapi(self) -> dict[str, Any]:
        described = super().openapi()
        bearer = {"type": "http", "scheme": "bearer"}
        described["components"]["securitySchemes"] = {"token": bearer}
        for path, operations in described["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if path == "/healthz" else [{"token": []}]
                for status, response in operation["responses"].items():
                    if path == "/metrics" and status != "200":
                        (shape,) = response["content"].values()
                        response["content"] = {"application/json": shape}
        return described


def create_app(service: Service) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        chores = asyncio.create_task(service.do_chores())
        yield
        chores.cancel()
        with suppress(asyncio.CancelledError):
            await chores
        await service.notices.close()
        await in_thread(service.guard.close)

    app = _Api(
        title="DriftGuard",
        version=driftguard.__version__,
        description=_ABOUT,
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own pages load scripts from other sites.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    routers = (_agent_routes.router, _approver_routes.router, _metrics_router, _health_router)
    for router in (*routers, _pages.router):
        app.include_router(router)
    for kind in (HttpError, StoreError, RequestValidationError):
        app.add_exception_handler(kind, _reply_to_error)
    app.add_exception_handler(405, _name_methods)
    return Admission(app, service.options, service.access)


async def _name_methods(request: Request, _: Exception) -> Response:
    """List all the methods of a path in a 405. Starlette lists only its first route's."""
    path = getattr(request.scope.get("route"), "path", None)
    methods = ", ".join(request.app.openapi()["paths"].get(path, ["get"])).upper()
    return HttpError(405, f"This address takes only {methods}.", {"allow": methods}).response


async def _reply_to_error(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        # FastAPI's own reply repeats the input, which may hold a secret.
        faults = (f"{'.'.join(map(str, e['loc']))[:200]}: {e['msg']}" for e in error.errors()[:5])
        error = HttpError(422, "; ".join(faults))
    elif isinstance(error, StoreError):
        error = store_failure(error)
    assert isinstance(error, HttpError)
    return error.response
