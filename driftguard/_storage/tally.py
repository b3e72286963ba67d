"""Sums an audit trail up: each session's gravest verdict, and totals by tool, rule and reason."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from driftguard._storage.audit import DAMAGED, Record, outcome, parse_record
from driftguard._storage.base import Store

ACTIONS = ("LOG_ONLY", "WARN", "PAUSE", "BLOCK")
COUNTS = ("calls", *ACTIONS, "shadow", "approved", "refused", "expired")
"""`shadow` counts the stops that were only recorded."""
_HOUR = 3_600
_MOST_NAMES = 1_000
"""In one hour and group. Agents choose the tools' names, so there must be an end to them."""
_OTHERS = "(others)"
_RULE = re.compile(r'[^."]{0,80} under the rule "([^"]{1,200})"')
_QUOTED = re.compile(r'"[^"]{0,300}"|(?<!\w)\'[^\']{0,300}\'|`[^`]{0,300}`|\([^()]{0,300}\)')
_PLAIN_WORD = re.compile(r"[a-z][a-z'-]*+[,:;]?")


@dataclass(slots=True)
class SessionSummary:
    records: int = 0
    time: float = 0.0
    latest: str = ""
    gravest: str | None = None
    """The first verdict with the strictest action. Both are kept as lines, to take less room."""
    gravity: int = -1
    counts: Counter[str] = field(default_factory=Counter)

    def to_dict(self, session_id: str) -> Record:
        return {
            "session_id": session_id,
            "records": self.records,
            "counts": {name: self.counts[name] for name in COUNTS},
            "gravest": self.gravest and json.loads(self.gravest),
            "latest": json.loads(self.latest),
        }


class Tally:
    """A store's running totals. It reads each record once. Use it from one thread at a time."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._read: dict[str, int] = {}
        self.sessions: defaultdict[str, SessionSummary] = defaultdict(SessionSummary)
        self.counts: Counter[str] = Counter()
        self.unreadable: list[str] = []
        """Why each record that was left out could not be read."""
        self._hours: dict[int, dict[str, dict[str, Counter[str]]]] = {}

    def catch_up(self) -> None:
        for session_id, line in self._store.records_after(self._read):
            try:
                self._add(session_id, line, parse_record(line))
            except ValueError as error:
                self.unreadable.append(str(error))
            except (LookupError, TypeError):
                self.unreadable.append(DAMAGED)

    def totals(self, since: float = 0) -> dict[str, Any]:
        """From the start of the hour that holds `since`. In each group, the most stopped first."""
        sums: dict[str, defaultdict[str, Counter[str]]] = {
            group: defaultdict(Counter) for group in ("all", "tools", "rules", "reasons")
        }
        for hour, groups in self._hours.items():
            for group, rows in groups.items() if hour >= since // _HOUR else ():
                for name, counts in rows.items():
                    sums[group][name].update(counts)
        every = sums.pop("all")[""]
        return {
            "all": {name: every[name] for name in COUNTS},
            "sessions": sum(s.time >= since // _HOUR * _HOUR for s in self.sessions.values()),
            **{group: _ranked(rows) for group, rows in sums.items()},
        }

    def _add(self, session_id: str, line: str, record: Record) -> None:
        counted, when = _counted(record), float(record["timestamp"])
        names = _names(record) if counted else []
        summary = self.sessions[session_id]
        summary.records, summary.time, summary.latest = summary.records + 1, when, line
        summary.counts.update(counted)
        self.counts.update(counted)
        if "calls" in counted and (gravity := ACTIONS.index(record["action"])) > summary.gravity:
            summary.gravity, summary.gravest = gravity, line
        for group, name in names:
            rows = self._hours.setdefault(int(when // _HOUR), {}).setdefault(group, {})
            if name not in rows:
                name = name if len(rows) < _MOST_NAMES else _OTHERS
                rows.setdefault(name, Counter())
            rows[name].update(counted)


def _counted(record: Record) -> tuple[str, ...]:
    """Which of `COUNTS` a record adds to."""
    if record["event"] == "approval":
        # With an error and no name, it is a second claim or an outage, and nobody's answer.
        is_an_answer = record["approved"] or "expired" in record or not record["error"]
        return (outcome(record),) if is_an_answer else ()
    if record["event"] != "verdict":
        return ()
    is_shadow = record["shadow"] and ACTIONS.index(record["action"]) >= ACTIONS.index("PAUSE")
    return ("calls", record["action"], *["shadow"] * is_shadow)


def _names(record: Record) -> list[tuple[str, str]]:
    """The rows that a record counts in."""
    rules = {*record.get("rules", ())}
    if built_in := _RULE.match(record["reason"]):
        rules.add(built_in[1])
    names = [("all", ""), ("tools", record["tool_call"]["name"]), *(("rules", r) for r in rules)]
    if record["action"] != "LOG_ONLY":
        grounds = [each["text"] for each in record["evidence"]] or [record["error"]]
        names.append(
            ("reasons", _in_general(grounds[0] or record["reason"].split(". ")[0].lower()))
        )
    return names


def _in_general(ground: str) -> str:
    """A reason without its names, addresses and numbers, so that like reasons add up."""
    words = (w if _PLAIN_WORD.fullmatch(w) else "…" for w in _QUOTED.sub("…", ground).split())
    return re.sub("…(?: …)+", "…", " ".join(words))[:200]


def _ranked(rows: dict[str, Counter[str]]) -> list[Record]:
    def order(name: str) -> tuple[int, int, str]:
        return -rows[name]["PAUSE"] - rows[name]["BLOCK"], -rows[name]["calls"], name

    return [{"name": n, **{c: rows[n][c] for c in COUNTS}} for n in sorted(rows, key=order)]
