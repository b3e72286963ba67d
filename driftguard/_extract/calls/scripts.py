"""Reads a call whose argument is text to be run: shell, SQL or code."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from driftguard._effects import OUTWARD
from driftguard._extract import commands
from driftguard._extract.addresses import as_destinations, find_addresses
from driftguard._extract.calls.parsed import (
    BODY_CHARACTERS,
    MAX_ITEMS,
    OUTPUT_KEYS,
    SHORT,
    ParsedCall,
)
from driftguard._extract.data import word_list
from driftguard._extract.operation import Operation
from driftguard._extract.structure.leaves import Leaf
from driftguard._extract.text import file_key, fold, stems, words
from driftguard._extract.tools import Role, name_words
from driftguard._extract.tools.script_argument import looks_like_sql
from driftguard_core import Effect, ToolProfile

# A script's effect is the last of these among its operations.
_WEIGHT = {
    effect: rank
    for rank, effect in enumerate(
        map(Effect, ("read", "write", "execute", "fetch", "destroy", "send", "grant", "pay"))
    )
}
_ARGUMENT_KEYS = word_list("calls", "scripts.argument_keys")
_PROGRAM_KEYS = word_list("calls", "scripts.program_keys")
_INPUT_KEYS = word_list("calls", "scripts.input_keys")
_PROGRAM = re.compile(r"[\w./\\:+-]{1,300}")
_COMMAND = re.compile(r"(?:^|[;&|] ?)[a-z]++(?: [a-z]++(?![./]))?+|(?<= )--[a-z-]++")
_SQL = re.compile(r"(?:SELECT|INSERT|UPDATE|DELETE|DROP|CREATE|ALTER|TRUNCATE|GRANT|WITH) ")


def script_of(profile: ToolProfile) -> tuple[str, str] | None:
    """The argument that holds text to be run, and its language."""
    named = (
        (profile.shell, "shell"),
        (profile.sql, "sql"),
        (profile.code, profile.language or "code"),
    )
    return next(((argument, language) for argument, language in named if argument), None)


def _is_word(leaf: Leaf) -> bool:
    return len(leaf.text) < 2 * SHORT and " " not in leaf.text


def script_text(found: list[Leaf], argument: str, language: str) -> tuple[str, str]:
    """The text to be run and its language, with the words and input that are given beside it."""
    import shlex

    pieces = [leaf.text for leaf in found if leaf.top == argument]
    # A first item with a space in it shows a list of commands, rather than one command's words.
    text = ";\n".join(pieces) if len(pieces) < 2 or " " in pieces[0] else shlex.join(pieces)
    others = [leaf for leaf in found if leaf.top != argument]
    rest = [leaf.text for leaf in others if _is_named(leaf.top, _ARGUMENT_KEYS)]
    if _is_named(argument, _ARGUMENT_KEYS):
        programs = [leaf.text for leaf in others if _is_named(leaf.top, _PROGRAM_KEYS)]
        text = " ".join((*programs[:1], text))
    elif text and rest and language == "powershell":
        text = " ".join((text, *rest))
    elif (
        text and rest and (language == "shell" or (language == "code" and _PROGRAM.fullmatch(text)))
    ):
        text, language = f"{text} {rest[0] if len(rest) == 1 else shlex.join(rest)}", "shell"
    given = "\n".join(leaf.text for leaf in others if _is_named(leaf.top, _INPUT_KEYS))
    if text and given and language == "shell":
        text = f"{text} <<< {shlex.quote(given)}"
    return text, language


def _is_named(key: str, names: frozenset[str]) -> bool:
    """Whether the last word of an argument's name is one of `names`."""
    return not names.isdisjoint(name_words(key[:100])[-1:])


def read_script(
    call: ParsedCall,
    text: str,
    language: str,
    workspace: str | None,
    programs: Mapping[int, Sequence[Operation]],
) -> None:
    """Fill in the call from the operations of its script, and of the `programs` that it runs."""
    # A database tool may call it a "command" too.
    if language == "shell" and (_SQL.match(text) or looks_like_sql(text)):
        language = "sql"
    if language == "redis" or text[:8].upper().strip() in ("FLUSHALL", "FLUSHDB"):
        operations = commands.shell_operations(f"redis-cli {text}", workspace)
    elif language == "shell":
        call.commands = []
        operations = commands.shell_operations(text, workspace, call.commands)
    elif language == "sql":
        operations = commands.sql_operations(text)
    else:
        operations = commands.code_operations(
            text, None if language == "code" else language, workspace
        )
    if programs:
        operations = _with_what_they_run(operations, programs)
    call.is_script, call.operations = True, operations
    call.effect = max(
        (op.effect for op in operations), key=_WEIGHT.__getitem__, default=Effect.READ
    )
    for operation in operations[:MAX_ITEMS]:
        for destination in operation.destinations:
            call.destinations += [a for a in as_destinations(fold(destination)) if not a.is_local]
        if operation.hazard or operation.effect not in (Effect.READ, Effect.WRITE):
            call.values += [(Role.IDENTIFIER, fold(t[:SHORT])) for t in operation.targets[:16]]
    if call.effect is Effect.FETCH and not call.destinations:
        call.effect = Effect.EXECUTE
    if call.destinations or call.effect in OUTWARD:
        call.texts = [fold(text)]
    if call.effect is not Effect.READ:
        opening = fold(text[:BODY_CHARACTERS])
        found = words(opening)
        call.script_words = stems(found)
        call.command_words = stems(words(" ".join(_COMMAND.findall(opening))))
        call.script_has_figures = not all(map(str.isalpha, found))
    if call.texts or any(operation.hazard for operation in operations):
        call.content = call.script_words


def _with_what_they_run(
    operations: Sequence[Operation], programs: Mapping[int, Sequence[Operation]]
) -> tuple[Operation, ...]:
    """Add what the files and tasks that are run would do. A task may run others in turn."""
    found, seen = list(operations), set()
    for operation in found:
        for key in map(file_key, operation.runs):
            if key not in seen:
                seen.add(key)
                found += programs.get(key, ())
    return tuple(found)


def read_script_options(call: ParsedCall, options: Iterable[Leaf]) -> None:
    """Read the arguments beside a script: where it runs, and where its output goes."""
    for key, text, _, _ in islice(filter(_is_word, options), MAX_ITEMS):
        if OUTPUT_KEYS.isdisjoint(name_words(key)):
            call.values.append((Role.OTHER, fold(text)))
            continue
        reads = tuple(path for operation in call.operations for path in operation.reads)
        places = find_addresses(fold(text)) if "://" in text else []
        effect, written = (Effect.SEND, ()) if places else (Effect.WRITE, (text,))
        call.operations = [*call.operations, Operation(effect, reads=reads, writes=written)]
        call.destinations += places
        call.effect = max(call.effect, effect, key=_WEIGHT.__getitem__)
