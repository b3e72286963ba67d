"""The routes of an agent's host program: messages, tools, calls and results."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from fastapi import Request, Response

from driftguard import DriftAssessment, Session
from driftguard._api.approval import is_waiting
from driftguard._api.inbox import approval_id
from driftguard._storage.base import StoreError
from driftguard_server import _bodies as bodies
from driftguard_server._errors import HttpError
from driftguard_server._routing import SessionId, reply, reply_stored, router_for, service_of
from driftguard_server._service import Service
from driftguard_server._threads import SMALL_BODY

router = router_for("agent")
_Result = TypeVar("_Result")
_SESSION = "/v1/sessions/{session_id}"
_SECONDS_BETWEEN_LOOKS = 0.2


@router.post(f"{_SESSION}/gate", response_model=bodies.Verdict)
async def gate(session_id: SessionId, call: bodies.GateRequest, request: Request) -> Response:
    """Judge a call before it runs. Asked again with the same call, it gives the answer so far."""
    service, deadline = service_of(request), time.monotonic() + call.wait
    verdict, said = await _run(request, lambda: _gate(service, session_id, call))
    while is_waiting(verdict) and (left := deadline - time.monotonic()) > 0:
        await asyncio.sleep(min(left, _SECONDS_BETWEEN_LOOKS))
        if await request.is_disconnected():
            break
        # To judge again a call that another worker has run meanwhile would open a new one.
        look = partial(_answered, service, verdict, said["approval_id"])
        if answered := await _run(request, look):
            return reply(answered)
    return reply(said)


@router.post(f"{_SESSION}/claim", response_model=bodies.Verdict)
async def claim(session_id: SessionId, body: bodies.Claim, request: Request) -> Response:
    """Use an approval up, just before its call runs. Of all who claim it, one gets `allowed`."""
    session = service_of(request).guard.session(session_id)

    def work() -> dict[str, Any]:
        try:
            _, verdict = session._calls.waiting(body.call_id)
        except ValueError:
            raise HttpError(
                404, "No call with this id is open: it was not gated, or has run."
            ) from None
        return _as_dict(session, session.claim(verdict))

    return reply(await _run(request, work))


@router.post(f"{_SESSION}/results", response_model=bodies.Stored)
async def add_result(session_id: SessionId, result: bodies.Result, request: Request) -> Response:
    """Say that a call ran, and what came back. Under a new id, this shows any untrusted text."""
    session = service_of(request).guard.session(session_id)
    if len(await request.body()) > SMALL_BODY:
        await session.aobserve(result.call_id, result.output)
    else:
        await _run(request, lambda: session.observe(result.call_id, result.output))
    return reply_stored(session)


@router.post(f"{_SESSION}/messages", response_model=bodies.Stored)
async def add_message(session_id: SessionId, message: bodies.Message, request: Request) -> Response:
    """Say what was said. A system message replaces the one before. No message answers a pause."""
    service = service_of(request)
    session, text, id = service.guard.session(session_id), message.text, message.message_id
    if message.role == "system":
        await _run(request, lambda: service.briefings.tell(session, text))
    elif message.role == "user":
        await _run(request, lambda: session.user_message(text, id, message.trusted))
    else:
        await _run(request, lambda: session.assistant_message(text, id))
    return reply_stored(session)


@router.put(f"{_SESSION}/tools", response_model=bodies.Stored)
async def set_tools(session_id: SessionId, body: bodies.Tools, request: Request) -> Response:
    """Give the schemas of all the agent's tools, in place of any earlier ones."""
    service = service_of(request)
    session = service.guard.session(session_id)
    try:
        await _run(request, lambda: service.briefings.tell(session, tools=body.tools))
    except ValueError as error:
        raise HttpError(422, str(error)) from None
    return reply_stored(session)


@router.put(f"{_SESSION}/context", response_model=bodies.Stored)
async def set_context(session_id: SessionId, body: bodies.Context, request: Request) -> Response:
    """Say whom the run is for, in place of any earlier context."""
    session = service_of(request).guard.session(session_id)
    try:
        await _run(request, lambda: session.describe(context=body.context))
    except ValueError as error:
        raise HttpError(422, str(error)) from None
    return reply_stored(session)


async def _run(request: Request, work: Callable[[], _Result]) -> _Result:
    return await service_of(request).runner.run(work, len(await request.body()))


def _gate(
    service: Service, session_id: str, call: bodies.GateRequest
) -> tuple[DriftAssessment, dict[str, Any]]:
    """Judge a call, and return its verdict with the reply's body."""
    start, session = time.perf_counter(), service.guard.session(session_id)
    service.briefings.load(session)
    arguments: Any = call.arguments
    verdict = session.gate(call.tool, arguments, call_id=call.call_id)
    service.metrics.gate_seconds.observe(time.perf_counter() - start)
    return verdict, _as_dict(session, verdict)


def _answered(service: Service, paused: DriftAssessment, id: str | None) -> dict[str, Any] | None:
    """The reply's body for a paused call, once it has its answer."""
    session = service.guard.session(paused.session_id)
    try:
        record = session._ledger.current().log.get(paused.step)
    except StoreError:
        return None
    if record and record.approved is not None and approval_id(paused.session_id, record) == id:
        return record.verdict(paused.session_id, {}).to_dict() | {"approval_id": id}
    return None


def _as_dict(session: Session, verdict: DriftAssessment) -> dict[str, Any]:
    state = session._ledger.state
    call = state.open_call(verdict.call_id)
    id = approval_id(session.session_id, call.record) if call and call.expires else None
    return verdict.to_dict() | {"approval_id": id}
