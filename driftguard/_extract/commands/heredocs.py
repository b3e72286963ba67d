"""Lifts here-documents out of a command, so that no parser has to walk their bodies."""

from __future__ import annotations

import re
from typing import NamedTuple

# Each input operator becomes a plain redirection from a descriptor that nobody uses.
DOCUMENT, STRING = "9991<", "9992<"

_MAX_OPENED = 500

_BARE = re.compile(
    r"""\\.|\$'(?:[^'\\]|\\.)*+'?|'[^']*+'?|(?<![^\s;&|(])\#[^\n]*|\(\([^()\n]*+\)\)|["()\n]|<<<|<>"""
    r"""|<<(?P<dash>-?)[ \t]*+(?P<mark>(?:'[^'\n]*+'|"[^"\n]*+"|[^\s;&|<>()'"])++)""",
    re.S,
)
_QUOTED = re.compile(r'\\.|"|\$\(', re.S)


class Document(NamedTuple):
    text: str
    expands: bool


def lift(source: str) -> tuple[str, list[Document]]:
    """The command with `DOCUMENT` and an index for each here-document, and their bodies."""
    kept: list[str] = []
    documents: list[Document] = []
    pending: list[re.Match[str]] = []
    nesting = [""]
    start = at = 0
    while match := (_QUOTED if nesting[-1] == '"' else _BARE).search(source, at):
        token, at = match.group(), match.end()
        if len(nesting) + len(pending) + len(documents) > _MAX_OPENED:
            raise OverflowError("too many here-documents or brackets")
        if token == nesting[-1]:
            nesting.pop()
        elif token in ('"', "(", "$("):
            nesting.append('"' if token == '"' else ")")
        elif token[0] == "<":
            kept.append(source[start : match.start()])
            start = at
            if match["mark"]:
                kept.append(f" {DOCUMENT}h{len(documents) + len(pending)} ")
                pending.append(match)
            else:
                kept.append(f" {STRING}" if token == "<<<" else ">")
        elif token == "\n" and pending:
            kept.append(source[start:at])
            for opening in pending:
                document, at = _body(source, at, opening)
                documents.append(document)
            pending.clear()
            start = at
    documents += [Document("", False)] * len(pending)
    return "".join(kept) + source[start:], documents


def _body(source: str, start: int, opening: re.Match[str]) -> tuple[Document, int]:
    mark = opening["mark"].replace("'", "").replace('"', "").replace("\\", "")
    expands = mark == opening["mark"]
    at = start
    while at < len(source) and (found := source.find(mark, at)) >= 0:
        line_start = source.rfind("\n", 0, found) + 1
        line_end = source.find("\n", found)
        at = len(source) if line_end < 0 else line_end + 1
        line = source[line_start:at].rstrip("\r\n")
        if (line.lstrip("\t") if opening["dash"] else line) == mark:
            return Document(source[start:line_start], expands), at
    return Document(source[start:], expands), len(source)
