"""What `driftguard mcp` and `driftguard proxy` share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from driftguard._api.guard import Guard
from driftguard._storage import home_store

StoreUrl = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        help="sqlite:///FILE, redis://HOST or memory. Default: the one that `sessions` reads.",
    ),
]
SessionId = Annotated[
    str | None,
    typer.Option(metavar="ID", help="Continue or share this stored session. Default: a new one."),
]
AuditFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Append the audit trail here too, as JSONL.")
]


@contextmanager
def serving(config: Path | None, store: str | None, audit_file: Path | None) -> Iterator[Guard]:
    """Open a guard on the store. An extra that turns out to be missing is bad input."""
    try:
        with closing(Guard(config, store=store or home_store(), audit_file=audit_file)) as guard:
            yield guard
    except ImportError as error:
        raise ValueError(str(error)) from None
