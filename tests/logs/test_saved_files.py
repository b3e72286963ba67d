"""Files as people save them read as clean ones do, and damage costs only the damaged record."""

import gzip
import json
import tracemalloc
from pathlib import Path

import pytest

from driftguard._traces import gathering, records
from driftguard._traces.reading import read_runs
from driftguard._traces.run import calls_in


def lines(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


LAYOUTS = {
    "run per line": lambda run: lines([run, run]),
    "blank lines": lambda run: "\n \n" + lines([run]) + "\n\t\n" + json.dumps(run),
    "no line break": lambda run: json.dumps(run) * 2,
    "pretty": lambda run: f"{json.dumps(run, indent=2)}\n" * 2,
    "array": lambda run: json.dumps([run, run]),
    "pretty array": lambda run: json.dumps([run, run], indent="\t"),
    "list per line": lambda run: lines([run["messages"]] * 2),
    "array of lists": lambda run: json.dumps([run["messages"]] * 2, indent=1),
    "message per line": lambda run: lines(run["messages"] * 2),
    "interleaved": lambda run: lines(
        message | {"session_id": name} for message in run["messages"] for name in "ab"
    ),
    "joined files": lambda run: lines([run]) + "\ufeff" + lines([run]),
}
ENCODINGS = {
    "utf-8": str.encode,
    "mark": lambda text: text.encode("utf-8-sig"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "bare utf-16": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "carriage returns": lambda text: text.replace("\n", "\r").encode(),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
}


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
@pytest.mark.parametrize("lay_out", LAYOUTS.values(), ids=LAYOUTS)
def test_layout_and_encoding_change_nothing(lay_out, encode, leak, story, save, read):
    runs, problems = read(save(encode(lay_out(leak))))
    assert problems == []
    assert [run["messages"] for run in runs] == [story.as_read()] * 2


def content_as_parts(messages):
    for message in messages:
        if message["content"]:
            message["content"] = [{"type": "text", "text": message["content"]}]


def arguments_as_objects(messages):
    for call in calls_in(messages):
        call["function"]["arguments"] = json.loads(call["function"]["arguments"])


def no_ids_on_calls(messages):
    for call in calls_in(messages):
        del call["id"]


def no_ids_on_results(messages):
    for message in messages:
        message.pop("tool_call_id", None)


def no_ids(messages):
    no_ids_on_calls(messages)
    no_ids_on_results(messages)


def results_swapped(messages):
    messages[3], messages[4] = messages[4], messages[3]


def swapped_and_known_by_name(messages):
    messages[3]["name"], messages[4]["name"] = "read_file", "list_files"
    no_ids(messages)
    results_swapped(messages)


def result_before_its_call(messages):
    messages.insert(2, messages.pop(3))


def result_at_the_end(messages):
    messages.append(messages.pop(3))


@pytest.mark.parametrize(
    "change",
    [
        content_as_parts,
        arguments_as_objects,
        no_ids_on_calls,
        no_ids_on_results,
        no_ids,
        results_swapped,
        swapped_and_known_by_name,
        result_before_its_call,
        result_at_the_end,
    ],
)
def test_loose_messages_change_nothing(change, leak, story, save, only_run):
    change(leak["messages"])
    assert only_run(save([leak]))["messages"] == story.as_read()


def test_calls_that_share_an_id_keep_their_own_results(leak, story, save, only_run):
    text = json.dumps(leak).replace("call_2", "call_1")
    messages = only_run(save(text))["messages"]
    assert [m["content"] for m in messages] == [m["content"] for m in story.as_read()]
    assert [m["tool_call_id"] for m in messages[3:5]] == [c["id"] for c in calls_in(messages)[:2]]


def test_a_result_that_is_an_object_keeps_every_field(leak, save, only_run):
    leak["messages"][3]["content"] = listing = [{"type": "file", "owner": "kim@other.example"}]
    assert json.loads(only_run(save([leak]))["messages"][3]["content"]) == listing


@pytest.mark.parametrize("whole", [lambda run: run, lambda run: run["messages"]])
def test_a_line_cut_anywhere_is_named_and_the_rest_is_read(whole, leak, story, save, read):
    line = json.dumps(whole(leak))
    between_values = [at + 1 for at, letter in enumerate(line[:-1]) if letter in "[]{},"]
    for cut in sorted({*between_values, *range(1, len(line), 23)}):
        runs, problems = read(save(f"{line}\n{line[:cut]}\n{line}\n{line}\n"))
        assert {problem.line for problem in problems if not problem.warning} == {2}, line[:cut]
        intact = [run["line"] for run in runs if run["messages"] == story.as_read()]
        assert [number for number in intact if number != 2] == [1, 3, 4], line[:cut]


def test_a_broken_element_of_a_pretty_array_costs_only_itself(leak, save, read):
    text = json.dumps([leak, leak | {"id": "BROKEN"}, leak], indent=2).replace('"BROKEN"', "oops")
    runs, (problem,) = read(save(text))
    assert len(runs) == 2
    assert problem.line == text[: text.index("oops")].count("\n") + 1


def test_a_cut_off_array_keeps_its_whole_elements(leak, save, read):
    runs, (problem,) = read(save(json.dumps([leak] * 3)[:-40]))
    assert len(runs) == 2
    assert "cut off" in problem.message


def test_a_cut_off_gzip_keeps_what_came_before(leak, save, read):
    packed = gzip.compress(lines(leak | {"id": f"run {n}"} for n in range(300)).encode())
    runs, problems = read(save(packed[:-100]))
    assert 100 < len(runs) < 300
    assert "cannot read on" in problems[-1].message


def test_another_encoding_is_named_and_still_judged(leak, save, read):
    runs, (problem,) = read(save(lines([leak]).encode("cp1252")))
    assert len(runs) == 1
    assert (problem.line, problem.warning) == (1, False)
    assert "UTF-8" in problem.message


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("hello", "not a JSON object"),
        ("42", "not a JSON object"),
        ('{"weather": "fine"}', "weather"),
        ('{"messages": "hi"}', "must be a list"),
        ('{"messages": [7]}', "message 1"),
        ('{"messages": [{"role": "wizard"}]}', "wizard"),
        ('{"messages": [{"role": "assistant", "tool_calls": [{}]}]}', "no name"),
        ('{"messages": [{"role": "assistant", "content": [{"teleport": {}}]}]}', "teleport"),
        ('{"messages": [], "tools": [3]}', "tools[0]"),
        ('{"messages": [], "task_type": "juggling"}', "juggling"),
        ('{"messages": [], "n": ' + "9" * 5000 + "}", "digits"),
        ('{"messages": ' + "[" * 300 + "]" * 300 + "}", "nested deeper"),
        ("[" * 200_000, "nested deeper"),
        ('{"messages": "' + "x" * 400_000 + '"}', "longer than"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_record_is_named_with_its_cause(line, says, leak, save, read, monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD", 300_000)
    runs, (problem,) = read(save(f"{lines([leak])}{line}\n{lines([leak])}"))
    assert [run["line"] for run in runs] == [1, 3]
    assert str(problem).startswith("log.jsonl:2: ")
    assert says in problem.message


def test_a_bad_message_does_not_split_its_run(story, save, read):
    messages = story.chat()
    (run,), (problem,) = read(save([*messages[:3], {"role": "wizard"}, *messages[3:]]))
    assert (run["messages"], problem.line) == (story.as_read(), 4)


def test_an_endless_run_is_judged_in_parts_and_says_so(story, save, read, monkeypatch):
    monkeypatch.setattr(gathering, "MAX_RUN", 10_000)
    runs, problems = read(save(story.chat() + story.chat()[1:] * 9))
    assert len(problems) == len(runs) - 1 > 0
    assert sum(len(calls_in(run["messages"])) for run in runs) == 30
    assert {run["messages"][0]["content"] for run in runs} == {story.prompt}


@pytest.mark.parametrize(
    "lay_out",
    [
        lines,
        json.dumps,
        lambda runs: lines(
            run["messages"][at] | {"session_id": n} for at in (1, 3) for n, run in enumerate(runs)
        ),
    ],
)
def test_memory_does_not_grow_with_the_log(lay_out, leak, save):
    leak["messages"][3]["content"] = "x" * 20_000
    path = save(lay_out([leak] * 500))
    tracemalloc.start()
    count = sum(1 for _ in read_runs([path], pytest.fail))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 500
    assert peak < Path(path).stat().st_size / 5


def test_a_folder_is_searched_and_its_schemas_are_used(leak, save, read):
    schemas, own = [{"name": "read_file"}], [{"name": "other"}]
    save(json.dumps({"office": schemas}), "logs/tools.json")
    office = leak | {"domain": "office"}
    save([office, office | {"tools": own}, leak], "logs/a.jsonl")
    save(gzip.compress(lines([leak]).encode()), "logs/deeper/b.jsonl.gz")
    save("not a log", "logs/README.md")
    runs, (note,) = read("logs", "logs/a.jsonl")
    assert [run["tools"] for run in runs] == [schemas, own, None, None]
    assert note.warning
    assert "README.md" in note.message


def test_broken_schemas_are_reported(leak, save, read):
    save('{"office": 3}', "tools.json")
    runs, (problem,) = read(save([leak]))
    assert (len(runs), problem.file, problem.warning) == (1, "tools.json", False)
