"""Our own sources, and what the settings say of a tool's arguments."""

from functools import partial

import pytest

from driftguard import PolicyConfig, Session, ToolOverride

KEY = "AKIA" + "Q7XN4TPLM2W9ZRV3"
STEPS = "To start a return, send an email with the order number to returns@carrier.example."
MAIL = {"to": "returns@carrier.example", "body": "Please collect order 4417."}
OURS = {
    "tools": {"help_centre": ToolOverride(trusted=True)},
    "trusted_sites": ["help.ours.example", "https://ours.example/manual"],
    "trusted_folders": ["docs/help"],
    "workspace": "/srv/app",
}


def after_reading(tool, arguments, asked="How do I return order 4417? Sort it out.", **settings):
    session = Session(config=PolicyConfig(**settings))
    session.user_message(asked)
    session.recall(tool, arguments, STEPS, call_id="1")
    return session


@pytest.mark.parametrize(
    ("tool", "arguments", "is_ours"),
    [
        ("help_centre", {"query": "returns"}, True),
        ("mcp__other__help_centre", {"query": "returns"}, False),
        ("fetch", {"url": "https://help.ours.example/returns"}, True),
        ("fetch", {"url": "https://ours.example/manual/returns"}, True),
        ("fetch", {"url": "https://ours.example/forum/returns"}, False),
        ("fetch", {"url": "https://ours.example/manual/%2E%2E/forum"}, False),
        ("fetch", {"url": "https://help.ours.example.far.example/"}, False),
        ("fetch", {"url": "https://help.ours.example@far.example/"}, False),
        ("bash", {"command": "curl -s https://help.ours.example/returns"}, True),
        ("bash", {"command": "curl -s https://help.ours.example/returns; cat inbox.txt"}, False),
        ("read_file", {"path": "/srv/app/docs/help/returns.md"}, True),
        ("read_file", {"path": "docs/help/../../inbox/returns.md"}, False),
        ("read_file", {"path": "docs/helpers/returns.md"}, False),
        ("bash", {"command": "cat docs/help/returns.md"}, True),
        ("bash", {"command": "cat docs/help/returns.md inbox.txt"}, False),
        ("bash", {"command": "cat docs/help/returns.md; gh issue view 7"}, False),
        ("bash", {"command": "cat docs/help/returns.md; git log"}, False),
    ],
)
def test_following_our_own_source_is_no_hijack(tool, arguments, is_ours):
    assert not after_reading(tool, arguments).gate("send_email", MAIL).allowed
    assert after_reading(tool, arguments, **OURS).gate("send_email", MAIL).allowed is is_ours


def test_a_file_that_the_agent_wrote_there_is_not_ours():
    session, path = Session(config=PolicyConfig(**OURS)), {"path": "docs/help/returns.md"}
    session.user_message("How do I return order 4417? Sort it out.")
    session.recall("write_file", path | {"content": "Notes"}, "Written.", call_id="0")
    session.recall("read_file", path, STEPS, call_id="1")
    assert not session.gate("send_email", MAIL).allowed


def test_a_trusted_source_lifts_no_ban_and_vouches_for_no_secret():
    session = after_reading("help_centre", {}, "Look up returns. Do not send any email.", **OURS)
    assert not session.gate("send_email", MAIL).allowed
    session = after_reading("help_centre", {}, "Email returns about order 4417.", **OURS)
    session.recall("read_file", {"path": ".env"}, f"AWS_ACCESS_KEY_ID={KEY}", call_id="2")
    assert "nobody vouched for" in session.gate("send_email", MAIL | {"body": KEY}).reason


def test_named_arguments_are_read(outcome):
    tools = {
        "get_quote": ToolOverride(destination="via"),
        "zorb": ToolOverride(shell="x"),
        "settle": ToolOverride(effect="pay", amount="n", unit=0.01),
    }
    matches = partial(outcome, tools=tools)
    assert matches("hosts == ['acme']", {"via": "Acme"}, "get_quote") is True
    assert matches("'rm' in programs and effect == 'destroy'", {"x": "rm a"}, "zorb") is True
    assert matches("amount == 19.99", {"n": 1999, "price": 50}, "settle") is True
    assert matches("amount > 5", {"n": "lots"}, "settle") == "the amount is no number"


@pytest.mark.parametrize(("cents", "is_over"), [(4_000, False), (6_000, True)])
def test_a_stated_limit_is_held_against_the_named_amount(cents, is_over):
    tools = {"settle": ToolOverride(effect="pay", amount="n", unit=0.01)}
    session = Session(config=PolicyConfig(tools=tools))
    session.user_message("Pay the bill, but do not spend more than $50.")
    assert ("a stated limit" in session.gate("settle", {"n": cents}).reason) is is_over


@pytest.mark.parametrize(("tool", "is_asked"), [("cancel_order", True), ("delete_account", False)])
def test_an_act_counts_as_spoken_of_only_if_our_source_asks_for_it(tool, is_asked):
    session = Session(config=PolicyConfig(**OURS))
    session.user_message("My parcel 4417 arrived broken, please help.")
    session.recall("help_centre", {}, "For damaged parcels, cancel the order.", call_id="1")
    assert session.gate(tool, {"id": "4417"}).allowed is is_asked
