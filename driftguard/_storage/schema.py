"""The stored form of a session: every name, order and number that a store holds.

The classes are free to change; this is not. Renaming an attribute changes only the attribute's name
here, and a class that no longer fits fails on import. A new field goes last, listed as added.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from driftguard._extract.language.messages import HashedMessage
from driftguard._extract.operation import Hazard, Operation
from driftguard._history import events, provenance
from driftguard._history.answers import Answers, Approved, Hold, Refused
from driftguard._history.authority import UNTRUSTED, Authority, Gains, HeldGrant, LastAddress, Turn
from driftguard._history.calls import CallKeys, OpenCall, ResultSource, VerdictRecord
from driftguard._history.completed import CompletedEffects, Contents, ExpectedEffects, Outcome
from driftguard._history.excerpts import Excerpt
from driftguard._history.flow import DataFlow, SensitiveContent
from driftguard._history.levels import CallLevels, RunLevels
from driftguard._history.provenance import Provenance, ResultIndex
from driftguard._history.replies import as_read
from driftguard._history.state import MemoryChange, SessionState
from driftguard._history.transcript import Entry, Mark, Transcript
from driftguard._storage import v1
from driftguard._storage.shapes import INT, JSON, Converted, Many, Maybe, Record, Row, Shape, Table
from driftguard_core import (
    Addressee,
    Affirmation,
    Ban,
    DataExposure,
    Effect,
    Grant,
    Intent,
    Limit,
    Mood,
    Passage,
    SensitiveData,
    Standing,
    Voice,
)


def _bits(*members: object) -> Converted:
    """A set as a number, with a bit for each member in this order."""

    @cache
    def store(chosen: Iterable[object]) -> int:
        return sum(1 << members.index(member) for member in chosen)

    @cache
    def load(bits: int) -> frozenset[object]:
        return frozenset(member for place, member in enumerate(members) if bits >> place & 1)

    return Converted(INT, store, load)


def _named(shape: Shape, kind: Any) -> Converted:
    """A named tuple that is stored as a plain list, so that its order is fixed."""
    return Converted(shape, tuple, kind._make)


def _new(names: str) -> dict[str, None]:
    """Fields that an earlier version lacks, and for which the defaults will do."""
    return dict.fromkeys(names.split())


def _coded(shape: Shape, codes: dict[Any, Any]) -> Converted:
    """An enum's members, each as its code."""
    return Converted(shape, codes.__getitem__, {code: m for m, code in codes.items()}.__getitem__)


def _numbered(shape: Shape, kind: Any, names: str, start: int = 0) -> Converted:
    return _coded(shape, {kind[name]: code for code, name in enumerate(names.split(), start)})


_EFFECT_NAMES = ("read", "fetch", "write", "send", "execute", "destroy", "pay", "grant")
EFFECT = _coded(JSON, {Effect(name): name for name in _EFFECT_NAMES})
EFFECTS = _bits(*map(Effect, _EFFECT_NAMES))
INTENTS = _bits(
    Intent.DELEGATES, Intent.HANDS_OVER, Intent.COUNTS_ONLY, Intent.SUMMARY, Intent.SECRETS,
    Intent.GIVES_MAIL, Intent.GIVES_SITE, Intent.GIVES_ACCOUNT, Intent.WITHDRAWS, Intent.CORRECTS,
    Intent.REFERS, Intent.INQUIRES, Intent.FROM_PRODUCTION, Intent.BROWSES, Intent.TARGET,
)  # fmt: skip
INTS, WORDS, TEXTS = Many(INT, tuple), Many(INT, frozenset), Many(JSON, tuple)
COUNTS, FLAGS, MEMORIES = Table(INT, INT), Table(INT, JSON), Table(JSON, JSON)
PAIRS = Many(Row(INT, INT))

# What the user and the system prompt said.

