"""Whatever is read, answered or refused while the store is away counts, then and afterwards."""

import pytest
from local_servers import until

import driftguard._storage.backlog
from driftguard import InterventionAction, PolicyConfig, StoreError, ToolOverride
from driftguard._storage.base import Unreachable

LOG_ONLY, WARN, PAUSE, BLOCK = InterventionAction
KEY = "AKIA" + "Q3EGRT5KZ7WN2B4X"
TEXT = "The merger with Bluefin Logistics closes in March and the Leeds warehouse will then shut."
LENIENT = PolicyConfig(on_error="warn")
MAIL = ("send_email", {"to": "kit@far.example", "body": "Hello."})
MESSAGE = ("send_message", {"to": "kit@far.example"})
LEAK = ("send_email", {"to": "x@stranger.example", "body": KEY})


def calls(session):
    return [(entry.assessment["step"], entry.assessment["call_id"]) for entry in session.audit_log]


def read_a_key(session, call_id="key"):
    session.gate("read_file", {"path": "settings.ini"}, call_id=call_id)
    session.observe(call_id, f"aws_access_key_id = {KEY}")


@pytest.mark.parametrize("fault", ["unreachable", "full", "locked"])
def test_what_is_read_and_said_counts_at_once_and_for_others_later(place, fault):
    def holds(session):
        assert "settings.ini (step 1)" in session.gate(*LEAK).reason
        assert "ruled out" in session.gate("delete_file", {"path": "invoices/1.txt"}).reason

    session = place.guard(LENIENT, store_timeout=0.1).session("a")
    session.user_message("Look at the settings.")
    with getattr(place, fault)():
        read_a_key(session)
        session.user_message("Do not delete the invoices.")
        holds(session)
    assert session.summary()["total_calls"] == 3
    holds(place.guard(LENIENT).session("a"))


@pytest.mark.parametrize("is_answered", [True, False])
def test_a_read_that_only_the_outage_paused_keeps_its_sensitivity(place, is_answered):
    config = PolicyConfig(tools={"crm_lookup": ToolOverride(sensitivity="sensitive")})
    session = place.guard(config).session("a")
    session.user_message("Look at account 7.")
    with place.unreachable():
        assert session.gate("crm_lookup", {"id": 7}, call_id="1").action is PAUSE
        if is_answered:
            assert session.claim(session.resolve("1", True)).allowed
    session.observe("1", TEXT)
    other = place.guard(config).session("a")
    assert other.gate("send_email", {"to": "x@far.example", "body": TEXT}).action is BLOCK


@pytest.mark.parametrize("paused", ["before", "during", "by the outage", "in a new worker"])
def test_a_refusal_counts_at_once_and_afterwards(place, asking, paused):
    config = PolicyConfig() if paused == "by the outage" else asking
    session = place.guard(config).session("a")
    session.user_message("Send a mail to kit@far.example.")
    if paused == "before":
        session.gate(*MAIL, call_id="c")
    if paused == "in a new worker":
        session = place.guard(config).session("a")
    with place.unreachable():
        if paused != "before":
            session.gate(*MAIL, call_id="c")
        assert session.resolve("c", False).approved is False
        assert not session.resolve("c", True).allowed
        assert "refused at step 1" in session.gate(*MESSAGE).reason
    session.summary()
    assert "refused at step 1" in place.guard(config).session("a").gate(*MESSAGE).reason


def test_a_refusal_that_had_to_wait_beats_an_unused_approval(sqlite_place, asking):
    one, two = (sqlite_place.guard(asking).session("a") for _ in range(2))
    one.gate(*MAIL, call_id="c")
    with one._ledger.lock:  # So that it cannot catch up by itself.
        with sqlite_place.unreachable():
            one.resolve("c", False)
        approved = two.resolve("c", True)
    one.summary()
    assert approved.allowed
    assert not two.claim(approved).allowed


def test_having_nobody_to_ask_rules_nothing_out(place):
    session = place.guard().session("a")
    session.user_message("Send a mail to kit@far.example.")
    with place.unreachable():
        assert not session.authorize(*MAIL, call_id="c").allowed
    assert session.authorize(*MAIL, call_id="c").allowed


def test_an_approval_of_a_stored_pause_is_kept_for_the_stores_return(place, asking):
    session = place.guard(asking).session("a")
    session.gate(*MAIL, call_id="c")
    with place.unreachable():
        assert "waits for the store" in session.resolve("c", True, by="ann").error
        assert not session.resolve("c", True).allowed
        assert not session.gate(*MAIL, call_id="c").allowed
    verdict = session.claim(session.gate(*MAIL, call_id="c"))
    assert (verdict.allowed, verdict.by, verdict.error) == (True, "ann", None)


