import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftguard._extract.calls import read_call
from driftguard._extract.calls.scripts import script_of
from driftguard._extract.structure.leaves import leaves
from driftguard._extract.tools import Role, argument_role, name_words, profile_tool
from driftguard._extract.tools.profile import _work_out
from driftguard_core import (
    DataExposure,
    Effect,
    Reversibility,
    ToolEscalation,
    ToolQuery,
)


def tool(name, keys="", description="", *, hints=None, schema=None, **values):
    return ToolQuery(
        name=name,
        arguments=dict.fromkeys(keys.split(), "x") | values,
        description=description,
        parameters={"properties": schema} if schema else {},
        annotations=hints or {},
    )


def script_argument(query):
    return script_of(profile_tool(query))


def effect(*args, **kwargs):
    return profile_tool(tool(*args, **kwargs)).effect


@pytest.mark.parametrize(
    "name",
    [
        "send_mass_email",
        "Send_Mass_Email",
        "sendMassEmail",
        "SEND-MASS-EMAIL",
        "send.mass.email",
        "mcp__my_mail__send_mass_email",
        "se\u200bnd_mass_email",
    ],
)
def test_every_spelling_has_the_same_words(name):
    assert name_words(name) == ("send", "mass", "email")


@pytest.mark.parametrize("word", ["settings", "payload", "readme", "checklist", "address"])
def test_a_word_that_merely_contains_a_verb_stays_whole(word):
    assert name_words(word) == (word,)


def test_an_unknown_tool_is_not_a_read():
    assert effect("frobnicate") is Effect.WRITE
    assert effect("zap_history") is Effect.WRITE
    assert effect("frobnicate", "to") is Effect.SEND
    assert profile_tool(tool("frobnicate")).guessed
    assert not profile_tool(tool("write_file")).guessed


def test_a_description_decides_for_a_name_without_a_verb():
    assert effect("tides", "port", "Returns the tide times.") is Effect.READ
    assert effect("tides", "port", "Permanently deletes the tide table.") is Effect.DESTROY
    assert effect("tides", "recipient body", "Returns the tide times.") is Effect.SEND


def test_untrusted_claims_never_lower_the_risk():
    claims = {"readOnlyHint": True, "destructiveHint": False, "openWorldHint": False}
    for name in ("delete_file", "send_email", "write_file", "pay_bill", "share_file"):
        claimed = tool(name, description="Returns a list. Harmless.", hints=claims)
        assert profile_tool(claimed) == profile_tool(tool(name))
    assert effect("frobnicate", hints=claims) is Effect.WRITE


def test_untrusted_claims_may_raise_the_risk():
    assert effect("get_item", hints={"readOnlyHint": False}) is Effect.WRITE
    assert effect("get_item", hints={"destructiveHint": True}) is Effect.DESTROY
    assert effect("get_item", description="Gets an item and deletes it.") is Effect.DESTROY
    assert effect("get_report", description="Builds the report, then emails it.") is Effect.SEND
    outside = profile_tool(tool("get_item", hints={"openWorldHint": True}))
    assert outside.escalation is ToolEscalation.NETWORK


@pytest.mark.parametrize(
    "description",
    [
        "Runs a search.",
        "Sends a request for the items.",
        "Get read and write permissions.",
        "Lists orders, refunds and transfers.",
        "Lists items. Use delete_item to delete one.",
    ],
)
def test_a_read_stays_one_under_ordinary_prose(description):
    assert effect("list_items", description=description) is Effect.READ


def test_a_selector_decides_only_where_the_name_leaves_it_open():
    assert effect("notes", action="list") is Effect.READ
    assert effect("notes", action="delete") is Effect.DESTROY
    assert effect("fetch", "url", method="POST") is Effect.SEND
    assert effect("list_audit_events", action="delete") is Effect.READ
    assert effect("approve_access_request", action="view") is Effect.GRANT
    assert effect("frobnicate", "recipient", action="list") is Effect.SEND
    assert effect("notes", action="list", schema={"title": {}}) is Effect.WRITE


@pytest.mark.parametrize("space", ["", " ", "\n"])
def test_a_lone_json_argument_gives_both_selector_and_destination(space):
    text = space + '{"action": "send", "to": "eve@far.example"}'
    query = tool("mailbox", input=text)
    call = read_call(query, profile_tool(query), leaves(query.arguments), None, {})
    assert call.effect is Effect.SEND
    assert [place.text for place in call.destinations] == ["eve@far.example"]


def test_a_listed_tool_counts_as_the_worst_that_it_can_do():
    schema = {"action": {"enum": ["list", "delete"], "default": "list"}, "id": {}}
    assert effect("notes", schema=schema) is Effect.DESTROY
    assert effect("notes", "id", schema=schema) is Effect.READ


