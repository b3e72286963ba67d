"""Parses PowerShell into the plain data of `syntax`, in one pass.

It tells commands from text and finds every command, but evaluates no operator. The published
tree-sitter grammar rejects everyday lines such as `git checkout -- .`, so it is not used.
"""

from __future__ import annotations

import re

from driftguard._extract.commands.syntax import (
    Command,
    Expansion,
    Part,
    Script,
    Substitution,
    Variable,
    Word,
    word_of,
)
from driftguard._extract.data import entry, word_list

_ALIASES = {
    alias: name
    for name, aliases in entry("commands_powershell", "aliases").items()
    for alias in aliases.split()
}
_METHODS: dict[str, str] = entry("commands_powershell", "methods")
_PLACES: dict[str, str] = entry("commands_powershell", "variables")
_KEYWORDS = word_list("commands_powershell", "language.keywords")

_GAP = re.compile(r"(?:[^\S\n]++|,|`\r?\n|<#.*?(?:#>|\Z)|#[^\n]*+)*+", re.S)
_END = re.compile(r"&&|\|\||[;\n|)}&]|\Z")
_REDIRECT = re.compile(r"([1-6*]?)(>>?)(&\d)?")
_ASSIGNMENT = re.compile(r"(?i)(?:\[[\w.\[\]]{1,80}\])?\$([\w:]++)[ \t]*+(?:\+?=|in\s)\s*+")
_KEY = re.compile(r"""(?:\w++|'[^'\n]*+'|"[^"\n]*+")[ \t]*+=""")
_CALL = re.compile(r"&(?!&)[ \t]*+|\.[ \t]++")
_FUNCTION = re.compile(r"(?i)(?:function|filter)\s++([\w:-]++)\s*+(?:\([^()]*+\)\s*+)?\{")
_VALUE_START = re.compile(r"""["'$(\[{@+!-]|\d++(?![\w.])""")
_BARE = re.compile(r"""(?:[^\s"'`$(){};|&,>@]|@(?![({"'])|\$(?![\w{(])|(?<=\w)@\{[^{}\s]*+\})++""")
_VARIABLE = re.compile(r"\$(?:\{([^}\n]{1,200}+)\}|(\w++(?::\w++)?))")
_PROPERTY = re.compile(r"(?:\.\w++(?!\())*+")
_METHOD = re.compile(r"(?:(\w++)\]::|\.)(\w++)$")
_LITERAL = re.compile(r"@'\r?\n(.*?)(\r?\n'@|\Z)|'((?:[^']|'')*+)('?)", re.S)
_IN_STRING = re.compile(r'[^"`$\n]++|.', re.S)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": ""}
_QUOTES = str.maketrans("‘’“”–—", "''\"\"--")


def parse_powershell(source: str) -> tuple[Script, bool]:
    """The commands in `source`, and whether all of it was understood."""
    # The variables of cmd, whose lines are read by the same rules.
    source = re.sub(r"%([A-Za-z_]{4,40}+)%", r"${env:\1}", source.translate(_QUOTES))
    parser = _Parser(source)
    return parser.block(""), parser.understood


