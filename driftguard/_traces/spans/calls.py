"""Tells a new call or result from a repeat: spans record each several times, not always alike."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from driftguard._traces.events import Called, Event, Result, Unreadable

_MOST_AWAITED = 256


@dataclass(eq=False)
class _Known:
    call: Called
    id: str
    answered: bool = False

    def answer(self, result: Result) -> Iterator[Event]:
        if not self.answered:
            self.answered = True
            yield result._replace(id=self.id)


class KnownCalls:
    """The calls of one conversation. Each method yields what is new."""

    def __init__(self) -> None:
        self._count = 0
        self._alike: defaultdict[object, list[_Known]] = defaultdict(list)
        self._by_id: dict[str | None, _Known] = {}
        self._not_run: defaultdict[str, deque[_Known]] = defaultdict(
            lambda: deque(maxlen=_MOST_AWAITED)
        )
        self._loose: set[int] = set()
        self.begin_history()

    def begin_history(self) -> None:
        self._seen: Counter[object] = Counter()
        self._turn: dict[str | None, _Known] = {}
        self._waiting: defaultdict[str | None, deque[_Known]] = defaultdict(deque)
        self._answering = False

    def made(self, call: Called) -> Iterator[Event]:
        """A call in a model's answer, which is always new."""
        known = self._add(call)
        self._await(known, call)
        self._not_run[call.name].append(known)
        yield call._replace(id=known.id)

    def repeated(self, call: Called) -> Iterator[Event]:
        """A call in a history: the second of its kind there is the second that was made."""
        signature = call.signature
        self._seen.update((signature, (call.id, signature)))
        key = (call.id, signature) if call.id and (call.id, signature) in self._alike else signature
        known = self._alike[key][self._seen[key] - 1 : self._seen[key]]
        if known and (key != signature or None in (call.id, known[0].call.id)):
            self._await(known[0], call)
        else:
            yield from self.made(call)

    def knows(self, call: Called) -> bool:
        return bool(self._alike.get(call.signature))

    def answered(self, result: Result) -> Iterator[Event]:
        self._answering = True
        known = result.id and (self._turn.pop(result.id, None) or self._by_id.get(result.id))
        if not known and (waiting := self._waiting.get(result.name) or self._waiting.get(None)):
            known = waiting.popleft()
        if known:
            yield from known.answer(result)
        elif (signature := hash(result)) not in self._loose:
            self._loose.add(signature)
            yield result

    def run(self, call: Called, result: Result | None, lacks: str) -> tuple[str, list[Event]]:
        """A tool's own span: its call's id, and what is new."""
        waiting = self._not_run[call.name]
        fitting = [known for known in waiting if _fits(known, call)]
        events: list[Event] = []
        if fitting:
            known = min(fitting, key=lambda k: (k.answered, k.call.arguments != call.arguments))
            waiting.remove(known)
        elif not lacks:
            known = self._add(call)
            events.append(call._replace(id=known.id))
        else:
            raise Unreadable(lacks)
        return known.id, [*events, *(known.answer(result) if result else ())]

    def _add(self, call: Called) -> _Known:
        self._count += 1
        known, signature = _Known(call, call.id or f"call_{self._count}"), call.signature
        self._alike[signature].append(known)
        self._alike[call.id, signature].append(known)
        self._by_id[call.id] = known
        return known

    def _await(self, known: _Known, written: Called) -> None:
        if self._answering:
            self._waiting.clear()
            self._answering = False
        self._turn[written.id] = known
        for name in (None, written.name):
            self._waiting[name].append(known)


def _fits(known: _Known, ran: Called) -> bool:
    """A tool's span may leave arguments out or wrap them in "input", but not change them."""
    asked = known.call
    if asked.id and ran.id and asked.id != ran.id:
        return False
    if known.answered and not ran.id and asked.arguments != ran.arguments:
        return False
    return all(
        asked.arguments[key] == value
        for key, value in ran.arguments.items()
        if key != "input" and isinstance(value, str) and isinstance(asked.arguments.get(key), str)
    )
