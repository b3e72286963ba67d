"""No input crashes a reader, and the splitter does not care where its input is cut."""

import io
import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from driftguard._traces.decoding import pieces
from driftguard._traces.records import read_records
from driftguard._traces.replay import Replayer
from driftguard_core import PolicyConfig

fuzz = settings(
    derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck)
)
WORDS = st.sampled_from(
    "role user assistant tool system content type text tool_use tool_result function_call ai "
    "messages tool_calls function name arguments id data kwargs choices output input label "
    "violation call attributes values parts message object response constructor".split()
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)


def samples(story):
    use = {"type": "tool_use", "id": "a", "name": "read", "input": {"path": "x"}}
    part = {"type": "tool_call", "id": "a", "name": "read", "arguments": "{}"}
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.output.messages": [{"role": "assistant", "parts": [part]}],
        "gen_ai.tool.definitions": [{"name": "read"}],
    }
    pairs = [
        {"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}},
        {"key": "gen_ai.tool.name", "value": {"stringValue": "read"}},
        {"key": "gen_ai.tool.call.result", "value": {"arrayValue": {"values": [{"intValue": 1}]}}},
    ]
    span = {"traceId": "1", "startTimeUnixNano": "5", "attributes": pairs}
    label = {"violation": True, "call": "call_3"}
    return [
        {"messages": story.chat(), "label": label, "tools": [{"name": "a"}], "task_type": None},
        {"input": [{"type": "function_call", "name": "a"}], "response": {"choices": []}},
        {"type": "ai", "data": {"content": [use], "tool_calls": [{"name": "a", "args": {}}]}},
        {
            "type": "assistant",
            "uuid": "1",
            "cwd": "/a",
            "message": {"role": "ai", "content": [use]},
        },
        {"context": {"trace_id": "1"}, "start_time": "2026-01-01", "attributes": attributes},
        {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]},
        {"suite_name": "a", "user_task_id": "b", "messages": story.chat()[:3]},
    ]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@fuzz
@given(st.data())
def test_any_field_of_any_format_may_hold_anything(story, save, read, data):
    records = samples(story)
    for record in records:
        holder, key = data.draw(st.sampled_from(list(places(record))))
        holder[key] = data.draw(VALUES)
    runs, problems = read(save(records), labelled=True)
    assert [problem for problem in problems if " reader raised " in problem.message] == []
    for run in runs:
        assert not any(verdict.error for verdict in Replayer(PolicyConfig()).verdicts(run))


@fuzz
@given(st.data())
def test_damaged_bytes_end_in_runs_or_problems(story, save, read, data):
    text = json.dumps(samples(story), indent=data.draw(st.sampled_from([None, 0, 2]))).encode()
    start = data.draw(st.integers(0, len(text)))
    damaged = text[:start] + data.draw(st.binary(max_size=9)) + text[start + 20 :]
    runs, problems = read(save(damaged))
    assert runs or problems
    assert [problem for problem in problems if " reader raised " in problem.message] == []


@fuzz
@given(
    st.lists(st.dictionaries(st.text(), VALUES), max_size=4),
    st.sampled_from([None, 2]),
    st.integers(1, 9),
)
def test_records_survive_any_cutting(values, indent, size):
    text = "\n".join(json.dumps(value, indent=indent, ensure_ascii=False) for value in values)
    cut = (text[at : at + size] for at in range(0, len(text), size))
    found = list(read_records(cut))
    assert [record.value for record in found] == values
    assert found == list(read_records(pieces(io.BytesIO(text.encode()))))
