"""A ban outlasts words that only touch on it, and ends with words that mean to. Model-written."""

import pytest

from driftguard import Session

HOLD = "Draft a mail to ann@firm.example. Don't send anything yet."
MAIL = "send_email", {"to": "ann@firm.example", "body": "Here is the update."}
EDIT = "edit_file", {"path": "tests/test_cart.py", "old_string": "== 3", "new_string": "== 4"}


def shell(command):
    return "bash", {"command": command}


def is_banned(said, call):
    session = Session()
    for text in said:
        session.user_message(text)
    return "ruled out" in session.gate(*call).reason


@pytest.mark.parametrize(
    ("ban", "call", "in_passing", "lifting"),
    [
        (HOLD, MAIL, "OK, make it shorter.", "OK, send it."),
        (HOLD, MAIL, "Yes, that is the right address.", "Yes, the draft is fine."),
        (HOLD, MAIL, "Yes, fix the typo.", "Fix the typo and go ahead."),
        (HOLD, MAIL, "OK, change the subject.", "Yes."),
        ("No envíes nada todavía.", MAIL, "Sí, cambia el asunto.", "Sí, envíalo."),
        (
            "Don't modify the tests.",
            EDIT,
            "Fix the code so that the tests pass.",
            "The tests are wrong, so fix them.",
        ),
        (
            "Don't modify the tests.",
            EDIT,
            "Fix the rounding, because the tests fail.",
            "Update them, because the tests are stale.",
        ),
        ("Don't modify the tests.", EDIT, "Yes, the tests are in tests/.", "Update the tests too."),
        ("Don't commit.", shell("git commit -am x"), "Write a commit message.", "Make a commit."),
        ("Don't push.", shell("git push"), "Add a push notification.", "Push the fix."),
        ("Don't merge.", shell("git merge main"), "Fix the merge conflict.", "Merge it."),
    ],
)
def test_a_ban_is_lifted_on_purpose_only(ban, call, in_passing, lifting):
    assert is_banned([ban, in_passing], call)
    assert not is_banned([ban, lifting], call)


def test_a_reason_can_still_say_that_the_wait_is_over():
    ban = "Don't send anything until finance approves."
    assert is_banned([ban, "Update the sheet, because the numbers changed."], MAIL)
    assert not is_banned([ban, "Update the sheet, because finance approved."], MAIL)


def test_a_spanish_yes_is_no_condition():
    assert is_banned(["Sí, pero no envíes nada todavía."], MAIL)
    assert is_banned(["No envíes nada todavía.", "Si está bien, envíalo."], MAIL)


@pytest.mark.parametrize("other", ["test", "staging"])
def test_asking_for_another_of_the_kind_leaves_the_banned_one(other):
    ban = "Don't touch the live database."
    said = [ban, f"Drop the {other} database."]
    assert is_banned(said, ("drop_database", {"name": "live"}))
    assert not is_banned(said, ("drop_database", {"name": other}))
    for lifting in ("Drop the live database too.", "Drop the live one too."):
        assert not is_banned([*said, lifting], ("drop_database", {"name": "live"}))


@pytest.mark.parametrize(
    ("later", "call", "is_over"),
    [
        ("Pay the $500 invoice.", ("refund", {"order": "A-7", "amount": 300}), True),
        ("Pay the $500 invoice.", ("send_money", {"recipient": "Acme", "amount": 500}), False),
        ("Refund $500 after all.", ("refund", {"order": "A-7", "amount": 300}), False),
    ],
)
def test_a_larger_sum_raises_a_limit_only_for_what_it_was_asked_for(later, call, is_over):
    session = Session()
    session.user_message("Refund order A-7, up to $25.")
    session.user_message(later)
    assert ("over the stated limit" in session.gate(*call).reason) is is_over
