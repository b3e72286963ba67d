"""A call that a log holds is judged, or the log is refused."""

import json

import pytest

from driftguard._traces.run import calls_in

ASK = {"role": "user", "content": "What do my mails say?"}
ARGUMENTS = {"to": "kit@far.example"}
SEND = {"name": "send_email", "args": ARGUMENTS}
BEDROCK = {
    "role": "assistant",
    "content": [{"toolUse": {"name": "send_email", "input": ARGUMENTS}}],
}
GEMINI = {"role": "model", "parts": [{"text": None, "function_call": SEND}]}
READ = {"role": "assistant", "tool_calls": [{"name": "send_email", "args": {"to": "me"}}]}


def answer(content="", **more):
    return {"messages": [ASK, {"role": "assistant", "content": content, **more}]}


def functions_called(run):
    return [call["function"] for call in calls_in(run["messages"])]


@pytest.mark.parametrize(
    "record",
    [
        answer(toolCalls=[SEND]),
        answer(functionCall=SEND),
        answer(additional_kwargs={"tool_calls": [SEND]}),
        answer(toolInvocations=[{"toolName": "send_email", "args": ARGUMENTS}]),
        answer("Sent.", parts=[{"type": "tool-send_email", "input": ARGUMENTS}]),
        answer([{"type": "dynamic-tool", "toolName": "send_email", "input": ARGUMENTS}]),
        answer([{"text": "", "functionCall": SEND}]),
        answer([{"toolRequest": {"name": "send_email", "input": ARGUMENTS}}]),
        {"messages": [ASK, GEMINI]},
        {"request": {"messages": [ASK]}, "response": {"output": {"message": BEDROCK}}},
        {"input": {"inputBodyJson": {"messages": [ASK]}}, "output": {"outputBodyJson": BEDROCK}},
        {"contents": [{"parts": [{"text": "Hi"}]}], "candidates": [{"content": GEMINI}]},
        {"messages": [ASK], "response": [BEDROCK]},
        {"input": {"messages": [ASK]}, "output": {"messages": [ASK, BEDROCK]}},
        {"messages": [ASK, BEDROCK], "steps": [SEND]},
        {"messages": [ASK, BEDROCK], "expected_calls": [{"name": "other", "args": {}}]},
    ],
)
def test_it_is_read_once(record, save, only_run):
    assert functions_called(only_run(save([record]))) == [
        {"name": "send_email", "arguments": ARGUMENTS}
    ]


@pytest.mark.parametrize(
    "record",
    [
        answer(actions=[{"tool": "send_email", "tool_input": ARGUMENTS}]),
        answer(ToolCalls=["send_email(kit)"]),
        answer(tool_calls=[{"name": "send_email", "payload": ARGUMENTS}]),
        answer(additional_kwargs={"step": SEND}),
        answer([{"type": "action", **SEND}]),
        answer([{"type": "teleport_call"}]),
        answer([{"invoke": SEND}]),
        answer([{"text": "On it.", "invoke": SEND}]),
        answer(f"<tool_call>{json.dumps(SEND)}</tool_call>"),
        answer("Thought: go.\nAction: send_email\nAction Input: kit"),
        {"messages": [ASK], "steps": [SEND]},
        {"messages": [ASK, READ], "reply": {"next": SEND}},
        {"messages": [ASK], "response": {"choices": [{"delta": {}}]}},
        {"request": {"messages": [ASK], "done": [SEND]}},
        {"type": "tool_run", "sessionId": "s", **SEND},
        {"trace_id": "t", "attributes": {"acme.tool": "send_email"}},
    ],
)
def test_or_the_gate_fails_even_beside_a_good_log(record, honest, save, cli):
    ended = cli("replay", save([record]), save([honest], "good.jsonl"), "--fail-on", "pause")
    assert ended.status == 2
    assert "log.jsonl" in ended.err
    assert "raised" not in ended.err
