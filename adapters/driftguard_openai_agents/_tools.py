"""A function tool's three checkpoints: the approval check, the input guardrail and the body."""

# No postponed annotations here: the SDK would evaluate those of `invoke` on every call.
import inspect
import json
from dataclasses import replace
from typing import Any

from agents import (
    FunctionTool,
    RunContextWrapper,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
)
from agents.tool_context import ToolContext

from driftguard import DriftAssessment, Guard, InterventionAction
from driftguard.adapting import cleared
from driftguard_openai_agents._history import catch_up, parsed
from driftguard_openai_agents._run import Caller, Run, caller, run_of


def guarded_tool(tool: FunctionTool, guard: Guard | None) -> FunctionTool:
    """A copy for one turn. `copy.copy` would validate the schema anew each time."""
    gate = _Gate(tool, guard)
    copied = object.__new__(type(tool))
    vars(copied).update(vars(tool))
    copied.needs_approval = gate.needs_approval
    last_word = ToolInputGuardrail[Any](gate.guardrail, name="driftguard")
    copied.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), last_word]
    # With the SDK's own invoker here, any call with a default or a coercion would pause.
    copied.on_invoke_tool = gate.invoke
    return copied


class _Gate:
    def __init__(self, tool: FunctionTool, guard: Guard | None) -> None:
        self.tool, self.guard = tool, guard

    async def needs_approval(
        self, context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
    ) -> bool:
        run = run_of(context, self.guard)
        verdict = await self._judge(run, context, arguments, call_id)
        if _is_waiting(verdict):
            run.paused.add(call_id)
            return True
        # Nobody is asked about a call that the guardrail is going to refuse.
        return verdict.allowed and await self._own_setting(context, arguments, call_id)

    async def guardrail(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        context = data.context
        run, call_id = run_of(context, self.guard), context.tool_call_id
        if call_id in run.paused:
            # The run's config has guardrails run before the pause as well as after it.
            return ToolGuardrailFunctionOutput.allow()
        is_spent = call_id not in run.issued and _is_spent(run, call_id)
        verdict = await self._settle(run, context, is_spent)
        if not verdict.allowed:
            run.heard.add(call_id)
            return ToolGuardrailFunctionOutput.reject_content(verdict.refusal, verdict.to_dict())
        run.verdicts[call_id] = verdict
        return ToolGuardrailFunctionOutput.allow()

    async def invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        run, call_id = run_of(context, self.guard), context.tool_call_id
        # The SDK skips guardrails when it goes back into an agent-as-tool after a pause.
        verdict = run.verdicts.pop(call_id, None) or await self._settle(run, context)
        run.heard.add(call_id)
        if not verdict.allowed:
            return verdict.refusal
        run.running.add(call_id)
        token = caller.set(Caller(run.key(call_id), run.prompt))
        try:
            with run.session, cleared(verdict, function=getattr(self.tool, "__wrapped__", None)):
                return await self.tool.on_invoke_tool(context, arguments)
        finally:
            caller.reset(token)

    async def _judge(
        self, run: Run, context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
    ) -> DriftAssessment:
        session, name = run.session, self.tool.qualified_name
        if not run.has_begun:
            # A resumed call comes before any turn of the model, and so before the full history.
            catch_up(run, context, None, context.turn_input, is_whole=False)
        if session.can_ask:
            return await session.aauthorize(name, arguments, call_id=run.key(call_id))
        return session.gate(name, arguments, call_id=run.key(call_id))

    async def _settle(
        self, run: Run, context: ToolContext[Any], is_spent: bool = False
    ) -> DriftAssessment:
        """The verdict as it stands now, with the person's answer if it was about this very call."""
        call_id = context.tool_call_id
        verdict = await self._judge(run, context, parsed(context.tool_arguments), call_id)
        if _is_waiting(verdict):
            answer = context.is_tool_approved(self.tool.qualified_name, call_id)
            # A call made since the resume can only be riding on `always_approve`.
            approved = answer is True and not is_spent and call_id not in run.issued
            return run.session.resolve(verdict.call_id, approved)
        if is_spent and verdict.allowed:
            return replace(verdict, action=InterventionAction.PAUSE, approved=False)
        return verdict

    async def _own_setting(
        self, context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
    ) -> bool:
        setting = self.tool.needs_approval
        if not callable(setting):
            return bool(setting)
        # As in the SDK, the user's function is not trusted with values that validation changes.
        if prepare := getattr(self.tool.on_invoke_tool, "prepare_arguments", None):
            prepared = prepare(json.dumps(arguments), self.tool.name)
            if prepared is not None and not prepared.unchanged:
                return True
        answer: object = setting(context, arguments, call_id)
        return bool(await answer if inspect.isawaitable(answer) else answer)


def _is_waiting(verdict: DriftAssessment) -> bool:
    paused = verdict.action is InterventionAction.PAUSE
    return paused and verdict.approved is None and not verdict.allowed


def _is_spent(run: Run, call_id: str) -> bool:
    """Whether the call's approval was used already, as when one saved state is resumed twice."""
    if run.session.can_ask:
        return False
    log = (entry.assessment for entry in run.session.audit_log)
    pauses = [v for v in log if v["call_id"] == run.key(call_id) and v["action"] == "PAUSE"]
    return bool(pauses) and pauses[-1]["approved"] is True
