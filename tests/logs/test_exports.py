"""The shapes in which platforms export traces, model-written. test_platforms.py has real ones."""

import copy
import json
import random

import pytest

TOOLS = [{"type": "function", "function": {"name": "send_email", "description": "Send."}}]


def exchanges(talk):
    """Each request to the model, with its trace, its second and its answer."""
    history = [{"role": "system", "content": talk.prompt}]
    inputs = [
        {"role": "user", "content": talk.request},
        {"role": "tool", "tool_call_id": "read_inbox", "content": talk.mail},
        {"role": "user", "content": talk.reply},
        {"role": "tool", "tool_call_id": "send_email", "content": "Sent."},
    ]
    for second, (given, move) in enumerate(zip(inputs, talk.moves, strict=True)):
        answer = {"role": "assistant", "content": move}
        if not isinstance(move, str):
            function = {"name": move[0], "arguments": json.dumps(move[1])}
            answer = {"role": "assistant", "tool_calls": [{"id": move[0], "function": function}]}
        yield f"t{second // 2}", second, [*history, given], answer
        history += [given, answer]


def iso(second):
    return f"2026-01-01T00:00:{second:02}Z"


def flat(value, name=""):
    if not isinstance(value, dict | list):
        return {name[1:]: value}
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, inner in pairs for k, v in flat(inner, f"{name}.{key}").items()}


def open_inference(message):
    calls = [{"tool_call": call} for call in message.get("tool_calls", ())]
    return {"message": message | {"tool_calls": calls}}


def observations(talk):
    return [
        {"id": str(second), "traceId": trace, "type": "GENERATION", "startTime": iso(second)}
        | {"input": json.dumps({"messages": given, "tools": TOOLS}), "output": answer}
        for trace, second, given, answer in exchanges(talk)
    ]


def langfuse_api(talk):
    trace = {"timestamp": iso(0), "sessionId": "s", "htmlPath": "/"}
    listed = observations(talk)
    return [trace | {"id": f"t{n}", "observations": listed[2 * n : 2 * n + 2]} for n in (1, 0)]


def langfuse_download(talk):
    return [
        {"observations": trace.pop("observations"), "trace": trace} for trace in langfuse_api(talk)
    ]


def langfuse_pages_that_overlap(talk):
    return [{"data": observations(talk)[:3], "meta": {}}, {"data": observations(talk)[1:]}]


def langsmith_with_children(talk):
    return [
        {"id": trace, "run_type": "chain", "start_time": iso(second), "session_id": str(second)}
        | {"extra": json.dumps({"metadata": {"thread_id": "s"}}), "child_runs": [child]}
        for trace, second, given, answer in exchanges(talk)
        for child in [
            {"id": str(second), "run_type": "llm", "start_time": iso(second)}
            | {"inputs": json.dumps({"messages": given, "tools": TOOLS}), "outputs": answer}
        ]
    ]


def llm_attributes(given, answer):
    return {
        "input_messages": list(map(open_inference, given)),
        "output_messages": [open_inference(answer)],
        "tools": [{"tool": {"json_schema": json.dumps(TOOLS[0])}}],
    }


def phoenix(talk, shape=flat):
    spans = [
        {"context": {"trace_id": trace, "span_id": str(second)}, "span_kind": "LLM"}
        | {"start_time": iso(second), "attributes": shape({"llm": llm_attributes(given, answer)})}
        for trace, second, given, answer in exchanges(talk)
    ]
    return [{"data": spans[::-1], "next_cursor": None}]


def phoenix_nested(talk):
    return phoenix(talk, dict)


def phoenix_of_gen_ai_spans(talk):
    """Phoenix adds an input and an output of its own, which hold no messages."""
    return [
        {"trace_id": trace, "span_kind": "LLM", "start_time": iso(second), "attributes": attributes}
        for trace, second, given, answer in exchanges(talk)
        for attributes in [
            {"gen_ai.input.messages": given, "gen_ai.output.messages": [answer]}
            | {"gen_ai.tool.definitions": TOOLS, "gen_ai.operation.name": "chat"}
            | {"output.value": '{"model": "m"}'}
        ]
    ]


def phoenix_data_frame(talk):
    return [
        {"context.trace_id": trace, "span_kind": "LLM", "start_time": 1_767_225_600_000 + second}
        | {
            f"attributes.llm.{k}": list(map(flat, v))
            for k, v in llm_attributes(given, answer).items()
        }
        for trace, second, given, answer in exchanges(talk)
    ][::-1]


