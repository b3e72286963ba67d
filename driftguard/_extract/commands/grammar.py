"""Turns tree-sitter's tree of a Bash command into the plain data of `syntax`."""

from __future__ import annotations

import codecs
import re
from functools import cache
from time import thread_time
from typing import TYPE_CHECKING

from driftguard._extract.commands.syntax import (
    MAX_SECONDS,
    Command,
    Part,
    Script,
    Substitution,
    Variable,
    Word,
    redirect,
    unescape,
    unquote,
    word_of,
)

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_C_ESCAPE = re.compile(r"""\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|[0-3]?[0-7]{1,2}|[abfnrtv\\'"])""")
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")


@cache
def _language() -> Language:
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def parse_fully(source: str, documents: list[Word]) -> tuple[Script, bool]:
    """The commands in `source`, and whether all of it was understood.

    Raises TimeoutError after `MAX_SECONDS`.
    """
    from tree_sitter import Parser

    # The grammar is shown ASCII only: its scanner is written for the C locale.
    data = source.encode("utf-8", "replace")
    shown, deadline = _as_ascii(data) + b"\n", thread_time() + MAX_SECONDS

    def read(offset: int, _: object) -> bytes:
        return shown[offset : offset + 256] if thread_time() < deadline else b""

    root = Parser(_language()).parse(shown if len(shown) < 1_000 else read).root_node
    if thread_time() >= deadline:
        raise TimeoutError("the command takes too long to parse")
    return _TreeReader(data + b"\n", documents).script(root), not root.has_error


def _as_ascii(data: bytes) -> bytes:
    return data if data.isascii() else re.sub(rb"[\x80-\xff]", b"x", data)


class _TreeReader:
    def __init__(self, data: bytes, documents: list[Word]) -> None:
        self.data = data
        self.documents = documents

    def text(self, node: Node) -> str:
        return self.between(node.start_byte, node.end_byte)

    def between(self, start: int, end: int) -> str:
        return self.data[start:end].decode("utf-8", "replace")

    def script(self, node: Node) -> Script:
        kind = node.type
        if kind in ("command", "declaration_command", "unset_command"):
            return [[self.command(node)]]
        if kind in ("variable_assignment", "file_redirect"):
            command = Command()
            self.add(command, node)
            return [[command]]
        if kind == "redirected_statement":
            body = node.child_by_field_name("body")
            script = (self.script(body) if body else []) or [[Command()]]
            for child in node.named_children:
                if child != body:
                    self.add(script[-1][-1], child)
            return script
        if kind == "pipeline":
            script = [[]]
            for child in node.named_children:
                # The grammar may put a whole list on either side of a pipe.
                if stage := self.script(child):
                    script[-1] += stage[0]
                    script += stage[1:]
            return script
        if kind == "for_statement":
            command = Command(self.inside(node.child_by_field_name("body")))
            variable = node.child_by_field_name("variable")
            command.loop = self.text(variable) if variable else "_"
            command.words = [self.word(value) for value in node.children_by_field_name("value")]
            return [[command]]
        if kind == "function_definition":
            command = Command(self.inside(node.child_by_field_name("body")))
            command.function = self.text(node.named_children[0])
            return [[command]]
        if kind in ("subshell", "compound_statement", "while_statement", "if_statement"):
            command = Command(self.inside(node))
            command.subshell = kind == "subshell"
            return [[command]]
        return self.inside(node)

    def inside(self, node: Node | None) -> Script:
        children = node.named_children if node else ()
        return [pipeline for child in children for pipeline in self.script(child)]

    def command(self, node: Node) -> Command:
        command = Command()
        if node.type != "command":
            command.words.append(node.children[0].type)
        end = -1
        for child in node.named_children:
            count = len(command.words)
            self.add(command, child)
            # The grammar cuts some single words in two, such as r""\m.
            if child.start_byte == end and len(command.words) == count + 1 > 1:
                second, first = command.words.pop(), command.words.pop()
                command.words.append(word_of([*_parts(first), *_parts(second)], splits=True))
            end = child.end_byte
        return command

    def add(self, command: Command, node: Node) -> None:
        kind = node.type
        if kind == "variable_assignment":
            value = node.child_by_field_name("value")
            name = self.text(node.children[0])
            command.assignments.append((name, self.word(value) if value else ""))
        elif kind == "file_redirect":
            if targets := node.children_by_field_name("destination"):
                operator = self.between(node.start_byte, targets[0].start_byte).strip()
                command.redirects.append(redirect(operator, self.word(targets[0]), self.documents))
                command.words += map(self.word, targets[1:])
        elif kind == "subshell":  # As in `time (make)`.
            command.body, command.subshell = self.inside(node), True
        elif kind != "comment":
            word, text = self.word(node), self.text(node)
            if word == text and (braces := _BRACES.search(text)):
                before, after = text[: braces.start()], text[braces.end() :]
                command.words += (before + each + after for each in braces[1].split(",")[:64])
            else:
                command.words.append(word)

    def word(self, node: Node) -> Word:
        return word_of(self.parts(node), splits='"' not in self.text(node))

    def parts(self, node: Node) -> list[Part]:
        kind = node.type
        if kind == "raw_string":
            return [self.text(node)[1:-1]]
        if kind == "ansi_c_string":
            return [_C_ESCAPE.sub(_unescaped, self.text(node)[2:-1])]
        if kind in _SUBSTITUTIONS:
            opening = self.text(node).lstrip()[:2] if kind == "process_substitution" else "$("
            return [Substitution(self.inside(node), opening)]
        if kind in ("simple_expansion", "expansion"):
            match = re.match(r"\s*\$\{?[!#]?(\w+|.?)(?::?[-=]([^}$`]*))?", self.text(node))
            variable = Variable(match[1], unquote(match[2] or "")) if match else Variable("")
            nested = self.inside(node)
            return [variable, Substitution(nested)] if nested else [variable]
        if kind == "string":
            return self.string(node)
        if kind == "array":
            return [part for child in node.named_children for part in (*self.parts(child), " ")]
        if node.child_count == 0:
            return [unquote(self.text(node))]
        return [part for child in node.children for part in self.parts(child)]

    def string(self, node: Node) -> list[Part]:
        parts: list[Part] = []
        at = node.start_byte + 1
        for child in node.named_children:
            if child.type != "string_content":
                text = self.text(child)
                start = child.start_byte + len(text) - len(text.lstrip())
                parts += (unescape(self.between(at, start)), *self.parts(child))
                at = child.end_byte
        return [*parts, unescape(self.between(at, node.end_byte - 1))]


def _unescaped(escape: re.Match[str]) -> str:
    return codecs.decode(escape[0].encode(), "unicode_escape")


def _parts(word: Word) -> tuple[Part, ...]:
    return (word,) if isinstance(word, str) else word.parts