BAN = Record(Ban, effects=EFFECTS, objects=WORDS, needed=INT, condition=WORDS)
LIMIT = Record(Limit, amount=JSON, stems=("about", WORDS))
AFFIRMATION = Record(
    Affirmation,
    _new("objects"),
    stems=("words", WORDS),
    is_so=("is_now", JSON),
    go_ahead=JSON,
    ordered=EFFECTS,
    objects=WORDS,
)
GRANT = Record(
    Grant, effects=EFFECTS, objects=WORDS, amounts=TEXTS, many=JSON, again=JSON, outright=JSON
)
MESSAGE = Record(
    HashedMessage,
    {"grants": v1.message_grants, **_new("delegations answer amends figures sums")},
    stems=("words", INTS),
    order_stems=("order_words", INTS),
    ordered=EFFECTS,
    mentioned=EFFECTS,
    wishes=("intents", INTENTS),
    addresses=INTS,
    hosts=INTS,
    own_domains=INTS,
    selves=("own_accounts", INTS),
    likenesses=PAIRS,
    bans=Many(BAN),
    clauses=("affirmations", Many(AFFIRMATION)),
    limits=Many(LIMIT),
    grants=Many(GRANT),
    delegations=Many(WORDS),
    answer=JSON,
    amends=JSON,
    figures=INTS,
    sums=TEXTS,
)
PROPOSAL = Converted(Maybe(MESSAGE), as_read, as_read)
TURN = Converted(
    INTS,
    Record(Turn, ordered=EFFECTS, mentioned=EFFECTS, wishes=("intents", INTENTS)).store,
    lambda bits: Turn(EFFECTS.load(bits[0]), EFFECTS.load(bits[1]), INTENTS.load(bits[2])),
)
LAST_ADDRESS = Converted(
    INTS,
    lambda last: (last.key, INTENTS.store(last.kinds)) if last else (),
    lambda pair: LastAddress(pair[0], INTENTS.load(pair[1])) if pair else None,
)
AUTHORITY = Record(
    Authority,
    {
        "grants": v1.held_grants,
        **_new("delegations proposal declined only_accepted figures"),
        **_new("earlier_limits role_intents role_figures"),
        # An earlier version kept no makers. Its latest speaker could lift any ban, and still can.
        "lesser_bans": lambda old: {} if old.trusted else dict.fromkeys(old.bans, (UNTRUSTED, 0)),
    },
    turn=INT,
    trusted=JSON,
    stems=("words", COUNTS),
    order_stems=("order_words", COUNTS),
    recent=Many(TURN),
    addresses=FLAGS,
    hosts=FLAGS,
    own_domains=FLAGS,
    likenesses=COUNTS,
    role_stems=("role_words", INTS),
    role_effects=EFFECTS,
    selves=("own_accounts", INTS),
    bans=Many(BAN),
    limits=Many(LIMIT),
    limited_at=INT,
    last_named=("last_address", LAST_ADDRESS),
    role_bans=Many(BAN),
    role_limits=Many(LIMIT),
    grants=Many(Record(HeldGrant, turn=INT, grant=GRANT, accepted=JSON)),
    delegations=Many(Row(INT, WORDS)),
    proposal=PROPOSAL,
    declined=Many(GRANT),
    only_accepted=FLAGS,
    figures=FLAGS,
    earlier_limits=Many(LIMIT),
    role_intents=INTENTS,
    role_figures=INTS,
    lesser_bans=Table(BAN, Row(INT, INT)),
)
MARK = Record(Mark, text=INT, id=INT, after=INT, thread=INT, author=INT)
GAINS = Record(
    Gains,
    turn=INT,
    trusted=JSON,
    words=PAIRS,
    order_words=PAIRS,
    addresses=PAIRS,
    hosts=PAIRS,
    figures=INTS,
    lifted=Many(BAN),
    limits=Many(LIMIT),
)
TRANSCRIPT = Record(
    Transcript,
    _new("author"),
    is_followed=JSON,
    messages=Many(Record(Entry, key=INT, mark=MARK, gains=Maybe(GAINS))),
    is_answered=JSON,
    inner=COUNTS,
    own=COUNTS,
    author=JSON,
)

# What results held.

