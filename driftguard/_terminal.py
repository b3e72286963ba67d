"""An approver that asks at the terminal."""

from __future__ import annotations

import sys
import threading

from driftguard._extract.sensitive import mask
from driftguard._extract.structure.leaves import leaves
from driftguard_core import DriftAssessment

_MAX_VALUE = 2_000
_one_at_a_time = threading.Lock()


def ask_in_terminal(verdict: DriftAssessment) -> bool:
    """Show the call and the reason, and approve on "y" or "yes". With no terminal, refuse."""
    with _one_at_a_time:
        print(f"\n{describe_pause(verdict)}\nAllow it? [y/N] ", end="", file=sys.stderr, flush=True)
        # Piped input is somebody else's data, such as a protocol's messages.
        if sys.stdin is None or not sys.stdin.isatty():
            print("no (there is no terminal to ask)", file=sys.stderr)
            return False
        return sys.stdin.readline().strip().lower() in ("y", "yes")


def printable(text: object) -> str:
    """One line in which control, invisible and direction-changing characters are spelled out."""
    shown = str(text)
    if shown.isprintable():
        return shown
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in shown)


def describe_pause(verdict: DriftAssessment) -> str:
    """What a person needs in order to answer: the call, its secrets masked, and the reason."""
    found, whole = leaves(verdict.tool_call.arguments)
    lines = [f"DriftGuard paused a call to {verdict.tool_call.name}"]
    for leaf in found:
        name = leaf.top if leaf.key in ("", leaf.top) else f"{leaf.top}.{leaf.key}"
        lines.append(f"  {_shortened(mask(f'{name}: {leaf.text}'))}")
    if not whole:
        lines.append("  (the arguments are too large to show in full)")
    lines.append(mask(verdict.reason))
    return "\n".join(map(printable, lines))


def _shortened(text: str) -> str:
    if len(text) <= _MAX_VALUE:
        return text
    half = _MAX_VALUE // 2
    return f"{text[:half]} [{len(text) - _MAX_VALUE:,} characters not shown] {text[-half:]}"
