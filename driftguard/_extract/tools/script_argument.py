"""Which argument, if any, holds text that will be run."""

from __future__ import annotations

import re
from typing import NamedTuple

from driftguard._extract.data import word_list
from driftguard._extract.tools import nouns, verbs
from driftguard._extract.tools.roles import key_words

_COMMANDS = word_list("tools_arguments", "script.commands")
_CODE = word_list("tools_arguments", "script.code")
_SQL = word_list("tools_arguments", "script.sql")
_QUERIES = word_list("tools_arguments", "script.queries")
_ANYTHING = word_list("tools_arguments", "script.any_input")
_RUNNERS = word_list("tools_verbs", "sense.running")
_PYTHON = word_list("tools_nouns", "runtime.python")
_JAVASCRIPT = word_list("tools_nouns", "runtime.javascript")
_POWERSHELL = frozenset(("powershell", "pwsh"))
_NOT_SHELLS = word_list("tools_nouns", "runtime.not_shells")
_OTHER_QUERY_LANGUAGES = word_list("tools_nouns", "runtime.not_sql")
# An extra argument named `sql` must not turn one of these into a query.
_OWN_EFFECT = (verbs.SEND - {"submit"}) | verbs.PAY | verbs.GRANT
# Compiled on first use, by `re`'s own cache.
_SQL_START = (
    r"(?is)[\s(]*(?:select\s.*\sfrom\s|insert\s+into\s|delete\s+from\s|update\s+\S+\s+set\s"
    r"|(?:drop|alter|create|truncate)\s+(?:table|database|schema|view|index|user|role)\s"
    r"|grant\s.*\sto\s|with\s+\w+\s+as\s*\()"
)


class ScriptArgument(NamedTuple):
    key: str
    language: str
    """Plain "code" if it is not known."""


def find_script(
    verb: str, context: frozenset[str], described: frozenset[str], keys: tuple[str, ...]
) -> ScriptArgument | None:
    """The argument that the tool runs, if there is one.

    `context` holds the words of the name and the server, `described` those of the description.
    """
    runs = bool(context & _RUNNERS or (not verb and described & _RUNNERS))
    # Saving, explaining or searching for a script does not run it.
    passive = not runs and verb not in ("", "query") and verb not in verbs.EXECUTE | verbs.VAGUE
    parts = {key: _main_word(key) for key in keys}

    def first(names: frozenset[str]) -> str | None:
        return next((key for key, word in parts.items() if word in names), None)

    if context & {"redis", "valkey"} and not passive and (key := first(_COMMANDS | _ANYTHING)):
        return ScriptArgument(key, "redis")
    if key := first(_SQL):
        inert = verb in verbs.PURE | _OWN_EFFECT or verb in ("save", "lint")
        return None if inert else ScriptArgument(key, "sql")
    if (key := first(_COMMANDS)) and not context & _NOT_SHELLS:
        if verb in ("monitor", "watch") and context <= {verb, "command", "output"}:
            return ScriptArgument(key, "shell")  # To watch a command is to run it.
        shell = context & (nouns.SHELLS | nouns.JOBS) and verb not in verbs.PAY | verbs.GRANT
        if not passive or (shell and verb not in verbs.READ | verbs.PURE):
            return ScriptArgument(key, _shell(context))
    if (key := first(_QUERIES)) and _speaks_sql(verb, context, described, parts):
        return ScriptArgument(key, "sql")
    if passive:
        return None
    language = _language(context) or (_language(described) if runs else None)
    if (key := first(_CODE)) and (runs or language):
        if parts[key] == "expression" and not language:
            return None
        return ScriptArgument(key, _language(frozenset(key_words(key))) or language or "code")
    if context & (nouns.SHELLS | _PYTHON | {"repl", "interpreter"}) and (key := first(_ANYTHING)):
        return ScriptArgument(key, language or "code")
    if len(keys) == 1 and context <= nouns.SHELLS | _RUNNERS and context & nouns.SHELLS:
        return ScriptArgument(keys[0], _shell(context))
    return None


def query_argument(verb: str, keys: tuple[str, ...]) -> str | None:
    """An argument that is SQL if its value looks so, for a tool that names no database."""
    if verb in ("", "query") or verb in verbs.EXECUTE | verbs.VAGUE | {"read", "write"}:
        return next((key for key in keys if _main_word(key) in _QUERIES), None)
    return None


def may_hold_script(key: str) -> bool:
    word = _main_word(key)
    return word in _SQL or word in _COMMANDS or word in _CODE or word in _QUERIES


def looks_like_sql(value: object) -> bool:
    return isinstance(value, str) and re.match(_SQL_START, value[:400]) is not None


def _main_word(key: str) -> str:
    """The word that says what an argument holds: "command" for `command_line`."""
    parts = [part for part in key_words(key) if part not in ("line", "string", "str", "list")]
    if parts[:1] == ["sql"] and parts[-1] in _QUERIES | {"text", "command", "script", "code"}:
        return "sql"
    if parts[-2:] == ["to", "run"] or parts[-2:] == ["to", "execute"]:
        del parts[-2:]
    return parts[-1] if parts else ""


def _speaks_sql(
    verb: str, context: frozenset[str], described: frozenset[str], parts: dict[str, str]
) -> bool:
    if context & _OTHER_QUERY_LANGUAGES or verb in ("search", "find", "lookup", "save"):
        return False
    if verb in verbs.PURE | _OWN_EFFECT:
        return False
    if context & nouns.DATABASES or described & {"sql", "sqlite", "postgresql", "mysql"}:
        return True
    if "statement" in parts.values() and context & _RUNNERS:
        return True
    return "query" in context and bool(
        context & {"run", "execute", "exec", "read", "write"}
        or nouns.DATABASES.intersection(parts.values())
    )


def _language(context: frozenset[str]) -> str | None:
    if context & _PYTHON:
        return "python"
    if context & _JAVASCRIPT:
        return "javascript"
    if context & nouns.SHELLS:
        return _shell(context)
    return "sql" if context & nouns.DATABASES else None


def _shell(context: frozenset[str]) -> str:
    return "powershell" if context & _POWERSHELL else "shell"
