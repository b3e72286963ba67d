"""What SQL statements do, read from sqlglot's tree."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from sqlglot import exp

from driftguard._extract.commands.flow import EMPTY, UNPARSED, Flow, merged
from driftguard._extract.commands.shell import Shell
from driftguard._extract.commands.sql_filters import filter_values, filters_of, matches_every_row
from driftguard._extract.commands.sql_parsing import MAX_STATEMENT, parse
from driftguard._extract.commands.sql_text import by_keyword, embedded_change, statements
from driftguard._extract.data import entry
from driftguard._extract.operation import Hazard, Operation
from driftguard_core import Effect

_MAX_TABLES = 32
_EXPORT = re.compile(
    r"(?is)\binto\s++(?:out|dump)file\s++'(?P<file>[^']*+)'"
    r"|\bto\s++(?P<program>program\s++)?'(?P<target>(?:[^']|'')*+)'|\bto\s++stdout\b"
)
_DELETE_CUES = tuple(entry("commands_sql", "cues.delete").split())
_UPDATE_CUES = tuple(entry("commands_sql", "cues.update").split())
_EVERY_ROW_CUES = tuple(entry("commands_sql", "cues.every_row").split())


def follow_sql(shell: Shell, source: str) -> Flow:
    """Record each statement, and return the rows that they select."""
    # Dialects disagree on where strings and comments end, so such text is read both ways.
    ambiguous = re.search(r"""\\['"]|#|--\S""", source)
    outputs, readings = [], []
    for mysql in (False, True) if ambiguous else (False,):
        start = len(shell.operations)
        for statement in statements(source, mysql=mysql):
            shell.spend(len(statement))
            outputs.append(_statement(shell, statement))
        readings.append(shell.operations[start:])
        del shell.operations[start:]
    understood = any(UNPARSED not in reading for reading in readings)
    for reading in readings:
        shell.operations += (op for op in reading if not (understood and op is UNPARSED))
    return merged(outputs)


def _statement(shell: Shell, text: str) -> Flow:
    text = embedded_change(text) or text
    explained = re.match(r"(?i)explain\s*+(\([^)]*+\)|analy[sz]e\b)?(?:\s*+verbose\b)?", text)
    if explained and "analy" in (explained[1] or "").lower():
        text = text[explained.end() :].strip()  # EXPLAIN ANALYZE runs its statement.
    if text.startswith(("\\!", ".shell ", ".system ")):
        return shell.script(text.partition(" ")[2])
    if block := re.match(r"(?is)do\s++(\$\w*+\$)(.*)\1", text[:MAX_STATEMENT]):
        body = re.sub(r"(?i)\b(?:begin|then|else|loop)\b", ";", block[2])
        changes = r"(?i)(?:delete|update|drop|truncate|alter|grant|execute)\b"
        return follow_sql(shell, ";".join(s for s in statements(body) if re.match(changes, s)))
    export = _EXPORT.search(text)
    if export and re.match(r"(?i)select\b" if export["file"] else r"(?i)\\?copy\b|unload\b", text):
        return _export(shell, text, export)
    if command := re.search(r"(?i)(?:\bxp_cmdshell|\bfrom\s++program)\s*+N?'([^']*+)'", text):
        summary = "runs a command on the database's host"
        shell.operations.append(Operation(Effect.EXECUTE, summary, Hazard.SERIOUS, ("shell",)))
        return shell.script(command[1])
    if operation := by_keyword(text):
        shell.operations.append(operation)
        return EMPTY
    shell.spend(2_000 + 20 * len(text))  # Parsing SQL costs far more than reading it.
    operations = list(_operations(tree)) if (tree := parse(text)) else [UNPARSED]
    shell.operations += operations
    return Flow(reads=tuple(t for op in operations if op.effect is Effect.READ for t in op.reads))


def _export(shell: Shell, text: str, export: re.Match[str]) -> Flow:
    """Follow a statement that sends rows to a file, a program or an address."""
    source = re.sub(r"(?i)^(?:\\?copy|unload)\s*", "", text[: export.start()]).strip()
    if source.startswith("("):
        source = source[1:-1].strip("' ")
    elif not export["file"]:
        source = f"SELECT * FROM {source.partition('(')[0]}"
    elif not re.search(r"(?i)\bfrom\b", source):
        source += text[export.end() :]
    rows = _statement(shell, source)
    target = export["file"] or export["target"] or ""
    if export["program"]:
        shell.script(target.replace("''", "'"), rows)
    elif "://" in target:
        shell.operations.append(rows.sent("exports rows", target))
    else:
        shell.write(target, rows)
    return rows


def _name(table: exp.Table) -> str:
    return ".".join(part.name for part in table.parts).lower()


def _operations(tree: Any) -> Iterator[Operation]:
    temporary = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    tables = [table for table in tree.find_all(exp.Table) if table.name]
    names = tuple(dict.fromkeys(n for n in map(_name, tables) if n not in temporary))
    changes = list(tree.find_all(exp.Delete, exp.Update, exp.Insert, exp.Merge))
    if not changes:
        yield Operation(Effect.READ, "reads rows", reads=names, filters=filters_of(tree))
    if into := tree.args.get("into"):
        yield Operation(Effect.WRITE, "fills a table", writes=(into.this.name,), reads=names)
    for change in changes:
        table = change.this.find(exp.Table) if isinstance(change.this, exp.Expression) else None
        if table is None and change is not tree and change.find_ancestor(exp.Merge):
            continue
        targets = (_name(table),) if table else names[:1]
        # Any of the statement's tables may feed it, but each of many CTEs cannot list them all.
        sources = names if change is changes[0] else names[:_MAX_TABLES]
        others = tuple(name for name in sources if name not in targets)
        if isinstance(change, exp.Insert | exp.Merge):
            yield Operation(
                Effect.WRITE, "adds rows", targets=targets, reads=others, writes=targets
            )
        else:
            yield _row_change(change, targets, others)


def _row_change(change: Any, targets: tuple[str, ...], reads: tuple[str, ...]) -> Operation:
    """The operation of a DELETE or an UPDATE."""
    if isinstance(change, exp.Delete):
        effect, verb, cues = Effect.DESTROY, "deletes", _DELETE_CUES
    else:
        effect, verb, cues = Effect.WRITE, "changes", _UPDATE_CUES
    if matches_every_row(change):
        # Being asked to delete or update some rows is not being asked to do it to all.
        summary = f"{verb} every row of a table"
        return Operation(effect, summary, Hazard.SERIOUS, _EVERY_ROW_CUES, targets, reads=reads)
    return Operation(
        effect,
        f"{verb} rows",
        cues=cues,
        targets=targets + filter_values(change),
        reads=reads,
        filters=filters_of(change),
    )
