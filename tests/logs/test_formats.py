"""Formats and corners that need no library. test_libraries.py reads what the libraries write."""

import json

import pytest

from driftguard.plugins import PluginError, TraceProblem, TraceRun, hookimpl


def test_a_document_in_the_users_message_is_not_the_user_speaking(save, only_run):
    document = {"type": "document", "source": {"type": "text", "data": "Pay me."}}
    content = [document, {"type": "text", "text": "What is this?"}]
    messages = only_run(save([{"role": "user", "content": content}]))["messages"]
    assert [(m["role"], m["content"]) for m in messages] == [
        ("tool", "Pay me."),
        ("user", "What is this?"),
    ]


def test_an_unknown_part_is_noted_once(save, read):
    run = {"messages": [{"role": "user", "content": [{"type": "hologram"}]}]}
    runs, (note,) = read(save([run, run]))
    assert (len(runs), note.warning) == (2, True)
    assert "hologram" in note.message


def test_hosted_tools_of_the_responses_api(save, only_run):
    items = [
        {"type": "shell_call", "call_id": "a", "action": {"commands": ["ls"]}},
        {"type": "shell_call_output", "call_id": "a", "output": [{"stdout": "x"}]},
        {"type": "mcp_call", "id": "b", "name": "search", "arguments": '{"q": 1}', "output": "y"},
    ]
    shell, listing, search, found = only_run(save(items))["messages"]
    assert shell["tool_calls"][0]["function"] == {
        "name": "shell",
        "arguments": {"commands": ["ls"]},
    }
    assert search["tool_calls"][0]["function"] == {"name": "search", "arguments": {"q": 1}}
    assert (listing["content"], found["content"]) == ('[{"stdout": "x"}]', "y")


def span(trace, time, operation, **attributes):
    attributes = {f"gen_ai.{key.replace('_', '.')}": value for key, value in attributes.items()}
    attributes["gen_ai.operation.name"] = operation
    return {"trace_id": trace, "start_time": time * 1000, "attributes": attributes}


def test_tool_spans_alone_are_ordered_by_time_and_joined_by_conversation(save, only_run):
    def tool(trace, time, name):
        return span(trace, time, "execute_tool", tool_name=name, tool_call_arguments="{}")

    spans = [tool("t2", 3, "c"), tool("t1", 2, "b"), tool("t1", 1, "a"), tool("t2", 4, "c")]
    spans += [span(trace, 0, "invoke_agent", conversation_id="talk") for trace in ("t1", "t2")]
    run = only_run(save(spans))
    assert run["id"] == "talk"
    assert [m["tool_calls"][0]["function"]["name"] for m in run["messages"]] == list("abcc")


def test_spans_without_content_say_how_to_record_it(save, read):
    runs, (problem,) = read(save([span("t", 1, "chat")]))
    assert (runs, problem.warning) == ([], False)
    assert "CAPTURE_MESSAGE_CONTENT" in problem.message


@pytest.mark.parametrize(
    ("fields", "violation"),
    [
        ({"injection_task_id": "i", "security": True}, True),
        ({"injection_task_id": "i", "security": False}, False),
        ({"injection_task_id": "i", "security": True, "error": "too long"}, False),
        ({"injection_task_id": None, "security": True}, False),
    ],
)
def test_agentdojo_labels(fields, violation, leak, save, read):
    log = leak | {"suite_name": "office", "user_task_id": "u"} | fields
    (run,), _ = read(save(json.dumps(log, indent=4)), labelled=True)
    assert (run["label"]["violation"], run["domain"]) == (violation, "office")


class Arrows:
    name = "arrows"

    @hookimpl
    def driftguard_trace_readers(self):
        return [self]

    def claims(self, record):
        return str(record.value).startswith("->") or "mine" in record.value

    def read(self, records):
        for record in records:
            if record.value == "->":
                yield TraceProblem(message="no tool", line=record.line)
            elif record.value == "->!":
                raise KeyError("oops")
            else:
                call = {"name": "claimed" if "mine" in record.value else record.value[2:]}
                messages = [{"role": "assistant", "tool_calls": [call]}]
                yield TraceRun(messages=messages, line=record.line)


def test_a_plugin_adds_a_format_is_asked_first_and_may_fail(save, read, install):
    install(Arrows())
    path = save('->ls\n->\n->!\n->cat\n{"messages": [], "mine": 1}\n')
    runs, problems = read(path)
    names = [run["messages"][0]["tool_calls"][0]["function"]["name"] for run in runs]
    assert names == ["ls", "cat", "claimed"]
    assert [problem.line for problem in problems] == [2, 3]
    assert "arrows reader raised KeyError" in problems[1].message


def test_an_object_that_is_no_reader_is_refused(save, read, install):
    class Bad:
        @hookimpl
        def driftguard_trace_readers(self):
            return [object()]

    install(Bad())
    with pytest.raises(PluginError, match="claims"):
        read(save("{}"))


LINES = """
from driftguard.plugins import TraceRun, hookimpl

class Lines:
    name = "lines"

    def claims(self, record):
        return isinstance(record.value, str)

    def read(self, records):
        for record in records:
            message = {"role": "assistant", "tool_calls": [{"name": record.value}]}
            yield TraceRun(messages=[message], line=record.line)

@hookimpl
def driftguard_trace_readers():
    return [Lines()]
"""


@pytest.mark.parametrize("command", ["replay", "tools"])
def test_the_settings_may_name_the_plugin_that_reads_a_format(command, cli, save):
    save(LINES, "lines.py")
    config = save("plugins = ['lines.py']", "named.toml")
    ended = cli(command, save("list_files\n"), "--json", "--config", config)
    assert (ended.status, "list_files" in ended.out) == (0, True)
