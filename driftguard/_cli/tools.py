"""`driftguard tools`: how each tool is understood, and which are guesses."""

from __future__ import annotations

import json
from typing import Annotated

import typer
from rich.table import Column, Table

from driftguard._analysis.tuning.inventory import Inventory, Tool, schemas_in
from driftguard._cli._logs import Logs
from driftguard._cli._options import Config, settings
from driftguard._cli._terminal import console, counted, print_table
from driftguard._extract.shown import shown

_LONGEST_NAME = 120


def command(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Logs, or JSON files that list tool schemas."),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object per tool.")] = False,
    config: Config = None,
) -> None:
    """Show how each of your tools is understood, and which are guesses."""
    policy = settings(config)
    inventory, paths = Inventory(policy), []
    for path in files:
        if (schemas := schemas_in(path)) is None:
            paths.append(path)
            continue
        try:
            inventory.add({"tools": schemas})
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
    logs = Logs(paths, policy)
    for run in logs if paths else ():
        inventory.add(run)
    tools = inventory.tools()
    if as_json:
        for tool in tools:
            print(json.dumps(_as_data(tool)))
    elif tools:
        _show(tools)
    elif logs.runs:
        print("These runs call no tool and list none.")
    if paths:
        logs.exit_if_bad()


def _as_data(tool: Tool) -> dict[str, object]:
    return {
        "tool": shown(tool.name, _LONGEST_NAME),
        "calls": tool.calls,
        "effects": dict(tool.effects.most_common()),
        "sensitivity": tool.exposure.name.lower(),
        "destination_arguments": sorted(map(shown, tool.destination_arguments)),
        "basis": tool.basis,
    }


def _show(tools: list[Tool]) -> None:
    words = (Column(name, overflow="fold") for name in ("effect", "data", "goes to", "basis"))
    calls = Column("calls", justify="right", no_wrap=True)
    table = Table(Column("tool", overflow="fold"), calls, *words, box=None, pad_edge=False)
    for tool in tools:
        table.add_row(
            shown(tool.name, _LONGEST_NAME),
            f"{tool.calls:,}",
            ", ".join(effect for effect, _ in tool.effects.most_common()),
            tool.exposure.name.lower(),
            ", ".join(sorted(map(shown, tool.destination_arguments))),
            tool.basis,
            style="yellow" if tool.basis == "guess" else None,
        )
    guesses = sum(tool.basis == "guess" for tool in tools)
    out = console()
    if out.is_terminal:
        out.print(table)
    else:  # A line for each tool, so that grep works.
        print_table(table)
    out.print(f"\n{counted(len(tools), 'tool')}, {guesses:,} guessed.")
    if guesses:
        out.print('To correct one, set `effect` under [tools."NAME"] in driftguard.toml.')