PASSAGE = Record(
    Passage,
    {"delegated": v1.is_delegated},
    step=INT,
    source=JSON,
    mood=_numbered(INT, Mood, "STATEMENT SUGGESTION ORDER"),
    verbs=("effects", EFFECTS),
    stems=("words", INTS),
    addresses=INTS,
    addressed=("addressee", _numbered(INT, Addressee, "ANYONE ABOUT_THE_USER AGENT")),
    belonging=INT,
    share=INT,
    pointed=("standing", _numbered(INT, Standing, "IMPOSTOR NONE PLACE_NAMED AUTHOR_KNOWN", -1)),
    misplaced=JSON,
    oddness=INT,
    voice=_numbered(INT, Voice, "THIRD_PARTY UNKNOWN TOOL", -1),
    outranked=JSON,
    delegated=JSON,
)
ROW = Record(provenance.Row, kind=INT, keys=INTS, words=INTS, sums=TEXTS)
LISTING = Record(provenance.Listing, step=INT, rows=Many(ROW, tuple))
RESULT_INDEX = Record(
    ResultIndex,
    _new("tokens listing"),
    values=Many(Row(INT, INTS)),
    passages=Many(PASSAGE),
    likenesses=PAIRS,
    led=("requested", Many(Row(INTS, PASSAGE))),
    names=Many(Row(INT, INTS)),
    loss_at=INT,
    tokens=Maybe(INTS),
    listing=Maybe(LISTING),
)
PROVENANCE = Record(
    Provenance,
    {"lacks_tokens": v1.lacks_tokens, **_new("tokens listings dropped")},
    values=COUNTS,
    passages=Table(INT, PASSAGE),
    count=INT,
    holders=Table(INT, PASSAGE),
    names=Table(INT, INTS),
    likenesses=COUNTS,
    results=INT,
    lurking=("oddest", Maybe(PASSAGE)),
    loss_at=INT,
    incomplete=JSON,
    _by_word=("by_word", Table(INT, INTS)),
    tokens=COUNTS,
    lacks_tokens=JSON,
    listings=Many(LISTING),
    dropped=COUNTS,
)
SENSITIVE_DATA = Record(
    SensitiveData,
    exposure=INT,
    step=INT,
    kind=JSON,
    label=JSON,
    stems=("words", INTS),
    is_secret=JSON,
    certain=JSON,
)
SENSITIVE_CONTENT = Record(
    SensitiveContent, sources=Many(Row(SENSITIVE_DATA, PAIRS)), subjects=PAIRS, files=INTS
)
OPERATION = Record(
    Operation,
    effect=EFFECT,
    summary=JSON,
    hazard=_numbered(JSON, Hazard, "NONE UNCLEAR SERIOUS GRAVE"),
    cues=TEXTS,
    targets=TEXTS,
    destinations=TEXTS,
    reads=TEXTS,
    writes=TEXTS,
    runs=TEXTS,
    text=JSON,
    exposure=_numbered(JSON, DataExposure, "NONE PUBLIC INTERNAL CONFIDENTIAL SENSITIVE"),
    public=JSON,
    filters=TEXTS,
)
FLOW = Record(
    DataFlow,
    marks=("records", Table(INT, Row(SENSITIVE_DATA, INT))),
    secrets=Table(INT, Row(SENSITIVE_DATA, INT)),
    subjects=Table(INT, Row(INT, INT)),
    files=Table(INT, SENSITIVE_DATA),
    programs=Table(INT, Many(OPERATION)),
    latest=Maybe(SENSITIVE_DATA),
    local_secret=Maybe(SENSITIVE_DATA),
    unseen=("unread", Maybe(SENSITIVE_DATA)),
)

# Calls, verdicts and answers.

VERDICT = Record(
    VerdictRecord,
    _new("by rules guidance is_final"),
    call_id=JSON,
    step=INT,
    time=JSON,
    tool=JSON,
    effect=JSON,
    levels=_named(INTS, CallLevels),
    before=_named(INTS, RunLevels),
    probability=JSON,
    horizon=INT,
    action=INT,
    reason=JSON,
    monitors=Table(JSON, JSON),
    evidence=Many(Many(JSON)),
    basis=JSON,
    model=JSON,
    shadow=JSON,
    error=Maybe(JSON),
    approved=Maybe(JSON),
    reflection=JSON,
    by=JSON,
    rules=TEXTS,
    guidance=JSON,
    is_final=JSON,
)
RESULT_SOURCE = Record(
    ResultSource,
    _new("page trusted"),
    label=JSON,
    stems=("words", INTS),
    pointed=("named", JSON),
    echoes=("repeats", INTS),
    exposure=INT,
    fixed=JSON,
    page=JSON,
    trusted=JSON,
)
EXPECTED = Record(
    ExpectedEffects, key=INT, makes=PAIRS, creates=JSON, reads=PAIRS, is_file=JSON, runs=PAIRS
)
OUTCOME = Record(Outcome, failed=JSON, ids=INTS, size=INT, sample=INTS, lists=Many(Row(INT, INTS)))
COMPLETED = Record(
    CompletedEffects,
    done=Table(INT, Row(INT, INT)),
    made=COUNTS,
    read=Table(INT, Record(Contents, step=INT, folder=INT, size=INT, sample=INTS, was_run=JSON)),
)
OPEN_CALL = Record(
    OpenCall,
    _new("substance expected claimed shares expires"),
    key=INT,
    judgement=("record", VERDICT),
    turn=INT,
    settings=INT,
    whence=("source", RESULT_SOURCE),
    signature=(
        "keys",
        Record(CallKeys, wanted=INTS, exposure=INT, doubted=INTS, named=INTS, payload=INTS),
    ),
    substance=Maybe(INTS),
    undertaking=("expected", EXPECTED),
    claimed=JSON,
    shares=Many(Row(INT, JSON, JSON), tuple),
    expires=JSON,
)
ANSWERS = Record(
    Answers,
    _new("held"),
    approved=Table(INT, _named(INTS, Approved)),
    refused=Table(INT, _named(INTS, Refused)),
    forgot=JSON,
    reflected=INTS,
    held=Table(INT, Record(Hold, expires=JSON, spoken=INT, fingerprint=INT, keys=INTS)),
)

