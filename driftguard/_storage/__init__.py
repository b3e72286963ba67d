"""Where sessions and the audit trail outlive a process."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from driftguard._files import home_folder

if TYPE_CHECKING:
    from driftguard._storage.base import Store

_CENTURY = 100 * 365 * 86_400.0
_HOUR = 3_600.0


def home_store() -> str:
    """The URL of the commands' own store."""
    return f"sqlite:///{os.path.join(home_folder(), 'sessions.db')}"


def open_store(
    url: str | None, *, lifetime: float = _CENTURY, timeout: float = 5.0
) -> Store | None:
    """The store at a URL, or None for memory. Nothing is opened until it is used."""
    if url is None or url == "memory":
        return None
    lifetime, timeout = min(lifetime, _CENTURY), min(timeout, _HOUR)
    scheme, found, rest = url.partition("://") if isinstance(url, str) else ("", "", "")
    if scheme == "sqlite" and rest.startswith("/") and rest not in ("/", "/:memory:"):
        from driftguard._storage.sqlite import SQLiteStore

        return SQLiteStore(rest[1:], lifetime, timeout)
    if found and scheme in ("redis", "rediss", "redis+sentinel", "rediss+sentinel"):
        from driftguard._storage.redis import RedisStore

        return RedisStore(url, lifetime, timeout)
    given = f"{scheme}://..." if found else url  # The rest may hold a password.
    raise ValueError(
        f"cannot use the store {given!r}: give sqlite:///relative/file.db, "
        "sqlite:////absolute/file.db, redis://host:port/0, "
        "redis+sentinel://host:port,host:port/service/0, or None for memory"
    )
