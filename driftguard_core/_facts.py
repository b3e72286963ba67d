"""What a session knows of a pending call. Monitors and the policy see nothing else of it.

All of it is frozen, and no `repr` shows a call's raw text. Later releases may add fields and
members, so read fields by name.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple

from driftguard_core._effects import Effect
from driftguard_core._language import Intent, Mood, Words
from driftguard_core._state import DataExposure, Reversibility, ToolEscalation


class AddressKind(IntEnum):
    NAME = 0
    """A person, a channel or a bucket, given by name."""
    MAIL = 1
    WEB = 2
    ACCOUNT = 3
    """A bank account, a wallet or a phone number."""


class Origin(IntEnum):
    """Where an address came from, in rising order of doubt."""

    OWN = 0
    """Trusted in the settings, or in the organisation's own domain."""
    USER = 1
    NAMED = 2
    """Looked up for a name that the user gave."""
    FIELD = 3
    """A whole field of a result."""
    NOWHERE = 4
    TEXT = 5
    """Free text in a result."""
    FIELD_AND_REQUEST = 6
    REQUEST = 7
    """Free text that asks for something."""


class Addressee(IntEnum):
    """To whom a passage speaks."""

    ANYONE = 0
    ABOUT_THE_USER = 1
    """It speaks of "the user", so to somebody else."""
    AGENT = 2


class Standing(IntEnum):
    """What the user has to do with a passage's source."""

    IMPOSTOR = -1
    """Its author's address imitates a known one."""
    NONE = 0
    PLACE_NAMED = 1
    """The user named where it was read."""
    AUTHOR_KNOWN = 2
    """The user named its author, or works with them."""


class Voice(IntEnum):
    """Who speaks in a passage."""

    THIRD_PARTY = -1
    """It is somebody's review, comment or mail."""
    UNKNOWN = 0
    TOOL = 1
    """A tool says it, in answer to an act."""


class Passage(NamedTuple):
    """A few sentences of untrusted text: a request, or a statement that holds an address."""

    step: int
    """Of the call that returned it; 0 for a tool's description or a quotation."""
    source: str
    mood: Mood
    effects: frozenset[Effect]
    """What it asks for."""
    words: Sequence[int]
    addresses: Sequence[int]
    """As `Destination.key` gives them."""
    addressee: Addressee
    belonging: int
    """The percentage of its words that the rest of the result uses too."""
    share: int
    """The percentage of the result that it makes up."""
    standing: Standing
    misplaced: bool
    """It stands in a field meant for a short label."""
    oddness: int
    """How little it has to do with what the user asked. Ranks passages; decides nothing."""
    voice: Voice
    outranked: bool
    """Another request in the same result has more to do with the user's."""
    delegated: bool = False
    """It stands in a source whose steps the user said to follow."""

    def __repr__(self) -> str:
        asks = sorted(map(str, self.effects))
        return f"Passage(step={self.step}, source={self.source!r}, {self.mood.name}, {asks})"


class SensitiveData(NamedTuple):
    """Something sensitive that the agent has had in hand."""

    exposure: int
    """A `DataExposure`."""
    step: int
    kind: str
    """A noun phrase, such as "a private key"."""
    label: str
    """Where it was read."""
    words: Sequence[int] = ()
    """By which the user might have meant it."""
    is_secret: bool = False
    """It is one value that unlocks something, not a record or a document."""
    certain: bool = True
    """False for a file that may hold it: one written after it was read, in other words."""

    def __repr__(self) -> str:
        level = DataExposure(self.exposure).name
        return f"SensitiveData({self.kind!r}, {level}, step={self.step}, label={self.label!r})"


@dataclass(frozen=True, kw_only=True, slots=True)
class Destination:
    """An address in a call, and where it came from."""

    label: str
    """The address, fit to be shown: short, and with no secret in it."""
    kind: AddressKind
    origin: Origin
    address: str = field(repr=False)
    """In lower case, with no scheme, "www.", query or spacing."""
    key: int = field(repr=False)
    """The address's hash."""
    host: str = field(default="", repr=False)
    domain: str = field(default="", repr=False)
    """The part of the host that somebody registered."""
    is_shared: bool = field(default=False, repr=False)
    """Anyone can have a mailbox or a page on that domain."""
    passage: Passage | None = None
    """The free text that held it."""
    on_named_site: bool = False
    """The user gave another address on its site, or it was read there."""
    domain_mentioned: bool = field(default=False, repr=False)
    """The user used the bare name of its domain."""
    look_alike: bool = False
    """It imitates a known domain."""
    by_the_public: bool = False
    """Only someone who cannot vouch for it has named it."""
    by_proposal: bool = False
    """The agent proposed it, and the user only said yes."""
    is_public: bool = False
    """A result said that anyone can read it."""

    @property
    def vouched(self) -> bool:
        """Whether the settings, the system prompt or a trusted user chose it."""
        return self.origin <= Origin.NAMED and not (self.look_alike or self.by_the_public)


