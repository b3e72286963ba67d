"""The `driftguard_run` fixture. pytest always loads this, so DriftGuard is imported late."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from driftguard.testing import WatchedRun


@pytest.fixture
def driftguard_run() -> Iterator[WatchedRun]:
    """Watches the test's agent, for `assert_stopped()` and `assert_not_stopped()`."""
    from driftguard.testing import WatchedRun

    with WatchedRun() as watched:
        yield watched
