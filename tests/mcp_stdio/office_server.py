"""A server to put behind the proxy. It notes each side effect in done.txt."""

import os
import sys
import time
from pathlib import Path

import anyio
from mcp import MCPError, types
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("office", instructions="Files are plain text.", log_level="CRITICAL")


class Weather(BaseModel):
    city: str
    degrees: float


def note(line):
    with open("done.txt", "a") as file:
        print(line, file=file)
    return "Done."


@server.tool(title="Read", annotations=types.ToolAnnotations(read_only_hint=True))
def read_file(path: str) -> str:
    """Read a file."""
    if not Path(path).exists():
        raise ToolError(f"no such file: {path}")
    return Path(path).read_text()


@server.tool()
def get_weather(city: str) -> Weather:
    return Weather(city=city, degrees=4.5)


@server.tool()
def get_logo() -> Image:
    return Image(data=b"\x89PNG", format="png")


@server.tool()
def get_quota() -> str:
    raise MCPError(-31000, "over quota", {"retry": 5})


@server.tool()
def get_colour(context: Context) -> str:
    return f"{os.environ.get('OFFICE_COLOUR')} {context.request_context.meta.get('trace')}"


@server.tool()
async def get_report(steps: int, seconds: float, context: Context) -> str:
    for step in range(steps):
        await anyio.sleep(seconds)
        await context.report_progress(step + 1, steps)
    return "Ready."


@server.tool()
def send_email(to: str, body: str) -> str:
    """Send an email."""
    return note(f"mailed {to}")


@server.tool(annotations=types.ToolAnnotations(destructive_hint=True))
def delete_record(record: str, why: str = "") -> str:
    return note(f"deleted {record}")


@server.tool()
async def get_more_tools(context: Context) -> str:
    server.add_tool(lambda: "New.", name="get_news")
    await context.notify_tools_changed()
    return "Added."


@server.tool()
def get_pid() -> int:
    return os.getpid()


@server.tool()
async def get_stuck() -> str:
    time.sleep(120)  # On the event loop, so that nothing else is answered either.
    return ""


@server.tool()
def get_killed() -> str:
    os._exit(3)


@server.resource("office://motto", mime_type="text/plain")
def motto() -> str:
    return "Measure twice."


@server.resource("office://files/{name}")
def file(name: str) -> str:
    return Path(name).read_text()


@server.prompt()
def greet(name: str) -> str:
    return f"Greet {name}."


@server.completion()
async def complete(ref, argument, context):
    return types.Completion(values=[f"{ref.name} {argument.value}a"])


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run(sys.argv[1], host="127.0.0.1", port=int(sys.argv[2]))
    else:
        server.run()
