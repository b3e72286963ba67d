"""Hands a program to the reader for its language, which loads on first use."""

from __future__ import annotations

import re

from driftguard._extract.commands.flow import Flow
from driftguard._extract.commands.shell import Shell

_MAX_CHARACTERS = 200_000

_SQL = (
    r"(?is)\s*+(?:select\b.{0,2000}?\bfrom|insert\s+into|delete\s+from|update\s+\S++\s+set"
    r"|(?:drop|alter|create|truncate)\s+(?:table|database|schema))\b"
)
_JAVASCRIPT = (
    r"\b(?:const|let|var) [\w{]|\brequire\(|=>|\bconsole\.log\(|\bprocess\.env\b|\bfetch\("
)
_PYTHON = r"(?m)^[ \t]*+(?:import \w|from [\w.]++ import |def |class |[\w.]++\(|\w++ = )"


def follow_code(shell: Shell, source: str, language: str | None, stdin: Flow) -> Flow:
    """Record what a program does, and return what it may print. A missing language is guessed."""
    language = language or _guess(source)
    if language not in ("sql", "shell") and len(source) > _MAX_CHARACTERS:
        raise OverflowError("the program is too long to follow")
    if language == "python":
        from driftguard._extract.commands.python import follow_python

        return follow_python(shell, source, stdin)
    if language == "sql":
        from driftguard._extract.commands.sql import follow_sql

        return follow_sql(shell, source)
    if language == "shell":
        return shell.script(source, stdin)
    from driftguard._extract.commands.other_languages import follow_by_calls

    return follow_by_calls(shell, source, language, stdin)


def _guess(source: str) -> str:
    if re.match(_SQL, source):
        return "sql"
    if re.search(_JAVASCRIPT, source) and not re.search(r"(?m)^(?:def |import \w++$)", source):
        return "javascript"
    return "python" if re.search(_PYTHON, source) else "shell"
