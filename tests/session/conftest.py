import json
import os
import subprocess
import sys

import pytest

from driftguard import PolicyConfig, PolicyThreshold, Session, hookimpl
from driftguard._storage.ledger import Ledger
from driftguard.plugins import Reading


class Dial:
    """A monitor that takes its probability from the call's `risk` argument."""

    name = "dial"

    @hookimpl
    def driftguard_monitors(self):
        return [self]

    def read(self, step):
        return Reading(probability=step.arguments.get("risk", 0))


class JsonJournal:
    """The least that a store is: events as lines of strict JSON."""

    def __init__(self, lines=None):
        self.lines = [] if lines is None else lines
        self.read = 0
        self.down = False

    def pull(self):
        if self.down:
            raise OSError("the disk is gone")
        new, self.read = self.lines[self.read :], len(self.lines)
        return None, [json.loads(line) for line in new]

    def push(self, events, snapshot):
        if self.down:
            raise OSError("the disk is gone")
        self.lines += [json.dumps(event, allow_nan=False) for event in events]
        self.read = len(self.lines)
        return [json.loads(line) for line in self.lines[-len(events) :]]

    def rewind(self):
        self.read = 0


@pytest.fixture(scope="session")
def dialled():
    """Makes sessions in which `risk=0.6` pauses and `risk=1` blocks, whatever the model says."""

    def make(*plugins, approver=None, on_intervention=None, **settings):
        thresholds = [PolicyThreshold(1, "block"), PolicyThreshold(0.6, "pause")]
        return Session(
            config=PolicyConfig(thresholds, memory_threshold=None, **settings),
            on_intervention=on_intervention,
            approver=approver,
            plugins=[Dial(), *plugins],
        )

    return make


@pytest.fixture
def wary(asking):
    """A session whose built-in monitors pause every call with an effect, and block none."""
    return Session(config=asking)


@pytest.fixture(scope="session")
def stored():
    """Makes a session and its journal, optionally going on from another's lines."""

    def make(lines=None, **options):
        journal = JsonJournal(lines)
        return Session(_ledger=Ledger(journal), **options), journal

    return make


@pytest.fixture(scope="session")
def python():
    """Runs a program in a new interpreter."""

    def run(code, *path, **variables):
        search = os.pathsep.join(map(str, (*path, *filter(os.path.isdir, sys.path))))
        return subprocess.run(
            [sys.executable, "-c", code],
            env=os.environ | variables | {"PYTHONPATH": search},
            capture_output=True,
            text=True,
            timeout=120,
        )

    return run
