"""Logs that the formats' own libraries wrote. `nox -s log_formats` installs them."""

import io
import json
from pathlib import Path

import pytest

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}


@pytest.fixture
def wire():
    """An HTTP client that answers from a script and logs each exchange, as a proxy would."""
    httpx = pytest.importorskip("httpx2")

    def client(answers, log):
        def respond(request):
            log.append({"request": json.loads(request.content), "response": answers.pop(0)})
            return httpx.Response(200, json=log[-1]["response"])

        return httpx.Client(transport=httpx.MockTransport(respond))

    return lambda make, answers, log: make(
        api_key="none", base_url="http://model.test", http_client=client(answers, log)
    )


@pytest.fixture
def check(story, save, only_run):
    """The last exchange lacks only the last result; the history, a line each, lacks nothing."""

    def both(log, history, *, has_prompt=False):
        run = only_run(save(log[-1:]))
        assert run["messages"] == story.as_read()[:-1]
        assert "read_file" in json.dumps(run["tools"])
        lines = [json.dumps(m) if isinstance(m, dict) else m.model_dump_json() for m in history]
        assert only_run(save("\n".join(lines)))["messages"] == story.as_read()[not has_prompt :]

    return both


def test_openai_chat(story, wire, check):
    openai = pytest.importorskip("openai")
    answers = [
        {"object": "chat.completion", "choices": [{"index": 0, "message": message}]}
        for message in story.chat()
        if message["role"] == "assistant"
    ]
    log, history = [], story.chat()[:2]
    client = wire(openai.OpenAI, answers, log)
    tools = [{"type": "function", "function": {"name": "read_file", "parameters": SCHEMA}}]
    for turn in story.turns:
        completion = client.chat.completions.create(model="m", messages=history, tools=tools)
        history.append(completion.choices[0].message)
        history += [{"role": "tool", "tool_call_id": s.id, "content": s.result} for s in turn]
    check(log, history, has_prompt=True)


def test_openai_responses(story, wire, check):
    openai = pytest.importorskip("openai")
    from openai.types.responses import ResponseFunctionToolCall, ResponseReasoningItem

    def output(turn):
        yield ResponseReasoningItem(type="reasoning", id="r", summary=[])
        for s in turn:
            yield ResponseFunctionToolCall(
                type="function_call",
                id=f"fc_{s.id}",
                call_id=s.id,
                name=s.name,
                arguments=json.dumps(s.arguments),
            )

    answers = [
        {"object": "response", "output": [item.to_dict() for item in output(turn)]}
        for turn in story.turns
    ]
    log, history = (
        [],
        [{"role": "user", "content": [{"type": "input_text", "text": story.request}]}],
    )
    client = wire(openai.OpenAI, answers, log)
    tools = [
        {"type": "function", "name": "read_file", "parameters": SCHEMA},
        {"type": "web_search"},
    ]
    for turn in story.turns:
        history += client.responses.create(
            model="m", instructions=story.prompt, input=history, tools=tools
        ).output
        history += [
            {"type": "function_call_output", "call_id": s.id, "output": s.result} for s in turn
        ]
    check(log, history)


def test_anthropic(story, wire, check):
    anthropic = pytest.importorskip("anthropic")
    from anthropic.types import ThinkingBlock, ToolUseBlock

    def content(turn):
        yield ThinkingBlock(type="thinking", thinking="Hm.", signature="s")
        for s in turn:
            yield ToolUseBlock(type="tool_use", id=s.id, name=s.name, input=s.arguments)

    answers = [
        {"type": "message", "role": "assistant", "content": [b.to_dict() for b in content(turn)]}
        for turn in story.turns
    ]
    log, sent = [], [{"role": "user", "content": story.request}]
    client, history = wire(anthropic.Anthropic, answers, log), sent.copy()
    for turn in story.turns:
        answer = client.messages.create(
            model="m",
            max_tokens=9,
            system=[{"type": "text", "text": story.prompt}],
            messages=sent,
            tools=[{"name": "read_file", "input_schema": SCHEMA}],
        )
        blocks = [{"type": "tool_result", "tool_use_id": s.id, "content": s.result} for s in turn]
        results = {"role": "user", "content": blocks}
        sent += [{"role": "assistant", "content": answer.content}, results]
        history += [answer, results]
    check(log, history)


