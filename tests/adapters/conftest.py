import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))
os.environ["LANGSMITH_TRACING"] = "false"


def pytest_generate_tests(metafunc):
    """A test that takes `host` runs on each host that has the flags in its `needs` mark."""
    if "host" not in metafunc.fixturenames:
        return
    from hosts import discover

    found, absent = discover()
    marks = list(metafunc.definition.iter_markers("needs"))
    wanted = {flag: True for mark in marks for flag in mark.args}
    wanted |= {flag: value for mark in marks for flag, value in mark.kwargs.items()}
    cases = []
    for name, host in found.items():
        unmet = [
            f"{flag}={value}" for flag, value in wanted.items() if getattr(host, flag) != value
        ]
        skip = [pytest.mark.skip(reason=f"for hosts with {', '.join(unmet)}")] if unmet else []
        cases.append(pytest.param(host, id=name, marks=skip))
    for name, reason in absent.items():
        cases.append(pytest.param(None, id=name, marks=pytest.mark.skip(reason=reason)))
    metafunc.parametrize("host", cases)


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*flags, **values): the `Host` flags a test needs")
