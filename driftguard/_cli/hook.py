"""Lists `driftguard hook` in the help. `__main__` starts the hook without coming here."""

from __future__ import annotations

from importlib import import_module

import typer

CONTEXT = {"allow_extra_args": True, "ignore_unknown_options": True}


def command(context: typer.Context) -> None:
    """Guard a coding agent. Start with `hook install`."""
    raise typer.Exit(import_module("driftguard_hook._main").main(context.args))
