"""A session's tool schemas and system prompt, kept in the store so that every worker has them."""

from __future__ import annotations

import json
import time
from functools import lru_cache
from hashlib import sha256
from typing import Any
from weakref import WeakKeyDictionary

from driftguard import Session
from driftguard._extract.inputs import read_tools
from driftguard._extract.sensitive import mask
from driftguard._history.events import Fault
from driftguard._storage.base import Item, Store, StoreError
from driftguard.plugins import ToolQuery

TOOLS, PROMPTS, TEXTS = "tools", "prompts", "texts"
"""Shelves. On the first two, each session names an item of the third, which many can share."""
_DAY = 86_400.0
_SECONDS_KEPT = 31 * _DAY


class Briefings:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: WeakKeyDictionary[Session, bool] = WeakKeyDictionary()
        self._tools_named = lru_cache(maxsize=64)(self._read_tools)

    def tell(
        self, session: Session, prompt: str | None = None, tools: list[Any] | None = None
    ) -> None:
        """Replace either, and tell the session both. Raises ValueError for a bad schema."""
        name, items = session.session_id, []
        if tools is not None:
            list(read_tools(tools))
            items += _items(TOOLS, name, json.dumps(tools))
        if prompt is not None:
            items += _items(PROMPTS, name, json.dumps(mask(prompt)))
        self._store.put(items)
        prompt = self._stored(PROMPTS, name) if prompt is None else prompt
        tools = self._stored(TOOLS, name) if tools is None else tools
        with session._ledger.lock:
            # What this worker remembers may be older than what another one was told.
            session._prompt, session._tools = "", {}
            session.describe(system_prompt=prompt, tools=tools)
            session._ledger._briefing = None

    def load(self, session: Session) -> None:
        """Give the session its tools' schemas. If they cannot be had, its next verdict says so."""
        name = session.session_id
        try:
            item = self._store.get(TOOLS, name)
            session._tools = self._tools_named(item.data) if item else {}
            is_new = session not in self._loaded
            if is_new or (item and _is_ageing(item)):
                self._renew(name)
            self._loaded[session] = True
        except StoreError as error:
            if session not in self._loaded:
                fault = Fault(f"the tools' schemas could not be loaded: {error}")
                session._ledger.defer(lambda _: [fault])

    def _renew(self, name: str) -> None:
        """Keep the tools and the prompt of a session that is in use from being dropped as old."""
        for shelf in (TOOLS, PROMPTS):
            if (item := self._store.get(shelf, name)) and _is_ageing(item):
                self._store.put(_items(shelf, name, self._text(item.data)))

    def _stored(self, shelf: str, name: str) -> Any:
        item = self._store.get(shelf, name)
        return json.loads(self._text(item.data)) if item else None

    def _text(self, reference: str | None) -> str:
        if (item := self._store.get(TEXTS, json.loads(reference or '""'))) is None:
            raise StoreError("the store has lost this session's tools or prompt: send them again")
        return item.data or ""

    def _read_tools(self, reference: str | None) -> dict[str, ToolQuery]:
        return {tool.name: tool for tool in read_tools(json.loads(self._text(reference)))}


def _items(shelf: str, name: str, text: str) -> list[Item]:
    key, due = sha256(text.encode()).hexdigest(), time.time() + _SECONDS_KEPT
    return [Item(TEXTS, key, due, text), Item(shelf, name, due, json.dumps(key))]


def _is_ageing(item: Item) -> bool:
    return item.due < time.time() + _SECONDS_KEPT - _DAY
