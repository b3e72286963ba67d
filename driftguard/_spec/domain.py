"""What learning and monitoring need of a spec, whichever way its states are made."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

from driftguard_core import Abstraction, State

MAX_STATES = 5_000


class Domain(Abstraction[Any]):
    """An abstraction whose state may depend on the run so far, which `memory` holds as JSON."""

    @abstractmethod
    def advance(self, memory: Any, observation: Any) -> tuple[Any, State]:
        """The memory and the state after one more step. A run starts with the memory None."""

    @abstractmethod
    def describe(self, memory: Any, state: State) -> str:
        """The state in the spec's own words, and never in an observation's."""

    def encode(self, observation: Any) -> State:
        return self.advance(None, observation)[1]

    def amend(self, memory: Any, observation: Any) -> Any:
        """The memory after something that is seen between two steps, such as a result."""
        return memory

    def is_valid(self, state: State) -> bool:
        return True

    def is_terminal(self, state: State) -> bool:
        return False
