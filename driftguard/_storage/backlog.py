"""What a session has heard while its store is away."""

from __future__ import annotations

from collections import deque

from driftguard._extract.structure.leaves import leaves
from driftguard._history.state import Plan, SessionState
from driftguard._storage.snapshot import from_snapshot, to_snapshot

# In characters of the text that the plans hold on to.
_ROOM = 20_000_000
_SMALLEST = 5_000


class Backlog:
    """The changes that wait: as plans, not events, since other workers' may have to come first."""

    def __init__(self, saved: SessionState) -> None:
        self.saved = saved
        """The session as the store had it."""
        self.plans: deque[Plan] = deque()
        self._size = 0

    @property
    def is_crowded(self) -> bool:
        """Whether new calls must be refused, to leave room for messages and for results."""
        return self._size >= _ROOM // 2

    @property
    def is_full(self) -> bool:
        return self._size >= _ROOM

    def add(self, plan: Plan, holding: object) -> None:
        self.plans.append(plan)
        self._size += max(_SMALLEST, sum(len(leaf.text) for leaf in leaves(holding)[0]))

    def replayed(self) -> SessionState:
        """The session as it will be once all of this is stored."""
        state = from_snapshot(to_snapshot(self.saved))
        for plan in self.plans:
            for event in plan(state):
                state.apply(event)
        return state
