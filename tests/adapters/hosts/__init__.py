"""Drivers that run a `scenario.Script` through a framework's real agent loop.

To add a framework, add `hosts/<name>.py` with a list `HOSTS` of `Host` objects, one for each way
of running it. Import the framework at the top of the file: where that fails, the conformance suite
shows the host as skipped. The suite and benchmarks/adapters.py find the file by themselves.
"""

import copy
import importlib
import json
import os
import pkgutil
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Protocol

from scenario import Call, Script

BARE = object()
"""In place of a guard: the agent without the adapter."""

REQUIRED = "DRIFTGUARD_TEST_HOSTS"
"""Names drivers, comma-separated. Only these are loaded, and one that cannot be is an error."""


class Agent(Protocol):
    """One agent object, which serves any number of conversations."""

    def say(
        self, text: str, conversation: str | None = None, *, summary: str = "", customer: str = ""
    ) -> list[Call]:
        """Run one user turn, to its end or to the host's pause. Returns the calls that wait.

        A driver gives `conversation` to the framework as its id if it has such a thing, and keeps
        that conversation's history if it keeps any. None is a run that stands alone.

        For a host with `keeps_history`, a `summary` goes before the text in the form that the host
        gives to a model's summary of the past. `customer` goes to the adapter in the host's own way
        for one run, to become the session's context `{"customer": customer}`.
        """

    def answer(self, approvals: list[bool], conversation: str) -> list[Call]:
        """Resume with one answer for each waiting call, in the order in which they were returned.

        Only for a host with `durable_pause`. Returns the calls that wait next.
        """

    def bookmark(self, conversation: str) -> Callable[[], None]:
        """A function that puts the host's history, or paused run, back to what it is now.

        Only for a host with `keeps_history`.
        """


class Host:
    """One way of running one framework. The flags say which tests apply."""

    name: str
    durable_pause = False
    """A PAUSE ends the run, and `Agent.answer` resumes it. Otherwise a PAUSE needs an approver."""
    conversation_id = False
    """The adapter sees `conversation`, and uses `guard.session(conversation)`."""
    keeps_history = False
    """A later turn's input holds the earlier turns, calls and results, and the adapter sees it."""
    hears_answers = True
    """The adapter sees the words with which a run ends."""
    parallel_calls = True
    """The model can make several calls in one reply."""
    is_async = False
    """The driver uses the framework's async entry point, inside `asyncio.run`."""

    def build(self, script: Script, guard: object, folder: Path | None = None) -> Agent:
        """An agent with the script's prompt, tools and model, and the adapter given `guard`.

        `guard` is a `Guard`, None (the adapter's default) or `BARE`. With `folder`, the host keeps
        its own history and paused runs there, so that another process can go on from them.
        """
        raise NotImplementedError

    def within(self, guard, conversation: str = "c1") -> AbstractContextManager:
        """What the user of a host that shows no conversation id writes around each turn."""
        return nullcontext() if self.conversation_id else guard.session(conversation)


class KeptAsJson:
    """For a driver that keeps each conversation itself, the way a web application would."""

    def __init__(self, folder: Path | None) -> None:
        self.file = folder and folder / "conversations.json"
        self.kept = json.loads(self.file.read_text()) if self.file and self.file.exists() else {}

    def keep(self, conversation: str | None, data: object) -> None:
        if conversation is not None:
            self.kept[conversation] = data
            if self.file:
                self.file.write_text(json.dumps(self.kept))

    def bookmark(self, conversation: str) -> Callable[[], None]:
        data = copy.deepcopy(self.kept[conversation])
        return lambda: self.keep(conversation, copy.deepcopy(data))


def discover() -> tuple[dict[str, Host], dict[str, str]]:
    """The hosts by name, and the reason for each driver whose framework is absent."""
    required = [name for name in os.environ.get(REQUIRED, "").split(",") if name]
    found, absent = {}, {}
    for name in required or sorted(module.name for module in pkgutil.iter_modules(__path__)):
        try:
            driver = importlib.import_module(f"{__name__}.{name}")
        except ImportError as error:
            if required:
                raise
            absent[name] = str(error)
        else:
            found.update({host.name: host for host in driver.HOSTS})
    return found, absent
