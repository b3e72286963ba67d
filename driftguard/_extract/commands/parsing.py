"""Parses a shell command: by a fast path if it has no expansions, and else by the full grammar."""

from __future__ import annotations

import re
from time import thread_time

from driftguard._extract.commands.heredocs import Document, lift
from driftguard._extract.commands.syntax import (
    MAX_SECONDS,
    Command,
    Expansion,
    Part,
    Script,
    Substitution,
    Variable,
    Word,
    redirect,
    unquote,
)
from driftguard._extract.data import word_list

_MAX_CHARACTERS = 100_000  # Not counting here-documents.

_TOKEN = re.compile(
    r"""(?:[ \t]|\\\n)*+(?:(\#[^\n]*)|(\d*+(?:>>|>&|>\||<&|[<>])|&>>?)|(&&|\|\||\|&?|[;&\n])"""
    r"""|((?:[^\s'"\\$`;&|<>(){]++|'[^']*+'|"(?:[^"\\$`]++|\\.|\$(?=["\s]))*+"|\\.|\{\})++)"""
    r"""|(.)|\Z)""",
    re.S,
)
_PLAIN = re.compile(r"[\w ./:,+@*~-]++", re.A)
_IN_DOCUMENT = r"\\([$`\\\n])|\$\{(\w++)\}|\$([A-Za-z_]\w*+)|`([^`]*+)`|\$\((?!\()"
_PARENTHESIS = r"""\\.|'[^']*+'|"[^"]*+"|[()]"""
# As in `app/(auth)/page.tsx` or a pattern of zsh, which Bash's grammar rejects.
_GROUP_IN_A_WORD = re.compile(r"(?<=[\w/!*?@])\(([\w.*|-]++)\)")
_KEYWORDS = word_list("commands_shell", "shell.keywords")


def parse(source: str) -> tuple[Script, bool]:
    """The commands in `source`, and whether all of it was understood."""
    lifted: list[Document] = []
    if "<<" in source or "<>" in source:
        source, lifted = lift(source)
    if len(source) > _MAX_CHARACTERS:
        return [], False
    documents = [_document(*each) for each in lifted]
    script = parse_simple(source, documents)
    if script is not None:
        return script, True
    from driftguard._extract.commands.grammar import parse_fully

    script, understood = parse_fully(source, documents)
    if not understood and (escaped := _GROUP_IN_A_WORD.sub(_escaped, source)) != source:
        return parse_fully(escaped, documents)
    return script, understood


def _escaped(group: re.Match[str]) -> str:
    return "\\(" + group[1].replace("|", "\\|") + "\\)"


def parse_simple(source: str, documents: list[Word]) -> Script | None:
    """Parse words, quotes, pipes, lists and redirections. None if there is anything else."""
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


def _document(text: str, expands: bool) -> Word:
    """The body of a here-document, which expands unless its marker is quoted."""
    if not (expands and ("$" in text or "`" in text or "\\" in text)):
        return text
    parts: list[Part] = []
    at, deadline = 0, thread_time() + MAX_SECONDS
    while match := re.compile(_IN_DOCUMENT).search(text, at):
        parts.append(text[at : match.start()])
        at = match.end()
        if match[1]:
            parts.append(match[1].strip("\n"))
        elif name := match[2] or match[3]:
            parts.append(Variable(name))
        elif match[4] is not None:
            parts.append(_substitution(match[4], deadline))
        else:
            end = _closing(text, at)
            parts.append(_substitution(text[at:end], deadline))
            at = end + 1
    return Expansion((*parts, text[at:]))


def _substitution(source: str, deadline: float) -> Substitution:
    if source.count("<<") > 2 or thread_time() >= deadline:
        raise OverflowError("the here-document is too tangled to parse")
    # Prose between backticks is common here. What Bash cannot parse of it, it does not run.
    return Substitution(parse(source)[0])


def _closing(text: str, start: int) -> int:
    """The place of the bracket that closes the one before `start`."""
    depth = 1
    for match in re.compile(_PARENTHESIS).finditer(text, start):
        depth += (match[0] == "(") - (match[0] == ")")
        if not depth:
            return match.start()
    return len(text)
