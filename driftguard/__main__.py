"""The `driftguard` script, and `python -m driftguard`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib import import_module


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, by default the process's arguments, and return its status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    # A hook starts a process for every tool call, so it cannot wait for the CLI libraries.
    if arguments[:1] == ["hook"]:
        return int(import_module("driftguard_hook._main").main(arguments[1:]) or 0)
    from driftguard._cli import run

    return run(arguments or ["--help"])


def serve_mcp() -> int:
    """The `driftguard-mcp` script."""
    return main(["mcp", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["mcp"]))
