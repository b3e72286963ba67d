"""`driftguard sessions`: the audit trail in a store."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Annotated

import typer
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from driftguard._cli._terminal import console, printable
from driftguard._storage import home_store, open_store
from driftguard._storage.audit import Record, outcome, parse_record
from driftguard._storage.base import Store, StoreError
from driftguard._storage.tally import Tally


def command(
    session_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Show this session's records.")
    ] = None,
    store: Annotated[
        str | None,
        typer.Option(metavar="URL", help="sqlite:///FILE or redis://HOST. Default: the hook's."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
) -> None:
    """List stored sessions, or show one's verdicts, approvals and resets."""
    try:
        with closing(_existing(store or home_store())) as opened:
            rows = _listing(opened) if session_id is None else _trail(opened, session_id)
    except (StoreError, ImportError) as error:
        raise ValueError(str(error)) from None
    if as_json:
        for row in rows:
            print(json.dumps(row))
    elif not rows:
        print("The store has no sessions.")
    elif session_id is None:
        console().print(_sessions_table(rows))
    else:
        console().print(Group(*(part for record in rows for part in _described(record))))


def _existing(url: str) -> Store:
    if (store := open_store(url)) is None:
        raise ValueError("sessions in memory cannot be seen from another process")
    if (path := getattr(store, "path", None)) and not os.path.exists(path):
        hint = "the hook makes it at its first event, or " if url == home_store() else ""
        raise ValueError(f"there is no store at {path}; {hint}name one with --store")
    return store


def _listing(store: Store) -> list[Record]:
    tally = Tally(store)
    tally.catch_up()
    if tally.unreadable:
        raise ValueError(tally.unreadable[0])
    latest_first = sorted(tally.sessions.items(), key=lambda pair: pair[1].time, reverse=True)
    return [summary.to_dict(name) for name, summary in latest_first]


def _trail(store: Store, session_id: str) -> list[Record]:
    if not (lines := store.records(session_id)):
        raise ValueError(f"the store has no record of the session {session_id!r}")
    return list(map(parse_record, lines))


def _sessions_table(rows: list[Record]) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading in ("Session", "Last used (UTC)", "Records", "Stops", "Gravest verdict"):
        table.add_column(heading, overflow="fold")
    for row in rows:
        gravest, stops = row["gravest"], row["counts"]["PAUSE"] + row["counts"]["BLOCK"]
        said = f"{gravest['tool_call']['name']}: {outcome(gravest)}" if gravest else "none"
        cells = (row["session_id"], _when(row["latest"]), row["records"], stops, said)
        table.add_row(*map(printable, cells))
    return table


def _described(record: Record) -> Iterator[RenderableType]:
    """A line for what happened, and under it the reason, which is too long for a column."""
    if record["event"] == "reset":
        yield Text(f"{_when(record)} UTC  reset")
        return
    said = outcome(record) + (f" by {record['by']}" if record.get("by") else "")
    call = f"step {record['step']}  {record['tool_call']['name']}"
    yield Text(printable(f"{_when(record)} UTC  {call}: {said}"))
    is_verdict = record["event"] == "verdict"
    if reason := record["reason"] if is_verdict else record.get("message") or record["error"]:
        yield Padding(Text(printable(reason), overflow="fold"), (0, 0, 0, 4), expand=False)


def _when(record: Record) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(record["timestamp"]))
