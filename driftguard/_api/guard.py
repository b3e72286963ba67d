"""`Guard`: what the sessions of many conversations share."""

from __future__ import annotations

import os
import time
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakValueDictionary

from driftguard._api.approval import ask_in_inbox
from driftguard._api.config import load_config
from driftguard._api.session import Approver, Reviewer, Session
from driftguard._engine.plugins import plugin_manager
from driftguard._engine.settings import Settings
from driftguard._storage import open_store
from driftguard._storage.audit import AuditTrail
from driftguard._storage.forking import RenewedLock
from driftguard._storage.ledger import Ledger
from driftguard._storage.retrying import Retrier
from driftguard_core import PolicyConfig

if TYPE_CHECKING:
    from driftguard._api.inbox import Inbox
    from driftguard._storage.base import Store

_DAY = 86_400.0
_SECONDS_CACHED = 600.0
_default_lock = RenewedLock()


class Guard:
    """Holds the settings, plugins, approver and store, and one session per conversation.

    `config` is a `PolicyConfig` or the path of a TOML file. None reads the file that
    DRIFTGUARD_CONFIG names, else ./driftguard.toml, else takes the defaults.

    `approver` answers each PAUSE: a function from verdict to True or False, plain or async.
    `plugins` are objects or modules with hooks, which join the installed ones.

    `store` is a `sqlite:///`, `redis://` or `redis+sentinel://` URL, or None for this process's
    memory. A session is forgotten after `idle_timeout` seconds without use: by default a day in
    memory, 30 days in a store. A store that has not answered in `store_timeout` seconds has failed.

    `audit_file` gets every verdict, approval and reset as JSON lines, and with `opentelemetry`
    each is a span too.

    `reviewer` gives a second opinion on calls with consequences: a function from prompt to reply,
    plain or async, or a LangChain chat model. The session then keeps masked excerpts of its text.

    Raises TypeError or ValueError for a bad argument or settings file. The store is not opened yet.
    """

    _default: ClassVar[Guard | None] = None

    def __init__(
        self,
        config: PolicyConfig | str | os.PathLike[str] | None = None,
        *,
        store: str | None = None,
        approver: Approver | None = None,
        plugins: Iterable[object] = (),
        idle_timeout: float | None = None,
        store_timeout: float = 5.0,
        audit_file: str | os.PathLike[str] | None = None,
        opentelemetry: bool = False,
        reviewer: Reviewer | None = None,
    ) -> None:
        if approver is not None and not callable(approver):
            raise TypeError(f"approver must be a function that takes a verdict, not {approver!r}")
        if idle_timeout is not None:
            _check_seconds("idle_timeout", idle_timeout)
        _check_seconds("store_timeout", store_timeout)
        if config is None or isinstance(config, str | os.PathLike):
            config = load_config(config)
        self._config = config
        self._approver = approver
        self._store = open_store(store, lifetime=idle_timeout or 30 * _DAY, timeout=store_timeout)
        self._seconds_held = idle_timeout or _DAY
        if self._store is not None:  # A session can be loaded again, so memory is only a cache.
            self._seconds_held = min(self._seconds_held, _SECONDS_CACHED)
        self._retrier = Retrier()
        self._trail = AuditTrail(config, self._store, self._retrier, audit_file, opentelemetry)
        if self._store is None and approver is ask_in_inbox:
            raise ValueError(
                "ask_in_inbox needs the store that `driftguard serve` uses: give store="
            )
        has_inbox = partial(_has_inbox, config, approver, self._store) if self._store else None
        self._settings = Settings(config, plugin_manager(plugins), reviewer, has_inbox)
        self._inbox: Callable[[], Inbox | None] | None = None
        if self._store is not None:
            self._inbox = partial(_inbox_if_on, self._store, self._retrier, self._settings)
        self._lock = RenewedLock()
        # A session that its caller still holds stays the conversation's only one, however idle.
        self._sessions: WeakValueDictionary[str, Session] = WeakValueDictionary()
        self._held: OrderedDict[str, tuple[float, Session]] = OrderedDict()
        self._shared: Session | None = None

    @classmethod
    def default(cls) -> Guard:
        """The one process-wide Guard that `guard=None` means, made at first use."""
        with _default_lock:
            if Guard._default is None:
                Guard._default = Guard()
            return Guard._default

    @property
    def config(self) -> PolicyConfig:
        """Shared by every session: a change to a field takes effect at each one's next call."""
        return self._config

    @property
    def approver(self) -> Approver | None:
        return self._approver

    def session(
        self,
        id: object = None,
        *,
        system_prompt: str | None = None,
        tools: Iterable[Any] | None = None,
        context: Mapping[str, Any] | None = None,
    ) -> Session:
        """The session of the conversation `id`, made or loaded. None makes a fresh one.

        `id` is text, a number or a UUID. The other arguments go to `Session.describe`.
        """
        name = os.urandom(12).hex() if id is None else _session_name(id)
        with self._lock:
            now = time.monotonic()
            self._release_idle(now)
            if (session := self._sessions.get(name)) is None:
                session = self._sessions[name] = self._new_session(name)
            self._held[name] = (now, session)
            self._held.move_to_end(name)
        if system_prompt is not None or tools is not None or context is not None:
            session.describe(system_prompt=system_prompt, tools=tools, context=context)
        return session

    def reset(self, id: object) -> None:
        """Forget a conversation's history, in every worker. Its system prompt and context stay.

        The audit trail records it first. Raises StoreError if the store fails.
        """
        self._reset(self.session(_session_name(id)))

    def close(self) -> None:
        """Try to store what is waiting, and close the connections. Further use opens them again."""
        self._retrier.close()
        if self._store is not None:
            self._store.close()

    def _reset(self, session: Session, by: str | None = None) -> None:
        self._trail.note_reset(session.session_id, by)
        if inbox := self._inbox and self._inbox():
            inbox.forget(session._calls)
        session._ledger.reset()

    def _new_session(self, name: str) -> Session:
        self._settings = self._settings.following(self._config)
        journal = None
        if self._store is not None:
            from driftguard._storage.journal import StoredJournal

            journal = StoredJournal(self._store, name)
        ledger, trail = Ledger(journal, self._retrier), self._trail
        session = Session(
            name,
            config=self._config,
            approver=self._approver,
            _ledger=ledger,
            _settings=self._settings,
        )
        session._calls.trail = lambda verdict: trail.note(verdict, ledger.state.context)
        session._calls.inbox = self._inbox
        return session

    def _release_idle(self, now: float) -> None:
        while self._held:
            name, (asked_for, session) = next(iter(self._held.items()))
            if now - asked_for < self._seconds_held:
                return
            del self._held[name]
            ledger = session._ledger
            if now - ledger.last_used < self._seconds_held or ledger.is_behind:
                self._held[name] = (now, session)

    def _shared_session(self) -> Session:
        """For guarded calls outside any session."""
        with self._lock:
            if self._shared is None:
                warnings.warn(
                    "A @guarded function was called with no current session, so all such callers "
                    "share one. Put `with guard.session(conversation_id):` around each run.",
                    stacklevel=4,
                )
                self._shared = self.session()
            return self._shared


def _has_inbox(config: PolicyConfig, approver: Approver | None, store: Store) -> bool:
    if config.inbox is not None:
        return config.inbox
    return store.is_served or ask_in_inbox in (approver, config.approval_callback)


def _inbox_if_on(store: Store, retrier: Retrier, settings: Settings) -> Inbox | None:
    if not settings.uses_inbox:
        return None
    from driftguard._api.inbox import Inbox

    return Inbox(store, retrier, settings)


def _session_name(id: object) -> str:
    """The id as text. A plain object is refused: its text is its address, which is used again."""
    is_named = isinstance(id, int) or type(id).__str__ is not object.__str__
    if not is_named or not str(id):
        raise ValueError(f"a conversation's id must be text, a number or a UUID, not {id!r}")
    return str(id).encode(errors="backslashreplace").decode()


def _check_seconds(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
        raise ValueError(f"{name} must be a number of seconds above 0, not {value!r}")
