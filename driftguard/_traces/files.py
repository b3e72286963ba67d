"""Finds the logs under the paths that a user gave, and the tool schemas that lie beside them."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from driftguard._extract.inputs import read_tools

STDIN = "-"
SCHEMAS = "tools.json"
_KINDS = ("json", "jsonl", "ndjson", "traj")
_ENDINGS = tuple(f".{kind}{end}" for kind in _KINDS for end in ("", ".gz"))


class Problem(NamedTuple):
    """Something wrong with the input, and where. A `warning` leaves the exit status alone."""

    file: str
    line: int | None
    message: str
    warning: bool = False

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {'note: ' if self.warning else ''}{self.message}"


def find_logs(paths: Iterable[str], on_problem: Callable[[Problem], None]) -> Iterator[str]:
    """Yield each file once. `on_problem` hears of what is left out."""
    seen = set()
    for path in paths:
        is_folder = path != STDIN and os.path.isdir(path)
        for file in _walk(path, on_problem) if is_folder else [path]:
            if (real := os.path.realpath(file)) not in seen:
                seen.add(real)
                yield file


def _walk(top: str, on_problem: Callable[[Problem], None]) -> Iterator[str]:
    def failed(error: OSError) -> None:
        on_problem(Problem(error.filename, None, f"cannot list it: {error.strerror}"))

    others = []
    for folder, inner, names in os.walk(top, onerror=failed):
        passed = [n for n in inner if n.startswith(".") or os.path.islink(os.path.join(folder, n))]
        inner[:] = sorted(set(inner) - set(passed))
        for name in sorted(names):
            if name.startswith(".") or not name.lower().endswith(_ENDINGS):
                passed.append(name)
            elif name != SCHEMAS:
                yield os.path.join(folder, name)
        others += [os.path.relpath(os.path.join(folder, name), top) for name in passed]
    if others:
        more = f" and {len(others) - 3:,} more" if len(others) > 3 else ""
        why = "hidden, linked or not named .json, .jsonl, .ndjson or .traj"
        message = f"passed over {', '.join(others[:3])}{more}: {why}"
        on_problem(Problem(top, None, message, warning=True))


def load_schemas(path: str) -> dict[str | None, list[Any]]:
    """Read a tools.json: the schemas by domain, or under None if one list serves every run."""
    with open(path, "rb") as file:
        content = json.loads(file.read())
    schemas: dict[Any, Any] = content if isinstance(content, dict) else {None: content}
    for listed in schemas.values():
        list(read_tools(listed))
    return schemas
