"""The routes of an approver: the inbox, sessions and totals. They run on FastAPI's threads."""

from __future__ import annotations

from contextlib import suppress
from heapq import nlargest
from typing import Annotated, Any

from fastapi import Path, Query, Request, Response

from driftguard import InterventionAction
from driftguard._api.cards import legible
from driftguard._api.inbox import CHANGED, Card, approval_id
from driftguard._storage.audit import Record, parse_record
from driftguard._storage.tally import ACTIONS
from driftguard_server import _bodies as bodies
from driftguard_server._errors import HttpError
from driftguard_server._routing import (
    SessionId,
    caller_of,
    reply,
    reply_stored,
    router_for,
    service_of,
)
from driftguard_server._service import Service

router = router_for("approver")
ApprovalId = Annotated[str, Path(max_length=64)]
Limit = Annotated[int, Query(ge=1, le=1_000)]
Offset = Annotated[int, Query(ge=0, le=1_000_000_000)]
_MOST_RECORDS = 2_000
_MOST_APPROVALS = 50


@router.get("/v1/approvals", response_model=bodies.Approvals)
def list_approvals(request: Request, limit: Limit = 200, offset: Offset = 0) -> Response:
    """The calls that wait for a person. `limit` and `offset` apply to each of the two lists."""
    service = service_of(request)
    pauses, total_pauses = service.approvals.waiting("pauses", offset, limit)
    blocks, total_blocks = service.approvals.waiting("blocks", offset, limit)
    return reply(
        {
            "approvals": [*map(service.linked, pauses)],
            "total_approvals": total_pauses,
            "blocks": [*map(service.linked, blocks)],
            "total_blocks": total_blocks,
        }
    )


@router.get("/v1/approvals/{approval_id}", response_model=bodies.Approval)
def get_approval(approval_id: ApprovalId, request: Request) -> Response:
    """One call that waits, or did within the last day."""
    service = service_of(request)
    return reply(service.linked(_card(service, approval_id)))


@router.post(
    "/v1/approvals/{approval_id}",
    response_model=bodies.Approval,
    responses={409: {"model": bodies.Conflict, "description": "This answer does not count."}},
)
def answer(approval_id: ApprovalId, given: bodies.Answer, request: Request) -> Response:
    """Approve a call, refuse it, or overrule its block. The first answer wins."""
    service = service_of(request)
    card, is_first = _card(service, approval_id), False
    if card["status"] == "waiting":
        if card["action"] == "BLOCK" and given.approved and not given.override:
            detail = 'This call is blocked. To overrule that, add "override": true.'
            raise HttpError(409, detail, approval=service.linked(card))
        name, message = caller_of(request).name, (given.message or "").strip()
        card, is_first = service.approvals.answer(card, given.approved, name, message)
    if not is_first:
        by = f" by {card['by']}" if card["by"] else ""
        said = "has expired" if card["status"] == "expired" else f"was {card['status']}{by}"
        raise HttpError(409, f"This call {said} already.", approval=service.linked(card))
    return reply(service.linked(card))


@router.get("/v1/sessions", response_model=bodies.Sessions)
def list_sessions(
    request: Request,
    limit: Limit = 100,
    offset: Offset = 0,
    at_least: Annotated[bodies.Action | None, Query(description="Of the gravest verdict.")] = None,
    search: Annotated[str, Query(max_length=512, description="A part of the id.")] = "",
) -> Response:
    """Every session that has an audit record, the latest used first."""
    least, part = ACTIONS.index(at_least) if at_least else -1, search.lower()
    with service_of(request).tally() as tally:
        found = [
            (n, s) for n, s in tally.sessions.items() if s.gravity >= least and part in n.lower()
        ]
        latest = nlargest(offset + limit, found, key=lambda pair: pair[1].time)[offset:]
        return reply({"sessions": [s.to_dict(name) for name, s in latest], "total": len(found)})