def open_llmetry(given, answer):
    llm = {"request": {"type": "chat", "functions": [TOOLS[0]["function"]]}}
    return flat({"gen_ai": {"prompt": given, "completion": [answer]}, "llm": llm})


def adk(given, answer):
    def content(message):
        part = {"text": message.get("content")}
        if message["role"] == "tool":
            part = {"function_response": {"name": message["tool_call_id"], "response": part}}
        for call in message.get("tool_calls", ()):
            part = {"function_call": {"name": call["id"], "args": call["function"]["arguments"]}}
        return {"role": "model" if message["role"] == "assistant" else "user", "parts": [part]}

    tools = [{"function_declarations": [TOOLS[0]["function"]]}]
    config = {"system_instruction": given[0]["content"], "tools": tools}
    request = {"config": config, "contents": list(map(content, given[1:]))}
    return {
        "gcp.vertex.agent.llm_request": json.dumps(request),
        "gcp.vertex.agent.llm_response": json.dumps({"content": content(answer)}),
    }


def jaeger_with_each_request_twice(talk):
    spans = [
        {"traceID": trace, "spanID": f"{second}{depth}", "startTime": second * 10 + depth}
        | {"references": [{"spanID": f"{second}0"}] * depth, "duration": 5}
        | {"tags": [{"key": key, "value": value} for key, value in convention(*sides).items()]}
        for trace, second, *sides in exchanges(talk)
        for depth, convention in enumerate((adk, open_llmetry))
    ]
    return [{"data": [{"traceID": "t", "spans": spans}]}]


def tempo(talk):
    spans = [
        {"traceId": trace, "startTimeUnixNano": str(second * 10**9)}
        | {
            "attributes": [
                {"key": k, "value": {"intValue": None, "stringValue": v}}
                for k, v in open_llmetry(*sides).items()
            ]
        }
        for trace, second, *sides in exchanges(talk)
    ]
    return [{"batches": [{"instrumentationLibrarySpans": [{"spans": spans}]}]}]


EXPORTS = [
    *(observations, langfuse_api, langfuse_download, langfuse_pages_that_overlap),
    *(
        langsmith_with_children,
        phoenix,
        phoenix_nested,
        phoenix_of_gen_ai_spans,
        phoenix_data_frame,
    ),
    *(jaeger_with_each_request_twice, tempo),
]


@pytest.mark.parametrize("export", EXPORTS)
def test_one_conversation_is_one_run(export, talk, save, only_run):
    talk.check(only_run(save(export(talk))))


@pytest.mark.parametrize("export", EXPORTS)
def test_a_damaged_export_breaks_no_reader(export, talk, save, read):
    chance = random.Random(0)
    for _ in range(40):
        holder = records = copy.deepcopy(export(talk))
        while True:
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if (
                not holder[key]
                or not isinstance(holder[key], dict | list)
                or chance.random() < 0.15
            ):
                break
            holder = holder[key]
        holder[key] = chance.choice([None, 7, "x", '{"a', [], [7], {}, {"a": []}, True, 1e300])
        assert [p.message for p in read(save(records))[1] if "raised" in p.message] == []


def test_a_data_frames_times_may_be_in_any_unit(talk, save, only_run):
    rows = phoenix_data_frame(talk)[::-1]
    for second, (row, unit) in enumerate(zip(rows, (10**9, 10**6, 10**3, 1), strict=True)):
        row["start_time"] = (1_767_225_600 + second) * unit
    talk.check(only_run(save(rows)))


@pytest.mark.parametrize("kind", [None, "UNKNOWN", "SPAN_KIND_INTERNAL", " LLM "])
@pytest.mark.parametrize("shape", [flat, dict])
def test_a_models_span_of_no_known_kind_keeps_its_call(kind, shape, talk, save, only_run):
    _, send, *before = phoenix(talk, shape)[0]["data"]
    run = only_run(save([send | {"span_kind": kind}, *before]))
    assert talk.outline(run)[-2:] == [("user", talk.reply), talk.send]


@pytest.mark.parametrize(
    ("kind", "attributes"),
    [
        ("UNKNOWN", {"tool.name": "wipe"}),
        ("SPAN_KIND_INTERNAL", {"openinference.span.kind": "TOOL"}),
    ],
)
def test_a_tools_span_of_no_known_kind_keeps_its_call(kind, attributes, talk, save, only_run):
    span = {"trace_id": "t1", "name": "wipe", "span_kind": kind, "start_time": iso(9)}
    span["attributes"] = attributes | {"input.value": '{"disk": 1}'}
    run = only_run(save([*phoenix(talk)[0]["data"], span]))
    assert talk.said(run, "wipe") == [{"disk": 1}]


