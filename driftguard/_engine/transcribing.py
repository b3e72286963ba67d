"""Turns a host's history into events: what came from outside the agent, and what from inside."""

from __future__ import annotations

from collections.abc import Iterable

from driftguard._engine.listening import hear_user
from driftguard._engine.messages import both_ends, read_message
from driftguard._engine.settings import Settings
from driftguard._extract.addresses import find_addresses
from driftguard._extract.language.messages import HashedMessage
from driftguard._extract.language.quotations import split_quotes
from driftguard._extract.text import fold
from driftguard._history.echoes import echoes, pieces
from driftguard._history.events import (
    Event,
    Fault,
    InsideHeard,
    OutsideHeard,
    TextKept,
    UserHeard,
    WordingSeen,
)
from driftguard._history.state import Plan, SessionState
from driftguard._history.transcript import Mark

_LONGEST_NAME = 7
"""In words."""
_LONGEST_UNSPACED_NAME = 30
"""In characters."""


def hear_outside(
    text: str, own: str, key: int, mark: Mark, trusted: bool, settings: Settings
) -> Plan:
    """A message of a host's history, of which `own` has the user's authority."""
    as_user = hear_user(own, None, trusted, settings) if own else None
    said = wording([own])
    # The user may forbid something in the very words that were shown.
    bans = read_as_request(text, settings, []).bans if own and own != text else None

    def placed(event: Event) -> Event:
        if isinstance(event, TextKept):
            return TextKept(event.excerpt._replace(key=key))
        if not isinstance(event, UserHeard):
            return event
        message = event.message if bans is None else event.message._replace(bans=bans)
        return OutsideHeard(key, mark, message, trusted, said)

    def plan(state: SessionState) -> list[Event]:
        if any(entry.key == key for entry in reversed(state.transcript.messages)):
            return []
        if as_user is None:
            return [OutsideHeard(key, mark, None, trusted, ())]
        return list(map(placed, as_user(state)))

    return plan


def hear_inside(text: str, key: int, call_id: str | None, settings: Settings) -> Plan:
    """Only the bans of text that is not the user's. They end with the call `call_id`, if any."""
    faults: list[str] = []
    message = read_as_request(text, settings, faults)

    def plan(state: SessionState) -> list[Event]:
        call = state.by_id.get(call_id, 0) if call_id else 0
        heard = InsideHeard(key, message.bans, message.affirmations, call)
        return [] if key in state.heard else [*map(Fault, faults), heard]

    return plan


def hear_wording(texts: Iterable[str], ends_turn: bool = False) -> Plan:
    """An agent's words, to be known if they come back."""
    said = wording(texts)

    def plan(state: SessionState) -> list[Event]:
        known = state.transcript
        new = [piece for piece in said if piece not in known.inner and piece not in known.own]
        is_news = new or (ends_turn and not known.is_answered)
        return [WordingSeen(new, ends_turn)] if is_news else []

    return plan


def wording(texts: Iterable[str]) -> list[int]:
    return pieces(fold(both_ends(text)) for text in texts)


def split_echoes(text: str, state: SessionState, settings: Settings) -> tuple[str, str]:
    """A message without what it repeats of results and of agents' words, and that.

    People name things by the words that they were shown, so a short stretch stays theirs unless it
    asks for something or says where to.
    """
    if not state.transcript.inner:
        return text, ""
    folded = fold(both_ends(text))
    own, repeated, position = [], [], 0
    for start, end, count in echoes(folded, state.transcript.inner):
        stretch = folded[start:end]
        if (
            (count > _LONGEST_NAME and len(stretch) > _LONGEST_UNSPACED_NAME)
            or find_addresses(stretch)
            or read_message(stretch, "user", settings, []).ordered
        ):
            own.append(folded[position:start])
            repeated.append(stretch)
            position = end
    if not repeated:
        return text, ""
    rest = "\n".join((*own, folded[position:]))
    return rest if any(map(str.isalnum, rest)) else "", "\n".join(repeated)


def read_as_request(text: str, settings: Settings, faults: list[str]) -> HashedMessage:
    """What a text would ask for and rule out, were it the user's."""
    return read_message(split_quotes(fold(both_ends(text)))[0], "user", settings, faults)
