"""What well-known programs do with their arguments. A family loads when it is first needed."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from driftguard._extract.commands.invocation import HANDLERS, Handler
from driftguard._extract.commands.programs import files, interpreters, readers, wrappers

# Importing a family registers its handlers.
__all__ = ["files", "handler_for", "interpreters", "plain_program", "readers", "wrappers"]

_RARER = (
    "cloud",
    "containers",
    "databases",
    "git",
    "network",
    "packages",
    "system",
    "tasks",
    "windows",
)

_LAUNCHERS = frozenset(f"{name}.cmd" for name in "npm npx pnpm yarn az gcloud gsutil mvn".split())


@cache
def _load_rarer() -> None:
    for family in _RARER:
        import_module(f"{__name__}.{family}")


def plain_program(name: str) -> str:
    """A program's name in lower case, and without the ending that Windows gives it."""
    name = name.lower()
    # Any other batch file is the project's own: `test.cmd` is not `test`.
    return name.removesuffix(".cmd" if name in _LAUNCHERS else ".exe")


def handler_for(name: str) -> Handler | None:
    """The handler of a program, given its plain name, whatever its version number."""
    if handler := HANDLERS.get(name):
        return handler
    _load_rarer()
    return HANDLERS.get(name) or HANDLERS.get(name.rstrip("0123456789."))