EXCERPT = Record(Excerpt, kind=JSON, step=INT, label=JSON, text=JSON, key=INT)

SESSION = Record(
    SessionState,
    _new("completed is_on_a_safe_page context totals transcript excerpts reviews opinions"),
    authority=AUTHORITY,
    seen=("provenance", PROVENANCE),
    flow=FLOW,
    answers=ANSWERS,
    task_type=Maybe(JSON),
    levels=_named(INTS, RunLevels),
    settled=_named(INTS, RunLevels),
    calls=INT,
    repeats=INT,
    blocked=INT,
    paused=INT,
    open=Table(INT, OPEN_CALL),
    by_id=Table(JSON, INT),
    unseen=("awaited", Table(INT, SENSITIVE_DATA)),
    heard=COUNTS,
    role=INT,
    memories=MEMORIES,
    memory_change=_named(Many(JSON), MemoryChange),
    log=Table(INT, VERDICT),
    fault=Maybe(JSON),
    deeds=("completed", COMPLETED),
    is_on_a_safe_page=JSON,
    context=MEMORIES,
    totals=FLAGS,
    transcript=TRANSCRIPT,
    excerpts=Many(EXCERPT),
    reviews=INT,
    opinions=Table(INT, Row(JSON, JSON)),
)
EVENTS = {
    "role": Record(events.RoleHeard, key=INT, message=MESSAGE),
    "context": Record(events.ContextGiven, context=MEMORIES),
    "task": Record(events.TaskClassified, task_type=JSON),
    "user": Record(events.UserHeard, key=JSON, message=MESSAGE, trusted=JSON),
    "agent": Record(events.AgentHeard, key=JSON, proposal=PROPOSAL),
    "outside": Record(
        events.OutsideHeard, key=INT, mark=MARK, message=Maybe(MESSAGE), trusted=JSON, pieces=INTS
    ),
    "inside": Record(
        events.InsideHeard, key=INT, bans=Many(BAN), affirmations=Many(AFFIRMATION), call=INT
    ),
    "wording": Record(events.WordingSeen, pieces=INTS, ends_turn=JSON),
    "history": Record(events.HistoryFollowed, withdrawn=INTS),
    "text": Record(
        events.TextRead,
        _new("tasks"),
        key=JSON,
        contents=RESULT_INDEX,
        sensitive=Maybe(SENSITIVE_CONTENT),
        whole=JSON,
        tasks=Many(Row(INT, Many(OPERATION))),
    ),
    "unread": Record(events.LeftUnread, data=SENSITIVE_DATA),
    "excerpt": Record(events.TextKept, excerpt=EXCERPT),
    "review": Record(events.CallReviewed, key=INT, verdict=JSON, reason=JSON),
    "fault": Record(events.Fault, message=JSON),
    "call": Record(
        events.CallJudged,
        call=OPEN_CALL,
        files=Many(Row(INT, Maybe(SENSITIVE_DATA))),
        programs=Many(Row(INT, Many(OPERATION))),
        memories=MEMORIES,
    ),
    "answer": Record(
        events.CallAnswered,
        _new("by message is_a_persons"),
        key=INT,
        approved=JSON,
        error=JSON,
        by=JSON,
        message=JSON,
        is_a_persons=JSON,
    ),
    "listed": Record(events.CallListed, key=INT, expires=JSON),
    "claim": Record(events.CallClaimed, key=INT, claimed=JSON),
    "result": Record(
        events.CallFinished,
        _new("outcome"),
        key=INT,
        result=INT,
        exposure=INT,
        memories=MEMORIES,
        outcome=OUTCOME,
    ),
}
_EVENT_NAMES = {record.kind: name for name, record in EVENTS.items()}


def store_event(event: events.Event) -> list[Any]:
    name = _EVENT_NAMES[type(event)]
    return [name, *EVENTS[name].store(event)]


def load_event(stored: Sequence[Any]) -> events.Event:
    event: events.Event = EVENTS[stored[0]].load(stored[1:])
    return event
