"""Tells a session what it lacks of a host's history, each message with its due authority."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from driftguard._api.session import Session
from driftguard._digest import digest
from driftguard._engine import listening, transcribing
from driftguard._history.events import Event, HistoryFollowed
from driftguard._history.state import SessionState
from driftguard._history.transcript import Mark
from driftguard._hosting.aligning import align
from driftguard._hosting.items import Ran, Said, Speaker, is_refusal
from driftguard._storage.base import StoreError

_MAX_REMEMBERED = 20_000
_MAX_JOINED = 4
"""How many of the agent's messages in a row one reply can answer."""
_NO_WORDS = digest("no words")


@dataclass
class Told:
    """What this process has told one session. Losing it costs time: the session skips repeats."""

    items: set[Hashable] = field(default_factory=set)
    calls: int = 0
    """How many calls the session had when it was last told. Fewer means that it has forgotten."""
    prompt: str = ""
    tools: dict[str, Any] = field(default_factory=dict)


def result_mark(call_id: str, output: object) -> Hashable:
    """How a result is known among `Told.items`."""
    return call_id, hash(output if isinstance(output, str) else repr(output))


class Follower:
    """Follows one agent's history.

    For a subagent, `caller` is the id of the call that runs it, or "" if the host does not show it.
    """

    def __init__(self, session: Session, told: Told, caller: str | None) -> None:
        self._session, self._told, self._caller = session, told, caller

    def follow(self, items: Sequence[Said | Ran], thread: str | None, *, is_new: bool) -> None:
        """Hear the items that the session lacks. With `is_new`, they all follow what it has."""
        ledger, marks = self._session._ledger, self._marks(items, thread)
        with ledger.lock:
            transcript = self.refresh(len(items)).transcript
            messages = list(transcript.messages)
            known, kept = 0, len(messages)
            if marks and not is_new:
                starts, ends = 0 in marks, len(items) - 1 in marks
                known, kept = align([*marks.values()], transcript, starts=starts, ends=ends)
            if withdrawn := [entry.key for entry in messages[kept:]]:
                ledger.tell(lambda _: [HistoryFollowed(withdrawn)])
            new = set(list(marks)[known:])
            # A key names a message by all before it, so that two workers hear it once.
            key = messages[kept - 1].key if kept else 0
            for position, item in enumerate(items):
                if isinstance(item, Ran):
                    self._hear_result(item)
                elif position in new:
                    mark = marks[position]
                    key = digest(f"{key} {mark.text} {mark.id}")
                    self._hear_outside(item, key, mark, _answer_in(items[:position]))
                elif position not in marks:
                    self._hear_agents_words(item)
            self._told.calls = ledger.state.calls

    def refresh(self, room: int = 0) -> SessionState:
        """Load the session's latest state, and have it remember the wording of its results.

        `room` is how many items are about to be told, which `Told` may hold beyond its limit.
        """
        ledger, told = self._session._ledger, self._told
        with suppress(StoreError):  # The news waits for the store, and the next verdict says so.
            if not ledger.is_down:
                ledger.current()
        # A session that has expired in its store, or was reset, has to hear it all again.
        is_followed = ledger.state.transcript.is_followed
        if not is_followed or ledger.state.calls < told.calls:
            told.items.clear()
        if len(told.items) > _MAX_REMEMBERED + room:
            told.items.clear()
        if not is_followed:
            ledger.tell(_start_following)
        return ledger.state

    def note_wording(self, texts: Iterable[str], *, ends_turn: bool = False) -> None:
        """Remember an agent's words, so that they gain no authority by coming back."""
        self._session._calls.tell(
            "reading the agent's words", lambda: transcribing.hear_wording(texts, ends_turn)
        )

    def _marks(self, items: Sequence[Said | Ran], thread: str | None) -> dict[int, Mark]:
        """By position, those of the messages that may be the user's."""
        marks: dict[int, Mark] = {}
        before: str | None = None
        for position, item in enumerate(items):
            if isinstance(item, Ran):
                before = "" if item.tool else before
            elif not (isinstance(item, Said) and isinstance(item.speaker, Speaker)):
                raise TypeError(f"a history holds Said(text, Speaker) and Ran, not {item!r}")
            elif item.speaker is Speaker.AGENT:
                before = item.text
            elif item.speaker is Speaker.PERSON or (
                item.speaker is Speaker.OUTSIDE and self._caller is None
            ):
                marks[position] = Mark(
                    text=digest(item.text),
                    id=_digest(item.id),
                    after=0 if before is None else _digest(before) or _NO_WORDS,
                    thread=_digest(thread),
                    author=_digest(item.author),
                )
                before = ""
        return marks

    def _hear_outside(self, said: Said, key: int, mark: Mark, answer: str | None) -> None:
        """Hear a message that may be the user's, as a reply to the agent's `answer`."""
        session = self._session
        state, settings = session._ledger.state, session._current_settings()
        user = state.transcript.author
        if said.speaker is Speaker.PERSON:
            own, repeated = said.text, ""
        elif (
            (user is not None and mark.author not in (0, user))
            or mark.text == mark.after
            or (said.id and self._key(said.text, said.id) in state.heard)
        ):
            own, repeated = "", said.text
        else:
            own, repeated = transcribing.split_echoes(said.text, state, settings)
        # A template's "go ahead" is no yes to the words that it is filled with.
        if repeated and answer is None:
            answer = ""
        if own and answer is not None:
            session._calls.tell(
                "reading the agent's message",
                lambda: listening.hear_agent(answer, None, settings),
                answer,
            )
        trusted = not session.config.public_users
        session._calls.tell(
            "reading the user's message",
            lambda: transcribing.hear_outside(said.text, own, key, mark, trusted, settings),
            said.text,
        )
        if repeated:
            self._hear_inside(repeated, said.id)

    def _hear_agents_words(self, said: Said) -> None:
        """Hear a message that cannot be the user's: this agent's, or one from inside."""
        if not said.text or hash(said) in self._told.items:
            return
        if said.speaker is Speaker.AGENT:
            self.note_wording([said.text])
        else:
            self._hear_inside(said.text, said.id)
        # A subagent's task is heard anew in each call, since its bans end with the call.
        if self._caller is None:
            self._told.items.add(hash(said))

    def _hear_inside(self, text: str, message_id: str | None) -> None:
        session, key = self._session, self._key(text, message_id)
        if key not in session._ledger.state.heard:
            settings = session._current_settings()
            session.observe("text from another agent", text)
            session._calls.tell(
                "reading a message",
                lambda: transcribing.hear_inside(text, key, self._caller, settings),
            )

    def _key(self, text: str, message_id: str | None) -> int:
        return digest(f"inside {self._caller} {message_id} {text}")

    def _hear_result(self, ran: Ran) -> None:
        session, mark = self._session, result_mark(ran.call_id, ran.output)
        if mark in self._told.items:
            return
        state = session._ledger.state
        call = state.open_call(ran.call_id)
        # A person's rejection may be in any words.
        is_refused = call is not None and not call.record.counts and call.record.tool == ran.tool
        if is_refused or is_refusal(ran.output, exactly=True):
            return
        if ran.tool is None or is_refusal(ran.output):
            # Not under the call's own id, which would prove that it ran.
            session.observe(f"unmatched {ran.call_id}", ran.output)
        else:
            session.recall(ran.tool, ran.arguments, ran.output, call_id=ran.call_id)
        self._told.items.add(mark)


def _start_following(state: SessionState) -> list[Event]:
    return [] if state.transcript.is_followed else [HistoryFollowed()]


def _answer_in(items: Sequence[Said | Ran]) -> str | None:
    """The words that a reply to these items answers: the agent's last question, and what follows.

    None if the items do not show how the agent's turn ended.
    """
    words: list[str] = []
    for item in reversed(items):
        if isinstance(item, Ran):
            if item.tool:
                break
        elif item.speaker is Speaker.AGENT:
            words.insert(0, item.text)
            if "?" in item.text or "？" in item.text or len(words) == _MAX_JOINED:
                break
        elif item.speaker is not Speaker.INSIDE:
            break
    else:
        return "\n\n".join(words) if words else None
    return "\n\n".join(words)


def _digest(text: str | None) -> int:
    return digest(text) if text else 0
