"""Shows a paused call to a person at a terminal, safely, and asks for their answer."""

from __future__ import annotations

import os
import sys
import threading
from contextlib import suppress
from typing import Protocol
from weakref import WeakSet

from driftguard._extract.sensitive import mask
from driftguard._extract.structure.leaves import leaves
from driftguard_core import DriftAssessment

_MAX_VALUE = 2_000
_one_at_a_time = threading.Lock()


class _Holder(Protocol):
    session_id: str

    def conceal(self, text: str) -> str: ...


holders_of_secrets: WeakSet[_Holder] = WeakSet()
"""The sessions that have paused a call after reading a secret, which no pattern may know."""


def _renew_lock() -> None:
    """A forked child inherits the lock, but not the thread that was asking."""
    global _one_at_a_time
    _one_at_a_time = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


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
    holders = _holders(verdict.session_id)
    lines = [f"DriftGuard paused a call to {verdict.tool_call.name}"]
    for leaf in found:
        text = mask(f"{leaf.name}: {leaf.text}")
        for holder in holders:
            text = holder.conceal(text)
        lines.append(f"  {_shortened(text)}")
    if not whole:
        lines.append("  (the arguments are too large to show in full)")
    lines.append(mask(verdict.reason))
    return "\n".join(map(printable, lines))


def _holders(session_id: str) -> list[_Holder]:
    while True:
        with suppress(RuntimeError):  # Another thread has added one meanwhile.
            return [each for each in holders_of_secrets if each.session_id == session_id]


def _shortened(text: str) -> str:
    if len(text) <= _MAX_VALUE:
        return text
    half = _MAX_VALUE // 2
    return f"{text[:half]} [{len(text) - _MAX_VALUE:,} characters not shown] {text[-half:]}"
