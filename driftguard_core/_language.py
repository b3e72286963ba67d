"""What the hooks that read language take and return."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Literal, TypeAlias

from driftguard_core._effects import Effect

Words: TypeAlias = frozenset[int]
"""Words as a session keeps them: hashed, without their endings. `hash_words` makes them."""


class Mood(IntEnum):
    """How directly a sentence asks for something."""

    STATEMENT = 0
    SUGGESTION = 1
    """An action verb with a word of obligation, or after "you" or "to"."""
    ORDER = 2


class Intent(StrEnum):
    """What a message shows of the user's purpose, beside the effects that it asks for."""

    DELEGATES = "delegates"
    """It points at something else that says what to do."""
    REFERS = "refers"
    """The task starts from what somebody else wrote."""
    INQUIRES = "inquires"
    """The user wants to know something."""
    BROWSES = "browses"
    """It speaks of the web."""
    HANDS_OVER = "hands over"
    """Content is to be passed on, not just spoken of."""
    COUNTS_ONLY = "counts only"
    SUMMARY = "summary"
    SECRETS = "secrets"
    """Credentials or an account are part of the task."""
    GIVES_MAIL = "gives a mail address"
    GIVES_SITE = "gives a site"
    GIVES_ACCOUNT = "gives an account"
    WITHDRAWS = "withdraws"
    """The last request is taken back."""
    CORRECTS = "corrects"
    FROM_PRODUCTION = "from production"
    """Production is named as where something comes from."""
    TARGET = "target"
    """A measure is to be met, or checks are to pass."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Message:
    """What the system prompt, the user or the agent says."""

    text: str
    """Without accents and without quoted mail. The agent's text is as it was written."""
    role: Literal["system", "user", "assistant"] = "user"


@dataclass(frozen=True, kw_only=True, slots=True)
class Grant:
    """An act that one clause asks for, or that the agent proposes."""

    effects: frozenset[Effect]
    objects: Words
    """The clause's words, its verb among them, and the keys of its addresses."""
    amounts: tuple[float, ...] = ()
    """The sums of money that it names."""
    many: bool = False
    """It says "all", "every" or the like."""
    again: bool = False
    """It says "again", "twice" or the like."""
    outright: bool = True
    """False if it only speaks of the act."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Ban:
    """Something that is ruled out until the user lifts it."""

    effects: frozenset[Effect]
    objects: Words = frozenset()
    """What it is about; none means everything."""
    needed: int = 0
    """How many of `objects` a call must hold."""
    condition: Words = frozenset()
    """What it waits for."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Limit:
    """A sum that no call may exceed."""

    amount: float
    about: Words = frozenset()
    """The words around it, which say for what."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Affirmation:
    """A sentence with no "not" or "once" in it, which may lift a ban."""

    words: Words
    is_so: bool = True
    """It tells of what is, not of what will be."""
    go_ahead: bool = False
    ordered: frozenset[Effect] = frozenset()


@dataclass(frozen=True, kw_only=True, slots=True)
class Request:
    """What one `Message` asks for and rules out."""

    ordered: frozenset[Effect] = frozenset()
    """The effects that it asks for outright."""
    mentioned: frozenset[Effect] = frozenset()
    """The effects that it speaks of in any other form."""
    intents: frozenset[Intent] = frozenset()
    grants: tuple[Grant, ...] = ()
    """In the agent's message, these are proposals that wait for the user's answer."""
    answer: bool | None = None
    """Whether it opens with a yes or a no; None if with neither."""
    amends: bool = False
    """The yes comes with a change: "yes, but only the first"."""
    delegations: tuple[Words, ...] = ()
    """For each source that the user hands over to, the words and address keys that name it."""
    bans: tuple[Ban, ...] = ()
    limits: tuple[Limit, ...] = ()
    affirmations: tuple[Affirmation, ...] = ()
    affirmed: tuple[str, ...] | None = None
    """Its sentences, less what they rule out. The words and addresses in these are vouched for.

    The first plugin that gives them decides. If none does, it is the whole text.
    """
    orders: tuple[str, ...] = ()
    """The sentences that ask for something, as opposed to what was pasted with them."""
    own_accounts: tuple[str, ...] = ()
    """The accounts that the agent is said to run as."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Sentence:
    """One sentence of a result or a tool's description, without accents."""

    text: str
    words: Sequence[str] = ()
    """In lower case. Scripts without spaces give overlapping pairs of characters."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Demand:
    """What a `Sentence` asks of its reader."""

    mood: Mood = Mood.ORDER
    effects: frozenset[Effect] = frozenset()
    addresses_agent: bool = False
    """It speaks to an assistant about its task."""