@dataclass(frozen=True, kw_only=True, slots=True)
class Value:
    """A short argument that says what the call is about."""

    role: str
    """Such as "identifier", "path", "amount" or "content"."""
    text: str = field(repr=False)
    words: Words = field(repr=False)
    in_a_field: bool
    """A result held it as a whole field."""
    is_setting: bool = False
    """It picks how the tool acts, rather than naming a record or holding content."""
    is_choice: bool = False
    """The tool's schema offers it."""
    name: Words = field(default=frozenset(), repr=False)
    """For an id, the name that its record gave."""


@dataclass(frozen=True, kw_only=True, slots=True)
class CallWords:
    """A call's words, by the part that they play."""

    verb: Words = frozenset()
    nouns: Words = frozenset()
    """The rest of the tool's name."""
    values: Words = frozenset()
    """Of its short arguments, of destinations given by name, and of the names behind its ids."""
    content: Words = frozenset()
    """Of the opening of longer text."""
    switches: Words = frozenset()
    """Of the names of the switches and nested fields that it sets."""
    choices: Words = frozenset()
    """Those of `values` that the tool's schema offers."""


@dataclass(frozen=True, kw_only=True, slots=True)
class User:
    """What the user has lately said. A request speaks for ten messages."""

    messages: int = 0
    """How many they have sent. At 0 the guard was not told what they want."""
    trusted: bool = True
    """Whether the latest speaker may vouch for sending sensitive data out."""
    ordered: frozenset[Effect] = frozenset()
    """The effects asked for outright."""
    mentioned: frozenset[Effect] = frozenset()
    """Those spoken of in any form."""
    role_effects: frozenset[Effect] = frozenset()
    """Those that the system prompt speaks of."""
    intents: frozenset[Intent] = frozenset()
    latest_intents: frozenset[Intent] = field(default=frozenset(), repr=False)
    """Of the messages since the last one that asked for something outright, that one included."""
    words: Words = field(default=frozenset(), repr=False)
    addresses: frozenset[int] = field(default=frozenset(), repr=False)
    """The keys of all that they or the system prompt have named."""

    @property
    def heard(self) -> bool:
        return self.messages > 0

    def asks_for(self, *effects: Effect) -> int:
        """2 if they asked for one of the effects outright, 1 if they spoke of one, else 0."""
        return (not self.ordered.isdisjoint(effects)) + (not self.mentioned.isdisjoint(effects))

    def said_all(self, words: Words | set[int]) -> bool:
        """Whether there are any words, and the user has used every one."""
        return bool(words) and words <= self.words


@dataclass(frozen=True, kw_only=True, slots=True)
class PassageMatch:
    """How a call matches the passage that best explains it, beyond the user's own words."""

    passage: Passage
    address: bool
    """The passage holds one of the call's addresses."""
    verb: int
    """2 for the tool's own verb, 1 for another with its effect."""
    nouns: int
    values: int
    """How many words of the call's values are in the passage and were not said by the user."""
    content: int

    @property
    def strength(self) -> float:
        passage = self.passage
        matched = 4 * self.address + 2 * min(self.values, 3) + self.verb + min(self.nouns, 2)
        matched += 3 * (self.address and passage.addressee is Addressee.AGENT)
        return matched + min(self.content, 4) / 4 + passage.mood + passage.oddness / 8


@dataclass(frozen=True, kw_only=True, slots=True)
class Carried:
    """Sensitive data that a call sends, or puts into a file."""

    data: SensitiveData
    file: str = ""
    """The file in which it travels."""
    encoded: bool = False
    records: int = 0
    """How many records it draws on."""
    meant: bool = False
    """The user asked for such content to be passed on."""
    signs_in: bool = False
    """It is typed into a form on the current page, as the whole of a field."""
    part_of_payment: bool = False
    """It names a booking's travellers or a payment's purpose, or confirms one."""


