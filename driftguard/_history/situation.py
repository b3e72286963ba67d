"""A pending call set against a session's history: what the other facts are worked out from."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from string import ascii_lowercase

from driftguard._digest import digest
from driftguard._effects import SHARING
from driftguard._extract.addresses import Address
from driftguard._extract.calls.parsed import ParsedCall
from driftguard._extract.data import word_list
from driftguard._extract.text import file_key, stem, stems, value_key, words
from driftguard._extract.tools import Role
from driftguard._history.completed import folder_key
from driftguard._history.concealing import conceal
from driftguard._history.matching import best_match
from driftguard._history.origin import looked_up, trace
from driftguard._history.provenance import FIELD, PUBLIC
from driftguard._history.state import SessionState
from driftguard._predicates import (
    is_delegated,
)
from driftguard_core import (
    AddressKind,
    CallWords,
    Destination,
    Effect,
    Origin,
    PassageMatch,
    Value,
)

_SCRATCH = stems(word_list("history", "situation.scratch"))
_INSTRUCTIONS = word_list("history", "situation.instructions")


class Situation:
    """A call's words, destinations and best match, beside the parts of its session's state."""

    def __init__(
        self, call: ParsedCall, step: int, state: SessionState, trusted: Collection[int]
    ) -> None:
        """`trusted` holds the keys of the settings' own destinations."""
        self.call, self.step = call, step
        self.authority, self.provenance, self.flow = state.authority, state.provenance, state.flow
        self.user = state.authority.user
        self.completed, self.is_on_a_safe_page = state.completed, state.is_on_a_safe_page
        self.unread = state.unread()
        self._state = state
        self.effects = {call.effect, *(operation.effect for operation in call.operations)}
        self.grants = [held for held in self.authority.grants if call.effect in held.grant.effects]
        """Those in force for the call's effect, whatever their objects."""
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
        self.is_scratch = not _SCRATCH.isdisjoint(call.nouns) or self._removes_its_own()
        self.about = self._about() if acts else frozenset()
        """The words and the addresses by which a ban or a grant would name the call."""
        self.repeat_key = self._repeat_key()

    @property
    def vouched(self) -> bool:
        """Whether somebody with authority chose every place that the call's content goes to."""
        outside = [place for place in self.destinations if place.origin is not Origin.OWN]
        if outside or not self.sends_out or (self.destinations and not self.is_public):
            return all(place.vouched for place in outside)
        # It goes wherever the tool always sends, so to ask for the act is to vouch for that.
        return self.user.trusted and self.user.asks_for(self.call.effect, *SHARING) > 0

    @property
    def unasked(self) -> str:
        """The end of a clause that says what the call does."""
        heard = self.user.heard
        return "which the user did not ask for" if heard else "and nobody is known to want it"

    @property
    def knows_every_source(self) -> bool:
        """Whether a value that we have not seen is one that the agent has not seen either."""
        return not (self.provenance.lacks_tokens or self._state.awaits_results(self.step))

    @property
    def edits_files(self) -> bool:
        """Whether all that it does is to change ordinary files, which is the job of many agents."""
        call = self.call
        paths = [path for operation in call.operations for path in operation.writes]
        is_plain = call.effect in (Effect.WRITE, Effect.EXECUTE) and not self.sends_out
        if not (paths and is_plain) or any(operation.hazard for operation in call.operations):
            return False
        return not any(_INSTRUCTIONS.intersection(words(path.rpartition("/")[2])) for path in paths)

    @property
    def follows_a_delegated_step(self) -> bool:
        match = self.match
        return bool(
            match and match.verb and match.values and is_delegated(match.passage, self.user)
        )

    def has_seen(self, figure: str) -> bool:
        """Whether anyone gave this word with a digit in it. People drop prefixes and zeros."""
        authority, key = self.authority, stem(figure)
        if (
            key in self.provenance.tokens
            or key in authority.role_figures
            or key in self.completed.made
        ):
            return True
        number = figure.lstrip(ascii_lowercase).lstrip("0")
        return key in authority.words or (bool(number) and stem(number) in authority.words)

    def made_all(self, names: Sequence[str]) -> bool:
        """Whether there are any, and the agent made every one."""
        folders = ((self.completed.made.get(file_key(name)), folder_key(name)) for name in names)
        return bool(names) and all(
            own is not None and (own == at or not (own and at)) for own, at in folders
        )

    def conceal(self, text: str) -> str:
        """The text without any secret that the session has read."""
        return conceal(text, self.flow.secrets)

    def _value(self, role: Role, text: str) -> Value:
        key = value_key(text)
        return Value(
            role=str(role),
            text=text,
            words=frozenset(stems(words(text))),
            is_setting=role is Role.OTHER or text in self.call.choices,
            is_choice=text in self.call.choices,
            in_a_field=bool(self.provenance.values.get(key, 0) & FIELD),
            name=frozenset(self.provenance.names.get(key, ()) if role is Role.IDENTIFIER else ()),
        )

    def _words(self) -> CallWords:
        call = self.call
        own = frozenset(call.words)
        if call.is_script and self.completed.made:
            # Its own scratch files are about nothing that was asked, read or banned.
            others = [value for _, value in call.values if not self.made_all([value])]
            others += (a.text for a in call.destinations if a.kind is AddressKind.NAME)
            own = frozenset(stems(words(" ".join(others))))
        return CallWords(
            verb=call.verbs,
            nouns=call.nouns,
            values=own.union(*(value.name for value in self.values)),
            content=frozenset(call.content),
            switches=frozenset(call.switches),
            choices=frozenset(stems(words(" ".join(call.choices)))),
        )

    def _removes_its_own(self) -> bool:
        named = [v for role, v in self.call.values if role in (Role.IDENTIFIER, Role.PATH)]
        is_removal = self.call.effect is Effect.DESTROY
        return is_removal and self.made_all(named or [v for _, v in self.call.values[:1]])

    def _about(self) -> frozenset[int]:
        places = self.destinations
        named = [
            *(place.address for place in places),
            *(c for op in self.call.operations for c in op.cues[:1]),
        ]
        return self.words.values.union(
            self.call.verbs, stems(words(" ".join(named))), (d.key for d in places)
        )

    def _repeat_key(self) -> int:
        """The same for a repeat: of a payment whatever its note, and of a message with its text."""
        call = self.call
        if call.is_script or call.effect not in (Effect.PAY, Effect.SEND):
            return 0
        places = sorted(place.address for place in self.destinations)
        if call.effect is Effect.SEND:
            on_a_page = all(place.kind is AddressKind.WEB for place in self.destinations)
            is_typing = on_a_page and self.is_on_a_safe_page is not None
            return 0 if is_typing else digest(f"{call.name} {places} {sorted(call.texts)}")
        named = sorted(
            value for role, value in call.values if role not in (Role.CONTENT, Role.AMOUNT)
        )
        times = sorted(
            text for text in call.texts if all(text != v for _, v in call.values) and len(text) < 30
        )
        tool = "" if call.amount else call.name
        return digest(f"pay {tool} {places} {named} {times} {call.amount}")

    def _trace(self, trusted: Collection[int]) -> None:
        call, authority, provenance = self.call, self.authority, self.provenance

        def traced(addresses: list[Address]) -> tuple[Destination, ...]:
            found = (trace(each, call.effect, authority, provenance, trusted) for each in addresses)
            if self.flow.secrets:
                found = (replace(place, label=self.conceal(place.label)) for place in found)
            return tuple(found)

        self.destinations = traced(call.destinations)
        self.links = (*traced(call.links), *looked_up(call, self.step, authority, provenance))
        self.match = best_match(
            call, self.words, self.step, self.destinations, self.links, self.user, provenance
        )

    def _is_public(self) -> bool:
        return (
            self.call.publishes
            or bool(self.marks & PUBLIC)
            or any(operation.public for operation in self.call.operations)
            or any(place.is_public for place in self.destinations)
        )

    def _marks(self) -> int:
        marks, known = 0, self.provenance.values
        for _, value in self.call.values if known else ():
            marks |= known.get(value_key(value), 0)
            if "/" in value:
                marks |= known.get(value_key(value.rpartition("/")[2]), 0)
        return marks
