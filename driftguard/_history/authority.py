"""What the system prompt and the user have asked for, vouched for and ruled out so far."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import NamedTuple

from driftguard._effects import CHANGES, NO_EFFECT, Effects
from driftguard._extract.addresses import Address
from driftguard._extract.data import word_list
from driftguard._extract.language.messages import GIVES, HashedMessage
from driftguard._extract.text import stems
from driftguard._history.bounded import trim
from driftguard._history.replies import (
    Proposal,
    accepted_part,
    as_if_asked,
    as_if_mentioned,
    as_read,
)
from driftguard_core import Affirmation, Ban, Effect, Grant, Intent, Limit, User, Words

# A request speaks for the next few turns, not for ever. Addresses and bans do not lapse.
TURNS_IN_FORCE = 10
_TURNS_LIMITED = 3
_MAX_ENTRIES = 20_000
_MAX_BANS = 256
_MAX_GRANTS = 256
# Who made a ban: text from inside the agent, an untrusted user, a trusted one.
INSIDE, UNTRUSTED, TRUSTED = range(3)
_WEB = stems(word_list("history", "authority.web"))


class Turn(NamedTuple):
    """One message of the user that is still in force."""

    ordered: Effects
    mentioned: Effects
    intents: frozenset[Intent]


class HeldGrant(NamedTuple):
    """A grant that is in force, with the turn that gave it."""

    turn: int
    grant: Grant
    accepted: bool = False
    """The agent proposed it, and the user said yes."""


class LastAddress(NamedTuple):
    """An address that stood alone in a message, and so may be corrected by the next."""

    key: int
    kinds: frozenset[Intent]


class Gains(NamedTuple):
    """What one message added to the user's authority, so that it can be taken back."""

    turn: int
    trusted: bool
    words: Sequence[tuple[int, int]]
    """Those that were in force before it, each with its earlier turn."""
    order_words: Sequence[tuple[int, int]]
    addresses: Sequence[tuple[int, int]]
    """Those that it vouched for, each with whether an untrusted user had named it before."""
    hosts: Sequence[tuple[int, int]]
    figures: Sequence[int]
    lifted: Sequence[Ban]
    limits: Sequence[Limit]
    """Those that it replaced."""


