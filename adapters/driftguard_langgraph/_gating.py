"""Gates a batch of calls, and puts its pauses to a person in one `interrupt()`."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langgraph.func import task
from langgraph.types import interrupt

from driftguard import DriftAssessment, Session
from driftguard.adapting import Conversation, is_waiting, off_loop
from driftguard_langgraph import _messages, _task

_QUESTIONS_VERSION = 1
_DECISIONS = ["approve", "edit", "reject"]
_REJECT = {"type": "reject"}
_log = logging.getLogger("driftguard")


@dataclass
class Ruling:
    """One call on its way to running or being refused."""

    call: ToolCall
    call_id: str
    verdict: DriftAssessment
    edited: bool = False
    comment: str = ""

    def refusal(self) -> ToolMessage:
        comment = f"\nThe approver says: {self.comment}" if self.comment else ""
        return _messages.refusal_message(self.call, self.verdict.refusal + comment)


def gate_calls(
    conversation: Conversation, calls: Sequence[ToolCall], ids: Sequence[str]
) -> list[Ruling]:
    """Each call's last verdict. May raise LangGraph's interrupt, which must not be caught."""
    session = conversation.session
    rulings = _gate(session, calls, ids)
    questions = _questions(session, rulings)
    if questions or _task.may_be_resuming():
        while asked := driftguard_questions(questions).result()["asked"]:
            questions = _answer(conversation, rulings, asked, _ask(asked))
    for ruling in _unanswered(session, rulings):
        name, arguments = ruling.call["name"], ruling.call["args"]
        ruling.verdict = session.authorize(name, arguments, call_id=ruling.call_id)
    return rulings


async def agate_calls(
    conversation: Conversation, calls: Sequence[ToolCall], ids: Sequence[str]
) -> list[Ruling]:
    session = conversation.session
    rulings = await off_loop(_gate, session, calls, ids)
    questions = _questions(session, rulings)
    if questions or _task.may_be_resuming():
        while asked := (await driftguard_questions(questions))["asked"]:
            questions = await off_loop(_answer, conversation, rulings, asked, _ask(asked))
    for ruling in _unanswered(session, rulings):
        name, arguments = ruling.call["name"], ruling.call["args"]
        ruling.verdict = await session.aauthorize(name, arguments, call_id=ruling.call_id)
    return rulings


@task
def driftguard_questions(questions: list[dict[str, Any]]) -> dict[str, Any]:
    """Keep the questions in the checkpoint, so that on a resume this returns what was asked.

    The answers then reach those very calls, whatever the guard or the model says by now. Paused
    runs find that result by this function's name, so it must never change.
    """
    return {"version": _QUESTIONS_VERSION, "asked": questions}


def _gate(session: Session, calls: Sequence[ToolCall], ids: Sequence[str]) -> list[Ruling]:
    return [
        Ruling(call, call_id, session.gate(call["name"], call["args"], call_id=call_id))
        for call, call_id in zip(calls, ids, strict=True)
    ]


def _questions(session: Session, rulings: list[Ruling]) -> list[dict[str, Any]]:
    questions = [
        {
            "position": n,
            "name": r.call["name"],
            "args": r.call["args"],
            "reason": r.verdict.reason,
            "step": r.verdict.step,
        }
        for n, r in enumerate(rulings)
        if is_waiting(r.verdict)
    ]
    return questions if questions and not session.can_ask and _task.can_pause() else []


def _unanswered(session: Session, rulings: list[Ruling]) -> list[Ruling]:
    left = [ruling for ruling in rulings if is_waiting(ruling.verdict)]
    if left and not session.can_ask:
        warnings.warn(
            "DriftGuard refused a call that needs approval, as it has no way to ask. "
            "Give the graph a checkpointer, or the Guard an approver.",
            stacklevel=1,
        )
    return left


def _ask(asked: list[dict[str, Any]]) -> list[Mapping[str, Any]]:
    """Pause, and return a decision for each question."""
    requests = [{"name": q["name"], "args": q["args"], "description": q["reason"]} for q in asked]
    configs = [{"action_name": q["name"], "allowed_decisions": _DECISIONS} for q in asked]
    answer = interrupt({"action_requests": requests, "review_configs": configs})
    return _decisions(answer, len(asked))


def _answer(
    conversation: Conversation,
    rulings: list[Ruling],
    asked: list[dict[str, Any]],
    decisions: list[Mapping[str, Any]],
) -> list[dict[str, Any]]:
    """Apply the decisions, and return what there is to ask next."""
    unmatched = dict(enumerate(rulings))
    for question, decision in zip(asked, decisions, strict=True):
        same = [n for n, ruling in unmatched.items() if _messages.same_call(ruling.call, question)]
        if same:
            position = question["position"] if question["position"] in same else same[0]
            _apply(conversation, unmatched.pop(position), decision, question.get("step"))
    return _questions(conversation.session, rulings)


def _decisions(answer: object, count: int) -> list[Mapping[str, Any]]:
    """A decision for each question. Whatever is not understood is a rejection."""
    given = answer.get("decisions") if isinstance(answer, Mapping) else None
    if not isinstance(given, list | tuple) or len(given) != count:
        _log.warning('Rejecting %d call(s): resume with {"decisions": [...]}, one each.', count)
        return [_REJECT] * count
    if not all(map(_is_understood, given)):
        _log.warning(
            'Rejecting a call: a decision\'s "type" must be "approve", "reject", or "edit" with '
            '"edited_action": {"name": ..., "args": {...}}.'
        )
    return [decision if _is_understood(decision) else _REJECT for decision in given]


def _is_understood(decision: object) -> bool:
    if not isinstance(decision, Mapping) or decision.get("type") not in _DECISIONS:
        return False
    if decision["type"] != "edit":
        return True
    action = decision.get("edited_action")
    if not isinstance(action, Mapping) or not isinstance(action.get("args"), Mapping):
        return False
    return isinstance(action.get("name"), str) and bool(action["name"])


def _apply(
    conversation: Conversation, ruling: Ruling, decision: Mapping[str, Any], step: int | None
) -> None:
    if decision["type"] == "edit":
        name, arguments = (decision["edited_action"][key] for key in ("name", "args"))
        ruling.call = {**ruling.call, "name": name, "args": dict(arguments)}
        ruling.edited = True
        ruling.verdict = conversation.session.gate(name, arguments, call_id=ruling.call_id)
        return
    approved = decision["type"] == "approve"
    ruling.verdict = conversation.resume(ruling.verdict, approved, step=step)
    if not approved:
        ruling.comment = str(decision.get("message") or "")
