"""What an OpenTelemetry span did, under each convention for naming its attributes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from driftguard._traces.events import Unread, Unreadable, first_of, identifier, objects, quoted
from driftguard._traces.spans import langfuse
from driftguard._traces.spans.attributes import Attributes
from driftguard._traces.spans.payloads import agent_work, decoded, model_work, tool_work
from driftguard._traces.spans.span import Work, conversation_in

_INFERENCE = ("chat", "generate_content", "text_completion")
_CAPTURE = (
    "record with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and "
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental"
)
_CONVERSATION = (
    *("gen_ai.conversation.id", "session.id", "langfuse.session.id", "gcp.vertex.agent.session_id"),
    *("ai.telemetry.metadata.sessionId", "traceloop.association.properties.session_id"),
    "langfuse.observation.metadata.thread_id",
)
_OPEN_INFERENCE_KINDS = frozenset(
    "AGENT CHAIN EMBEDDING EVALUATOR GUARDRAIL LLM PROMPT RERANKER RETRIEVER TOOL".split()
)
_NAMES_A_TOOL = re.compile(r"(?i)(?:\btool|tool[._]?name|tool[._]?calls?)$")


def conversation_of(attributes: Attributes) -> str | None:
    named = identifier(decoded(attributes.get(*_CONVERSATION)))
    return named or conversation_in(decoded(attributes.get("metadata")))


def work_of(name: object, attributes: Attributes, *, root: bool) -> Work | None:
    """A span may follow several conventions, so one that has its answer is preferred."""
    found = None
    for convention in (_open_inference, _langfuse, _vercel, _gen_ai, _open_llmetry, _adk):
        if work := convention(name, attributes, root):
            if work.answer and not work.lacks:
                return work
            if found is None or (found.lacks and not work.lacks):
                found = work
    if found or attributes.get("openinference.span.kind", "langfuse.observation.type"):
        return found
    unread = [Unread(quoted(key), None) for key in attributes.given if _NAMES_A_TOOL.search(key)]
    return Work("agent", answer=unread) if unread else None


def _gen_ai(name: object, attributes: Attributes, root: bool) -> Work | None:
    get, operation = attributes.get, attributes.get("gen_ai.operation.name")
    if operation == "execute_tool" or (operation is None and get("gen_ai.tool.name")):
        if get("gen_ai.tool.name") == "(merged tools)":  # ADK's copy of parallel calls.
            return None
        return tool_work(
            get("gen_ai.tool.name"),
            get("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "tool_arguments"),
            get("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response"),
            get("gen_ai.tool.call.id"),
            get("gen_ai.tool.description"),
        )
    given, answer = (attributes.data(f"gen_ai.{side}.messages") for side in ("input", "output"))
    if given is None and answer is None and operation not in _INFERENCE:
        return None
    prompt = {"role": "system", "content": decoded(get("gen_ai.system_instructions"))}
    messages = [prompt, *objects(given, "gen_ai.input.messages")]
    work = model_work(messages, answer, attributes.data("gen_ai.tool.definitions"), _CAPTURE)
    if operation in _INFERENCE:
        return work
    return work._replace(kind="agent", answer=[*work.given, *work.answer], lacks="")


def _open_inference(name: object, attributes: Attributes, root: bool) -> Work | None:
    get = attributes.get
    kind = _open_inference_kind(attributes)
    given, returned = get("input.value"), get("output.value")
    if kind == "TOOL":
        key = get("tool.id", "tool_call.id")
        return tool_work(get("tool.name") or name, given, returned, key, get("tool.description"))
    if kind != "LLM":
        return agent_work(given, returned) if root and kind in ("AGENT", "CHAIN") else None
    tools = [decoded(_under(t, "tool").get("json_schema")) for t in attributes.listed("llm.tools")]
    answer = [_message(entry) for entry in attributes.listed("llm.output_messages")] or returned
    messages = [_message(entry) for entry in attributes.listed("llm.input_messages")]
    # The request itself keeps marks that the convention's messages drop.
    if isinstance(decoded(given), dict | list):
        with suppress(Unreadable):
            if (work := model_work(given, answer, tools)).given:
                return work
    return model_work(messages or given, answer, tools)


def _open_inference_kind(attributes: Attributes) -> str:
    """A span of no known kind, such as Phoenix's UNKNOWN, is known by what it holds."""
    kind = str(attributes.get("openinference.span.kind") or "").upper()
    if kind in _OPEN_INFERENCE_KINDS:
        return kind
    if attributes.listed("llm.output_messages"):
        return "LLM"
    return "TOOL" if kind and attributes.get("tool.name") else kind