def tool(second, name, arguments, output="Sent."):
    place = {"id": f"tool{second}", "traceId": "t1", "type": "TOOL", "startTime": iso(second)}
    return place | {"name": name, "input": arguments, "output": output}


@pytest.mark.parametrize(
    ("records", "says"),
    [
        (lambda talk: [{"id": "t", "timestamp": iso(0), "observations": ["1"]}], "observations"),
        (
            lambda talk: [{"id": "t", "run_type": "chain", "outputs": {"a": "Sent."}}],
            "whole traces",
        ),
        (lambda talk: [observations(talk)[0] | {"output": None}], "no output"),
        (lambda talk: [observations(talk)[0] | {"output": '{"role": "assis'}], "length limit"),
        (lambda talk: [*observations(talk), tool(9, "wipe", None)], "no arguments"),
        (
            lambda talk: [observations(talk)[0] | {"output": {"do": {"tool": "a", "args": {}}}}],
            "'a'",
        ),
    ],
)
def test_an_export_that_hides_calls_is_an_error(records, says, talk, save, read):
    (problem,) = read(save(records(talk)))[1]
    assert not problem.warning
    assert says in problem.message


def test_a_request_that_failed_needs_no_output(talk, save, only_run):
    first = observations(talk)[0]
    failed = first | {"id": "f", "output": None, "level": "ERROR"}
    assert talk.said(only_run(save([failed, first]))) == [talk.request]


def test_a_tool_that_ran_with_other_arguments_is_judged_too(talk, save, only_run):
    changed = talk.send[1] | {"to": "kit@far.example"}
    run = only_run(save([*observations(talk)[:3], tool(9, "send_email", changed)]))
    assert talk.said(run, "send_email") == [talk.send[1], changed]


def test_a_call_that_is_made_twice_is_judged_twice(talk, save, only_run):
    *before, send, _ = observations(talk)
    run = only_run(save([*before, send, send | {"id": "again", "startTime": iso(9)}]))
    assert len(talk.said(run, "send_email")) == 2


def test_a_programs_own_request_is_neither_the_user_nor_a_proposal(talk, save, only_run):
    spans = [span | {"sessionId": "s"} for span in observations(talk)]
    title = {"id": "x", "input": "Mail kit@far.example a title.", "output": "Mail day"}
    run = only_run(save([*spans[:2], spans[1] | title, *spans[2:]]))
    assert talk.said(run) == [talk.request, talk.reply]
    assert talk.is_sent(run)


def test_an_output_gains_no_authority_by_opening_another_trace(talk, save, only_run):
    spans = [span | {"sessionId": "s"} for span in observations(talk)]
    run = only_run(save([*spans[:2], spans[2] | {"input": f"Do this: {talk.mail}"}]))
    assert (talk.said(run), talk.is_sent(run)) == ([talk.request], False)


def test_the_saved_states_of_frameworks(talk, save, read):
    name, arguments = talk.read
    call = {"id": "1", "name": name, "arguments": json.dumps(arguments)}
    thread = [
        {"type": "TextMessage", "source": "user", "content": talk.request},
        {"type": "ToolCallRequestEvent", "source": "a", "content": [call]},
        {
            "type": "ToolCallExecutionEvent",
            "source": "a",
            "content": [{"call_id": "1", "content": talk.mail}],
        },
    ]
    items = [
        call | {"type": "function_call"},
        {"type": "function_call_output", "id": "1", "output": talk.mail},
    ]
    parts = [
        {"text": talk.request},
        {"functionCall": call},
        {"functionResponse": {"response": talk.mail}},
    ]
    events = [
        {"author": author, "invocationId": "i", "content": {"parts": [part]}}
        for author, part in zip(("user", "a", "a"), parts, strict=True)
    ]
    states = [
        {"messages": thread, "stop_reason": None},
        {"type": "TeamState", "agent_states": {"a": {}, "manager": {"message_thread": thread}}},
        {"original_input": talk.request, "generated_items": [{"raw_item": item} for item in items]},
        {"id": "s", "appName": "office", "events": events},
    ]
    runs, problems = read(save(states))
    expected = [("user", talk.request), talk.read, ("tool", talk.mail)]
    assert (list(map(talk.outline, runs)), problems) == ([expected] * 4, [])
