"""The service under a kill, a dead receiver and a lost store."""

import base64
import itertools
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import pytest
from local_servers import until
from serving import ENVIRONMENT, IBAN, REQUEST
from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(b"only for this test" * 2).decode()


def notifying(receiver):
    return ENVIRONMENT | {
        "DRIFTGUARD_WEBHOOK_URL": f"{receiver.url}/hook",
        "DRIFTGUARD_WEBHOOK_SECRET": SECRET,
        "DRIFTGUARD_SLACK_URL": f"{receiver.url}/slack",
    }


@pytest.mark.parametrize("kind", ["sqlite", "redis"])
def test_killed_under_load_it_loses_no_verdict_answer_or_waiting_call(start, request, kind):
    store = f"{request.getfixturevalue('redis_url')}/1" if kind == "redis" else None
    server, paused, asked, answered = start(store=store), {}, set(), {}

    def load(_):
        with suppress(httpx.TransportError):
            for number in itertools.count():
                run = server.session()
                paused[run.name] = verdict = run.pause()
                if number % 2:
                    asked.add(run.name)
                    if server.answer(verdict, number % 4 == 1).is_success:
                        answered[run.name] = number % 4 == 1

    with ThreadPoolExecutor(6) as pool:
        loads = pool.map(load, range(6))
        try:
            until(lambda: len(answered) >= 20)
        finally:  # Nothing else ends the load.
            server.stop(signal.SIGKILL)
    list(loads)

    server = start(store=store)
    listed = {card["id"] for card in server.ann.get("/v1/approvals?limit=1000").json()["approvals"]}
    for name, verdict in paused.items():
        now = server.session(name).gate()
        if name in answered:
            assert (now["approved"], now["by"]) == (answered[name], "ann")
        elif name not in asked:
            assert now == verdict
            assert verdict["approval_id"] in listed


def test_notices_are_signed_and_tried_again_and_slack_links_to_the_call(start, receiver):
    server, receiver.status = start(variables=notifying(receiver)), 503
    verdict = server.session("%3C!channel%3E").pause(
        arguments={"to": IBAN, "amount": 9, "note": "private"}
    )
    until(lambda: len(receiver.got) >= 2)
    receiver.status = 200
    [slack] = until(lambda: receiver.taken("/slack"))
    [hook] = until(lambda: receiver.taken("/hook"))
    link = f"{server.url}/#/approvals/{verdict['approval_id']}"
    assert (hook["type"], hook["data"]["link"]) == ("approval.requested", link)
    assert link in slack["text"]
    assert "<!channel>" not in str(slack)
    assert "private" not in str(receiver.got)
    tries = [(headers, body) for path, headers, body, _ in receiver.got if path == "/hook"]
    assert len(tries) > len({headers["webhook-id"] for headers, _ in tries}) == 1
    assert [Webhook(SECRET).verify(body, headers) for headers, body in tries] == [hook] * len(tries)

    server.answer(verdict, True)
    [answer] = until(lambda: receiver.taken("/hook")[1:])
    assert (answer["type"], answer["data"]["by"]) == ("approval.approved", "ann")


def test_a_receiver_that_hangs_delays_no_verdict_and_loses_no_notice(start, receiver):
    receiver.is_up.clear()
    server = start(variables=notifying(receiver))
    ids = {server.session().pause()["approval_id"]}
    until(lambda: receiver.got)
    ids |= {server.session().pause()["approval_id"] for _ in range(20)}
    # Every verdict came before even the first try had ended.
    assert "driftguard_notices_total{" not in server.ann.get("/metrics").text
    server.stop(signal.SIGKILL)

    receiver.got.clear()
    receiver.is_up.set()
    start(variables=notifying(receiver))
    until(lambda: {hook["data"]["id"] for hook in receiver.taken("/hook")} == ids)


def test_a_pause_made_while_the_store_is_locked_is_listed_when_it_returns(start):
    server = start()
    run, waiting = server.session(), server.session().pause()
    run.say(REQUEST)
    with closing(sqlite3.connect(server.store.removeprefix("sqlite:///"))) as db:
        db.execute("BEGIN IMMEDIATE")
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(server.answer, waiting, True)
            verdict = run.gate()
    assert answer.result().status_code == 503
    assert (verdict["allowed"], "locked" in verdict["error"]) == (False, True)
    [card] = until(lambda: server.waiting(run.name))
    assert server.answer(card, True).is_success
    assert server.answer(waiting, False).is_success, "the answer that failed did not count"
    assert run.gate()["allowed"]
