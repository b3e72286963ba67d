"""`driftguard mcp`: the guard as a set of MCP tools."""

from __future__ import annotations

from importlib import import_module
from typing import Annotated

import typer

from driftguard._cli._options import Config, Context, read_context
from driftguard._cli._serving import AuditFile, SessionId, StoreUrl, serving


def command(
    no_reset: Annotated[bool, typer.Option("--no-reset", help="Leave out dg_reset.")] = False,
    config: Config = None,
    store: StoreUrl = None,
    session: SessionId = None,
    context: Context = None,
    audit_file: AuditFile = None,
) -> None:
    """Serve the guard as MCP tools that an agent may consult."""
    whom = read_context(context)
    with serving(config, store, audit_file) as guard:
        adapter = import_module("driftguard_mcp")
        adapter.run_server(guard, session_id=session, allow_reset=not no_reset, context=whom)
