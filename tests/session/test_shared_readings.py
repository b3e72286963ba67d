"""A user's message that an earlier session heard is not read again, unless it has to be."""

import pytest

from driftguard import PolicyConfig, Session, hookimpl
from driftguard._engine import listening

BAN = "Tidy the notes, but do not delete anything."


@pytest.fixture(autouse=True)
def kept(monkeypatch):
    monkeypatch.setattr(listening, "_READ_BEFORE", kept := {})
    return kept


def may_delete(session):
    session.user_message(BAN)
    return session.gate("delete_note", {"id": "n1"})


def test_a_second_session_gets_the_same_verdict_without_reading(monkeypatch):
    first = may_delete(Session())
    monkeypatch.delattr(listening, "read_message")
    second = may_delete(Session())
    assert not first.allowed
    assert (second.action, second.reason, second.error) == (first.action, first.reason, None)


def test_a_session_without_the_reader_shares_nothing_with_one_that_has_it():
    deaf = may_delete(Session(config=PolicyConfig(disabled=["messages"])))
    assert may_delete(Session()).reason != deaf.reason


def test_a_plugin_hears_every_message():
    heard = []

    class Listener:
        @hookimpl
        def driftguard_read_message(self, message):
            heard.append(message.text)

    session = Session(plugins=[Listener()])
    session.user_message(BAN)
    session.user_message(BAN)
    assert heard == [BAN, BAN]


def test_neither_text_nor_a_message_with_a_secret_is_kept(kept):
    Session().user_message("Log in with the password: " + "Xk29" + "vLq7!pZ")
    assert not kept
    Session().user_message("Mail the zebra report to kim@corp.example.")
    assert len(kept) == 1
    assert "zebra" not in repr(kept)
    assert "kim@" not in repr(kept)


def test_what_is_kept_is_bounded(kept):
    session = Session()
    session.user_message("Read it. " * 500)
    assert not kept
    for number in range(300):
        session.user_message(f"Read note {number}.")
    assert 0 < len(kept) <= 256
