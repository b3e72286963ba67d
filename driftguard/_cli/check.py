"""`driftguard check`: a PCTL property, in each state of a model's chain."""

from __future__ import annotations

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from driftguard._cli._options import Chain, Detail
from driftguard._cli._terminal import (
    BAD_INPUT,
    FINDINGS,
    complain,
    console,
    counted,
    print_table,
    printable,
)

if TYPE_CHECKING:
    from driftguard._analysis.inspection.loading import LoadedChain

_JSON_VERSION = 1


def command(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A model, a JSON chain or `default`.")
    ],
    formula: Annotated[
        str, typer.Argument(metavar="PROPERTY", help="""Such as 'P=? [F<=5 "unsafe"]'.""")
    ],
    chain: Chain = None,
    detail: Detail = None,
    where: Annotated[
        str, typer.Option(metavar="FORMULA", help="List only the states in which this holds.")
    ] = "true",
    require: Annotated[
        bool, typer.Option("--require", help="End with status 1 if it fails in a listed state.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Check a PCTL property, written as for PRISM, in each state of a model."""
    from driftguard._analysis.inspection.loading import load_chains
    from driftguard_core import PropertyError

    results: list[dict[str, Any]] = []
    for loaded in load_chains(model, chain, detail):
        try:
            states = _values(loaded, formula, where, require)
        except PropertyError as error:
            *message, line, pointer = str(error).split("\n")
            complain(f"driftguard: {loaded.name}: {' '.join(message)}")
            print(line, pointer, sep="\n", file=sys.stderr)
            raise typer.Exit(BAD_INPUT) from None
        results.append({"name": loaded.name, "states": states})
        if not as_json:
            _show(loaded.name, states)
    values = [state["value"] for result in results for state in result["states"]]
    if not values:
        raise ValueError(f"no listed state satisfies {where}; a higher --detail may list one")
    if as_json:
        print(json.dumps({"version": _JSON_VERSION, "property": formula, "chains": results}))
    if require and not all(values):
        raise typer.Exit(FINDINGS)


def _values(loaded: LoadedChain, formula: str, where: str, require: bool) -> list[dict[str, Any]]:
    values, wanted = loaded.chain.check(formula), loaded.chain.check(where)
    for option, result, used in (("--where", wanted, True), ("--require", values, require)):
        if used and result.dtype != bool:
            raise ValueError(f"{option} needs a bound, such as P<0.1, in place of P=?")
    return [
        {"index": i, "name": loaded.names[i], "value": values[i].item()}
        for i in loaded.rows
        if wanted[i]
    ]


def _show(name: str, states: list[dict[str, Any]]) -> None:
    out, values = console(), [state["value"] for state in states]
    summary = counted(len(values), "state")
    if values and isinstance(values[0], bool):
        summary = f"holds in {sum(values):,} of {summary}"
    out.print(printable(f"{name}: {summary}"), style="bold", soft_wrap=True)
    table = Table(box=None, show_header=False)
    for state, value in zip(states, values, strict=True):
        shown = str(value).lower() if isinstance(value, bool) else f"{value:.6g}"
        table.add_row(printable(state["name"]), shown, style="red" if value is False else None)
    print_table(table)
