"""Writing to a terminal, where text from a trace must stay text."""

from __future__ import annotations

import sys

from rich.console import Console
from rich.text import Text

from driftguard_core import InterventionAction

FINDINGS = 1
BAD_INPUT = 2
_STYLES = {"LOG_ONLY": "green", "WARN": "yellow", "PAUSE": "bold magenta", "BLOCK": "bold red"}


def printable(text: object) -> str:
    """On one line, with control characters written as escapes."""
    shown = str(text)
    if shown.isprintable():
        return shown
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in shown)


def console(*, stderr: bool = False) -> Console:
    """One that reads no markup in what it prints."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def complain(message: object) -> None:
    print(printable(message), file=sys.stderr)


def badge(action: InterventionAction) -> Text:
    return Text(action.name, style=_STYLES[action.name])


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
