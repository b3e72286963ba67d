"""The session of the running conversation, per thread and per task."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from driftguard._api.session import Session

entered: ContextVar[tuple[Session, ...]] = ContextVar("driftguard_sessions", default=())


def current_session() -> Session | None:
    """The session of the innermost `with session:` block, if there is one."""
    sessions = entered.get()
    return sessions[-1] if sessions else None
