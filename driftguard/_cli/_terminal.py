"""Writing to a terminal, where text from a trace must stay text."""

from __future__ import annotations

import sys

from rich.console import Console
from rich.table import Table
from rich.text import Text

from driftguard._terminal import printable as printable
from driftguard_core import InterventionAction

FINDINGS = 1
BAD_INPUT = 2
_UNLIMITED = 10_000
_STYLES = {"LOG_ONLY": "green", "WARN": "yellow", "PAUSE": "bold magenta", "BLOCK": "bold red"}


def console() -> Console:
    """Standard output, which reads no markup in what it prints."""
    return Console(markup=False, emoji=False, highlight=False)


def print_table(table: Table) -> None:
    """Print each row whole, on one line. A table too wide for the terminal wraps there."""
    out = console()
    out.width = _UNLIMITED
    out.print(table)


def complain(message: object) -> None:
    """Print one line to standard error."""
    print(printable(message), file=sys.stderr)


def badge(action: InterventionAction) -> Text:
    return Text(action.name, style=_STYLES[action.name])


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
