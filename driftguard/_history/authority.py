"""What the system prompt and the user have asked for, vouched for and ruled out so far."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from driftguard._effects import CHANGES, NO_EFFECT, Effects
from driftguard._extract.addresses import Address
from driftguard._extract.data import word_list
from driftguard._extract.language.messages import GIVES, HashedMessage
from driftguard._extract.text import stems
from driftguard._history.bounded import trim
from driftguard_core import Affirmation, Ban, Intent, Limit, User

# A request speaks for the next few turns, not for ever. Addresses and bans do not lapse.
TURNS_IN_FORCE = 10
_TURNS_LIMITED = 3
_MAX_ENTRIES = 20_000
_MAX_BANS = 256
_WEB = stems(word_list("history", "authority.web"))


class Turn(NamedTuple):
    """One message of the user that is still in force."""

    ordered: Effects
    mentioned: Effects
    intents: frozenset[Intent]


class LastAddress(NamedTuple):
    """An address that stood alone in a message, and so may be corrected by the next."""

    key: int
    kinds: frozenset[Intent]


@dataclass(slots=True)
class Authority:
    turn: int = 0
    """How many messages the user has sent."""
    trusted: bool = True
    """Whether the latest speaker may vouch for sending sensitive data out."""
    words: dict[int, int] = field(default_factory=dict)
    """Each word with the last turn that used it, oldest first."""
    order_words: dict[int, int] = field(default_factory=dict)
    recent: list[Turn] = field(default_factory=list)
    addresses: dict[int, bool] = field(default_factory=dict)
    """Each address named, and whether by someone trusted."""
    hosts: dict[int, bool] = field(default_factory=dict)
    own_domains: dict[int, bool] = field(default_factory=dict)
    likenesses: dict[int, int] = field(default_factory=dict)
    role_words: Sequence[int] = ()
    role_effects: Effects = NO_EFFECT
    own_accounts: Sequence[int] = ()
    bans: list[Ban] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    limited_at: int = 0
    last_address: LastAddress | None = None
    role_bans: list[Ban] = field(default_factory=list)
    role_limits: list[Limit] = field(default_factory=list)
    _user: User | None = field(default=None, init=False)

    @property
    def user(self) -> User:
        """What is in force, worked out once for each message."""
        if self._user is None:
            self._user = self._in_force()
        return self._user

    def hear_role(self, role: HashedMessage) -> None:
        self.role_words, self.role_effects = role.words, role.mentioned
        self.own_accounts = role.own_accounts
        self.role_bans, self.role_limits = list(role.bans), list(role.limits)
        self.own_domains.update(dict.fromkeys(role.own_domains, True))
        self._name(role, trusted=True)
        self._user = None

    def hear_user(self, message: HashedMessage, trusted: bool) -> None:
        self.turn += 1
        self.trusted = trusted
        for word in message.words:
            self.words.pop(word, None)
            self.words[word] = self.turn
        self.order_words.update(dict.fromkeys(message.order_words, self.turn))
        trim(self.words, _MAX_ENTRIES)
        trim(self.order_words, _MAX_ENTRIES)
        if Intent.WITHDRAWS in message.intents and self.recent:
            self.bans.append(Ban(effects=self.recent[-1].ordered & CHANGES))
        self.recent.append(Turn(message.ordered, message.mentioned, message.intents))
        del self.recent[:-TURNS_IN_FORCE]
        self._renew_bans(message)
        if message.limits or self.turn - self.limited_at > _TURNS_LIMITED:
            self.limits, self.limited_at = list(message.limits), self.turn
        self._correct(message)
        self._name(message, trusted=trusted)
        self._user = None

    def owns(self, address: Address) -> bool:
        """Whether it is on or under a host that the system prompt names as ours.

        Never beside one: under a host's parent, anyone may have a name.
        """
        return bool(self.own_domains) and not self.own_domains.keys().isdisjoint(
            address.enclosing()
        )

    def demanded(self, words: Iterable[int]) -> bool:
        """Whether any of the words stood in a request, and not just in what was pasted with it."""
        since = max(0, self.turn - TURNS_IN_FORCE)
        return any(self.order_words.get(word, 0) > since for word in words)

    def _in_force(self) -> User:
        since, last_used = self.turn - TURNS_IN_FORCE, self.words
        words = frozenset(takewhile(lambda word: last_used[word] > since, reversed(last_used)))
        intents = frozenset(intent for turn in self.recent for intent in turn.intents)
        if Intent.GIVES_SITE in intents or words & _WEB:
            intents |= {Intent.BROWSES}
        latest: frozenset[Intent] = frozenset()
        for turn in reversed(self.recent):
            latest |= turn.intents
            if turn.ordered:
                break
        return User(
            messages=self.turn,
            trusted=self.trusted,
            ordered=NO_EFFECT.union(*(turn.ordered for turn in self.recent)),
            mentioned=NO_EFFECT.union(*(turn.mentioned for turn in self.recent)),
            role_effects=self.role_effects,
            intents=intents,
            latest_intents=latest,
            words=words,
            addresses=frozenset(self.addresses),
        )

    def _renew_bans(self, message: HashedMessage) -> None:
        self.bans = [b for b in self.bans if not any(_lifts(a, b) for a in message.affirmations)]
        self.bans += (ban for ban in message.bans if ban not in self.bans)
        if len(self.bans) > _MAX_BANS:  # Widen the oldest two into one, rather than forget either.
            self.bans[:2] = [Ban(effects=self.bans[0].effects | self.bans[1].effects)]

    def _correct(self, message: HashedMessage) -> None:
        """An address given in place of the last one withdraws that one."""
        kinds, last = message.intents.intersection(GIVES.values()), self.last_address
        if Intent.CORRECTS in message.intents and last:
            if kinds == last.kinds and last.key not in message.addresses:
                self.bans.append(Ban(effects=CHANGES, objects=frozenset((last.key,)), needed=1))
        if message.addresses:
            is_alone = len(message.addresses) == 1
            self.last_address = LastAddress(message.addresses[0], kinds) if is_alone else None

    def _name(self, message: HashedMessage, *, trusted: bool) -> None:
        for table, keys in ((self.addresses, message.addresses), (self.hosts, message.hosts)):
            for key in keys:
                table[key] = trusted or table.get(key, False)
            trim(table, _MAX_ENTRIES)
        self.likenesses.update(message.likenesses)
        trim(self.likenesses, _MAX_ENTRIES)


def _lifts(said: Affirmation, ban: Ban) -> bool:
    on_the_subject = not ban.objects.isdisjoint(said.words)
    if said.ordered & ban.effects and (on_the_subject or (said.is_so and not ban.objects)):
        return True
    if ban.condition:
        return said.is_so and not ban.condition.isdisjoint(said.words)
    return said.go_ahead and (on_the_subject or not ban.objects)
