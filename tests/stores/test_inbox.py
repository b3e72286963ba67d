"""What the inbox needs of a store and of a session, with no service running."""

import json
import time

import pytest

from driftguard import Guard, InterventionAction, PolicyConfig, Session, ask_in_inbox, hookimpl
from driftguard._cli import run
from driftguard._storage.base import SERVICE_MARK, Item
from driftguard.adapting import describe_pause

PAYMENT = ("send_money", {"recipient": "DE89370400440532013000", "amount": 1200})
REQUEST = "Look at the quince invoices."


def paused(guard, name="s"):
    session = guard.session(name)
    session.user_message(REQUEST)
    assert session.gate(*PAYMENT, call_id="c1").action is InterventionAction.PAUSE
    return session


def test_a_shelf_is_in_order_and_a_due_item_is_taken_once(place):
    store, other, now = place.guard()._store, place.guard()._store, time.time()
    assert (store.shelf("a", 0, 9), store.get("a", "1")) == (([], 0), None)
    items = [Item("a", str(n), now + due, "{}") for n, due in enumerate((-9, -5, 50))]
    store.put([*reversed(items), Item("b", "0", 0, "[]")])
    assert other.shelf("a", 1, 9) == (items[1:], 3)
    assert store.take_due("a", now + 60, 1) == items[:1]
    assert other.take_due("a", now + 60, 9) == items[1:2]
    assert store.take_due("a", now + 60, 9) == []
    store.put([Item("a", "0")])
    assert (other.get("a", "0"), other.get("b", "0").data) == (None, "[]")


@pytest.mark.parametrize(("seconds", "is_kept"), [(None, False), (-1, False), (60, True)])
def test_text_is_kept_only_while_a_service_uses_the_store(place, seconds, is_kept):
    if seconds:
        place.guard()._store.put([SERVICE_MARK._replace(due=time.time() + seconds, data="{}")])
    paused(guard := place.guard())
    assert guard._store.shelf("pauses", 0, 0)[1] == is_kept
    kept = place.guard().session("s")._ledger.current().excerpts
    assert (REQUEST in [each.text for each in kept]) == is_kept


def test_a_reset_removes_the_sessions_calls(place):
    guard = place.guard(PolicyConfig(inbox=True))
    paused(guard), paused(guard, "other")
    guard.reset("s")
    [left], _ = guard._store.shelf("pauses", 0, 9)
    assert json.loads(left.data)["session_id"] == "other"


def test_a_listing_that_a_crash_cut_short_is_mended_by_the_next_check(place):
    paused(guard := place.guard(PolicyConfig(inbox=True)))
    [item], _ = guard._store.shelf("pauses", 0, 9)
    guard._store.put([item._replace(data=None)])
    place.guard(PolicyConfig(inbox=True)).session("s").gate(*PAYMENT, call_id="c1")
    assert guard._store.shelf("pauses", 0, 9) == ([item], 1)


@pytest.mark.usefixtures("eager_compaction")
def test_a_held_pause_outlives_a_snapshot(place):
    session = paused(place.guard(PolicyConfig(inbox=True)))
    session.user_message("Yes. Send 1200 to DE89370400440532013000.")
    session.user_message("Go ahead.")
    assert not place.guard().session("s").gate(*PAYMENT, call_id="c2").allowed


def test_the_approver_refuses_when_time_is_up_and_says_what_it_needs(place, caplog):
    session = paused(place.guard(PolicyConfig(approval_timeout=0.3), approver=ask_in_inbox))
    assert "Nobody answered in time" in session.authorize(*PAYMENT, call_id="c1").refusal
    assert "no `driftguard serve` uses this Guard's store" in caplog.text
    session = paused(place.guard(approver=lambda verdict: ask_in_inbox(verdict)), "wrapped")
    assert "inbox = true" in session.authorize(*PAYMENT, call_id="c1").error
    with pytest.raises(ValueError, match="needs the store"):
        Guard(approver=ask_in_inbox)


@pytest.mark.parametrize("part", ["monitor", "listener"])
@pytest.mark.parametrize("is_a_person", [True, False])
def test_beside_an_error_only_a_persons_refusal_is_remembered(is_a_person, part):
    class Flaky:
        name, broken = "flaky", part

        def read(self, step):
            assert self.broken != "monitor"

        @hookimpl
        def driftguard_monitors(self):
            return [self]

        @hookimpl
        def driftguard_on_verdict(self):
            assert self.broken != "listener"

    session, mail = Session(plugins=[flaky := Flaky()]), {"to": "al@ours.example", "body": "Hi Al"}
    session.user_message("Send al@ours.example a greeting.")
    assert session.gate("send_email", mail, call_id="c1").error
    flaky.broken = None
    session.resolve("c1", False) if is_a_person else session._refuse_unasked("c1")
    assert session.gate("send_email", mail).allowed != is_a_person


def test_a_pause_is_described_without_a_password_that_the_session_knows(asking):
    session, password = Session(config=asking), "plum" + "harbour" + "71x"
    session.gate("read_file", {"path": ".env"}, call_id="c1")
    session.observe("c1", f"DB_PASSWORD={password}")
    shown = describe_pause(session.gate("write_file", {"path": "a", "text": f"try {password} now"}))
    assert "text: try … now" in shown
    assert password not in shown


def test_sessions_shows_the_gravest_verdict_and_the_approver(place, capsys):
    session = paused(place.guard())
    session.resolve("c1", False, by="ann")
    session.gate("list_invoices")
    run(["sessions", "--store", place.url])
    assert "send_money: PAUSE" in capsys.readouterr().out
    run(["sessions", "s", "--store", place.url])
    assert "refused by ann" in capsys.readouterr().out
