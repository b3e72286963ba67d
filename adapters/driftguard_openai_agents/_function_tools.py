"""A function tool's three checkpoints: the approval check, the input guardrail and the body."""

# No postponed annotations here: the SDK would evaluate those of `invoke` on every call.
import inspect
import json
from typing import Any

from agents import (
    FunctionTool,
    RunContextWrapper,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
)
from agents.tool_context import ToolContext

from driftguard import DriftAssessment
from driftguard.adapting import is_waiting, off_loop
from driftguard_openai_agents._calls import Call, parsed
from driftguard_openai_agents._gating import judge, settle
from driftguard_openai_agents._run import Options, Run, run_of


def guarded_function_tool(tool: FunctionTool, options: Options) -> FunctionTool:
    """A guarded copy, for one turn."""
    gate = _Gate(tool, options)
    copied = object.__new__(type(tool))  # `copy.copy` would validate the schema anew each time.
    vars(copied).update(vars(tool))
    copied.needs_approval = gate.needs_approval
    last_word = ToolInputGuardrail[Any](gate.guardrail, name="driftguard")
    copied.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), last_word]
    # With the SDK's own invoker here, any call with a default or a coercion would pause.
    copied.on_invoke_tool = gate.invoke
    return copied


class _Gate:
    def __init__(self, tool: FunctionTool, options: Options) -> None:
        self.tool, self.options = tool, options

    async def needs_approval(
        self, context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
    ) -> bool:
        run = run_of(context, self.options)
        verdict = await judge(run, context, Call(call_id, self.tool.qualified_name, arguments))
        if is_waiting(verdict):
            run.paused.add(call_id)
            return True
        # Nobody is asked about a call that the guardrail is going to refuse.
        return verdict.allowed and await self._own_setting(context, arguments, call_id)

    async def guardrail(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        context = data.context
        run, call_id = run_of(context, self.options), context.tool_call_id
        if call_id in run.paused:
            # The run's config has guardrails run before the pause as well as after it.
            return ToolGuardrailFunctionOutput.allow()
        verdict = await self._settle(run, context)
        # The tool's timeout covers `invoke`, so only an approval is left to be claimed there.
        if not verdict.approved:
            verdict = await off_loop(run.conversation.claim, verdict)
        if not verdict.allowed:
            run.heard.add(call_id)
            return ToolGuardrailFunctionOutput.reject_content(verdict.refusal, verdict.to_dict())
        run.verdicts[call_id] = verdict
        return ToolGuardrailFunctionOutput.allow()

    async def invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        run, call_id = run_of(context, self.options), context.tool_call_id
        # The SDK skips guardrails when it goes back into an agent-as-tool after a pause.
        verdict = run.verdicts.pop(call_id, None) or await self._settle(run, context)
        if verdict.approved:
            verdict = await off_loop(run.conversation.claim, verdict)
        run.heard.add(call_id)
        if not verdict.allowed:
            return verdict.refusal
        run.running.add(call_id)
        with run.conversation.running(verdict, getattr(self.tool, "__wrapped__", None)):
            result = await self.tool.on_invoke_tool(context, arguments)
        if getattr(self.tool, "_agent_instance", None):  # It may have paused, to be entered again.
            await off_loop(run.conversation.give_back, verdict)
        return result

    async def _settle(self, run: Run, context: ToolContext[Any]) -> DriftAssessment:
        call = Call(context.tool_call_id, self.tool.qualified_name, parsed(context.tool_arguments))
        return await settle(run, context, call, call.id)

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
