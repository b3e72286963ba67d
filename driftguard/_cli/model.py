"""`driftguard model`: what each chain has seen, and what it expects."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from driftguard._cli._options import Chain, Config, Detail, check_output, settings
from driftguard._cli._terminal import complain, console, counted, print_table, printable
from driftguard._files import write_whole

if TYPE_CHECKING:
    from driftguard._analysis.inspection.analysis import Analysis, StateAnalysis

_JSON_VERSION = 1


def command(
    model: Annotated[
        str | None,
        typer.Argument(
            metavar="[MODEL]", help="A model, a JSON chain or `default` (default: the settings')."
        ),
    ] = None,
    chain: Chain = None,
    detail: Detail = None,
    steps: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="How far the risk looks (default: the settings' horizon + 1)."
        ),
    ] = None,
    confidence: Annotated[
        float, typer.Option(min=0.5, max=0.999, metavar="P", help="Of the intervals.")
    ] = 0.95,
    no_return: Annotated[
        float, typer.Option(min=0, max=1, metavar="P", help="The risk of a point of no return.")
    ] = 0.85,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    svg: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw a picture.")] = None,
    prism: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Only export one chain for PRISM or Storm.")
    ] = None,
    config: Config = None,
) -> None:
    """Show a model's chains: visits, risks with intervals, and points of no return."""
    from driftguard._analysis.inspection.analysis import analyse
    from driftguard._analysis.inspection.loading import load_chains
    from driftguard._analysis.inspection.picture import picture

    policy = settings(config)
    source = model or str(policy.model or "default")
    for output in filter(None, (svg, prism)):
        check_output(output, ())
        if output.exists() and Path(source).exists() and output.samefile(source):
            raise ValueError(f"{output} is the model itself; write to another file")
    chains = load_chains(source, chain, detail)
    if prism:
        if svg or as_json:
            raise ValueError("--prism cannot be combined with --svg or --json")
        loaded = next(chains)
        if next(chains, None):
            raise ValueError("--prism exports one chain: add --chain, such as --chain hijack")
        key = "".join(f"// s={i}: {ascii(name)[1:-1]}\n" for i, name in enumerate(loaded.names))
        write_whole(prism, f"{loaded.chain.to_prism()}\n{key}")
        complain(f"Wrote {prism}.")
        return

    analyses = []
    for loaded in chains:
        analysis = analyse(
            loaded, steps or policy.horizon + 1, confidence=confidence, no_return=no_return
        )
        analyses.append(analysis)
        if not as_json:
            _show(analysis, has_more=bool(loaded.shown_as))
    if as_json:
        print(json.dumps({"version": _JSON_VERSION, "chains": [*map(asdict, analyses)]}))
    else:
        console().print(
            "Columns 1 to ever: the chance of a violation within that many steps. steps: the mean "
            "number to a violation, if one comes. visits: steps seen from the state; short: how "
            "many more the PAC rule wants; all: with the other task categories'."
        )
    if svg:
        write_whole(svg, picture(analyses))
        complain(f"Wrote {svg}.")


def _show(analysis: Analysis, *, has_more: bool) -> None:
    out, states = console(), analysis.states
    more = "; --detail lists more" if has_more else ""
    out.print(printable(f"{analysis.name}: {counted(analysis.size, 'state')}{more}"), style="bold")
    related = any(state.visits != state.visits_with_related for state in states)
    rows = [_cells(analysis, state, related) for state in states]
    table = Table("state", box=None, pad_edge=False, padding=(0, 0, 0, 1))
    for heading in rows[0] if rows else ():
        table.add_column(heading, justify="right")
    for state, cells in zip(states, rows, strict=True):
        style = "red" if state.no_return else None
        table.add_row(printable(state.name), *cells.values(), style=style)
    print_table(table)
    points = "; ".join(state.name for state in states if state.no_return) or "none"
    level = f"{analysis.no_return_from * 100:g}% or more within {counted(analysis.steps, 'step')}"
    out.print(printable(f"Points of no return ({level}): {points}"), end="\n\n")


def _cells(analysis: Analysis, state: StateAnalysis, related: bool) -> dict[str, str]:
    cells = {}
    if state.visits is not None:
        cells = {"visits": f"{state.visits:,}", "short": f"{state.short:,}"}
    if related:
        cells["all"] = f"{state.visits_with_related:,}"
    for steps, risk in state.risk_by_steps.items():
        cells[str(steps)] = _chance(risk)
        if steps == analysis.steps and state.interval:
            cells["interval"] = "-".join(map(_chance, state.interval))
    cells["ever"] = _chance(state.risk_ever)
    safe_ends = (p for name, p in state.absorption.items() if not analysis.ends[name])
    cells["done"] = _chance(sum(safe_ends))
    cells["steps"] = "never" if state.mean_steps is None else f"{state.mean_steps:,.1f}"
    return cells


def _chance(probability: float) -> str:
    return f"{probability:.3f}".removeprefix("0").replace("1.000", "1.00")
