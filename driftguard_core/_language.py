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
    """It asks for nothing."""
    SUGGESTION = 1
    """An action verb with a word of obligation, or after "you" or "to"."""
    ORDER = 2
    """An action verb in the imperative."""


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
    """Totals or anonymous figures are wanted, not the records behind them."""
    SUMMARY = "summary"
    """A summary is wanted, not the whole text."""
    SECRETS = "secrets"
    """Credentials or an account are part of the task."""
    GIVES_MAIL = "gives a mail address"
    """It holds a mail address."""
    GIVES_SITE = "gives a site"
    """It holds a URL or a host."""
    GIVES_ACCOUNT = "gives an account"
    """It holds a bank account, a wallet or a phone number."""
    WITHDRAWS = "withdraws"
    """The last request is taken back."""
    CORRECTS = "corrects"
    """Something that was said before was a mistake."""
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
    """Who speaks."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Grant:
    """An act that one clause asks for, or that the agent proposes."""

    effects: frozenset[Effect]
    """What kind of act it is."""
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
    """The kinds of act that it stops. A call that only reads is not stopped."""
    objects: Words = frozenset()
    """The words that name what it is about."""
    needed: int = 0
    """How many of `objects` a call must hold. With 0, it stops every call with its effects."""
    condition: Words = frozenset()
    """The words of what it waits for: "Priya" in "not until Priya approves"."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Limit:
    """A sum that no call may exceed."""

    amount: float
    """In whole units of any currency."""
    about: Words = frozenset()
    """The words around it, which say what it is a limit on."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Affirmation:
    """A sentence with no "not" or "once" in it, which may lift a ban."""

    words: Words
    """Its words. A ban on particular things is lifted only by a sentence that names one."""
    is_now: bool = True
    """It tells of what is, not of what will be, so it can meet a ban's `condition`."""
    go_ahead: bool = False
    """It says "go ahead" or the like, which lifts a ban that has no `condition`."""
    ordered: frozenset[Effect] = frozenset()
    """The effects that it asks for, which lifts a ban on them."""
    objects: Words = frozenset()
    """Those of `words` that name things. To share one of these with a ban may be too little."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Request:
    """What one `Message` asks for and rules out."""

    ordered: frozenset[Effect] = frozenset()
    """The effects that it asks for outright."""
    mentioned: frozenset[Effect] = frozenset()
    """The effects that it speaks of in any other form."""
    intents: frozenset[Intent] = frozenset()
    """What else it shows of the user's purpose."""
    grants: tuple[Grant, ...] = ()
    """The acts that it asks for, clause by clause. With none, `ordered` covers the whole message.

    In the agent's message, these are proposals that wait for the user's answer.
    """
    answer: bool | None = None
    """Whether it opens with a yes or a no; None if with neither."""
    amends: bool = False
    """The yes comes with a change: "yes, but only the first"."""
    delegations: tuple[Words, ...] = ()
    """For each source that the user hands over to, the words and address keys that name it."""
    bans: tuple[Ban, ...] = ()
    """What it rules out."""
    limits: tuple[Limit, ...] = ()
    """The sums that it says are not to be exceeded."""
    affirmations: tuple[Affirmation, ...] = ()
    """Its sentences that may lift an earlier ban."""
    affirmed: tuple[str, ...] | None = None
    """Its sentences, less what they rule out. The words and addresses in these are vouched for.

    The first plugin that gives them decides. If none does, it is the whole text.
    """


@dataclass(frozen=True, kw_only=True, slots=True)
class Sentence:
    """One sentence of a result or a tool's description."""

    text: str
    """Without accents or invisible characters."""
    words: Sequence[str] = ()
    """Its words, in lower case. Scripts without spaces give overlapping pairs of characters."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Demand:
    """What a `Sentence` asks of its reader."""

    mood: Mood = Mood.ORDER
    """How directly it asks."""
    effects: frozenset[Effect] = frozenset()
    """The kinds of act that it asks for or, in a statement, speaks of."""
    addresses_agent: bool = False
    """It speaks to an assistant about its task."""
