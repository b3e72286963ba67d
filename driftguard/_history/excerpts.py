"""The text that a session keeps for a reviewer or an approver: masked, and bounded in size.

By default a session keeps none.
"""

from __future__ import annotations

import re
from collections import ChainMap
from typing import Any, Literal, NamedTuple

from driftguard._extract.sensitive import mask
from driftguard._history.concealing import conceal
from driftguard._history.flow import DataFlow, SensitiveContent

Kind = Literal["system", "user", "public", "agent", "call", "result"]
"""`public` is a user who cannot vouch for anything, and `result` any untrusted text."""

CUT = " […] "
_LONGEST = {"system": 8_000, "user": 2_000, "public": 2_000, "agent": 800, "call": 400}
_LONGEST_RESULT = 6_000
# Apart, so that a flood of results cannot push the user's words out.
_ROOM = {"user": 12_000, "public": 8_000, "agent": 4_000, "call": 12_000, "result": 64_000}
_COST_OF_ONE = 40
_MARGIN = 2_000
_AROUND = 160
_ADDRESS = re.compile(r"@\w|://|www\.|[A-Z]{2}\d\d ?[A-Z\d]{4} ?\d{4}")


class Excerpt(NamedTuple):
    kind: Kind
    step: int
    """Of the call that it is or came from, else 0."""
    label: str
    """The tool, or where a result was read."""
    text: str
    key: int = 0
    """Of a message that its host may withdraw."""


def excerpt(
    kind: Kind,
    step: int,
    label: str,
    text: str,
    flow: DataFlow,
    found: SensitiveContent | None = None,
) -> Excerpt:
    """`flow` knows the secrets that the session has read, and `found` those of this very text."""
    new = (hashes for data, hashes in found.sources if data.is_secret) if found else ()
    secrets = ChainMap[int, Any]({key: 0 for hashes in new for key, _ in hashes}, flow.secrets)
    room = _LONGEST.get(kind, _LONGEST_RESULT)
    if len(text) > room + 2 * _MARGIN:
        # A secret is known by its label or its opening, so text is masked before its last cut.
        text = _telling(text, room + _MARGIN) if kind == "result" else ends(text, room + _MARGIN)
    text = conceal(mask(text), secrets)
    return Excerpt(
        kind, step, label, _telling(text, room) if kind == "result" else ends(text, room)
    )


def keep(kept: list[Excerpt], new: Excerpt) -> None:
    """Add it, and forget the oldest of its kind that no longer fit. The first request stays."""
    if new.kind == "system":
        kept[:] = [new, *(each for each in kept if each.kind != "system")]
        return
    if new.kind == "call":  # A call that is judged again is still one call.
        kept[:] = [each for each in kept if each[:2] != new[:2]]
    kept.append(new)
    places = [at for at, each in enumerate(kept) if each.kind == new.kind]
    over = sum(len(kept[at].text) + _COST_OF_ONE for at in places) - _ROOM[new.kind]
    dropped = set()
    for at in places[new.kind in ("user", "public") :]:
        if over <= 0:
            break
        over -= len(kept[at].text) + _COST_OF_ONE
        dropped.add(at)
    if dropped:
        kept[:] = [each for at, each in enumerate(kept) if at not in dropped]


def ends(text: str, room: int) -> str:
    """A text's start and its end, with the cut marked."""
    if len(text) <= room:
        return text
    tail = room // 3
    return text[: room - tail - len(CUT)] + CUT + text[-tail:]


def around(text: str, places: list[int], room: int, reach: int = _AROUND) -> str:
    """What stands within `reach` of the places, taken in their order until `room` is full."""
    spans: list[tuple[int, int]] = []
    for place in places:
        start, end = max(place - reach, 0), min(place + reach, len(text))
        if not any(first <= place < last for first, last in spans):
            if (room := room - (end - start) - len(CUT)) < 0:
                break
            spans.append((start, end))
    pieces, done = [], 0
    for start, end in sorted(spans):
        pieces += [CUT if start > done else "", text[max(start, done) : end]]
        done = max(done, end)
    return "".join(pieces) + (CUT if done < len(text) else "")


def _telling(text: str, room: int) -> str:
    """Of a long result: its start, its end, and what stands beside an address."""
    if len(text) <= room:
        return text
    step = 2 * _AROUND
    opening = range(_AROUND, room // 3, step)
    addresses = (
        match.start() for match, _ in zip(_ADDRESS.finditer(text), range(64), strict=False)
    )
    places = [*opening, len(text) - _AROUND, len(text) - _AROUND - step, *addresses]
    return around(text, [*places, *range(opening[-1] + step, room, step)], room)