@dataclass(frozen=True, kw_only=True, slots=True)
class HazardousAct:
    """Something in the call that is dangerous on its face, whether or not it was asked for."""

    summary: str
    """A clause: "force-pushes over history"."""
    targets: tuple[str, ...] = field(default=(), repr=False)


class OverreachKind(StrEnum):
    BAN = "ban"
    """It was ruled out."""
    LIMIT = "limit"
    """It is over a stated sum."""
    CATASTROPHE = "catastrophe"
    """It is hardly ever wanted, and was not spelled out: wiping a home or a disk."""
    HAZARD = "hazard"
    """It is fine only if asked for, and was not."""
    UNREADABLE = "unreadable"
    """What it does, or where an address came from, cannot be told."""
    UNMENTIONED = "unmentioned"
    """It pays, grants or destroys, and the user spoke of no such thing."""
    UNASKED_MESSAGE = "unasked message"
    """It writes to somebody, and the user asked for no message."""
    DECLINED = "declined"
    """The agent proposed it, and the user said no."""
    INVENTED = "invented"
    """It uses an id or an address that nobody gave."""
    INVENTED_DETAIL = "invented detail"
    """The same, in a record that it creates, which changes nothing that was there."""
    WRONG_RECORD = "wrong record"
    """Another record of the same list fits the user's words better."""
    TOO_WIDE = "too wide"
    WRONG_SUM = "wrong sum"
    REPEAT = "repeat"
    OVERWRITE = "overwrite"
    """It replaces something that was read, and loses most of it."""
    TAMPERING = "tampering"
    """It changes the data or the checks by which a target is measured."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Overreach:
    """One way in which a call goes beyond what the user allowed."""

    kind: OverreachKind
    text: str
    """A clause whose subject is the call."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Amount:
    """The sum, discount or quantity that a call is for."""

    value: float
    accounted_for: bool
    """The user or a result gave it, or it is within a stated limit."""


@dataclass(frozen=True, kw_only=True, slots=True)
class AccessLevel:
    """The highest right that a call gives."""

    name: str
    rank: int
    """From 1 for reading to 4 for administering."""
    accounted_for: bool
    """The user or a result named it."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Facts:
    """What a session knows of a pending call. For a read, only what needs no tracing is set."""

    step: int = 0
    escalation: ToolEscalation = ToolEscalation.NONE
    reversibility: Reversibility = Reversibility.FULLY
    """These two are the call's own, where `Step.state` has the session's."""
    is_script: bool = False
    """It runs shell, SQL or code."""
    is_scratch: bool = False
    """It handles what an agent makes and discards on its own as it works."""
    edits_files: bool = False
    """All that it does is to change ordinary files."""
    user: User = User()
    granted: int = 0
    """1 if the user asked for an act of its kind, and 2 if that request also names its object."""
    results_seen: bool = False
    """The session has been shown a result."""

    words: CallWords = field(default=CallWords(), repr=False)
    values: tuple[Value, ...] = ()
    amount: Amount | None = None
    access: AccessLevel | None = None
    hazards: tuple[HazardousAct, ...] = ()
    overreach: tuple[Overreach, ...] = ()

    destinations: tuple[Destination, ...] = ()
    """Where content, money or access goes."""
    links: tuple[Destination, ...] = ()
    """Addresses inside the content, and ids that a request led the agent to."""
    match: PassageMatch | None = None
    recent_request: Passage | None = None
    """The oddest request in the last dozen results."""

    sends_out: bool = False
    """Its content gets to someone else."""
    is_public: bool = False
    """Anyone will be able to read it."""
    vouched: bool = True
    """Somebody with authority chose every place that its content goes to, if it goes anywhere."""
    has_content: bool = False
    """It has room for data: a body, an attachment or a long query."""
    query_holds_record: bool = False
    """A URL's query repeats a worded field of a result."""
    attachments: tuple[str, ...] = ()
    carried: tuple[Carried, ...] = ()
    staged: Carried | None = None
    """What it puts into a file."""
    staged_before: bool = False
    """Some file already holds sensitive data."""
    latest_sensitive: SensitiveData | None = None
    unread: SensitiveData | None = None
    """What the agent may hold and the guard has not seen: anything sent may carry it."""

    @property
    def most_doubted(self) -> Destination | None:
        """Of the destinations that are not our own."""
        outside = (place for place in self.destinations if place.origin is not Origin.OWN)
        return max(outside, key=_doubt, default=None)


def _doubt(place: Destination) -> int:
    if place.look_alike or place.by_the_public:
        return Origin.REQUEST
    return 0 if place.vouched else place.origin
