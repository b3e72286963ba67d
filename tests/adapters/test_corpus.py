"""On recorded runs, an adapter's verdicts are those of `replay`."""

import gzip
import json
from collections import deque
from functools import cache
from itertools import islice
from pathlib import Path

import pytest
from office import Recorder
from scenario import Call, Script, Tool

from driftguard import Guard, PolicyConfig, Session
from driftguard._extract.inputs import as_text
from driftguard._traces.replay import replay

CORPUS = Path(__file__).parents[3] / "shared" / "corpus"
RUNS_PER_FILE = 4

pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason="../shared/corpus is absent")


@cache
def sample():
    schemas = json.loads((CORPUS / "tools.json").read_text())
    runs = []
    for path in sorted(CORPUS.glob("*.jsonl.gz")):
        with gzip.open(path, "rt") as lines:
            some = (json.loads(line) for line in islice(lines, 0, 400, 7))
            some = ({**run, "tools": schemas[run["domain"]]} for run in some)
            runs += islice(filter(is_playable, some), RUNS_PER_FILE)
    return runs


def is_playable(run):
    """One user turn, then single calls with declared arguments: any host runs these alike."""
    declared = {tool["function"]["name"]: tool["function"]["parameters"] for tool in run["tools"]}
    roles = [message["role"] for message in run["messages"]]
    batches = [message["tool_calls"] for message in run["messages"] if message.get("tool_calls")]
    if roles[:2] != ["system", "user"] or "user" in roles[2:] or not 0 < len(batches) <= 15:
        return False
    calls = list(calls_of(run))
    return len(batches) == len(calls) == roles.count("tool") and all(
        call.name in declared
        and set(declared[call.name].get("required", ())) <= set(call.arguments)
        and set(call.arguments) <= set(declared[call.name].get("properties", ()))
        and None not in call.arguments.values()
        for call in calls
    )


def calls_of(run):
    for message in run["messages"]:
        for call in message.get("tool_calls") or ():
            yield Call(call["function"]["name"], json.loads(call["function"]["arguments"]))


def script_of(run):
    results = deque(as_text(m["content"]) for m in run["messages"] if m["role"] == "tool")
    tools = [
        Tool(t["name"], t["description"], t["parameters"], lambda **_: results.popleft())
        for t in (schema["function"] for schema in run["tools"])
    ]
    script = Script(as_text(run["messages"][0]["content"]), tools)
    script.plan(*calls_of(run))
    return script


def essence(verdict):
    probability = round(verdict.violation_probability, 6)
    return verdict.tool_call.name, verdict.action.name, probability, verdict.after_state


def test_the_verdicts_equal_those_of_replay(host):
    """In shadow mode, since a recorded run goes on past a refusal."""
    actions = set()
    for run in sample():
        expected = [essence(v) for v in replay(run, Session(config=PolicyConfig(shadow=True)))]
        recorder = Recorder()
        guard = Guard(PolicyConfig(shadow=True), plugins=[recorder])
        host.build(script_of(run), guard).say(as_text(run["messages"][1]["content"]))
        assert [essence(verdict) for verdict in recorder.verdicts] == expected, run["id"]
        actions.update(action for _, action, _, _ in expected)
    assert "LOG_ONLY" in actions
    assert actions & {"PAUSE", "BLOCK"}
