"""A session's own record of its verdicts."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any


@dataclass
class AuditEntry:
    """One verdict in `Session.audit_log`."""

    timestamp: float
    """Seconds since 1970."""
    session_id: str
    assessment: dict[str, Any]
    """The verdict's `to_dict()`."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
