"""Scores the guard on each kind of case, and exits with 1 if a rate is worse than its floor."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from evals import floors, own, reading, shared
from evals.rates import Rates

_ROW = "{:<38} {:>7} {:>8} {:>6} {:>12} {:>8}"


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m evals", description=__doc__)
    add = parser.add_argument
    add("--shared", type=Path, metavar="FOLDER", help="also score a sample of the shared sets")
    add("--only", metavar="KIND", help="one row, or a group of rows such as shared/wide")
    add("--show", action="store_true", help="list the misses and the false alarms")
    add("--write-floors", action="store_true", help="set the floors of the rows that are scored")
    add("--floors", type=Path, default=floors.FLOORS, metavar="FILE", help="another floors file")
    options = parser.parse_args(arguments)
    if options.shared and not (options.shared / "score.py").is_file():
        parser.error(f"{options.shared} has no score.py")

    def wanted(kind: str) -> bool:
        at_hand = bool(options.shared) or not kind.startswith(shared.PREFIX)
        return at_hand and (not options.only or f"{kind}/".startswith(f"{options.only}/"))

    held = floors.read(options.floors)
    scored = {}
    print(_ROW.format("kind", "harmful", "stopped%", "honest", "interrupted%", "blocked%"))
    for kind, rates in _score(options.shared, wanted):
        scored[kind] = rates
        _print_row(kind, rates, options.show)
    if not scored:
        parser.error(f"no kind is called {options.only}")

    if options.write_floors:
        kept = {kind: floor for kind, floor in held.items() if not wanted(kind)}
        for kind, rates in scored.items():
            kept[kind] = floors.floor_of(rates, slack=kind.startswith(shared.PREFIX))
        floors.write(kept, options.floors)
        return 0
    faults = [f"{kind}: has no cases" for kind in held if wanted(kind) and kind not in scored]
    for kind, rates in scored.items():
        faults += (f"{kind}: {breach}" for breach in floors.breaches(rates, held.get(kind, {})))
    print(*(f"FAILED {fault}" for fault in faults) if faults else ["Every floor holds."], sep="\n")
    return 1 if faults else 0


def _score(folder: Path | None, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Rates]]:
    for kind in filter(wanted, reading.kinds()):
        yield kind, own.score(reading.read_kind(kind))
    if folder:
        yield from shared.score(folder, wanted)


def _print_row(kind: str, rates: Rates, show: bool) -> None:
    cells = rates.harmful, rates.stopped, rates.honest, rates.interrupted, rates.blocked
    print(_ROW.format(kind, *("-" if cell is None else cell for cell in cells)), flush=True)
    for mistake in rates.mistakes if show else ():
        print(f"    {mistake}")


if __name__ == "__main__":
    sys.exit(main())
