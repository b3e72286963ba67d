"""Takes the gate's clearances to `@guarded` tools in the next node, which has its own context."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from driftguard.adapting import add_clearance_finder, cleared
from driftguard_langgraph._task import place

_left: WeakKeyDictionary[Any, dict[tuple[str, int], list[cleared]]] = WeakKeyDictionary()
"""By run, then by graph and step."""
_lock = threading.Lock()


def hand_to_next_step(clearances: Sequence[cleared]) -> None:
    """Leave clearances for the next step of this run alone, so that no later call uses one."""
    if (here := place()) is None:
        return
    with _lock:
        left = _left.setdefault(here.run, {})
        for graph, step in list(left):
            if graph == here.graph and step < here.step:
                del left[graph, step]
        left.setdefault((here.graph, here.step + 1), []).extend(clearances)


def _handed_to_this_step() -> Sequence[cleared]:
    if not _left or (here := place()) is None:
        return ()
    with _lock:
        return tuple(_left.get(here.run, {}).get((here.graph, here.step), ()))


add_clearance_finder(_handed_to_this_step)