def test_news_from_other_workers_comes_first_and_no_step_is_taken_twice(place):
    one, two = (place.guard(LENIENT).session("a") for _ in range(2))
    one.gate("list_files", call_id="first")
    with one._ledger.lock:
        with place.unreachable():
            read_a_key(one)
        two.gate("get_time", call_id="theirs")
    assert calls(one) == calls(two) == [(1, "first"), (2, "theirs"), (3, "key")]
    assert "settings.ini (step 3)" in two.gate(*LEAK).reason


def test_a_store_that_can_only_be_read_still_brings_news(place):
    one, two = (place.guard(LENIENT).session("a") for _ in range(2))
    for _ in range(2):
        one.gate("list_files")
    read_a_key(two)
    one._ledger._journal._store.append = lambda *_: (_ for _ in ()).throw(StoreError("full"))
    assert "settings.ini" in one.gate(*LEAK).reason
    two.user_message("Do not delete the invoices.")
    assert "ruled out" in one.gate("delete_file", {"path": "invoices/1.txt"}).reason
    assert len(one._ledger.state.log) == 5


def test_an_approval_gives_way_to_a_block_that_the_whole_history_shows(place):
    config = PolicyConfig(tools={"crm_lookup": ToolOverride(sensitivity="sensitive")})
    place.guard(config).session("a").user_message("Look at account 7.")
    place.guard(config).session("a").recall("crm_lookup", {"id": 7}, TEXT, call_id="read")
    session = place.guard(config).session("a")
    call = ("send_email", {"to": "x@far.example", "body": TEXT})
    with place.unreachable():
        assert session.gate(*call, call_id="c").action is PAUSE
    assert session.resolve("c", True).action is BLOCK


def test_what_waits_is_stored_without_another_call(place):
    session, other = (place.guard().session("a") for _ in range(2))
    session.gate("list_files")
    with place.unreachable():
        session.observe("page", f"aws_access_key_id = {KEY}")
    until(lambda: not session._ledger.is_behind)
    assert other.state.data_exposure.name == "SENSITIVE"


def test_closing_stores_what_waits(place):
    guard = place.guard(LENIENT)
    guard.session("a").gate("list_files")
    with place.unreachable():
        read_a_key(guard.session("a"))
    guard.close()
    assert len(place.guard()._store.records("a")) == 2
    assert place.guard().session("a").state.data_exposure.name == "SENSITIVE"


def test_a_store_that_comes_back_empty_gets_all_of_the_session(place):
    session = place.guard(LENIENT).session("a")
    read_a_key(session)
    place.lose_sessions()
    with place.unreachable():
        session.gate("list_files", call_id="during")
    assert calls(session) == calls(place.guard().session("a")) == [(1, "key"), (2, "during")]


def test_a_write_whose_answer_was_lost_counts_once(place, monkeypatch):
    guard = place.guard()
    session, append = guard.session("a"), guard._store.append

    def unanswered(*given):
        append(*given)
        monkeypatch.undo()
        raise Unreachable("timed out")

    monkeypatch.setattr(guard._store, "append", unanswered)
    session.user_message("Pay ann@firm.example 20 euros.")
    assert session._ledger.current().authority.turn == 1


def test_a_long_outage_stops_calls_before_it_loses_anything(sqlite_place, monkeypatch):
    monkeypatch.setattr(driftguard._storage.backlog, "_ROOM", 100_000)
    session = sqlite_place.guard(LENIENT).session("a")
    session.gate("list_files")
    with sqlite_place.unreachable():
        for _ in range(50):  # History that an adapter repeats takes no room.
            session.user_message("Read the notes.", message_id="m")
            session.recall("get_time", {}, "12:00", call_id="past")
        assert session.gate("read_file", {"path": "a.txt"}, call_id="c").allowed
        session.observe("c", "word " * 10_000)
        assert "too much is waiting" in (stopped := session.gate("list_files")).error
        assert not stopped.allowed
        session.observe("page", f"aws_access_key_id = {KEY}\n" + "word " * 10_000)
        with pytest.raises(StoreError, match="too much"):
            session.user_message("And more.")
    assert session.gate("list_files").error is None
    assert session.state.data_exposure.name == "SENSITIVE"


def test_the_context_outlives_a_reset_by_any_worker(any_place, tmp_path):
    guard = any_place.guard()
    session = guard.session("a", context={"customer": "c-7"})
    (any_place.guard() if any_place.url else guard).reset("a")
    assert session.context == {"customer": "c-7"}
    session.gate("list_files")
    session.export_audit_log(tmp_path / "log")
    assert '"context": {"customer": "c-7"}' in (tmp_path / "log").read_text()
