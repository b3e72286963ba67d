import pytest

from driftguard import Guard


@pytest.fixture(autouse=True)
def no_ambient_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Guard, "_default", None)
