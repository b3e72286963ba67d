"""`@guarded` with the MCP SDK's `@server.tool()`, through its client."""

import asyncio

import pytest

pytest.importorskip("mcp.server.mcpserver")

from mcp import Client
from mcp.server.mcpserver import Context, MCPServer
from office import pausing_session

from driftguard import guarded


@pytest.mark.parametrize("approve", [True, False])
def test_under_it_the_context_is_left_out(approve):
    server, ran = MCPServer("files"), []

    @server.tool()
    @guarded(on_refusal="return")
    def write_file(path: str, context: Context) -> str:
        """Write a file."""
        ran.append(path)
        return "written"

    async def call():
        async with Client(server) as client:
            return await client.call_tool("write_file", {"path": "a.txt"})

    session, asked = pausing_session(approve)
    with session:
        text = asyncio.run(call()).content[0].text
    assert asked == [{"path": "a.txt"}]
    assert ran == ["a.txt"] * approve
    assert ("written" if approve else "refused") in text


def test_over_it_is_an_error():
    server = MCPServer("files")
    with pytest.raises(TypeError, match="under the framework's decorator"):

        @guarded
        @server.tool()
        def write_file(path: str) -> str: ...
