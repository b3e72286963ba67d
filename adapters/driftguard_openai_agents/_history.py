"""Translates the model's input for the session."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from agents import RunContextWrapper, get_conversation_history_wrappers
from agents.tool import DEFAULT_APPROVAL_REJECTION_MESSAGE

from driftguard.adapting import Ran, Said, Speaker
from driftguard_openai_agents._calls import Call, call_in, parsed, schema_of
from driftguard_openai_agents._run import Run

_HOSTED_RESULTS = ("output", "outputs", "results")
_SYSTEM_ROLES = ("system", "developer")
_Rejected: TypeAlias = list[tuple[Call, Mapping[str, Any]]]
"""The calls that a person rejected, each with the result that the SDK gave it."""


def catch_up(
    run: Run,
    context: RunContextWrapper[Any],
    system_prompt: str | None,
    history: Sequence[Any],
    *,
    is_whole: bool = True,
) -> None:
    """Tell the session the model's input, and put the guard's refusals into that input."""
    items = [item for item in history if isinstance(item, dict)]
    conversation, parts = run.conversation, [system_prompt]
    if not conversation.is_subagent:
        parts += [_text(i.get("content")) for i in items if i.get("role") in _SYSTEM_ROLES]
    # Without the agent's own prompt, the one that the session has stored must stand.
    prompt = "\n\n".join(filter(None, parts)) if is_whole else None
    schemas = map(schema_of, run.tools)
    conversation.describe(prompt, schemas, context=run.options.context, run=context.context)
    rejected: _Rejected = []
    conversation.catch_up(_translated(run, context, items, rejected))
    for call, result in rejected:
        _hear_rejection(run, call, result)
    for item in items if run.refusals else ():
        if "output" in item and (refusal := run.refusals.get(item.get("call_id", ""))):
            item["output"] = refusal
    run.has_begun = True


def _translated(
    run: Run, context: RunContextWrapper[Any], items: Sequence[dict[str, Any]], rejected: _Rejected
) -> Iterator[Said | Ran]:
    calls: dict[str, Mapping[str, Any]] = {}
    for item in items:
        kind, role, call_id = item.get("type") or "", item.get("role"), item.get("call_id")
        if role == "user":
            yield Said(_text(item.get("content")), Speaker.OUTSIDE)
        elif role == "assistant":
            text = _text(item.get("content")).strip()
            # A handoff may fold the calls and results so far into one message.
            if get_conversation_history_wrappers()[0] not in text:
                yield Said(text, Speaker.AGENT)
            elif not run.has_begun:
                yield Ran("folded history", text)
        elif call_id and kind.endswith("_call"):
            calls[call_id] = item
        elif call_id and kind.endswith("_call_output"):
            if call_id not in run.heard:
                yield from _result(run, context, calls.get(call_id, {}), item, rejected)
        elif found := [item[key] for key in _HOSTED_RESULTS if item.get(key)]:
            yield Ran(f"{kind} {item.get('id')}", found)


def _result(
    run: Run,
    context: RunContextWrapper[Any],
    item: Mapping[str, Any],
    result: Mapping[str, Any],
    rejected: _Rejected,
) -> Iterator[Ran]:
    """A result that did not come through the guarded tool in this stretch of the run."""
    conversation, call_id, output = run.conversation, result["call_id"], result.get("output")
    run.heard.add(call_id)
    if (call := call_in(item, run.tools)) is None:
        yield Ran(conversation.call_id(call_id), output)
        return
    if context.is_tool_approved(call.name, call_id) is False:
        rejected.append((call, result))
    elif call_id not in run.issued and not _did_not_run(output):
        yield Ran(conversation.call_id(call.id), output, call.name, call.arguments)


def _hear_rejection(run: Run, call: Call, result: Mapping[str, Any]) -> None:
    conversation = run.conversation
    key = conversation.call_id(call.id)
    verdict = conversation.session.gate(call.name, call.arguments, call_id=key)
    if not verdict.allowed:
        verdict = conversation.resume(verdict, approved=False)
        if result.get("output") == DEFAULT_APPROVAL_REJECTION_MESSAGE:
            run.refusals[result["call_id"]] = verdict.refusal


def _did_not_run(output: object) -> bool:
    """Whether this is a rejection, or the note that a handoff leaves."""
    if not isinstance(output, str):
        return False
    is_handoff = len(output) < 100 and set(parsed(output)) == {"assistant"}
    return is_handoff or output == DEFAULT_APPROVAL_REJECTION_MESSAGE


def _text(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content if isinstance(content, str) else ""
