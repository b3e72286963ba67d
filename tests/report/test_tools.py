import json

import pytest

SCHEMA = {"type": "object", "properties": {"to": {}, "body": {}}}


def listed(ended):
    assert ended.status == 0, ended.err
    return {row["tool"]: row for row in map(json.loads, ended.out.splitlines())}


def test_each_tool_has_its_effects_and_their_basis(cli, save, runs, tmp_path):
    (tmp_path / "driftguard.toml").write_text('[tools.blorp]\neffect = "pay"')
    run = runs.of(
        "Go on.",
        ("bash", {"command": "ls"}, ""),
        ("bash", {"command": "rm -r build"}, ""),
        *((name, {}, "") for name in ("zorb", "blorp", "wipe_all_data")),
        tools=[{"name": "send_email", "input_schema": SCHEMA}],
    )
    tools = listed(cli("tools", save([run]), "--json"))
    assert next(iter(tools)) == "zorb"
    assert {name: row["basis"] for name, row in tools.items()} == {
        "zorb": "guess",
        "bash": "command",
        "blorp": "tools",
        "wipe_all_data": "always_block",
        "send_email": "recognised",
    }
    assert tools["bash"]["effects"] == {"read": 1, "destroy": 1}
    assert tools["blorp"]["effects"] == {"pay": 1}
    assert tools["send_email"]["calls"] == 0


@pytest.mark.parametrize(
    "document",
    [
        [{"type": "function", "function": {"name": "send_email", "parameters": SCHEMA}}],
        {"tools": [{"name": "send_email", "input_schema": SCHEMA}]},
        {"id": 1, "result": {"tools": [{"name": "send_email", "inputSchema": SCHEMA}]}},
    ],
)
def test_schemas_alone_will_do(cli, tmp_path, document):
    (tmp_path / "tools.json").write_text(json.dumps(document), encoding="utf-16")
    tool = listed(cli("tools", "tools.json", "--json"))["send_email"]
    assert (tool["effects"], tool["destination_arguments"]) == ({"send": 0}, ["to"])


def test_a_name_stays_text_in_the_terminal(cli, save, runs):
    ended = cli("tools", save([runs.of("Go on.", ("[red]zorb\x1b[2J", {}, ""))]))
    assert "[red]zorb?[2J" in ended.out
    assert "1 tool, 1 guessed." in ended.out


def test_a_missing_file_is_bad_input(cli):
    ended = cli("tools", "absent.json")
    assert ended.status == 2
    assert "absent.json" in ended.err
