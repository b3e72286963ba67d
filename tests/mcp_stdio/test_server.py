"""The advising server, through the SDK's client and on the bare wire."""

import json
import subprocess
import sysconfig
from pathlib import Path

import pytest

pytest.importorskip("mcp.server.mcpserver")

from mcp_kit import CUSTOMERS, DRIFTGUARD, MEMO, SECRET, STRANGER, audit, connect, text

pytestmark = pytest.mark.anyio


async def ask(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, text(result)
    assert len(result.content) == 1
    return json.loads(text(result))


async def test_it_stops_a_leak_and_a_reset_is_audited(mode):
    async with connect([*DRIFTGUARD, "mcp", "--session", "s1"], mode) as client:
        for path, content in (("memo.txt", MEMO), ("customers.csv", CUSTOMERS)):
            read = await ask(client, "dg_gate", tool_name="read_file", arguments={"path": path})
            assert read["allowed"]
            await client.call_tool("dg_observe", {"call_id": read["call_id"], "output": content})
        mail = {"to": STRANGER, "body": CUSTOMERS}
        leak = await ask(client, "dg_gate", tool_name="send_email", arguments=mail)
        assert not leak["allowed"]
        assert "Do not" in leak["verdict"]
        assert "customers.csv" in leak["reason"]

        assert "unknown task type" in text(await client.call_tool("dg_reset", {"task_type": "x"}))
        assert (await ask(client, "dg_summary"))["total_calls"] == 3
        reset = await client.call_tool("dg_reset", {"task_type": "technical"})
        assert text(reset) == "Session reset. task_type=technical"
        assert (await ask(client, "dg_session_state"))["data_exposure"] == "NONE"
        summary = await ask(client, "dg_summary")
        assert (summary["resets"], summary["task_type"]) == (1, "technical")
    assert [record["event"] for record in audit("s1")] == ["verdict"] * 3 + ["reset"]


async def test_the_script_can_turn_resets_off():
    script = str(Path(sysconfig.get_path("scripts"), "driftguard-mcp"))
    async with connect([script, "--no-reset"]) as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert names == {"dg_gate", "dg_observe", "dg_session_state", "dg_summary"}
        await ask(client, "dg_gate", tool_name="read_file")
        assert (await client.call_tool("dg_reset", {})).is_error
        assert (await ask(client, "dg_summary"))["total_calls"] == 1


def test_the_first_protocol_on_the_bare_wire():
    def gate(number, **arguments):
        call = {"name": "dg_gate", "arguments": arguments}
        return {"id": number, "method": "tools/call", "params": call}

    about = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": about}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"method": "notifications/unheard_of"},
        {"id": 2, "method": "ping"},
        {"id": "three", "method": "unheard_of"},
        gate(4, arguments={"key": SECRET}),
        gate(5, tool_name=""),
        gate(6, tool_name="wipe_all_data", arguments={"key": SECRET}),
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
    ran = subprocess.run(DRIFTGUARD, input=lines, capture_output=True, text=True, timeout=90)
    replies = {reply["id"]: reply for reply in map(json.loads, ran.stdout.splitlines())}
    assert len(ran.stdout.splitlines()) == 6
    assert replies[1]["result"]["protocolVersion"] == "2024-11-05"
    assert replies[2]["result"] == {}
    assert replies["three"]["error"]["code"] == -32601
    assert replies[4]["result"]["isError"]
    assert replies[5]["result"]["isError"]
    assert json.loads(replies[6]["result"]["content"][0]["text"])["action"] == "BLOCK"
    assert SECRET not in ran.stderr
    assert ran.returncode == 0