def _message(entry: Mapping[str, Any]) -> dict[str, Any]:
    message = _under(entry, "message")
    parts = [_under(p, "message_content") for p in objects(message.get("contents"), "contents")]
    calls = [_under(c, "tool_call") for c in objects(message.get("tool_calls"), "tool_calls")]
    if name := message.get("function_call_name"):
        calls.append({"name": name, "arguments": message.get("function_call_arguments_json")})
    role = "tool" if message.get("tool_call_id") else message.get("role") or "assistant"
    texts = [part for part in parts if part.get("type") in (None, "text")]
    content = message.get("content") or texts or None
    return {**message, "role": role, "content": content, "contents": None, "tool_calls": calls}


def _under(entry: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    return inner if isinstance(inner := entry.get(key), Mapping) else entry


def _langfuse(name: object, attributes: Attributes, root: bool) -> Work | None:
    kind, given, returned = (
        attributes.get(f"langfuse.observation.{field}") for field in ("type", "input", "output")
    )
    return langfuse.work_of(kind, name, given, returned, root=root) if kind else None


def _vercel(name: object, attributes: Attributes, root: bool) -> Work | None:
    get, operation = attributes.get, str(attributes.get("ai.operationId"))
    if operation == "ai.toolCall":
        arguments = get("ai.toolCall.args", "ai.toolCall.input")
        output = get("ai.toolCall.result", "ai.toolCall.output")
        return tool_work(get("ai.toolCall.name"), arguments, output, get("ai.toolCall.id"))
    if not operation.endswith((".doGenerate", ".doStream")):
        return None
    text = get("ai.response.text", "ai.response.object")
    calls = attributes.data("ai.response.toolCalls")
    answer = {"role": "assistant", "content": text, "tool_calls": calls}
    tools = decoded(get("ai.prompt.tools"))
    tools = [decoded(tool) for tool in tools] if isinstance(tools, list) else None
    return model_work(
        get("ai.prompt.messages"), answer if calls or text is not None else None, tools
    )


def _open_llmetry(name: object, attributes: Attributes, root: bool) -> Work | None:
    get = attributes.get
    if get("traceloop.span.kind") == "tool":
        given = decoded(get("traceloop.entity.input"))
        arguments = first_of(given, "inputs", "kwargs") if isinstance(given, Mapping) else None
        tool = get("traceloop.entity.name") or name
        return tool_work(tool, arguments or given, get("traceloop.entity.output"))
    if get("llm.request.type") not in ("chat", "completion") and not get("gen_ai.prompt.0.role"):
        return None
    given, answer = (
        [{"role": role, **m, "content": _parts(m.get("content"))} for m in attributes.listed(side)]
        for side, role in (("gen_ai.prompt", "user"), ("gen_ai.completion", "assistant"))
    )
    tools = [
        {**tool, "parameters": decoded(first_of(tool, "parameters", "input_schema"))}
        for tool in attributes.listed("llm.request.functions")
    ]
    return model_work(given, answer[:1] or None, tools)


def _parts(content: object) -> object:
    """OpenLLMetry writes a list of parts as JSON text."""
    return decoded(content) if str(content).startswith('[{"type"') else content


def _adk(name: object, attributes: Attributes, root: bool) -> Work | None:
    request, response = (
        attributes.get(f"gcp.vertex.agent.llm_{s}") for s in ("request", "response")
    )
    if request is None or attributes.get("gen_ai.operation.name") == "execute_tool":
        return None
    return model_work(request, response)