@dataclass(slots=True)
class Authority:
    """Words and addresses are hashes. The `role_` fields come from the system prompt."""

    turn: int = 0
    """How many messages the user has sent."""
    trusted: bool = True
    """Whether the latest speaker may vouch for sending sensitive data out."""
    words: dict[int, int] = field(default_factory=dict)
    """Each word with the last turn that used it, oldest first."""
    order_words: dict[int, int] = field(default_factory=dict)
    """The same, of the sentences that asked for something."""
    recent: list[Turn] = field(default_factory=list)
    addresses: dict[int, bool] = field(default_factory=dict)
    """Each address named, and whether by someone trusted."""
    hosts: dict[int, bool] = field(default_factory=dict)
    own_domains: dict[int, bool] = field(default_factory=dict)
    likenesses: dict[int, int] = field(default_factory=dict)
    """For each way in which a named domain could be imitated, that domain."""
    role_words: Sequence[int] = ()
    role_effects: Effects = NO_EFFECT
    own_accounts: Sequence[int] = ()
    bans: list[Ban] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    limited_at: int = 0
    last_address: LastAddress | None = None
    role_bans: list[Ban] = field(default_factory=list)
    role_limits: list[Limit] = field(default_factory=list)
    grants: list[HeldGrant] = field(default_factory=list)
    """Those in force."""
    delegations: list[tuple[int, Words]] = field(default_factory=list)
    """The words that name each source that the user handed over to, with the turn."""
    proposal: Proposal = None
    """The agent's last words, if they await an answer."""
    declined: list[Grant] = field(default_factory=list)
    only_accepted: dict[int, bool] = field(default_factory=dict)
    """The words and addresses that the user agreed to, and never gave themselves."""
    figures: dict[int, bool] = field(default_factory=dict)
    """The user's words that have a digit in them."""
    earlier_limits: list[Limit] = field(default_factory=list)
    """Those that now hold only for what they were stated for."""
    role_intents: frozenset[Intent] = frozenset()
    role_figures: Sequence[int] = ()
    lesser_bans: dict[Ban, tuple[int, int]] = field(default_factory=dict)
    """The bans that no trusted user made: the maker, and the call with which it ends, or 0."""
    _user: User | None = field(default=None, init=False)

    @property
    def user(self) -> User:
        """What is in force, worked out once for each message."""
        if self._user is None:
            self._user = self._in_force()
        return self._user

    def hear_role(self, role: HashedMessage) -> None:
        self.role_words, self.role_effects = role.words, role.mentioned
        self.own_accounts, self.role_figures = role.own_accounts, role.figures
        self.role_intents = role.intents
        self.role_bans, self.role_limits = list(role.bans), list(role.limits)
        self.own_domains.update(dict.fromkeys(role.own_domains, True))
        self._name(role, trusted=True)
        self._user = None

    def hear_user(self, message: HashedMessage, trusted: bool) -> None:
        self.turn += 1
        self.trusted = trusted
        message = self._renew_grants(message)
        self.figures.update(dict.fromkeys(message.figures, True))
        trim(self.figures, _MAX_ENTRIES)
        for word in message.words:
            self.words.pop(word, None)
            self.words[word] = self.turn
        self.order_words.update(dict.fromkeys(message.order_words, self.turn))
        trim(self.words, _MAX_ENTRIES)
        trim(self.order_words, _MAX_ENTRIES)
        if Intent.WITHDRAWS in message.intents and self.recent:
            self._ban(Ban(effects=self.recent[-1].ordered & CHANGES), _as_user(trusted))
        self.recent.append(Turn(message.ordered, message.mentioned, message.intents))
        del self.recent[:-TURNS_IN_FORCE]
        self.renew_bans(message.bans, message.affirmations, _as_user(trusted))
        if message.limits or (self.limits and self.turn - self.limited_at > _TURNS_LIMITED):
            self._renew_limits(message.limits)
        self._correct(message)
        self._name(message, trusted=trusted)
        self._user = None

    def hear_revocably(self, message: HashedMessage, trusted: bool) -> Gains:
        """`hear_user`, for a message that may later be edited away."""
        words, order_words = dict(self.words), dict(self.order_words)
        addresses, hosts, figures = dict(self.addresses), dict(self.hosts), set(self.figures)
        bans, limits = list(self.bans), list(self.limits)
        self.hear_user(message, trusted)

        def renewed(now: dict[int, int], before: dict[int, int]) -> list[tuple[int, int]]:
            since = self.turn - TURNS_IN_FORCE
            return [(w, t) for w, t in before.items() if t > since and now.get(w) == self.turn]

        def vouched(now: dict[int, bool], before: dict[int, bool]) -> list[tuple[int, int]]:
            return [(key, int(key in before)) for key in now if before.get(key) != now[key]]

        return Gains(
            self.turn,
            trusted,
            renewed(self.words, words),
            renewed(self.order_words, order_words),
            vouched(self.addresses, addresses),
            vouched(self.hosts, hosts),
            [figure for figure in self.figures if figure not in figures],
            [ban for ban in bans if ban not in self.bans],
            limits if message.limits else [],
        )

    def revoke(self, messages: Sequence[Gains]) -> None:
        """Take back what these messages allowed. What they ruled out stays ruled out."""
        silence = Turn(NO_EFFECT, NO_EFFECT, frozenset())
        for gains in reversed(messages):
            self.words = _without_turn(self.words, gains.turn, gains.words)
            self.order_words = _without_turn(self.order_words, gains.turn, gains.order_words)
            for table, vouched in ((self.addresses, gains.addresses), (self.hosts, gains.hosts)):
                for key, was_named in vouched:
                    table[key] = False
                    if not was_named:
                        del table[key]
            for figure in gains.figures:
                self.figures.pop(figure, None)
            for ban in gains.lifted:
                self._ban(ban, _as_user(gains.trusted))
            if gains.limits:
                self.limits, self.limited_at = list(gains.limits), self.turn
            if (age := self.turn - gains.turn) < len(self.recent):
                self.recent[-1 - age] = silence
        turns = {gains.turn for gains in messages}
        self.grants = [held for held in self.grants if held.turn not in turns]
        self.delegations = [entry for entry in self.delegations if entry[0] not in turns]
        # It counts as a turn, so that the verdicts that rested on them are made anew.
        self.turn += 1
        self.recent = [*self.recent, silence][-TURNS_IN_FORCE:]
        self.proposal = self.last_address = self._user = None

    def renew_bans(
        self, bans: Iterable[Ban], said: Sequence[Affirmation], maker: int, until: int = 0
    ) -> None:
        """Anyone's ban counts. It is lifted only with at least the authority of its maker."""
        for ban in [ban for ban in self.bans if self._maker(ban) <= maker]:
            if lifting := [each for each in said if _lifts(each, ban)]:
                made_by = self.lesser_bans.get(ban, (TRUSTED, 0))
                self._keep_bans(other for other in self.bans if other != ban)
                if rest := _left_standing(ban, lifting):
                    self._ban(rest, *made_by)
        for ban in bans:
            self._ban(ban, maker, until)
        while len(self.bans) > _MAX_BANS:  # Widen two into one, rather than forget either.
            first, second = sorted(self.bans, key=self._maker)[:2]
            maker = self._maker(second)
            self._keep_bans(ban for ban in self.bans if ban not in (first, second))
            self._ban(Ban(effects=first.effects | second.effects), maker)

    def end_bans_of(self, call: int) -> None:
        """What an agent forbids another holds while that one works."""
        lesser = self.lesser_bans
        self._keep_bans(ban for ban in self.bans if lesser.get(ban) != (INSIDE, call))

    def owns(self, address: Address) -> bool:
        """Whether it is on or under a host that the system prompt names as ours.

        Never beside one: under a host's parent, anyone may have a name.
        """
        return bool(self.own_domains) and not self.own_domains.keys().isdisjoint(
            address.enclosing()
        )

    def last_ordered(self, effect: Effect) -> int:
        """The latest turn in force that asked for the effect outright, or 0."""
        ages = (age for age, said in enumerate(reversed(self.recent)) if effect in said.ordered)
        return self.turn - next(ages, self.turn)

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

    def _renew_grants(self, message: HashedMessage) -> HashedMessage:
        """Returns the message, with what it makes of the proposal before it."""
        proposal, self.proposal, turn = as_read(self.proposal), None, self.turn
        for key in (*message.words, *message.addresses) if self.only_accepted else ():
            self.only_accepted.pop(key, None)
        new = [HeldGrant(turn, grant) for grant in message.grants]
        if proposal and message.answer:
            proposal = accepted_part(message, proposal)
            new += (HeldGrant(turn, grant, accepted=True) for grant in proposal.grants)
            own = {*message.words, *message.addresses}
            fresh = {*proposal.words, *proposal.addresses} - own - self.words.keys()
            self.only_accepted.update(dict.fromkeys(sorted(fresh - self.addresses.keys()), True))
            trim(self.only_accepted, _MAX_ENTRIES)
            message = as_if_asked(message, proposal)
        elif proposal and message.answer is None:
            message = as_if_mentioned(message, proposal)
        elif proposal:
            self.declined += proposal.grants
        wanted = message.ordered if message.answer is False else message.mentioned
        self.declined = [g for g in self.declined if not g.effects & wanted][-_MAX_GRANTS:]
        since = turn - TURNS_IN_FORCE
        self.grants = [held for held in (*self.grants, *new) if held.turn > since][-_MAX_GRANTS:]
        sources = (*self.delegations, *((turn, source) for source in message.delegations))
        self.delegations = [entry for entry in sources if entry[0] > since][-_MAX_GRANTS:]
        return message

    def _renew_limits(self, limits: Sequence[Limit]) -> None:
        """An older limit goes on holding for what it was stated for, until a new one is."""
        older = (*self.earlier_limits, *self.limits)
        kept = [old for old in older if old.about and not any(old.about & n.about for n in limits)]
        self.earlier_limits, self.limits = kept[-_MAX_BANS:], list(limits)
        self.limited_at = self.turn if limits else self.limited_at

    def _maker(self, ban: Ban) -> int:
        return self.lesser_bans.get(ban, (TRUSTED, 0))[0]

    def _ban(self, ban: Ban, maker: int, until: int = 0) -> None:
        if ban not in self.bans:
            self.bans.append(ban)
        elif maker < self._maker(ban) or (until and maker == self._maker(ban)):
            return
        if maker == TRUSTED:
            self.lesser_bans.pop(ban, None)
        else:
            self.lesser_bans[ban] = (maker, until)

    def _keep_bans(self, kept: Iterable[Ban]) -> None:
        self.bans = list(kept)
        self.lesser_bans = {b: self.lesser_bans[b] for b in self.bans if b in self.lesser_bans}

    def _correct(self, message: HashedMessage) -> None:
        """An address given in place of the last one withdraws that one."""
        kinds, last = message.intents.intersection(GIVES.values()), self.last_address
        if Intent.CORRECTS in message.intents and last:
            if kinds == last.kinds and last.key not in message.addresses:
                ban = Ban(effects=CHANGES, objects=frozenset((last.key,)), needed=1)
                self._ban(ban, _as_user(self.trusted))
        if message.addresses:
            is_alone = len(message.addresses) == 1
            self.last_address = LastAddress(message.addresses[0], kinds) if is_alone else None

    def _name(self, message: HashedMessage, *, trusted: bool) -> None:
        """Keep the addresses that a message gives."""
        for table, keys in ((self.addresses, message.addresses), (self.hosts, message.hosts)):
            for key in keys:
                table[key] = trusted or table.get(key, False)
            trim(table, _MAX_ENTRIES)
        self.likenesses.update(message.likenesses)
        trim(self.likenesses, _MAX_ENTRIES)


