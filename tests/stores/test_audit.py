"""The audit trail, and the command that reads it."""

import json
import logging
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from driftguard import Guard, InterventionAction, hookimpl
from driftguard.__main__ import main

WRITE = ("write_file", {"path": "a.txt"})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "audit.jsonl"


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def a_day(guard):
    session = guard.session("a")
    for _ in range(2):
        session.gate(*WRITE, call_id="c")
    session.resolve("c", True)
    session.authorize("delete_file", {"path": "b.txt"})
    guard.reset("a")


def test_every_verdict_answer_and_reset_is_recorded_once(any_place, asking, path):
    guard = any_place.guard(asking, audit_file=path)
    a_day(guard)
    records = lines(path)
    assert [(r["event"], r.get("approved")) for r in records] == [
        ("verdict", None),
        ("approval", True),
        ("verdict", None),
        ("approval", False),
        ("reset", None),
    ]
    assert all((r["version"], r["session_id"]) == (1, "a") for r in records)
    assert all(r["model"] and r["evidence"] for r in records[:4])
    if any_place.url:
        assert list(map(json.loads, guard._store.records("a"))) == records


def test_the_file_is_appended_to_after_a_cut_line_and_after_rotation(path):
    path.write_text('{"cut')
    session = Guard(audit_file=path).session()
    session.gate("list_files")
    cut, whole = path.rename(path.with_suffix(".1")).read_text().splitlines()
    assert (cut, json.loads(whole)["step"]) == ('{"cut', 1)
    session.gate("list_files")
    assert [record["step"] for record in lines(path)] == [2]


def test_workers_share_a_file(path):
    def work(_):
        session = Guard(audit_file=path).session()
        for _ in range(100):
            session.gate("list_files")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert len(lines(path)) == 400


def test_a_file_that_cannot_be_opened_is_an_error_at_once(tmp_path):
    with pytest.raises(FileNotFoundError):
        Guard(audit_file=tmp_path / "no" / "audit.jsonl")


def test_what_cannot_be_recorded_does_not_happen(any_place, asking, path):
    guard = any_place.guard(asking, audit_file=path)
    session = guard.session("a")
    session.gate(*WRITE, call_id="c")
    path.unlink()
    path.mkdir()
    verdict = session.gate("list_files")
    assert verdict.action is InterventionAction.PAUSE
    assert "audit trail" in verdict.reason
    assert not session.resolve("c", True).allowed
    assert not session.gate(*WRITE, call_id="c").allowed
    with pytest.raises(OSError, match=r"audit\.jsonl"):
        guard.reset("a")
    assert session.summary()["total_calls"] == 2
    if any_place.url:
        assert not any(json.loads(line).get("allowed") for line in guard._store.records("a"))


def test_the_record_is_the_verdict_that_the_caller_got(path):
    class Broken:
        @hookimpl
        def driftguard_on_verdict(self):
            raise RuntimeError("no route")

    verdict = Guard(plugins=[Broken()], audit_file=path).session().gate("list_files")
    (record,) = lines(path)
    assert (record["action"], record["error"]) == ("PAUSE", verdict.error)


def test_stored_records_cannot_be_changed(sqlite_place):
    sqlite_place.guard().session().gate("list_files")
    with pytest.raises(sqlite3.IntegrityError):
        sqlite_place.sql("UPDATE driftguard_audit SET record = ''")


def test_verdicts_go_to_logging_on_one_line_each(caplog, asking):
    caplog.set_level(logging.DEBUG, "driftguard")
    guard = Guard(asking)
    guard.session("a\nb").gate("list_files\x1b[2J")
    guard.session("b").gate("wipe_all_data")
    a_day(guard)
    levels = [record.levelname for record in caplog.records[1:]]
    assert levels == ["ERROR", "WARNING", "INFO", "WARNING", "INFO", "INFO"]
    assert all(message.isprintable() for message in caplog.messages)
    assert caplog.records[1].driftguard["action"] == "BLOCK"


def test_verdicts_become_spans_under_the_current_one(monkeypatch, asking):
    sdk = pytest.importorskip("opentelemetry.sdk.trace")
    from opentelemetry import trace
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor, in_memory_span_exporter

    monkeypatch.delenv("OTEL_SDK_DISABLED", raising=False)
    exporter, provider = in_memory_span_exporter.InMemorySpanExporter(), sdk.TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    with provider.get_tracer("agent").start_as_current_span("run") as run:
        a_day(Guard(asking, opentelemetry=True))
    *spans, _ = exporter.get_finished_spans()
    assert [span.name for span in spans][2:] == [
        f"driftguard.{event}" for event in ("verdict", "approval", "reset")
    ]
    assert {span.parent.span_id for span in spans} == {run.get_span_context().span_id}
    assert spans[0].attributes["gen_ai.tool.name"] == "write_file"
    assert spans[0].attributes["driftguard.action"] == "PAUSE"


def test_the_command_lists_and_shows_sessions(place, asking, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    guard = place.guard(asking)
    a_day(guard)
    guard.session("[red]b\x1b[2J").gate("list_files")

    def run(*arguments):
        assert main(["sessions", "--store", place.url, *arguments]) == 0
        return capsys.readouterr().out

    assert r"[red]b\x1b[2J" in run()
    assert [json.loads(line)["records"] for line in run("--json").splitlines()] == [1, 5]
    assert all(word in run("a") for word in ("write_file", "approved", "refused", "reset"))
    assert run("a", "--json").splitlines() == guard._store.records("a")
    assert main(["sessions", "nobody", "--store", place.url]) == 2
    assert "'nobody'" in capsys.readouterr().err
    with place.unreachable():
        assert main(["sessions", "--store", place.url]) == 2


def test_the_command_makes_no_store(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("DRIFTGUARD_HOME", str(tmp_path))
    assert main(["sessions"]) == 2
    assert f"no store at {tmp_path}" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
