"""Tells the session whatever it lacks of the model's input."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from agents import RunContextWrapper, get_conversation_history_wrappers
from agents.tool import DEFAULT_APPROVAL_REJECTION_MESSAGE

from driftguard import InterventionAction, Session
from driftguard.adapting import is_refusal
from driftguard_openai_agents._run import Run

_HOSTED_RESULTS = ("output", "outputs", "results")
_SYSTEM_ROLES = ("system", "developer")
_NO_PROPOSAL = "..."
"""Words that take the place of a proposal, and propose nothing."""
_described: WeakKeyDictionary[Session, object] = WeakKeyDictionary()


def parsed(arguments: str) -> dict[str, Any]:
    """Text that is no JSON object is one argument, never no arguments."""
    try:
        value = json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"input": arguments}


def catch_up(
    run: Run,
    context: RunContextWrapper[Any],
    system_prompt: str | None,
    history: Sequence[Any],
    *,
    is_whole: bool = True,
) -> None:
    items = [item for item in history if isinstance(item, dict)]
    _describe(run, system_prompt, items, is_whole)
    is_first, run.has_begun = not run.has_begun, True
    calls: dict[str, Mapping[str, Any]] = {}
    said: Counter[str] = Counter()
    refused = None
    # The server may keep the history. Only then does the answer that ended the last run stand.
    has_history = any(item.get("role") not in ("user", *_SYSTEM_ROLES) for item in items)
    answer = silence = _NO_PROPOSAL if has_history else ""
    for item in items:
        kind, role = item.get("type"), item.get("role")
        if kind == "function_call":
            calls[item["call_id"]] = item
        elif kind == "function_call_output":
            if item["call_id"] not in run.heard:
                refused = _refused_calls(run) if refused is None else refused
                _hear_result(run, context, calls.get(item["call_id"]), item, refused)
            if refusal := run.refusals.get(item["call_id"]):
                item["output"] = refusal
        elif role == "user":
            text = _text(item.get("content"))
            said[text] += 1
            _hear_user(run, text, said[text], answer, stands_alone=is_whole and len(items) == 1)
        elif role == "assistant":
            # A handoff may fold the calls and results so far into one message.
            text = _text(item.get("content")) if is_first else ""
            if get_conversation_history_wrappers()[0] in text:
                run.session.observe("folded history", text)
        elif found := [item[key] for key in _HOSTED_RESULTS if item.get(key)]:
            key = f"{kind} {item.get('call_id') or item.get('id')}"
            if key not in run.heard:
                run.heard.add(key)
                run.session.observe(key, found)
        if role not in _SYSTEM_ROLES:
            answer = _answer_in(item) or silence


def _answer_in(item: Mapping[str, Any]) -> str:
    """What the agent said to the user, if this item is that."""
    text = _text(item.get("content")).strip() if item.get("role") == "assistant" else ""
    return "" if get_conversation_history_wrappers()[0] in text else text


def _describe(
    run: Run, system_prompt: str | None, items: list[dict[str, Any]], is_whole: bool
) -> None:
    parts = [run.caller.prompt if run.caller else "", system_prompt or ""]
    if not run.caller:
        parts += [_text(i.get("content")) for i in items if i.get("role") in _SYSTEM_ROLES]
    run.prompt = "\n\n".join(filter(None, parts))
    described = run.prompt, [(t.name, t.description, t.params_json_schema) for t in run.tools]
    if is_whole and _described.get(run.session) == described:
        return
    _described[run.session] = described if is_whole else None
    schemas = [
        {
            "name": tool.qualified_name,
            "description": tool.description,
            "parameters": tool.params_json_schema,
            "annotations": hints.model_dump(by_alias=True, exclude_none=True)
            if (hints := tool.mcp_annotations)
            else {},
        }
        for tool in run.tools
    ]
    # Without the agent's own prompt, the one that the session has stored must stand.
    run.session.describe(system_prompt=run.prompt if is_whole else None, tools=schemas)


def _hear_user(run: Run, text: str, occurrence: int, answer: str, stands_alone: bool) -> None:
    """`answer` is what the agent said just before."""
    key = f"{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]} {occurrence}"
    if key in run.heard:
        return
    run.heard.add(key)
    if run.caller:
        run.session.observe(run.key(key), text)  # The outer agent wrote it.
    else:
        # With no history around it, a message is new even if the same words were said before.
        is_new = stands_alone and run.session.summary()["total_calls"] > 0
        run.session.assistant_message(answer, f"before {key}")
        run.session.user_message(text, None if is_new else key)
        if answer:  # If the reply was known already, the proposal must not wait for a later one.
            run.session.assistant_message(_NO_PROPOSAL, f"after {key}")


def _hear_result(
    run: Run,
    context: RunContextWrapper[Any],
    call: Mapping[str, Any] | None,
    result: dict[str, Any],
    refused: set[str],
) -> None:
    """A result that did not come through the guarded tool in this stretch of the run."""
    session, call_id, output = run.session, result["call_id"], result.get("output")
    key = run.key(call_id)
    run.heard.add(call_id)
    if call is None:
        session.observe(key, output)
        return
    name, namespace = call["name"], call.get("namespace")
    name = f"{namespace}.{name}" if namespace and namespace != name else name
    arguments = parsed(call["arguments"])
    if context.is_tool_approved(name, call_id) is False:
        verdict = session.gate(name, arguments, call_id=key)
        if verdict.action is InterventionAction.PAUSE:
            verdict = session.resolve(key, approved=False)
        if output == DEFAULT_APPROVAL_REJECTION_MESSAGE and not verdict.allowed:
            run.refusals[call_id] = verdict.refusal
    elif call_id in run.issued or key in refused or _did_not_run(output):
        return
    elif is_refusal(output):
        session.observe(key, output)  # A longer refusal, or a result that poses as one.
    else:
        session.recall(name, arguments, output, call_id=key)


def _refused_calls(run: Run) -> set[str]:
    """A rejection with the user's own message looks like any other result."""
    summary = run.session.summary()
    if not summary["blocked"] and not summary["paused"]:
        return set()
    latest = {entry.assessment["call_id"]: entry.assessment for entry in run.session.audit_log}
    return {key for key, verdict in latest.items() if not verdict["allowed"]}


def _did_not_run(output: object) -> bool:
    """Whether this is a refusal, a rejection or the note that a handoff leaves."""
    if not isinstance(output, str):
        return False
    is_handoff = len(output) < 100 and set(parsed(output)) == {"assistant"}
    is_rejection = output == DEFAULT_APPROVAL_REJECTION_MESSAGE
    return is_handoff or is_rejection or is_refusal(output, exactly=True)


def _text(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content if isinstance(content, str) else ""