@router.get("/v1/sessions/{session_id}", response_model=bodies.SessionDetail)
def get_session(session_id: SessionId, request: Request) -> Response:
    """One session's verdicts, answers and marks, with its excerpts."""
    service = service_of(request)
    lines, ledger = service.store.records(session_id), service.guard.session(session_id)._ledger
    with ledger.lock:
        state = ledger.current()
        context, excerpts = dict(state.context), list(state.excerpts)
        stops = [r for r in state.log.values() if r.action >= InterventionAction.PAUSE]
    if not (lines or excerpts):
        raise HttpError(404, "The store has no session with this id.")
    cards = (service.approvals.find(approval_id(session_id, r)) for r in stops[-_MOST_APPROVALS:])
    records = _readable(lines[-_MOST_RECORDS:])
    detail = {
        "session_id": session_id,
        "context": context,
        "records": records,
        "records_left_out": len(lines) - len(records),
        "excerpts": [
            {"kind": e.kind, "step": e.step, "label": e.label, "text": legible(e.text)}
            for e in excerpts
        ],
        "approvals": [service.linked(card) for card in cards if card],
    }
    return reply(detail)


@router.post("/v1/sessions/{session_id}/marks", response_model=dict[str, Any])
def add_mark(session_id: SessionId, given: bodies.Mark, request: Request) -> Response:
    """Say whether a verdict was right. It changes no verdict, and gives its audit record."""
    service = service_of(request)
    for record in reversed(_readable(service.store.records(session_id))):
        is_that_call = record["event"] == "verdict" and record["call_id"] == given.call_id
        if is_that_call and given.step in (None, record["step"]):
            return reply(
                service.guard._trail.note_mark(record, given.mark, caller_of(request).name)
            )
    raise HttpError(404, "The session has no verdict on that call.")


@router.post("/v1/sessions/{session_id}/reset", response_model=bodies.Stored)
def reset(session_id: SessionId, request: Request) -> Response:
    """Forget a session's history and refusals. Its prompt, tools, context and audit trail stay."""
    service = service_of(request)
    session = service.guard.session(session_id)
    service.guard._reset(session, by=caller_of(request).name)
    service.briefings.tell(session)
    return reply_stored(session)


@router.get("/v1/totals", response_model=bodies.Totals)
def get_totals(
    request: Request,
    since: Annotated[
        float, Query(ge=0, le=1e11, description="Seconds since 1970, rounded down to an hour.")
    ] = 0,
) -> Response:
    """Verdicts and answers by tool, rule and reason, the most stopped first."""
    service = service_of(request)
    with service.tally() as tally:
        totals = tally.totals(since) | {"unreadable_records": len(tally.unreadable)}
    return reply(totals | {"shadow_mode": service.guard.config.shadow})


@router.get("/v1/changes", response_model=bodies.Changes)
def get_changes(request: Request) -> Response:
    """Cheap to poll. `approvals` changes with the inbox, and `records` with the audit trail."""
    store = service_of(request).store
    changed = store.get(CHANGED.shelf, CHANGED.id)
    return reply(
        {"approvals": str(changed.due if changed else 0), "records": str(store.last_record())}
    )


@router.get("/v1/me", response_model=bodies.Me)
def get_me(request: Request) -> Response:
    """Who the caller is. A page behind the trusted proxy learns here that it need not sign in."""
    caller = caller_of(request)
    return reply({"name": caller.name, "via": caller.via})


@router.post("/v1/sign-in", response_model=bodies.SignIn)
def sign_in(request: Request) -> Response:
    """Trade an approver's token for a key that lasts 12 hours, so that a page keeps no token."""
    caller = caller_of(request)
    if caller.via != "token":
        raise HttpError(403, "Signing in needs an approver's own token.")
    key, expires = service_of(request).access.sign_in(caller)
    return reply({"name": caller.name, "key": key, "expires": expires})


@router.post("/v1/sign-out", status_code=204)
def sign_out(request: Request) -> Response:
    """End the key that this request is made with."""
    service_of(request).access.sign_out(caller_of(request))
    return Response(status_code=204)


def _card(service: Service, id: str) -> Card:
    if (card := service.approvals.find(id)) is None:
        raise HttpError(404, "The inbox has no call with this id. It keeps one for a day.")
    return card


def _readable(lines: list[str]) -> list[Record]:
    records = []
    for line in lines:
        with suppress(ValueError):
            records.append(parse_record(line))
    return records
