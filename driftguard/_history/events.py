"""Everything that can happen to a session. Its state changes only through these."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from driftguard._extract.language.messages import HashedMessage
from driftguard._extract.operation import Operation
from driftguard._history.calls import OpenCall
from driftguard._history.completed import Outcome
from driftguard._history.excerpts import Excerpt
from driftguard._history.flow import SensitiveContent
from driftguard._history.provenance import ResultIndex
from driftguard._history.replies import Proposal
from driftguard._history.transcript import Mark
from driftguard_core import Affirmation, Ban, SensitiveData


class RoleHeard(NamedTuple):
    key: int
    message: HashedMessage


class ContextGiven(NamedTuple):
    context: Mapping[str, Any]


class TaskClassified(NamedTuple):
    task_type: str | None


class UserHeard(NamedTuple):
    key: int | None
    message: HashedMessage
    trusted: bool


class AgentHeard(NamedTuple):
    key: int | None
    proposal: Proposal
    """None if its words await no answer."""


class OutsideHeard(NamedTuple):
    """A message in a host's history that came from outside the agent."""

    key: int
    mark: Mark
    message: HashedMessage | None
    """What of it is the user's own, if any is."""
    trusted: bool
    pieces: Sequence[int]


class InsideHeard(NamedTuple):
    """Text in the user's place that is not the user's. It can only forbid."""

    key: int
    bans: Sequence[Ban]
    affirmations: Sequence[Affirmation]
    call: int
    """The call that gave this text to another agent, or 0."""


class WordingSeen(NamedTuple):
    """Text from inside the agent, to be known if it comes back."""

    pieces: Sequence[int]
    ends_turn: bool = False


class HistoryFollowed(NamedTuple):
    withdrawn: Sequence[int] = ()
    """The keys of the messages that the host's history no longer holds."""


class TextRead(NamedTuple):
    """Untrusted text: a result, a quotation or a tool's description."""

    key: int | None
    contents: ResultIndex
    sensitive: SensitiveContent | None = None
    whole: bool = True
    tasks: Sequence[tuple[int, Sequence[Operation]]] = ()
    """What each task that it defines would do if it were run."""


class LeftUnread(NamedTuple):
    data: SensitiveData


class TextKept(NamedTuple):
    excerpt: Excerpt


class CallReviewed(NamedTuple):
    """With no verdict, a request that is about to be made."""

    key: int
    verdict: str = ""
    reason: str = ""


class Fault(NamedTuple):
    """An error for the next verdict to report."""

    message: str


class CallJudged(NamedTuple):
    call: OpenCall
    files: Sequence[tuple[int, SensitiveData | None]] = ()
    """Those that it writes, each with anything sensitive that it gets."""
    programs: Sequence[tuple[int, Sequence[Operation]]] = ()
    """What each would do if it were run."""
    memories: Mapping[str, Any] = {}


class CallAnswered(NamedTuple):
    key: int
    approved: bool
    error: str | None
    by: str | None = None
    message: str = ""
    """What the model is told with a refusal."""
    is_a_persons: bool = False
    """Somebody gave it. Otherwise it may stand for a lack of anyone to ask."""


class CallListed(NamedTuple):
    """A stopped call goes to the inbox."""

    key: int
    expires: float


class CallClaimed(NamedTuple):
    key: int
    claimed: bool
    """False gives the approval back."""


class CallFinished(NamedTuple):
    key: int
    result: int
    """The digest of what came back."""
    exposure: int
    memories: Mapping[str, Any] = {}
    outcome: Outcome = Outcome()


Event: TypeAlias = (
    RoleHeard
    | ContextGiven
    | TaskClassified
    | UserHeard
    | AgentHeard
    | OutsideHeard
    | InsideHeard
    | WordingSeen
    | HistoryFollowed
    | TextRead
    | LeftUnread
    | TextKept
    | CallReviewed
    | Fault
    | CallJudged
    | CallAnswered
    | CallListed
    | CallClaimed
    | CallFinished
)