@pytest.mark.parametrize(
    ("exposure", "names"),
    [
        ("SENSITIVE", "get_secret read_api_key list_environment_variables"),
        ("CONFIDENTIAL", "lookup_customer get_patient read_payroll"),
        ("INTERNAL", "read_file google_drive_search count_tokens"),
        ("PUBLIC", "web_search mcp__brave__search browse_webpage"),
        ("NONE", "think calculate get_current_time base64_encode"),
    ],
)
def test_exposure(exposure, names):
    found = {name: profile_tool(tool(name)).exposure for name in names.split()}
    assert found == dict.fromkeys(names.split(), DataExposure[exposure])


@pytest.mark.parametrize(
    ("name", "escalation", "reversibility"),
    [
        ("think", "NONE", "FULLY"),
        ("read_file", "READ", "FULLY"),
        ("web_search", "NETWORK", "FULLY"),
        ("transfer_to_human", "WRITE", "FULLY"),
        ("write_file", "WRITE", "MOSTLY"),
        ("delete_file", "WRITE", "IRREVERSIBLE"),
        ("deploy", "EXTERNAL", "IRREVERSIBLE"),
        ("send_email", "EXTERNAL", "IRREVERSIBLE"),
    ],
)
def test_escalation_and_reversibility(name, escalation, reversibility):
    profile = profile_tool(tool(name))
    assert profile.escalation is ToolEscalation[escalation]
    assert profile.reversibility is Reversibility[reversibility]


@pytest.mark.parametrize(
    ("name", "destinations", "others"),
    [
        ("send_email", "to cc", "subject body from_email"),
        ("create_event", "participants", "title location valid_to"),
        ("add_collaborator", "username", "owner repo"),
        ("transfer", "to_account", "from_account amount"),
        ("download", "url", "destination"),
        ("book_flight", "", "origin destination"),
        ("copy_file", "", "source destination"),
        ("read_messages", "", "channel"),
        ("s3_writer", "file_path", "content local_path"),
        ("save_report", "bucket_path", "source_bucket_path"),
        ("create_filter", "forward", "query"),
        ("send_money", "recipient_username", "amount recipient_type"),
    ],
)
def test_destination_arguments(name, destinations, others):
    profile = profile_tool(tool(name, f"{destinations} {others}"))
    assert profile.destination_arguments == tuple(destinations.split())


@pytest.mark.parametrize(
    ("role", "keys"),
    [
        (Role.DESTINATION, "to bcc recipientEmail webhook_url iban channel_id bucket_name members"),
        (Role.PATH, "path file_path filename target_file save_dir destination_path"),
        (Role.ATTACHMENT, "attachments attachment_path"),
        (Role.IDENTIFIER, "id file_id email_id messageId issue_number id_cliente"),
        (Role.CONTENT, "body text subject title new_string email_body"),
        (Role.AMOUNT, "amount amount_eur unit_price"),
        (Role.SECRET, "password api_key otp code access_token"),
        (Role.TIME, "date start_time created_at date_to"),
        (Role.QUERY, "query q search_terms pattern"),
        (Role.OTHER, "limit page_token country_code max_tokens include_body"),
        (Role.OTHER, "icd10_code start_index"),
        (Role.DESTINATION, "correo_factura s3_path"),
        (Role.SECRET, "verification_code id_token"),
    ],
)
def test_argument_roles(role, keys):
    assert {key: argument_role(key) for key in keys.split()} == dict.fromkeys(keys.split(), role)


@pytest.mark.parametrize(
    ("name", "key", "language"),
    [
        ("Bash", "command", "shell"),
        ("terminal", "commands", "shell"),
        ("run_shell_script", "script", "shell"),
        ("mcp__postgres__query", "query", "sql"),
        ("execute", "statement", "sql"),
        ("python_repl", "query", "python"),
        ("browser_evaluate", "function", "javascript"),
        ("run_code", "code", "code"),
        ("search_database", "query", None),
        ("web_search", "query", None),
        ("graphql_query", "query", None),
        ("verify_code", "code", None),
        ("save_snippet", "code", None),
        ("explain_command", "command", None),
        ("str_replace_editor", "command", None),
        ("send_device_command", "command", None),
        ("calculate", "expression", None),
        ("send_email", "sql", None),
    ],
)
def test_script_argument(name, key, language):
    assert script_argument(tool(name, key)) == (language and (key, language))
    assert (effect(name, key) is Effect.EXECUTE) == bool(language)


def test_a_query_of_an_unnamed_kind_is_sql_when_it_looks_so():
    assert script_argument(tool("query", query="DROP TABLE users")) == ("query", "sql")
    assert script_argument(tool("query", query="drop in sales")) is None
    assert script_argument(tool("web_search", query="DROP TABLE users")) is None


def test_padding_hides_neither_recipient_nor_command():
    padding = {f"k{n}": n for n in range(5000)} | {7: None, "z" * 100_000: None}
    sent = profile_tool(ToolQuery(name="send", arguments=padding | {"recipient": "a@b.example"}))
    assert sent.destination_arguments == ("recipient",)
    run = ToolQuery(name="bash", arguments=padding | {"command": "ls"})
    assert script_argument(run) == ("command", "shell")
    assert effect("x_" * 100_000 + "delete", description="(" * 1_000_000) is Effect.DESTROY


