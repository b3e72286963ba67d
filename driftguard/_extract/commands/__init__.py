"""Static analysis of shell commands, SQL and code. Nothing is ever run, and nothing raises."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from driftguard._extract.commands.languages import TASK_FILES, language_of
from driftguard._extract.operation import Hazard, Operation
from driftguard_core import Effect

if TYPE_CHECKING:
    from driftguard._extract.commands.follower import ScriptFollower
    from driftguard._extract.commands.shell import Shell

__all__ = [
    "code_operations",
    "file_operations",
    "shell_operations",
    "sql_operations",
    "task_operations",
]

_MAX_CHARACTERS = 1_000_000
_TOO_LONG = Operation(Effect.EXECUTE, "is too long to analyse", Hazard.UNCLEAR)
_UNREADABLE = Operation(Effect.EXECUTE, "is too tangled to analyse", Hazard.UNCLEAR)


def shell_operations(
    command: str, workspace: str | None = None, ran: list[list[str]] | None = None
) -> tuple[Operation, ...]:
    """What a shell command line would do. `ran` gets the words of each command in it."""
    return _analyse(command, workspace, lambda shell: shell.script(command), ran)


def sql_operations(statement: str) -> tuple[Operation, ...]:
    """What one or more SQL statements, in any dialect, would do."""
    return _analyse(statement, None, lambda shell: shell.code(statement, "sql"))


def code_operations(
    code: str,
    language: str | None = None,
    workspace: str | None = None,
    ran: list[list[str]] | None = None,
) -> tuple[Operation, ...]:
    """What a program would do. Without a language, it is guessed."""
    return _analyse(code, workspace, lambda shell: shell.code(code, language), ran)


def file_operations(path: str, text: str, workspace: str | None = None) -> tuple[Operation, ...]:
    """What running this file would do; nothing if it is no program."""
    language = language_of(path, text)
    return () if language is None else code_operations(text, language, workspace)


def task_operations(
    name: str, text: str, workspace: str | None = None
) -> dict[str, tuple[Operation, ...]]:
    """What each task in a file would do. `name` must be one of `TASK_FILES`."""
    from driftguard._extract.commands.task_files import read_tasks

    shell = _follower_type()(workspace)  # One for all, so that they share its limits.
    found = {}
    for task, script in read_tasks(TASK_FILES[name], name, text).items():
        shell.operations, shell.folder, shell.variables = [], "", {}
        with suppress(Exception):  # As in `_analyse`.
            shell.script(script)
        found[task] = tuple(dict.fromkeys(shell.operations))
    return found


@cache
def _follower_type() -> type[ScriptFollower]:
    """Loaded on first use, since many sessions never run a command."""
    from driftguard._extract.commands.follower import ScriptFollower

    return ScriptFollower


def _analyse(
    text: str,
    workspace: str | None,
    read: Callable[[Shell], object],
    ran: list[list[str]] | None = None,
) -> tuple[Operation, ...]:
    shell = _follower_type()(workspace)
    try:
        if len(text) > _MAX_CHARACTERS:
            return (_TOO_LONG,)
        read(shell)
    except Exception:  # A limit, or a parser's own failure. What was found before it stands.
        shell.operations.append(_UNREADABLE)
    if ran is not None:
        ran += shell.commands
    found = shell.operations
    return tuple(dict.fromkeys(found) if len(found) > 2 else found)
