"""What well-known programs do with their arguments. A family loads when it is first needed."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from driftguard._extract.commands.invocation import HANDLERS, Handler
from driftguard._extract.commands.programs import files, interpreters, readers, wrappers

# Importing a family registers its handlers.
__all__ = ["files", "handler_for", "interpreters", "readers", "wrappers"]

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


@cache
def _load_rarer() -> None:
    for family in _RARER:
        import_module(f"{__name__}.{family}")


def handler_for(name: str) -> Handler | None:
    """The handler of a program, whatever its case, its version number or an ending in `.exe`."""
    if handler := HANDLERS.get(name):
        return handler
    _load_rarer()
    name = name.lower().removesuffix(".exe")
    return HANDLERS.get(name) or HANDLERS.get(name.rstrip("0123456789."))
