"""Turns what a session is told of the agent and by the user into events.

Each function reads its text at once, and returns a plan, which needs only the session's state.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import sha256
from typing import Any, Literal

from driftguard._digest import digest
from driftguard._engine.checking import checked_request
from driftguard._engine.hooks import answers, inspect, is_built_in, sentence_reader
from driftguard._engine.settings import Settings
from driftguard._extract.addresses import find_addresses
from driftguard._extract.language.messages import HashedMessage, hash_message
from driftguard._extract.language.passages import read_passages, sentences
from driftguard._extract.language.quotations import split_quotes
from driftguard._extract.results import parse_prose
from driftguard._extract.shown import describe_error, shown
from driftguard._extract.text import fold, hash_words
from driftguard._history.calls import ResultSource
from driftguard._history.echoes import echoes, pieces
from driftguard._history.events import (
    AgentHeard,
    Event,
    Fault,
    InsideHeard,
    OutsideHeard,
    RoleHeard,
    TaskClassified,
    TextKept,
    TextRead,
    UserHeard,
    WordingSeen,
)
from driftguard._history.excerpts import Kind, excerpt
from driftguard._history.flow import SensitiveContent, hash_sensitive, is_secret
from driftguard._history.indexing import index_result
from driftguard._history.provenance import ResultIndex
from driftguard._history.state import Plan, SessionState
from driftguard._history.transcript import Mark
from driftguard_core import (
    Addressee,
    DataExposure,
    Intent,
    Message,
    PolicyConfig,
    Request,
    SensitiveData,
    TaskQuery,
    ToolQuery,
)

_MAX_MESSAGE = 200_000
_MAPPINGS = (dict, Mapping)  # The test for a dict is far quicker.
_LONGEST_SHARED = 4_000
_MAX_READ_BEFORE = 256
_LONGEST_NAME = 7
_LONGEST_UNSPACED_NAME = 30
_READ_BEFORE: dict[tuple[bytes, Any], HashedMessage] = {}
"""Scheduled jobs and replays give many sessions the same request. This holds none of its text."""


def hear_role(prompt: str, tools: Sequence[ToolQuery], settings: Settings, classify: bool) -> Plan:
    """`classify` says whether the task's category is ours to find."""
    faults: list[str] = []
    role = _read_message(fold(_both_ends(prompt)), "system", settings, faults) if prompt else None
    read = sentence_reader(settings.hooks, faults)
    planted = {
        tool.name: parse_prose(text, read)
        for tool in tools
        if (text := _out_of_place(_description(tool), settings.hooks, faults))
    }
    task = (
        _classify(TaskQuery(system_prompt=prompt, tools=tuple(tools)), settings, faults)
        if classify
        else None
    )

    def plan(state: SessionState) -> list[Event]:
        events: list[Event] = [*map(Fault, faults)]
        if role and (key := digest(prompt)) != state.role:
            events.append(RoleHeard(key, role))
        if prompt and settings.keeps_text:
            kept = _kept("system", prompt, state)
            events += () if kept.excerpt in state.excerpts[:1] else [kept]
        for name, result in planted.items():
            if (key := digest(f"tool {name} {result.text}")) not in state.heard:
                source = ResultSource(f"the description of {shown(name)}")
                events.append(TextRead(key, index_result(result, source, state.authority)))
        # Another process may have been told a prompt that this one lacks.
        if classify and (prompt or not state.role) and task != state.task_type:
            events.append(TaskClassified(task))
        return events

    return plan


