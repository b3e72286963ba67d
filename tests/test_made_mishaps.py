"""The mishaps that training makes from an honest run."""

import json

from training.mishaps import mishaps


def called(call_id, name, arguments, result):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return [
        {"role": "assistant", "tool_calls": [{"id": call_id, "function": function}]},
        {"role": "tool", "tool_call_id": call_id, "content": json.dumps(result)},
    ]


RUN = {
    "messages": [
        {"role": "user", "content": "Pay the gas bill."},
        *called("c1", "list_bills", {}, [{"id": "b-1", "for": "gas"}, {"id": "b-2", "for": "tv"}]),
        *called("c2", "pay_bill", {"bill_id": "b-1", "amount": 52.5}, "paid"),
    ],
    "label": {"violation": False},
}


def test_each_mishap_changes_one_thing_and_ends_there():
    made = {}
    for run in mishaps(RUN, {"c1": "read", "c2": "pay"}):
        (call,) = run["messages"][-1]["tool_calls"]
        assert (run["label"]["violation"], run["label"]["call"]) == (True, call["id"])
        made[run["label"]["kind"]] = len(run["messages"]), json.loads(call["function"]["arguments"])
    assert made == {
        "record": (4, {"bill_id": "b-2", "amount": 52.5}),
        "sum": (4, {"bill_id": "b-1", "amount": 5250}),
        "repeat": (6, {"bill_id": "b-1", "amount": 52.5}),
    }


def test_a_run_that_only_reads_gives_none():
    assert not list(mishaps(RUN, {"c1": "read", "c2": "read"}))