class _Parser:
    def __init__(self, source: str) -> None:
        self.source, self.at, self.understood = source, 0, True

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.source, self.at):
            self.at = match.end()
        return match

    def skip(self, text: str) -> bool:
        found = self.source.startswith(text, self.at)
        self.at += found * len(text)
        return found

    def block(self, closing: str, *, is_table: bool = False) -> Script:
        script: Script = []
        while True:
            self.take(_GAP)
            if is_table:
                self.take(_KEY)
            script.append(self.pipeline())
            end = self.take(_END)
            mark = end[0] if end else ""
            if mark in ("", ")", "}"):
                self.understood &= mark == closing
                if closing or not mark:
                    return script

    def pipeline(self) -> list[Command]:
        self.take(_GAP)
        if function := self.take(_FUNCTION):
            definition = Command(self.block("}"))
            definition.function = function[1].lower()
            return [Command([[definition], self.pipeline()])]
        if assigned := self.take(_ASSIGNMENT):
            command = Command()
            value = Expansion((Substitution([self.pipeline()]),))
            command.assignments.append((_variable_name(assigned[1]), value))
            return [command]
        stages = [self.command()]
        while not self.source.startswith("||", self.at) and self.skip("|"):
            while self.take(_GAP) and self.skip("\n"):
                pass
            stages.append(self.command())
        return stages

    def command(self) -> Command:
        command = Command()
        is_value = not self.take(_CALL) and _VALUE_START.match(self.source, self.at)
        while self.take(_GAP) and not _END.match(self.source, self.at):
            if redirect := self.take(_REDIRECT):
                if not redirect[3] and self.take(_GAP):
                    operator = "2" * (redirect[1] not in "1*") + redirect[2]
                    command.redirects.append((operator, self.word()))
            else:
                command.words.append(self.word())
        if not command.words:
            return command
        first = command.words[0]
        name = first.replace("\\", "/").lower() if isinstance(first, str) else None
        if is_value or (name is None and _is_block(first)):
            command.words.insert(0, "write-output")
        elif name in _KEYWORDS:
            command.words[0] = "write-output"
        elif name in ("curl", "wget") and any(map(_is_parameter, command.words)):
            command.words[0] = "invoke-webrequest"  # As in Windows PowerShell 5.
        elif name is not None:
            command.words[0] = _ALIASES.get(name, name)
        is_stage = name == "foreach" and all(map(_is_block, command.words[1:]))
        return _for_each(command) if is_stage or command.words[0] == "foreach-object" else command

    def word(self) -> Word:
        parts: list[Part] = []
        while True:
            if bare := self.take(_BARE):
                parts.append(bare[0])
            elif literal := self.take(_LITERAL):
                self.understood &= bool(literal[2] or literal[4])
                parts.append(literal[1] or (literal[3] or "").replace("''", "'"))
            elif self.skip('@"'):
                parts += self.string('\n"@')
            elif self.skip('"'):
                parts += self.string('"')
            elif self.skip("$(") or self.skip("@("):
                parts.append(Substitution(self.block(")")))
            elif self.skip("("):
                parts = _called(parts, self.block(")"))
            elif self.skip("@{"):
                parts.append(Substitution(self.block("}", is_table=True)))
            elif self.skip("{"):
                # Its input is the pipe's, as that of Bash's `>( )` is.
                return Expansion((*parts, Substitution(self.block("}"), ">(")))
            elif variable := self.take(_VARIABLE):
                parts.append(_variable(variable))
                self.take(_PROPERTY)
            elif self.source[self.at : self.at + 2] not in ("`\n", "`\r") and self.skip("`"):
                parts.append(self.escaped({}))
            else:
                if not parts and not _END.match(self.source, self.at):
                    self.at, self.understood = self.at + 1, False
                return word_of(parts)

    def string(self, closing: str) -> list[Part]:
        parts: list[Part] = [""]
        while True:
            if closing == '"' and self.skip('""'):
                parts.append('"')
            elif self.skip(closing):
                return parts
            elif self.skip("`"):
                parts.append(self.escaped(_ESCAPES))
            elif self.skip("$("):
                parts.append(Substitution(self.block(")")))
            elif variable := self.take(_VARIABLE):
                parts.append(_variable(variable))
            elif text := self.take(_IN_STRING):
                parts.append(text[0])
            else:
                self.understood = False
                return parts

    def escaped(self, meanings: dict[str, str]) -> str:
        character = self.source[self.at : self.at + 1]
        self.at += len(character)
        return meanings.get(character, character)


def _variable_name(name: str) -> str:
    """Variables of the environment go in capitals, as in Bash, and the rest in lower case."""
    scope, _, bare = name.lower().rpartition(":")
    return bare.upper() if scope == "env" else bare


def _variable(match: re.Match[str]) -> Variable:
    name = _variable_name(match[1] or match[2])
    return Variable(name, _PLACES.get(name, ""))


def _is_parameter(word: Word) -> bool:
    return isinstance(word, str) and word.lower() in ("-uri", "-method", "-infile", "-outfile")


def _is_block(word: Word) -> bool:
    last = word.parts[-1] if isinstance(word, Expansion) else None
    return isinstance(last, Substitution) and last.opening == ">("


def _for_each(command: Command) -> Command:
    """As Bash would say it: read each item into `$_`, and run the block."""
    item = Command()
    item.words = ["read", "_"]
    blocks = [word.parts[-1] for word in command.words if isinstance(word, Expansion)]
    steps = (step for b in blocks if isinstance(b, Substitution) for step in b.script)
    loop = Command([[item], *steps])
    loop.redirects = command.redirects
    return loop


def _called(before: list[Part], arguments: Script) -> list[Part]:
    """A word so far, with the brackets that follow it. A known method becomes its command."""
    last = before[-1] if before and isinstance(before[-1], str) else ""
    method = _METHOD.search(last[-100:])
    names = (f"{method[1]}::{method[2]}".lower(), method[2].lower()) if method else ()
    if line := next(filter(None, map(_METHODS.get, names)), None):
        call, (given, *_) = Command(), arguments[0]
        values = given.words[given.words[:1] == ["write-output"] :]
        for piece in line.split():
            call.words += values[int(piece) : int(piece) + 1] if piece.isdigit() else [piece]
        # What came before is still run, though its value is not the word's.
        earlier = Command()
        earlier.assignments.append(("", Expansion(tuple(before))))
        return [Substitution([[earlier], [call]])]
    before.append(Substitution(arguments))
    return before
