"""A person may lift a BLOCK, for one call, and is named for it."""

import pytest

from driftguard import InterventionAction

BLOCKED = {"risk": 1, "to": "x@far.example"}


@pytest.fixture
def session(dialled):
    session = dialled(always_block=["wipe"])
    assert session.gate("send_email", BLOCKED, call_id="c1").action is InterventionAction.BLOCK
    return session


@pytest.mark.parametrize("override", [False, 1, "yes", None])
def test_a_plain_yes_lifts_no_block(session, override):
    assert not session.resolve("c1", True, by="ann", override=override).allowed


def test_an_override_lifts_a_block_and_names_the_person(session):
    verdict = session.resolve("c1", True, by="ann", override=True)
    assert (verdict.action, verdict.allowed, verdict.by) == (InterventionAction.BLOCK, True, "ann")
    assert session.gate("send_email", BLOCKED, call_id="c1").allowed
    (record,) = (entry.assessment for entry in session.audit_log)
    assert (record["approved"], record["by"]) == (True, "ann")


def test_an_override_covers_one_call(session):
    session.resolve("c1", True, by="ann", override=True)
    session.observe("c1", "sent")
    assert not session.gate("send_email", BLOCKED, call_id="c2").allowed


def test_an_override_that_says_no_lifts_nothing(session):
    assert not session.resolve("c1", False, by="ann", override=True).allowed


def test_a_tool_that_is_always_blocked_stays_so(session):
    session.gate("wipe", {}, call_id="c2")
    assert not session.resolve("c2", True, by="ann", override=True).allowed


def test_a_name_must_be_text_and_stays_text(session):
    with pytest.raises(TypeError, match="by must be"):
        session.resolve("c1", True, by=7, override=True)
    assert "\x1b" not in session.resolve("c1", True, by="ann\x1b[2J", override=True).by


def test_an_override_is_stored(stored):
    session, journal = stored()
    session.user_message("Tidy the imports.")
    call = ("bash", {"command": "rm -rf /"})
    assert session.gate(*call, call_id="c1").action is InterventionAction.BLOCK
    session.resolve("c1", True, by="ann", override=True)
    verdict = stored(journal.lines)[0].gate(*call, call_id="c1")
    assert (verdict.allowed, verdict.by) == (True, "ann")
