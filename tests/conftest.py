"""Keeps each test apart from the machine's settings and from other tests' rules."""

import os

import pytest

from driftguard._engine import declared as _rules


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path_factory):
    for name in ("DRIFTGUARD_CONFIG", "DRIFTGUARD_PLUGINS"):
        monkeypatch.delenv(name, raising=False)
    folder = tmp_path_factory.mktemp("isolated", numbered=True)
    monkeypatch.setenv("DRIFTGUARD_HOME", str(folder / "home"))
    monkeypatch.setattr(_rules, "_rules", [])
    if os.path.exists("driftguard.toml"):
        monkeypatch.chdir(folder)
