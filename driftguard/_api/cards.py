"""What an approver is shown of a stopped call: masked, bounded, and with each cut marked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from driftguard._extract.addresses import find_addresses
from driftguard._extract.sensitive import mask
from driftguard._extract.sensitive.masking import Secrets, secret_spans
from driftguard._extract.structure.leaves import Leaf
from driftguard._extract.text import fold
from driftguard._history.excerpts import Excerpt
from driftguard._terminal import printable
from driftguard_core import Destination, Facts

_SHORT = 300
"""A value up to this long may be an amount or an id, and comes before any text."""
_LONGEST_TEXT = 8_000
_ROOM_FOR_TEXT = 48_000
_ROOM_FOR_THE_REST = 400_000
_COST_OF_ONE = 40
_REQUESTS = 3


def describe_call(
    arguments: tuple[list[Leaf], bool], facts: Facts, conceal: Callable[[str], str]
) -> dict[str, Any]:
    """A card's arguments, destinations and amount. `conceal` cuts out the secrets read so far."""
    found, is_whole = arguments
    names = [leaf.name for leaf in found]
    labelled = [f"{leaf.name}: {leaf.text}" for leaf in found]
    values = {text[start:end] for text in labelled for start, end in secret_spans(text)}
    secrets = Secrets(values | {value.lower() for value in values})  # Addresses are in lower case.

    def safe(text: str) -> str:
        pieces, done = [], 0
        for start, end in sorted(secrets.spans(text)):
            pieces += [text[done:start], "…"] if start >= done else []
            done = max(done, end)
        return conceal(mask("".join(pieces) + text[done:]))

    def address_of(place: Destination) -> str:
        """The domain is never masked, or labelling it a password would hide where a call goes."""
        host = place.address.partition("/")[0]
        if not place.domain or (at := host.rfind(place.domain)) < 0:
            return safe(place.address)
        return safe(host[:at]) + place.domain + safe(place.address[at + len(place.domain) :])

    texts = [safe(leaf.text) for leaf in found]
    rooms = _rooms(texts)
    shown, hidden = [], []
    for name, text, room in zip(names, texts, rooms, strict=True):
        if (cut := len(text) - room) > 0:
            hidden.append(text)
            if not room:
                continue
            text = (
                f"{text[: room // 2]} [… {cut:,} characters not shown …] {text[room // 2 + cut :]}"
            )
        shown.append({"name": printable(safe(name)), "value": legible(text), "cut": max(cut, 0)})
    places = {place.address: place for place in facts.destinations}
    unseen = {a.text: None for text in hidden for a in find_addresses(fold(text))}
    return {
        "arguments": shown,
        "arguments_left_out": len(found) - len(shown),
        "is_whole": is_whole and not hidden,
        "destinations": [
            {"address": printable(address_of(place)), "origin": place.origin.name.lower()}
            for place in places.values()
        ],
        "addresses_in_cut_text": [printable(each) for each in unseen if each not in places],
        "amount": facts.amount.value if facts.amount and facts.amount.value < 1e300 else None,
    }


def requests(excerpts: Sequence[Excerpt]) -> list[str]:
    """The user's first message, and their latest."""
    said = [legible(each.text) for each in excerpts if each.kind in ("user", "public")]
    return said[:1] + said[1:][-_REQUESTS:]


def legible(text: str) -> str:
    """With invisible and direction-changing characters spelled out. Lines and tabs stay."""
    lines = text.replace("\r\n", "\n").split("\n")
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)


def _rooms(texts: list[str]) -> list[int]:
    """How much of each is shown. A value that could be an address is whole, or left out."""
    rooms, for_text, for_the_rest = [0] * len(texts), _ROOM_FOR_TEXT, _ROOM_FOR_THE_REST
    for at in sorted(range(len(texts)), key=lambda at: len(texts[at])):
        size = len(texts[at])
        is_an_address = " " not in texts[at] and ("@" in texts[at] or "://" in texts[at])
        if (size <= _SHORT or is_an_address) and size + _COST_OF_ONE <= for_the_rest:
            rooms[at] = size
            for_the_rest -= size + _COST_OF_ONE
        elif size > _SHORT and for_text > _SHORT:
            rooms[at] = min(size, _LONGEST_TEXT, for_text)
            for_text -= rooms[at]
    return rooms
