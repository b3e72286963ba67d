"""The callback handler, which needs only langchain-core."""

from __future__ import annotations

from driftguard import Guard
from driftguard.adapting import ContextOption
from driftguard_langgraph._callbacks import GatingHandler
from driftguard_langgraph._conversation import Conversations


class DriftGuardCallbackHandler(GatingHandler):
    """Guards any runnable or tool that is given it in `config={"callbacks": [...]}`.

    A callback can stop a tool only by raising, so a refused call raises `driftguard.Refused`. A
    PAUSE goes to the guard's approver, and is refused if there is none. `context` says whom a
    run is for: a dictionary, or a function of the run's `metadata`.
    """

    def __init__(self, guard: Guard | None = None, *, context: ContextOption = None) -> None:
        super().__init__(Conversations(guard, context))
