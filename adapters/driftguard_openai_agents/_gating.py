"""The two checkpoints of any call: the approval check, and the moment before its body runs."""

from __future__ import annotations

from typing import Any

from agents import RunContextWrapper

from driftguard import DriftAssessment
from driftguard.adapting import is_waiting, off_loop
from driftguard_openai_agents._calls import Call
from driftguard_openai_agents._history import catch_up
from driftguard_openai_agents._run import Run


async def judge(run: Run, context: RunContextWrapper[Any], call: Call) -> DriftAssessment:
    """The call's verdict. A PAUSE goes to the approver if there is one, and else stays open."""
    session, key = run.conversation.session, run.conversation.call_id(call.id)
    if not run.has_begun:
        # A resumed call comes before any turn of the model, and so before the full history.
        await off_loop(catch_up, run, context, None, context.turn_input, is_whole=False)
    ask = session.aauthorize if session.can_ask else session.agate
    return await ask(call.name, call.arguments, call_id=key)


async def settle(
    run: Run, context: RunContextWrapper[Any], call: Call, host_id: str
) -> DriftAssessment:
    """The verdict as it stands now, with the person's answer if it was about this very call."""
    verdict = await judge(run, context, call)
    # A call made since the resume can only be riding on `always_approve`.
    is_resumed = host_id not in run.issued
    approved = is_resumed and context.is_tool_approved(call.name, host_id) is True
    if is_waiting(verdict) or (approved and verdict.allowed and not verdict.shadow):
        return await off_loop(run.conversation.resume, verdict, approved)
    return verdict