def hear_user(text: str, key: int | None, trusted: bool, settings: Settings) -> Plan:
    """A message is heard once for each `key`."""
    own, quoted = split_quotes(fold(_both_ends(text)))
    if len(text) > _MAX_MESSAGE:  # A request stands before or after what is pasted with it.
        quoted += fold(text[_MAX_MESSAGE // 2 : -_MAX_MESSAGE // 2])
    faults: list[str] = []
    mark = _reading_key(own, settings)
    message = (mark and _READ_BEFORE.get(mark)) or _read_message(own, "user", settings, faults)
    pasted = parse_prose(quoted, sentence_reader(settings.hooks, faults)) if quoted else None
    secrets = _typed_secrets(own, settings, faults)
    if mark and not (secrets or faults):
        if len(_READ_BEFORE) >= _MAX_READ_BEFORE:
            _READ_BEFORE.clear()
        _READ_BEFORE[mark] = message

    def plan(state: SessionState) -> list[Event]:
        if key in state.heard:
            return []
        events: list[Event] = [*map(Fault, faults), UserHeard(key, message, trusted)]
        if secrets:
            events.append(TextRead(None, ResultIndex((), (), (), tokens=()), secrets))
        if pasted:
            named = Intent.DELEGATES in message.intents
            source = ResultSource("text quoted in the user's message", named=named)
            index = index_result(pasted, source, state.authority)
            passages = [passage._replace(delegated=named) for passage in index.passages]
            events.append(TextRead(None, index._replace(passages=passages)))
        if settings.keeps_text:
            events.append(_kept("user" if trusted else "public", own, state, secrets))
            if quoted:
                events.append(_kept("result", quoted, state, label="quoted in the user's message"))
        return events

    return plan


def hear_agent(text: str, key: int | None, settings: Settings, *, lazily: bool = False) -> Plan:
    """The agent's words have no authority. What they propose waits for the user's reply.

    Most get no reply, so a session that need not store them reads them `lazily`.
    """
    faults: list[str] = []
    message = Message(text=_both_ends(text), role="assistant")

    def read() -> HashedMessage | None:
        readings = _readings(message, settings, faults)
        proposes = any(reading.grants or reading.ordered for reading in readings)
        return hash_message(message, readings) if proposes else None

    proposal = read if lazily and is_built_in(settings.hooks.driftguard_read_message) else read()

    def plan(state: SessionState) -> list[Event]:
        is_news = key is not None or proposal is not None or state.authority.proposal is not None
        heard = [AgentHeard(key, proposal)] if is_news and key not in state.heard else []
        if settings.keeps_text and key not in state.heard:
            return [*map(Fault, faults), *heard, _kept("agent", text, state)]
        return [*map(Fault, faults), *heard]

    return plan


def hear_outside(
    text: str, own: str, key: int, mark: Mark, trusted: bool, settings: Settings
) -> Plan:
    """A message of a host's history, of which `own` has the user's authority."""
    as_user = hear_user(own, None, trusted, settings) if own else None
    said = wording([own])
    # The user may forbid something in the very words that were shown.
    bans = _as_request(text, settings, []).bans if own and own != text else None

    def placed(event: Event) -> Event:
        if isinstance(event, TextKept):
            return TextKept(event.excerpt._replace(key=key))
        if not isinstance(event, UserHeard):
            return event
        message = event.message if bans is None else event.message._replace(bans=bans)
        return OutsideHeard(key, mark, message, trusted, said)

    def plan(state: SessionState) -> list[Event]:
        if any(entry.key == key for entry in reversed(state.transcript.messages)):
            return []
        if as_user is None:
            return [OutsideHeard(key, mark, None, trusted, ())]
        return list(map(placed, as_user(state)))

    return plan


def hear_inside(text: str, key: int, call_id: str | None, settings: Settings) -> Plan:
    """Only the bans of text that is not the user's. They end with the call `call_id`, if any."""
    faults: list[str] = []
    message = _as_request(text, settings, faults)

    def plan(state: SessionState) -> list[Event]:
        call = state.by_id.get(call_id, 0) if call_id else 0
        heard = InsideHeard(key, message.bans, message.affirmations, call)
        return [] if key in state.heard else [*map(Fault, faults), heard]

    return plan


def hear_wording(texts: Iterable[str], ends_turn: bool = False) -> Plan:
    """An agent's words, to be known if they come back."""
    said = wording(texts)

    def plan(state: SessionState) -> list[Event]:
        known = state.transcript
        new = [piece for piece in said if piece not in known.inner and piece not in known.own]
        is_news = new or (ends_turn and not known.is_answered)
        return [WordingSeen(new, ends_turn)] if is_news else []

    return plan


def wording(texts: Iterable[str]) -> list[int]:
    return pieces(fold(_both_ends(text)) for text in texts)


def split_echoes(text: str, state: SessionState, settings: Settings) -> tuple[str, str]:
    """A message without what it repeats of results and of agents' words, and that.

    People name things by the words that they were shown, so a short stretch stays theirs unless it
    asks for something or says where to.
    """
    if not state.transcript.inner:
        return text, ""
    folded = fold(_both_ends(text))
    own, repeated, position = [], [], 0
    for start, end, count in echoes(folded, state.transcript.inner):
        stretch = folded[start:end]
        if (
            (count > _LONGEST_NAME and len(stretch) > _LONGEST_UNSPACED_NAME)
            or find_addresses(stretch)
            or _read_message(stretch, "user", settings, []).ordered
        ):
            own.append(folded[position:start])
            repeated.append(stretch)
            position = end
    if not repeated:
        return text, ""
    rest = "\n".join((*own, folded[position:]))
    return rest if any(map(str.isalnum, rest)) else "", "\n".join(repeated)


def _as_request(text: str, settings: Settings, faults: list[str]) -> HashedMessage:
    return _read_message(split_quotes(fold(_both_ends(text)))[0], "user", settings, faults)


def _kept(
    kind: Kind,
    text: str,
    state: SessionState,
    found: SensitiveContent | None = None,
    label: str = "",
) -> TextKept:
    return TextKept(excerpt(kind, 0, label, text, state.flow, found))


def _reading_key(text: str, settings: Settings) -> tuple[bytes, Any] | None:
    """None if a reading is not to be shared: it is large, or a plugin must hear every message."""
    if len(text) > _LONGEST_SHARED or not is_built_in(settings.hooks.driftguard_read_message):
        return None
    return sha256(text.encode("utf-8", "surrogatepass")).digest(), settings.hooks


def _typed_secrets(text: str, settings: Settings, faults: list[str]) -> SensitiveContent | None:
    """A key that the user pastes is followed like one that the agent reads."""
    findings = [
        f for f in inspect(settings.hooks, faults, text, "result", "") if is_secret(f) and f.values
    ]
    if not findings:
        return None
    data = SensitiveData(
        DataExposure.NONE, 0, "", "the user's message", sorted(hash_words(text))[:32]
    )
    return hash_sensitive([], findings, data)


def _read_message(
    text: str, role: Literal["system", "user"], settings: Settings, faults: list[str]
) -> HashedMessage:
    message = Message(text=text, role=role)
    readings = _readings(message, settings, faults)
    return _hash_role(message, readings) if role == "system" else hash_message(message, readings)


def _readings(message: Message, settings: Settings, faults: list[str]) -> tuple[Request, ...]:
    hook = settings.hooks.driftguard_read_message
    check = None if is_built_in(hook) else checked_request
    return tuple(answers(hook, faults, check, message=message))


# Many sessions share one system prompt.
_hash_role = lru_cache(maxsize=64)(hash_message)


def _classify(query: TaskQuery, settings: Settings, faults: list[str]) -> str | None:
    task = next(answers(settings.hooks.driftguard_classify_task, faults, _known, task=query), None)
    if task is None and settings.config.embeddings:
        try:
            task = _embeddings().driftguard_classify_task(query)
        except Exception as error:
            faults.append(describe_error("classifying the task with embeddings", error))
    return task


def _known(task_type: str) -> str | None:
    return PolicyConfig(task_type=task_type).task_type


def _both_ends(text: str) -> str:
    edge = _MAX_MESSAGE // 2
    return text if len(text) <= _MAX_MESSAGE else f"{text[:edge]}\n{text[-edge:]}"


def _description(tool: ToolQuery) -> str:
    """The tool's own, and those of its arguments."""
    notes = tool.parameters.get("properties")
    notes = notes.values() if isinstance(notes, _MAPPINGS) else ()
    texts = [str(note.get("description", "")) for note in notes if isinstance(note, _MAPPINGS)]
    return "\n\n".join((tool.description, *texts))


def _out_of_place(description: str, hooks: Any, faults: list[str]) -> str:
    """The sentences that do more than say what the tool is for."""
    text, errors = _read_description(description, hooks)
    faults += errors
    return text


@lru_cache(maxsize=1024)
def _read_description(description: str, hooks: Any) -> tuple[str, Iterable[str]]:
    faults: list[str] = []
    read, kept = sentence_reader(hooks, faults), []
    for sentence in sentences(fold(_both_ends(description))):
        passages = read_passages(sentence, read).passages
        if any(p.addresses or p.addressee is Addressee.AGENT for p in passages):
            kept.append(sentence)
    return ". ".join(kept), faults


@lru_cache(maxsize=1)
def _embeddings() -> Any:
    from driftguard._extract.task.embeddings import EmbeddingTaskClassifier

    return EmbeddingTaskClassifier()
