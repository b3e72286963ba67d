"""Reads the command line of any service by what they all share: nouns, a verb, and objects."""

from __future__ import annotations

import re
from typing import NamedTuple

from driftguard._extract.commands.invocation import Invocation
from driftguard._extract.commands.paths import is_disposable
from driftguard._extract.commands.summaries import MIRRORS
from driftguard._extract.data import entry, word_list
from driftguard_core import Effect

DESTROY_CUES: str = entry("commands_services", "cues.named")

_DELETING = word_list("commands_services", "verbs.deleting")
_WITHDRAWING = word_list("commands_services", "verbs.withdrawing")
_IN_OPTIONS = word_list("commands_services", "verbs.in_options")
_LOOKING = word_list("commands_services", "verbs.looking")
_OTHER = _LOOKING | word_list("commands_services", "verbs.other")
_PREVIEWING = word_list("commands_services", "verbs.previewing")
_SYNCING = word_list("commands_services", "verbs.syncing")
_REPLACEABLE = word_list("commands_services", "nouns.replaceable")
_DATABASE = word_list("commands_services", "nouns.database")
_SWITCHES = word_list("commands_services", "options.switches")
_REHEARSING = word_list("commands_services", "options.rehearsing")
_NAMING = tuple(entry("commands_services", "options.naming_endings").split())
_LOCAL = word_list("commands_services", "programs.local")
_SUBCOMMAND = re.compile(r"[A-Za-z][\w:-]{0,60}")
_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DELETING_SQL = re.compile(
    r"(?i)(?:drop|truncate) (?:table|database|schema) |delete from [^\s;]++\s*+(?:;|$|where\b)"
)
_DEEPEST = 5


class _Line(NamedTuple):
    """A command line, for a program whose options are not known."""

    operands: list[str]
    options: list[tuple[str, str]]
    """Each with what may be its value."""


def _name_parts(name: str) -> list[str]:
    """The words of `batch-delete-image`, `db:drop` or `deleteEntity`."""
    return [part.lower() for part in _PARTS.findall(name[:80])]


def names_deletion(name: str) -> bool:
    """Whether the name of a command or of an endpoint says that something of worth goes."""
    parts = _name_parts(name)
    verb = next((part for part in parts if part in _DELETING or part in _OTHER), "")
    return verb in _DELETING and _REPLACEABLE.isdisjoint(parts)


def deletes(call: Invocation, *, is_remote: bool = False) -> bool:
    """Record the deletion that a command line spells out, and return whether there is one.

    With `is_remote` the program is known to manage a service, where even a cache is a resource.
    """
    if call.name in _LOCAL or any(
        w.lower().partition("=")[0] in _REHEARSING for w in call.arguments
    ):
        return False
    if statements := [word for word in call.arguments if _DELETING_SQL.match(word)]:
        call.shell.code(";".join(statements), "sql")
        return True
    line = _split_line(call.arguments)
    path = [call.name, *line.operands[:_DEEPEST]]
    at = _deleting_verb(path, line)
    if at is None:
        return False
    nouns = {part for word in path[: at + 1] for part in _subcommand(word)}
    if not (is_remote or _REPLACEABLE.isdisjoint([*nouns, *path[at + 1 : at + 2]])):
        return False
    if not _SYNCING.isdisjoint(nouns):
        mirror(call, line.operands[-1] if line.operands else "")
        return True
    named = [value for name, value in line.options if value and name.endswith(_NAMING)]
    targets = [*line.operands[at:], *named]
    if targets:
        cues = " ".join([DESTROY_CUES, *sorted(nouns & (_DELETING | _WITHDRAWING))])
    else:  # It takes all that it manages, which a request names by kind.
        kind = "database" if nouns & _DATABASE else "everything"
        own = sorted(nouns - _DELETING - _WITHDRAWING)
        cues = " ".join([entry("commands_services", f"cues.{kind}"), *own])
    call.risks(Effect.DESTROY, "deletes what a service holds", cues, targets)
    return True


def only_looks(call: Invocation) -> bool:
    """Whether it has the form `PROGRAM NOUN list`, or the like."""
    return not _LOOKING.isdisjoint(call.arguments[1:2]) and call.arguments[0].isalpha()


def mirror(call: Invocation, target: str) -> None:
    """Record a sync that makes `target` lose what its source lacks."""
    if ":" in target or not is_disposable(call.shell.path(target)):
        call.risks(Effect.DESTROY, MIRRORS, entry("commands_services", "cues.mirror"), [target])


def _split_line(arguments: list[str]) -> _Line:
    line, awaits_value = _Line([], []), False
    for at, word in enumerate(arguments, 1):
        if word.startswith("-"):
            name, equals, value = word.partition("=")
            line.options.append((name, value))
            awaits_value = not equals and name not in _SWITCHES and not names_deletion(name)
            continue
        # An option that we do not know may be a switch, and the verb come straight after it.
        if awaits_value and not (word in _DELETING and at < len(arguments)):
            line.options[-1] = (line.options[-1][0], word)
        elif word:
            line.operands.append(word)
        awaits_value = False
    return line


def _subcommand(word: str) -> list[str]:
    return _name_parts(word) if _SUBCOMMAND.fullmatch(word.removesuffix(".sh")) else []


def _deleting_verb(path: list[str], line: _Line) -> int | None:
    """The place of the verb in `path`; its last, if the verb is an option."""
    for at, word in enumerate(path):
        if word in _WITHDRAWING and 1 < at < len(path) - 1:
            return at
        for part in _subcommand(word):
            if part in _DELETING:
                return at
            if part in _OTHER and at:
                return None
    if not _PREVIEWING.isdisjoint(path):
        return None
    for name, value in line.options:
        is_off = name.startswith("--no-") or value.lower() == "false"
        if not is_off and names_deletion(name) and not _IN_OPTIONS.isdisjoint(_name_parts(name)):
            return len(path) - 1
    return None