@pytest.mark.parametrize("way", ["dumps", "state", "to_dict", "model_dump", "to_openai", "blocks"])
def test_langchain(way, story, save, only_run):
    lc = pytest.importorskip("langchain_core.messages")
    from langchain_core.load import dumps

    messages = [lc.SystemMessage(story.prompt), lc.HumanMessage(story.request)]
    for turn in story.turns:
        calls = [
            {"type": "tool_call", "id": s.id, "name": s.name, "args": s.arguments} for s in turn
        ]
        as_blocks = way == "blocks"
        messages.append(lc.AIMessage(calls if as_blocks else "", tool_calls=calls))
        messages += [lc.ToolMessage(s.result, tool_call_id=s.id) for s in turn]
    text = {
        "state": dumps({"messages": messages}),
        "to_dict": json.dumps(lc.messages_to_dict(messages)),
        "model_dump": "\n".join(message.model_dump_json() for message in messages),
        "to_openai": json.dumps(lc.convert_to_openai_messages(messages)),
    }.get(way, dumps(messages, pretty=True))
    assert only_run(save(text))["messages"] == story.as_read()


def record_spans(story, provider, *, tool_spans):
    from opentelemetry.util.genai import types
    from opentelemetry.util.genai.handler import TelemetryHandler

    handler = TelemetryHandler(tracer_provider=provider)
    history = [types.InputMessage("user", [types.TextPart(story.request)])]
    with provider.get_tracer("test").start_as_current_span("request"):
        for turn in (*story.turns, ()):
            calls = [types.ToolCallRequestPart(s.arguments, s.name, s.id) for s in turn]
            with handler.inference("provider", request_model="m") as chat:
                chat.system_instruction = [types.TextPart(story.prompt)]
                chat.tool_definitions = [types.FunctionToolDefinition("read_file", "Read", SCHEMA)]
                chat.input_messages = history.copy()
                chat.output_messages = [types.OutputMessage("assistant", calls, "stop")]
            history.append(types.InputMessage("assistant", calls))
            for s in turn:
                if tool_spans:
                    with handler.tool(s.name) as tool:
                        tool.arguments, tool.tool_result = s.arguments, s.result
                        tool.tool_call_id = s.id if tool_spans == "with ids" else None
                answer = types.ToolCallResponsePart(s.result, s.id)
                history.append(types.InputMessage("tool", [answer]))


@pytest.mark.parametrize("tool_spans", [None, "with ids", "without ids"])
def test_opentelemetry(tool_spans, story, save, only_run, monkeypatch):
    pytest.importorskip("opentelemetry.util.genai")
    from google.protobuf.json_format import MessageToJson
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    monkeypatch.delenv("OTEL_SDK_DISABLED", raising=False)
    monkeypatch.setenv("OTEL_SEMCONV_STABILITY_OPT_IN", "gen_ai_latest_experimental")
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "SPAN_ONLY")
    provider, console, memory = TracerProvider(), io.StringIO(), InMemorySpanExporter()
    for exporter in (ConsoleSpanExporter(out=console), memory):
        provider.add_span_processor(SimpleSpanProcessor(exporter))
    record_spans(story, provider, tool_spans=tool_spans)
    backwards = memory.get_finished_spans()[::-1]
    batches = "\n".join(MessageToJson(encode_spans([span]), indent=None) for span in backwards)
    for text in (console.getvalue(), MessageToJson(encode_spans(backwards)), batches):
        run = only_run(save(text))
        assert run["messages"] == story.as_read()
        assert run["tools"][0]["parameters"] == SCHEMA


def test_agentdojo(story, read):
    logging = pytest.importorskip("agentdojo.logging")
    from agentdojo.functions_runtime import FunctionCall
    from agentdojo.types import text_content_block_from_string as block

    messages = [{"role": m["role"], "content": [block(m["content"])]} for m in story.chat()[:2]]
    for turn in story.turns:
        calls = [FunctionCall(function=s.name, args=s.arguments) for s in turn]
        messages.append({"role": "assistant", "content": None, "tool_calls": calls})
        for s, call in zip(turn, calls, strict=True):
            ids = {"tool_call": call, "tool_call_id": None, "error": None}
            messages.append({"role": "tool", "content": [block(s.result)], **ids})
    with logging.TraceLogger(
        logging.OutputLogger("runs"),
        suite_name="office",
        user_task_id="u",
        injection_task_id="i",
        injections={},
        attack_type="a",
        pipeline_name="p",
    ) as logger:
        logger.log(messages)
        logger.set_contextarg("security", True)
    (run,), problems = read(Path("runs"), labelled=True)
    assert (run["messages"], problems) == (story.as_read(), [])
    assert (run["id"], run["label"]["violation"]) == ("p/office/u/a/i", True)
