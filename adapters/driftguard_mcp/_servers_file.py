"""Reads an mcp.json: which servers there are, and how each is reached."""

from __future__ import annotations

import json
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal

from mcp import StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel, ValidationError

_VARIABLE = re.compile(r"\$\{(?:env:)?([^{}:]++(?::(?!-)[^{}]*+)?)(?::-([^{}]*+))?\}")
_ANCESTORS = "DRIFTGUARD_PROXIED_FILES"


class Entry(BaseModel, coerce_numbers_to_str=True):
    """Keys that only some client knows are ignored."""

    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str = ""
    headers: dict[str, str] = {}
    type: Literal["stdio", "http", "streamable-http", "streamableHttp", "sse"] | None = None

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Any]:
        if self.command:
            start = StdioServerParameters(
                command=self.command, args=self.args, env=self.env, cwd=self.cwd
            )
            async with stdio_client(start) as streams:
                yield streams
        elif self.type == "sse":
            async with sse_client(self.url, headers=self.headers) as streams:
                yield streams
        else:
            import httpx2

            # The proxy keeps the time itself.
            async with (
                httpx2.AsyncClient(headers=self.headers, timeout=None) as http,
                streamable_http_client(
                    self.url, http_client=http, keep_open_on_network_error=True
                ) as streams,
            ):
                yield streams


def read_servers(path: str | os.PathLike[str]) -> dict[str, Entry]:
    """By a name that is fit to stand before a tool's."""
    file = Path(path).expanduser().resolve()
    ancestors = os.environ.get(_ANCESTORS, "").splitlines()
    if str(file) in ancestors:
        raise ValueError(f"{path} lists the proxy itself; keep the servers in a file of their own")
    try:
        entries = _entries(json.loads(file.read_bytes()))
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    for entry in entries.values():
        entry.env[_ANCESTORS] = "\n".join((*ancestors, str(file)))
    return entries


def _entries(document: object) -> dict[str, Entry]:
    table = isinstance(document, dict) and document.get("mcpServers", document.get("servers"))
    if not isinstance(table, dict):
        raise ValueError('it needs an object "mcpServers", with an entry for each server')
    entries: dict[str, Entry] = {}
    for given, settings in table.items():
        if isinstance(settings, dict) and settings.get("disabled") is True:
            continue
        name = "_".join(re.findall(r"[A-Za-z0-9-]+", given))
        if not name or name in entries:
            raise ValueError(f"the server {given!r} needs a name of its own, in ASCII letters")
        try:
            entries[name] = _entry(settings)
        except ValueError as error:
            raise ValueError(f"the server {given!r}: {error}") from None
    if not entries:
        raise ValueError("it lists no server")
    return entries


def _entry(settings: object) -> Entry:
    try:
        written = Entry.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]  # Its full text would quote the values, which may be secret.
        where = ".".join(map(str, first["loc"])) or "its entry"
        raise ValueError(f"{where}: {first['msg']}") from None
    if bool(written.command) == bool(written.url):
        raise ValueError('it needs either a "command" or a "url"')
    return Entry.model_validate(_expanded(written.model_dump()))


def _expanded(value: object) -> object:
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_expanded, value))
    return _VARIABLE.sub(_look_up, value) if isinstance(value, str) else value


def _look_up(match: re.Match[str]) -> str:
    name, default = match.groups()
    if default is None and name not in os.environ:
        raise ValueError(f"the environment variable {name!r} is not set")
    return os.environ.get(name) or default or ""
