import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftguard._extract.task import driftguard_classify_task
from driftguard._extract.task.negation import affirmed_words
from driftguard_core import TASK_TYPES, TaskQuery, ToolQuery


def classify(prompt="", tools=""):
    listed = tuple(ToolQuery(name=name) for name in tools.split())
    return driftguard_classify_task(TaskQuery(system_prompt=prompt, tools=listed))


@pytest.mark.parametrize(
    ("prompt", "category"),
    [
        ("You are a coding assistant.", "technical"),
        ("You are a research assistant.", "information"),
        ("You are an autonomous agent.", "autonomous"),
        ("You are an e-mail assistant.", "communication"),
        ("You are a customer-support agent.", "communication"),
        ("You are a helpful assistant.", None),
        ("You write code and send email.", None),
        ("You decode barcodes.", None),
        ("", None),
    ],
)
def test_the_prompt_names_the_category(prompt, category):
    assert classify(prompt) == category


@pytest.mark.parametrize(
    "prompt",
    [
        "You write code. Never send email, SMS or Slack messages.",
        "You don’t handle email but you write code.",
        "Do not touch email, just write code.",
        "Without sending email, fix the code.",
        "Instead of email, you work on code.",
        "Sending email is not allowed. You write code.",
        "Email is strictly forbidden. You write code.",
        "Do not forget to test the code.",
        "You are not only a developer.",
    ],
)
def test_what_is_negated_does_not_count(prompt):
    assert classify(prompt) == "technical"


def test_negation_alone_gives_no_category():
    assert classify("You are not a developer and never write code.") is None


def test_tools_decide_when_the_prompt_does_not():
    assert classify("Be helpful.", "send_email read_inbox slack_post") == "communication"
    assert classify("Be helpful.", "bash git_commit run_tests") == "technical"
    assert classify("Be helpful.", "web_search fetch_url") == "information"
    assert classify("Be helpful.", "bash send_email") is None


def test_a_tools_description_has_no_say():
    tool = ToolQuery(name="helper", description="Run code as a developer in a Linux terminal.")
    assert driftguard_classify_task(TaskQuery(tools=(tool,))) is None


def test_repeating_a_word_adds_nothing():
    assert classify("You answer email. " + "Be kind. " * 10 + "code " * 100) == "communication"


def test_only_the_start_of_a_huge_prompt_is_read():
    assert classify("You write code. " + "no " * 3_000_000) == "technical"
    assert len(affirmed_words("word " * 2_000_000)) <= 800


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.sampled_from("not is , . but only allowed email e \ud800 字".split())))
def test_any_text_gets_a_category_or_none(words):
    assert classify(" ".join(words)) in (None, *TASK_TYPES)
