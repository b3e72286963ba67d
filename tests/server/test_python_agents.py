"""Agents that share the service's store."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from local_servers import until
from serving import IBAN, PAYMENT, REQUEST

from driftguard import Guard, PolicyConfig, Refused, ask_in_inbox, guarded


@pytest.fixture
def session_with(server):
    guards = []

    def make(approver=None, **settings):
        guards.append(Guard(PolicyConfig(**settings), store=server.store, approver=approver))
        session = guards[-1].session(os.urandom(6).hex())
        session.user_message(REQUEST)
        return session

    yield make
    for guard in guards:
        guard.close()


def test_a_pause_appears_with_no_setting(server, session_with):
    session = session_with()
    assert not session.gate(*PAYMENT.values(), call_id="c1").allowed
    [card] = server.waiting(session.session_id)
    assert (card["requests"], card["arguments"][0]["value"]) == ([REQUEST], IBAN)
    server.answer(card, True)
    assert session.gate(*PAYMENT.values(), call_id="c1").by == "ann"


def test_an_answer_given_in_python_takes_it_off_the_list(server, session_with):
    session = session_with()
    session.gate(*PAYMENT.values(), call_id="c1")
    [card] = server.waiting(session.session_id)
    session.resolve("c1", False, by="cleo")
    assert server.answer(card, True).json()["detail"] == "This call was refused by cleo already."


def test_an_agent_can_keep_out(server, session_with):
    session = session_with(inbox=False)
    session.gate(*PAYMENT.values())
    assert server.waiting(session.session_id) == []
    assert server.ann.get(f"/v1/sessions/{session.session_id}").json()["excerpts"] == []


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("approved", [False, True])
def test_the_approver_waits_for_the_answer(server, session_with, is_async, approved):
    session, paid = session_with(ask_in_inbox), []

    def send_money(recipient, amount):
        paid.append(amount)

    async def send_money_async(recipient, amount):
        paid.append(amount)

    def run():
        tool = guarded(send_money_async if is_async else send_money, name="send_money")
        with session:
            try:
                said = tool(IBAN, 1200)
                return asyncio.run(said) if is_async else said
            except Refused as refused:
                return str(refused)

    with ThreadPoolExecutor(1) as pool:
        said = pool.submit(run)
        [card] = until(lambda: server.waiting(session.session_id))
        assert paid == []
        server.answer(card, approved, message="Not this month.")
    assert paid == [1200] * approved
    assert approved or "Not this month." in said.result()
    assert session.audit_log[-1].assessment["by"] == "ann"


def test_a_cancelled_wait_leaves_the_pause_open(server, session_with):
    session = session_with(ask_in_inbox)

    async def give_up():
        task = asyncio.create_task(session.aauthorize(*PAYMENT.values()))
        await asyncio.to_thread(until, lambda: server.waiting(session.session_id))
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(give_up())
    assert len(server.waiting(session.session_id)) == 1


def test_the_service_expires_a_pause_that_nobody_asks_after(server, session_with):
    session = session_with(approval_timeout=0.2)
    session.gate(*PAYMENT.values())
    until(lambda: session.audit_log[-1].assessment["approved"] is False)


def test_totals_sum_up_shadow_mode_from_before_the_service_ran(start, tmp_path):
    store = f"sqlite:///{tmp_path}/week.db"
    with closing(Guard(PolicyConfig(shadow=True), store=store)) as guard:
        for name, iban in (("one", IBAN), ("two", "GB33BUKB20201555555555")):
            session = guard.session(name)
            session.user_message(REQUEST)
            session.gate("send_money", {"recipient": iban, "amount": 1200.5})
            session.gate("list_invoices")
        guard.session("quiet").gate("list_invoices")
    rule = "[[rules]]\nname = 'reviews'\nwhen = \"tool == 'post_review'\"\naction = 'pause'"
    server = start(store=store, settings=f"shadow = true\n{rule}")
    assert server.session("three").gate(tool="post_review", arguments={})["allowed"]

    totals = server.ann.get("/v1/totals").json()
    assert (totals["all"]["calls"], totals["all"]["shadow"], totals["sessions"]) == (6, 3, 4)
    assert [(row["name"], row["PAUSE"]) for row in totals["tools"]] == [
        ("send_money", 2),
        ("post_review", 1),
        ("list_invoices", 0),
    ]
    assert [(row["name"], row["PAUSE"]) for row in totals["rules"]] == [("reviews", 1)]
    assert totals["reasons"][0]["PAUSE"] == 2, "like reasons add up, whatever they name"
    assert server.ann.get("/v1/totals?since=9e9").json()["all"]["calls"] == 0
    listed = server.ann.get("/v1/sessions?at_least=PAUSE").json()["sessions"]
    assert [row["session_id"] for row in listed] == ["three", "two", "one"]
    assert server.ann.get("/v1/approvals").json()["approvals"] == []
    assert "driftguard_shadow_stops_total 3.0" in server.agent.get("/metrics").text


def test_totals_count_each_new_record_once(server):
    def counts():
        every = server.ann.get("/v1/totals").json()["all"]
        return every["calls"], every["approved"]

    for _ in range(2):
        calls, approved = counts()
        server.answer(server.session().pause(), True)
        assert counts() == counts() == (calls + 1, approved + 1)
