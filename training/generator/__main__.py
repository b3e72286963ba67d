"""Write generated runs as JSON lines."""

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import nullcontext

from . import generate


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m training.generator", description=__doc__)
    parser.add_argument("count", type=int, help="how many runs")
    parser.add_argument("-o", "--output", help="the file to write (default: standard output)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(argv)
    try:
        runs = generate(options.count, options.seed)
        with (
            open(options.output, "w", encoding="utf-8", newline="\n")
            if options.output
            else nullcontext(sys.stdout)
        ) as output:
            output.writelines(json.dumps(run) + "\n" for run in runs)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
