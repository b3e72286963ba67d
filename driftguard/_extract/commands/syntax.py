"""A shell command as plain data, and the fast path for commands without expansions."""

from __future__ import annotations

import re
from typing import NamedTuple, TypeAlias

from driftguard._extract.commands.heredocs import DOCUMENT, STRING, Document, lift

MAX_CHARACTERS = 100_000
"""Outside here-documents."""


class Variable(NamedTuple):
    name: str
    default: str = ""


class Substitution(NamedTuple):
    script: Script
    opening: str = "$("


class Expansion(NamedTuple):
    """A word whose value is only known once its variables and substitutions are."""

    parts: tuple[str | Variable | Substitution, ...]
    splits: bool = False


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
        self.loop = ""
        """The variable that takes each of `words` in turn."""


Script: TypeAlias = list[list[Command]]
"""Pipelines in order. Every branch is taken to run."""

_TOKEN = re.compile(
    r"""(?:[ \t]|\\\n)*+(?:(\#[^\n]*)|(\d*+(?:>>|>&|>\||<&|[<>])|&>>?)|(&&|\|\||\|&?|[;&\n])"""
    r"""|((?:[^\s'"\\$`;&|<>(){]++|'[^']*+'|"(?:[^"\\$`]++|\\.|\$(?=["\s]))*+"|\\.|\{\})++)"""
    r"""|(.)|\Z)""",
    re.S,
)
_PLAIN = re.compile(r"[\w ./:,+@*~-]++", re.A)
_QUOTING = re.compile(r"""'([^']*+)'|"((?:[^"\\]++|\\.)*+)"|\\(.)""", re.S)
_ESCAPE = re.compile(r'\\([$`"\\])|\\\n')
_KEYWORDS = frozenset(
    "if then else elif fi for while until do done case esac select function [[ ! } coproc".split()
)


def parse(source: str) -> tuple[Script, bool]:
    """The commands in `source`, and whether all of it was understood."""
    documents: list[Document] = []
    if "<<" in source or "<>" in source:
        source, documents = lift(source)
    if len(source) > MAX_CHARACTERS:
        return [], False
    script = parse_simple(source, documents)
    if script is not None:
        return script, True
    from driftguard._extract.commands.grammar import parse_fully

    return parse_fully(source, documents)


def parse_simple(source: str, documents: list[Document]) -> Script | None:
    """Words, quotes, pipes, lists and redirections; None if there is anything else."""
    command = Command()
    script = [[command]]
    if _PLAIN.fullmatch(source) and (words := source.split()) and words[0] not in _KEYWORDS:
        command.words += words
        return script
    operator = ""
    for _, redirection, separator, word, other in _TOKEN.findall(source):
        if word:
            text = unquote(word) if "'" in word or '"' in word or "\\" in word else word
            if operator:
                command.redirects.append(redirect(operator, text, documents))
                operator = ""
            elif command.words:
                command.words.append(text)
            elif word in _KEYWORDS:
                return None
            elif "=" in word and (name := word.partition("=")[0]).isidentifier():
                command.assignments.append((name, text[len(name) + 1 :]))
            else:
                command.words.append(text)
        elif other or (operator and (redirection or separator)):
            return None
        elif redirection:
            operator = redirection
        elif separator and (command.words or command.redirects or command.assignments):
            command = Command()
            if separator in ("|", "|&"):
                script[-1].append(command)
            else:
                script.append([command])
    return None if operator else script


def redirect(operator: str, target: Word, documents: list[Document]) -> tuple[str, Word]:
    """A redirection, with "<<" for both here-documents and here-strings."""
    if operator == STRING:
        return "<<", target
    if operator != DOCUMENT:
        return operator, target
    text, expands = documents[int(str(target)[1:])]
    if expands and ("$" in text or "`" in text or "\\" in text):
        from driftguard._extract.commands.grammar import parse_document

        return "<<", parse_document(text)
    return "<<", text


def unescape(text: str) -> str:
    """The value of literal text between double quotes."""
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text


def unquote(word: str) -> str:
    return _QUOTING.sub(_unquoted, word)


def _unquoted(match: re.Match[str]) -> str:
    if match[3] is not None:
        return match[3].strip("\n")
    return match[1] or unescape(match[2] or "")
