"""A shell command as plain data."""

from __future__ import annotations

import re
from typing import NamedTuple, TypeAlias

from driftguard._extract.commands.heredocs import DOCUMENT, STRING

MAX_SECONDS = 0.2
"""The processor time that one parse may take, since recovery from errors is not linear."""


class Variable(NamedTuple):
    name: str
    default: str = ""


class Substitution(NamedTuple):
    script: Script
    opening: str = "$("
    """Or "<(" or ">(", for a process substitution."""


Part: TypeAlias = str | Variable | Substitution


class Expansion(NamedTuple):
    """A word whose value is only known once its variables and substitutions are."""

    parts: tuple[Part, ...]
    splits: bool = False
    """Its value is split into words at white space."""


Word: TypeAlias = str | Expansion


class Command:
    """A simple command, or a compound one with a `body`."""

    __slots__ = ("assignments", "body", "function", "loop", "redirects", "subshell", "words")

    def __init__(self, body: Script | None = None) -> None:
        self.words: list[Word] = []
        self.assignments: list[tuple[str, Word]] = []
        self.redirects: list[tuple[str, Word]] = []
        self.body = body
        self.subshell = False
        self.function = ""
        """The name under which it defines `body` as a function."""
        self.loop = ""
        """The variable that takes each of `words` in turn."""


Script: TypeAlias = list[list[Command]]
"""Pipelines in order. Every branch is taken to run."""

_QUOTING = re.compile(r"""'([^']*+)'|"((?:[^"\\]++|\\.)*+)"|\\(.)""", re.S)
_ESCAPE = re.compile(r'\\([$`"\\])|\\\n')


def word_of(parts: list[Part], *, splits: bool = False) -> Word:
    """Plain text if every part is, and otherwise an expansion."""
    literals = [part for part in parts if isinstance(part, str)]
    return "".join(literals) if len(literals) == len(parts) else Expansion(tuple(parts), splits)


def redirect(operator: str, target: Word, documents: list[Word]) -> tuple[str, Word]:
    """A redirection, with "<<" for both here-documents and here-strings."""
    if operator == STRING:
        return "<<", target
    if operator != DOCUMENT:
        return operator, target
    return "<<", documents[int(str(target)[1:])]


def unescape(text: str) -> str:
    """The value of literal text between double quotes."""
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text


def unquote(word: str) -> str:
    return _QUOTING.sub(_unquoted, word)


def _unquoted(match: re.Match[str]) -> str:
    if match[3] is not None:
        return match[3].strip("\n")
    return match[1] or unescape(match[2] or "")