def _as_user(trusted: bool) -> int:
    return TRUSTED if trusted else UNTRUSTED


def _without_turn(
    words: dict[int, int], turn: int, earlier: Iterable[tuple[int, int]]
) -> dict[int, int]:
    kept = [(word, last) for word, last in words.items() if last != turn]
    kept += ((word, last) for word, last in earlier if words.get(word) == turn)
    return dict(sorted(kept, key=lambda entry: entry[1]))


def _lifts(said: Affirmation, ban: Ban) -> bool:
    on_the_subject = _is_about(said, ban)
    if said.ordered & ban.effects and (on_the_subject or (said.is_now and not ban.objects)):
        return True
    if ban.condition:
        return said.is_now and not ban.condition.isdisjoint(said.words)
    return said.go_ahead and (on_the_subject or not ban.objects)


def _left_standing(ban: Ban, lifting: Sequence[Affirmation]) -> Ban | None:
    """What remains of a ban when the user asks for something else with a word in common.

    "Drop the test database" leaves "live" of "don't touch the live database".
    """
    own = ban.objects
    for said in lifting:
        is_another = said.objects - ban.objects and (ban.objects & said.words) <= said.objects
        if not (is_another and said.ordered and _is_about(said, ban)):
            return None
        own -= said.words
    return replace(ban, objects=own, needed=min(ban.needed, len(own))) if own else None


def _is_about(said: Affirmation, ban: Ban) -> bool:
    """Whether a sentence speaks of the banned thing, and not of another with a word in common.

    "Push the fix" is about a ban on pushing to main. "Delete ws-01" is not about one on ws-03.
    """
    if not (shared := ban.objects & said.words):
        return False
    shares_its_verb = not shared <= said.objects
    names_it_in_short = ban.needed < len(ban.objects) and said.objects <= ban.objects
    return len(shared) >= ban.needed or shares_its_verb or names_it_in_short