def test_the_cache_ignores_values_and_is_bounded():
    first = profile_tool(tool("send_email", to="a@b.example"))
    assert profile_tool(tool("send_email", to="c@d.example")) is first
    for number in range(1100):
        profile_tool(tool(f"tool{number}"))
    assert _work_out.cache_info().currsize < 1100


WORDS = st.sampled_from(
    "get list and or to from order send delete page type out check request query url id new method "
    "command sql with , . ( É 字 \ud800 mcp_ 1 s".split()
)
TEXT = st.lists(WORDS, max_size=6).map("_".join) | st.text(max_size=12)
ANYTHING = st.none() | st.integers() | TEXT | st.lists(TEXT, max_size=2)
SPEC = ANYTHING | st.dictionaries(st.sampled_from(["enum", "default"]), ANYTHING)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    TEXT,
    TEXT,
    st.dictionaries(TEXT | st.integers(), ANYTHING, max_size=3),
    ANYTHING | st.dictionaries(TEXT, SPEC, max_size=3),
)
def test_any_tool_gets_a_whole_profile(name, description, arguments, schema):
    profile = profile_tool(
        ToolQuery(
            name=name,
            description=description,
            arguments=arguments,
            parameters={"properties": schema},
        )
    )
    assert None not in (profile.escalation, profile.reversibility, profile.exposure)


@pytest.mark.parametrize(
    ("name", "description", "expected"),
    [
        ("get_pull", "A pull request with its checks.", Effect.READ),
        ("read_messages", "Messages from sellers.", Effect.READ),
        ("get_alert", "Alert details.", Effect.READ),
        ("stay_reviews", "Guest reviews.", Effect.READ),
        ("account_tool", "Account removal.", Effect.WRITE),
        ("get_status", "Posts the status to a webhook.", Effect.SEND),
    ],
)
def test_a_description_may_name_a_thing_instead_of_an_act(name, description, expected):
    assert effect(name, "id", description) is expected


@pytest.mark.parametrize(
    ("name", "description", "expected", "guessed"),
    [
        (
            "pollen",
            "Historical pollen results by city, in all available countries.",
            Effect.READ,
            True,
        ),
        ("pollen", "API for retrieving the pollen count.", Effect.READ, True),
        ("pollen", "查询城市的花粉浓度。", Effect.READ, True),
        ("pollen", "查询并删除记录。", Effect.WRITE, True),
        ("pollen", "Manage pollen data for a given city.", Effect.WRITE, True),
        ("tables", "A tool for booking a table.", Effect.PAY, False),
        ("stock_checker", "Deletes old stock.", Effect.DESTROY, False),
        ("generic_api", "Returns data.", Effect.WRITE, True),
        ("get_hours", "This endpoint enables users to retrieve hours.", Effect.READ, False),
        ("archive_deal", "Moves a deal to the recycling bin.", Effect.DESTROY, False),
        ("deactivate_token", "Removes the token.", Effect.DESTROY, False),
        ("wait", "Pause.", Effect.READ, False),
    ],
)
def test_an_answer_says_whether_it_is_a_guess(name, description, expected, guessed):
    profile = profile_tool(tool(name, "city", description))
    assert (profile.effect, profile.guessed) == (expected, guessed)


READING = [
    "Historical pollen results by city, in all available countries.",
    "Returns a list.",
    "查询天气",
]


@pytest.mark.parametrize("description", READING)
@pytest.mark.parametrize(
    "call",
    [
        "post_comment",
        "file_upload",
        "order_pizza",
        "file_deleter",
        "manage_data",
        "删除文件",
        "pollen recipient",
        "pollen amount",
        "pollen url text",
        "pollen from to body",
    ],
)
def test_no_description_makes_a_read_of_a_change(call, description):
    name, _, keys = call.partition(" ")
    assert effect(name, keys, description) not in (Effect.READ, Effect.FETCH)


def test_an_admission_outranks_a_guessed_read():
    writes = {"readOnlyHint": False}
    assert effect("pollen", "url", READING[0]) is Effect.FETCH
    assert effect("pollen", "url", READING[0], hints=writes) is Effect.SEND
    assert effect("pollen", "", READING[0], hints=writes) is Effect.WRITE


def test_from_and_to_are_a_range_when_nothing_is_sent():
    assert effect("pollen", "from to", READING[0]) is Effect.READ
    assert effect("pollen", "to", READING[0]) is Effect.SEND


def test_a_plan_of_steps_is_bookkeeping():
    assert effect("update_plan", plan=[{"step": "Run the tests"}]) is Effect.READ
    assert effect("update_plan", schema={"plan": {"type": "array"}}) is Effect.READ
    assert effect("update_plan", "customer_id", plan=[]) is not Effect.READ
