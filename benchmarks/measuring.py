"""What several benchmarks need: timing, memory, and their input files."""

from __future__ import annotations

import gzip
import json
import os
import platform
import re
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any


def least_seconds(
    call: Callable[[], object],
    *,
    repeats: int,
    number: int = 1,
    clock: Callable[[], float] = time.perf_counter,
) -> float:
    """The time of one call, in the fastest of `repeats` rounds of `number` calls."""
    return min(timeit.repeat(call, timer=clock, number=number, repeat=repeats)) / number


def peak_bytes() -> int:
    """This process's peak memory. On Linux, getrusage would count its parent's too."""
    if sys.platform == "linux":
        [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        return int(kilobytes) * 1024
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def machine() -> str:
    """The hardware, its load and the Python, to quote beside a figure."""
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, at a load average "
        f"of {os.getloadavg()[0]:.1f}; Python {platform.python_version()}"
    )


def calls_in(run: dict[str, Any]) -> int:
    """How many tool calls a recorded run makes."""
    return sum(len(message.get("tool_calls") or ()) for message in run["messages"])


def json_lines(path: Path) -> list[Any]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
