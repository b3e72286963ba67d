"""Keeps each test apart from the machine's settings and from other tests' rules."""

import itertools
import os
import sys
from pathlib import Path

import pytest

from driftguard import InterventionAction, PolicyConfig, PolicyThreshold
from driftguard._engine import declared

sys.path.insert(0, str(Path(__file__).with_name("support")))


@pytest.fixture(scope="session")
def _unused_folders(tmp_path_factory):
    """Counted here, since `mktemp` lists every earlier test's folder to number the next."""
    parent = tmp_path_factory.mktemp("isolated")
    return (parent / str(number) for number in itertools.count())


@pytest.fixture(autouse=True)
def _isolated(_unused_folders):
    (folder := next(_unused_folders)).mkdir()
    with pytest.MonkeyPatch.context() as patch:  # Not `monkeypatch`, which a test may undo.
        for name in ("DRIFTGUARD_CONFIG", "DRIFTGUARD_PLUGINS"):
            patch.delenv(name, raising=False)
        patch.setenv("DRIFTGUARD_HOME", str(folder / "home"))
        patch.setattr(declared, "_rules", [])
        if os.path.exists("driftguard.toml"):
            patch.chdir(folder)
        yield


@pytest.fixture
def asking():
    """Settings under which every call with an effect is paused."""
    return PolicyConfig([PolicyThreshold(0, InterventionAction.PAUSE)])
