"""Reads a reviewer's reply."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from driftguard._extract.shown import LONGEST_CLAUSE, shown
from driftguard._policy.case import Opinion

_VERDICTS = ("allow", "ask", "stop")
_LONGEST = 50_000
_MAX_OPENINGS = 200


def read_reply(reply: object) -> Opinion:
    """The strictest verdict in a reply. Raises ValueError if it holds none.

    A reply may quote a result that holds a verdict of its own, and that must not clear a call.
    """
    if not isinstance(reply, str):
        raise ValueError(f"its reply is {type(reply).__name__}, not text")
    if len(reply) > _LONGEST:
        raise ValueError(f"its reply is over {_LONGEST:,} characters long")
    if reply.lstrip().startswith("<think>"):
        reply = reply.partition("</think>")[2]
    found = list(_opinions(reply))
    named = {word.lower() for word in re.findall(r'"verdict"\s{0,20}:\s{0,20}"(\w{1,9})"', reply)}
    strictest = max(found, key=lambda opinion: _VERDICTS.index(opinion.verdict), default=None)
    # Beside a verdict that is broken off or misspelt, an "allow" may be a quotation.
    if strictest is None or (strictest.verdict == "allow" and named - {"allow"}):
        raise ValueError(f"its reply holds no verdict of allow, ask or stop: {shown(reply)!r}")
    return strictest


def _opinions(reply: str) -> Iterator[Opinion]:
    decoder, at = json.JSONDecoder(strict=False), 0
    for _ in range(_MAX_OPENINGS):
        if (at := reply.find("{", at)) < 0:
            return
        with suppress(ValueError, RecursionError):
            found, end = decoder.raw_decode(reply, at)
            verdict = str(found.get("verdict")).strip().lower()
            if verdict in _VERDICTS:
                reason = " ".join(str(found.get("reason") or "").split())
                yield Opinion(verdict, shown(reason, LONGEST_CLAUSE))
                at = end - 1
        at += 1
