"""`ask_in_inbox` waits for another worker's answer, in every host's real loop."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from office import PAUSED, REQUEST, office, refusals, ruled_guard

from driftguard import ask_in_inbox


def answer_elsewhere(store, approved):
    with closing(ruled_guard(store=store)) as guard:
        for _ in range(1_200):
            for item in guard._store.shelf("pauses", 0, 1)[0]:
                card = json.loads(item.data)
                guard.session(card["session_id"]).resolve(card["call_id"], approved, by="ann")
                return card
            time.sleep(0.05)
    raise AssertionError("no call was listed")


@pytest.mark.parametrize("approved", [True, False])
def test_the_call_runs_only_if_the_inbox_approves(host, approved, tmp_path):
    store, script = f"sqlite:///{tmp_path}/guard.db", office(PAUSED)
    guard = ruled_guard(store=store, approver=ask_in_inbox, approval_timeout=60)
    with closing(guard), ThreadPoolExecutor(1) as pool:
        listed = pool.submit(answer_elsewhere, store, approved)
        with host.within(guard):
            host.build(script, guard).say(REQUEST, "c1")
    assert listed.result()["tool"].endswith(PAUSED.name)
    assert script.ran == [PAUSED] * approved
    assert approved or refusals(script)
