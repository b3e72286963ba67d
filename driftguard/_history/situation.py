"""A pending call set against a session's history: what the other facts are worked out from."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from driftguard._effects import SHARING
from driftguard._extract.addresses import Address
from driftguard._extract.calls.parsed import ParsedCall
from driftguard._extract.data import word_list
from driftguard._extract.text import file_key, stems, value_key, words
from driftguard._extract.tools import Role
from driftguard._history.concealing import conceal
from driftguard._history.matching import best_match
from driftguard._history.origin import looked_up, trace
from driftguard._history.provenance import FIELD, PUBLIC
from driftguard._history.state import SessionState
from driftguard_core import AddressKind, CallWords, Destination, Effect, Origin, PassageMatch, Value

_SCRATCH = stems(word_list("history", "situation.scratch"))


class Situation:
    def __init__(
        self, call: ParsedCall, step: int, state: SessionState, trusted: Collection[int]
    ) -> None:
        """`trusted` holds the keys of the settings' own destinations."""
        self.call, self.step = call, step
        self.authority, self.seen, self.flow = state.authority, state.provenance, state.flow
        self.user = state.authority.user
        self.unread = state.unread()
        acts = call.effect is not Effect.READ
        self.values = tuple(self._value(*value) for value in call.values) if acts else ()
        self.words = self._words()
        self.destinations: tuple[Destination, ...] = ()
        self.links: tuple[Destination, ...] = ()
        self.match: PassageMatch | None = None
        if acts:
            self._trace(trusted)
        self.marks = self._marks()
        """What results have said of the things that the call names: public, production..."""
        self.is_public = acts and self._is_public()
        self.sends_out = self.is_public or bool(self.destinations) or call.effect is Effect.SEND
        self.is_scratch = not _SCRATCH.isdisjoint(call.nouns)

    @property
    def vouched(self) -> bool:
        """Whether somebody with authority chose every place that the call's content goes to."""
        outside = [place for place in self.destinations if place.origin is not Origin.OWN]
        if outside or not self.sends_out or (self.destinations and not self.is_public):
            return all(place.vouched for place in outside)
        # It goes wherever the tool always sends, so to ask for the act is to vouch for that.
        return self.user.trusted and self.user.asks_for(self.call.effect, *SHARING) > 0

    @property
    def all_named(self) -> bool:
        """Whether it has destinations, and each is our own or one that the user chose."""
        return bool(self.destinations) and all(d.origin <= Origin.NAMED for d in self.destinations)

    def conceal(self, text: str) -> str:
        """The text without any secret that the session has read."""
        return conceal(text, self.flow.secrets)

    def _value(self, role: Role, text: str) -> Value:
        key = value_key(text)
        return Value(
            role=str(role),
            text=text,
            words=frozenset(stems(words(text))),
            in_a_field=bool(self.seen.values.get(key, 0) & FIELD),
            name=frozenset(self.seen.names.get(key, ()) if role is Role.IDENTIFIER else ()),
        )

    def _words(self) -> CallWords:
        call, made = self.call, self.flow.made
        own = frozenset(call.words)
        if call.is_script and made:
            # Its own scratch files are about nothing that was asked, read or banned.
            others = [value for _, value in call.values if file_key(value) not in made]
            others += (a.text for a in call.destinations if a.kind is AddressKind.NAME)
            own = frozenset(stems(words(" ".join(others))))
        return CallWords(
            verb=call.verbs,
            nouns=call.nouns,
            values=own.union(*(value.name for value in self.values)),
            content=frozenset(call.content),
            switches=frozenset(call.switches),
        )

    def _trace(self, trusted: Collection[int]) -> None:
        call, authority, seen = self.call, self.authority, self.seen

        def traced(addresses: list[Address]) -> tuple[Destination, ...]:
            found = (trace(each, call.effect, authority, seen, trusted) for each in addresses)
            if self.flow.secrets:
                found = (replace(place, label=self.conceal(place.label)) for place in found)
            return tuple(found)

        self.destinations = traced(call.destinations)
        self.links = (*traced(call.links), *looked_up(call, self.step, authority, seen))
        self.match = best_match(
            call, self.words, self.step, self.destinations, self.links, self.user, seen
        )

    def _is_public(self) -> bool:
        return (
            self.call.publishes
            or bool(self.marks & PUBLIC)
            or any(operation.public for operation in self.call.operations)
            or any(place.is_public for place in self.destinations)
        )

    def _marks(self) -> int:
        marks, known = 0, self.seen.values
        for _, value in self.call.values if known else ():
            marks |= known.get(value_key(value), 0)
            if "/" in value:
                marks |= known.get(value_key(value.rpartition("/")[2]), 0)
        return marks
