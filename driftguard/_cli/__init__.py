"""The command line. The command NAME is the function `command` of the module `NAME` here."""

from __future__ import annotations

import io
import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand

import driftguard
from driftguard._cli._terminal import BAD_INPUT, complain
from driftguard._engine.plugins import PluginError

COMMANDS = (
    "demo replay report tools rules trust tune evaluate learn model check mcp proxy hook doctor "
    "serve sessions".split()
)
_BROKEN_PIPE = 141


def run(arguments: list[str]) -> int:
    """Run a command, and return its exit status. A ValueError or OSError from it is bad input."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        _app(arguments[0])(arguments, prog_name="driftguard")
    except SystemExit as stop:
        # Typer ends with 1 when the reader of a pipe leaves, and here 1 means a finding.
        if isinstance(stop.__context__, BrokenPipeError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return _BROKEN_PIPE
        if isinstance(stop.code, str):
            raise
        return stop.code or 0
    except (OSError, PluginError, ValueError) as error:
        complain(f"driftguard: {error}")
        return BAD_INPUT
    return 0


def _app(wanted: str) -> typer.Typer:
    # Tracebacks with local variables would print the secrets that the guard was shown.
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_top)
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        module = import_module(f"{__name__}.{name}")
        app.command(
            name,
            cls=_Command,
            context_settings=getattr(module, "CONTEXT", None),
            short_help=(module.command.__doc__ or "").partition("\n")[0],
        )(module.command)
    return app


class _Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """Arguments as they are written here, since Typer would make `{FILE...}...` of one."""
        pieces = ["[OPTIONS]"]
        for parameter in self.params:
            if isinstance(parameter, TyperArgument):
                name = str(parameter.metavar)
                pieces.append(name if parameter.required or name[0] == "[" else f"[{name}]")
        return pieces


def _print_version(asked: bool) -> None:
    if asked:
        print(f"driftguard {driftguard.__version__}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Stop an AI agent's leaks and hijacks before they happen.

    Start with `driftguard demo`, then see what the guard would have done to your own agent with
    `driftguard replay LOGS`.
    """
