import pytest

from driftguard import Guard, InterventionAction, PolicyConfig, PolicyThreshold


@pytest.fixture(autouse=True)
def no_ambient_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DRIFTGUARD_CONFIG", raising=False)
    monkeypatch.setattr(Guard, "_default", None)


@pytest.fixture
def asking():
    """Settings under which every call with an effect is paused."""
    return PolicyConfig([PolicyThreshold(0, InterventionAction.PAUSE)])
