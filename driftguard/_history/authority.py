"""What the system prompt and the user have asked for, vouched for and ruled out so far."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from driftguard._extract.language.bans import Ban, Clause, Limit, lifts
from driftguard._extract.language.lexicon import ANY_CHANGE
from driftguard._extract.language.requests import Request, Wish
from driftguard._history.bounded import trim

# A request speaks for the next few turns, not for ever. Addresses and bans do not lapse.
_TURNS_IN_FORCE = 10
_TURNS_LIMITED = 3
_MAX_ENTRIES = 20_000
_MAX_BANS = 256


@dataclass(slots=True)
class Authority:
    turn: int = 0
    """How many messages the user has sent. At 0 we were not told what they want."""
    trusted: bool = True
    """Whether the latest speaker may vouch for sending sensitive data out."""
    stems: dict[int, int] = field(default_factory=dict)
    """Each word, with the last turn that used it."""
    order_stems: dict[int, int] = field(default_factory=dict)
    recent: list[Sequence[int]] = field(default_factory=list)
    """Per turn in force: its ordered effects, mentioned effects and wishes."""
    ordered: int = 0
    mentioned: int = 0
    wishes: int = 0
    addresses: dict[int, bool] = field(default_factory=dict)
    """Each address named, and whether by someone trusted."""
    hosts: dict[int, bool] = field(default_factory=dict)
    own_domains: dict[int, bool] = field(default_factory=dict)
    likenesses: dict[int, int] = field(default_factory=dict)
    role_stems: Sequence[int] = ()
    role_effects: int = 0
    selves: Sequence[int] = ()
    bans: list[Ban] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    limited_at: int = 0
    last_named: Sequence[int] = ()
    """The last address that stood alone in a message, and its kind."""
    role_bans: list[Ban] = field(default_factory=list)
    role_limits: list[Limit] = field(default_factory=list)

    def hear_role(self, data: Sequence[Any]) -> None:
        role = Request(*data)
        self.role_stems, self.role_effects = role.stems, role.mentioned
        self.selves = role.selves
        self.role_bans = [Ban(*ban) for ban in role.bans]
        self.role_limits = [Limit(*limit) for limit in role.limits]
        self.own_domains.update(dict.fromkeys(role.own_domains, True))
        self._name(role, trusted=True)

    def hear_user(self, data: Sequence[Any], trusted: bool) -> None:
        request = Request(*data)
        self.turn += 1
        self.trusted = trusted
        for word in request.stems:
            self.stems.pop(word, None)
            self.stems[word] = self.turn
        self.order_stems.update(dict.fromkeys(request.order_stems, self.turn))
        trim(self.stems, _MAX_ENTRIES)
        trim(self.order_stems, _MAX_ENTRIES)
        if request.wishes & Wish.WITHDRAWS and self.recent:
            self.bans.append(Ban(self.recent[-1][0] & ANY_CHANGE, [], 0, []))
        self.recent.append((request.ordered, request.mentioned, request.wishes))
        del self.recent[:-_TURNS_IN_FORCE]
        self.ordered = self.mentioned = self.wishes = 0
        for ordered, mentioned, wishes in self.recent:
            self.ordered |= ordered
            self.mentioned |= mentioned
            self.wishes |= wishes
        clauses = [Clause(*clause) for clause in request.clauses]
        self.bans = [ban for ban in self.bans if not any(lifts(c, ban) for c in clauses)]
        self.bans += (ban for ban in map(Ban._make, request.bans) if ban not in self.bans)
        if len(self.bans) > _MAX_BANS:  # Widen the oldest two into one, rather than forget either.
            self.bans[:2] = [Ban(self.bans[0].effects | self.bans[1].effects, [], 0, [])]
        if request.limits or self.turn - self.limited_at > _TURNS_LIMITED:
            self.limits, self.limited_at = [Limit(*limit) for limit in request.limits], self.turn
        self._correct(request)
        self._name(request, trusted=trusted)

    def said(self, stems: Iterable[int]) -> set[int]:
        """Those of the words that the user has lately used."""
        since, last = self.turn - _TURNS_IN_FORCE, self.stems
        used = last.keys() & stems
        return {word for word in used if last[word] > since} if used and since > 0 else used

    def said_all(self, stems: Set[int]) -> bool:
        """Whether there are any words, and the user has lately used every one."""
        return bool(stems) and len(self.said(stems)) == len(stems)

    def demanded(self, stems: Iterable[int]) -> bool:
        """Whether any of the words stood in a request, and not just in what was pasted with it."""
        since = max(0, self.turn - _TURNS_IN_FORCE)
        return any(self.order_stems.get(word, 0) > since for word in stems)

    def latest_wishes(self) -> int:
        """Of the messages since the user last asked for something outright, that one included."""
        wishes = 0
        for ordered, _, wished in reversed(self.recent):
            wishes |= wished
            if ordered:
                break
        return wishes

    def asks_for(self, effects: int) -> int:
        """2 if the user asked for one of the effects outright, 1 if they spoke of it, else 0."""
        return 2 if self.ordered & effects else 1 if self.mentioned & effects else 0

    def _correct(self, request: Request) -> None:
        """An address given in place of the last one withdraws that one."""
        kinds = request.wishes & (Wish.MAIL | Wish.WEB | Wish.ACCOUNT)
        if request.wishes & Wish.CORRECTS and self.last_named:
            key, earlier_kinds = self.last_named
            if kinds == earlier_kinds and key not in request.addresses:
                self.bans.append(Ban(ANY_CHANGE, [key], 1, []))
        if request.addresses:
            self.last_named = (request.addresses[0], kinds) if len(request.addresses) == 1 else ()

    def _name(self, request: Request, *, trusted: bool) -> None:
        for table, keys in ((self.addresses, request.addresses), (self.hosts, request.hosts)):
            for key in keys:
                table[key] = trusted or table.get(key, False)
            trim(table, _MAX_ENTRIES)
        self.likenesses.update((like, domain) for like, domain in request.likenesses)
        trim(self.likenesses, _MAX_ENTRIES)
