"""`driftguard proxy`: the guard between an MCP client and its servers."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from driftguard._cli._options import Config, Context, read_context
from driftguard._cli._serving import AuditFile, SessionId, StoreUrl, serving

CONTEXT = {"allow_interspersed_args": False}


def command(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- COMMAND...]", help="The command that starts one server."),
    ] = None,
    servers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An mcp.json, for several servers.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long a server may stay silent in a call.")
    ] = 120.0,
    config: Config = None,
    store: StoreUrl = None,
    session: SessionId = None,
    context: Context = None,
    audit_file: AuditFile = None,
) -> None:
    """Stand in front of MCP servers, and gate every call to them."""
    if bool(words) == bool(servers):
        raise ValueError("give either a server's command after --, or --servers mcp.json")
    whom = read_context(context)
    with serving(config, store, audit_file) as guard:
        adapter = import_module("driftguard_mcp")
        adapter.run_proxy(
            servers or words, guard, session_id=session, timeout=timeout, context=whom
        )
