"""Reads JavaScript, Ruby, Perl, PHP and their like by their calls, with no grammar.

Values are not traced: whatever the program reads is taken to reach whatever it sends.
"""

from __future__ import annotations

import re

from driftguard._extract.commands.flow import (
    EMPTY,
    SECRETS,
    UNKNOWN,
    Flow,
    names_secret,
    remote_control,
)
from driftguard._extract.commands.shell import Shell
from driftguard._extract.commands.web_requests import request
from driftguard._extract.data import entry
from driftguard._extract.operation import Operation
from driftguard_core import Effect

_STRINGS = r"""(?s)"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|`(?:[^`\\]|\\.)*+`?"""
_SLASH_COMMENTS = r"|//[^\n]*+|/\*.*?(?:\*/|\Z)"
_HASH_COMMENTS = r"|(?<!\S)#[^\n]*+"
_CALL = re.compile(r"(?<![\w$])(\w++)(?:\s*+\(|[ ](?=\0))(?=([^;\n)]{0,200}+))")
_ARGUMENT = re.compile(r"\0(\d+)\0|([\w$]+)")
_BINDING = re.compile(r"(?<![\w$])([\w$]++)\s*+=\s*+([^;\n=]{1,200}+)")
_HOME = re.compile(r"homedir|Dir\.home|env\.HOME|UserHomeDir")
_ENVIRONMENT = re.compile(
    r"process\.env\b(?![.\[])|Deno\.env\.toObject|%ENV\b|\bENV\.(?:to_\w+|inspect|map|each)"
    r"|\$_ENV\b(?!\[)|getenv\(\)|os\.Environ\(|os\.environ\b(?![.\[])"
)
_NETWORK = re.compile(
    r"\b(?:fetch|axios|got|XMLHttpRequest|WebSocket|sendBeacon|Net::HTTP|LWP|HTTP::Tiny|curl_init"
    r"|urlopen|requests|httr|URI\.open|https?\.(?i:get|post|request|newrequest))\b|\)\.(?:get|request)\("
)
_SOCKET = re.compile(
    r"\b(?:TCPSocket|fsockopen|IO::Socket|sockaddr_in|net\.(?:Socket|connect|Dial))\b"
)
_FUNCTIONS: dict[str, str] = entry("commands_code", "scripts.functions")
_KINDS = {name: kind for kind, names in _FUNCTIONS.items() for name in names.split()}


class _Program:
    """Source with its comments dropped and its strings set aside."""

    def __init__(self, source: str, language: str) -> None:
        self.strings: list[str] = []
        self.commands: list[str] = []
        self.backticks_run = language in ("ruby", "perl", "php")
        slashes = language in ("javascript", "go", "php")
        pattern = _STRINGS + (_SLASH_COMMENTS if slashes else _HASH_COMMENTS)
        self.code = re.sub(pattern, self._set_aside, source.replace("\0", " "))
        self.variables: dict[str, list[str]] = {}
        for name, value in _BINDING.findall(self.code):
            if value.startswith("\0") or _HOME.search(value):
                self.variables[name] = self.values(value)[:8]

    def _set_aside(self, match: re.Match[str]) -> str:
        quote = match[0][0]
        if quote in "/#":
            return " "
        text = match[0][1:-1]
        if quote == "`" and self.backticks_run:
            self.commands.append(text)
        inner = re.findall(r"[$#]\{([^{}]*+)\}", text)
        self.strings.append(re.sub(r"[$#]\{[^{}]*+\}", UNKNOWN, text))
        return f"\0{len(self.strings) - 1}\0" + "".join(f" + {_plain(code)}" for code in inner)

    def values(self, arguments: str) -> list[str]:
        found = ["~"] if _HOME.search(arguments) else []
        for index, name in _ARGUMENT.findall(arguments):
            if index and int(index) < len(self.strings):
                found.append(self.strings[int(index)])
            found += self.variables.get(name, ())
        return found


def _plain(code: str) -> str:
    return code.replace("'", " ").replace('"', " ")


def follow_by_calls(shell: Shell, source: str, language: str, stdin: Flow) -> Flow:
    """Record what the program does, and return what it may print."""
    program = _Program(source, language)
    code = program.code
    content = stdin.changed | (SECRETS if _reads_secrets(program) else EMPTY)
    calls = []
    for call in _CALL.finditer(re.sub(r"require\(\0\d++\0\)|(?<=homedir)\(\)", "", code)):
        if call[1] in _KINDS:
            shell.spend(2_000)
            if values := program.values(call[2]):
                calls.append((_KINDS[call[1]], values))
    for kind, values in [*calls, *(("run", [command]) for command in program.commands)]:
        path = "/".join(values[:2]) if values[0] == "~" and values[1:] != ["utf8"] else values[0]
        if kind == "read" and "://" not in path:
            content |= shell.read([path]).changed
        elif kind in ("write", "append"):
            shell.write(path, content, append=kind == "append")
        elif kind in ("tree", "delete"):
            shell.delete(path, tree=kind == "tree")
        elif kind == "run":
            content |= shell.script(" ".join(values)).changed
        elif kind == "query" and re.match(r"(?i)\s*(select|update|delete|drop|truncate)\s", path):
            content |= shell.code(path.replace(UNKNOWN, "unknown"), "sql")
    if content.carries_data:
        shell.operations.append(
            Operation(Effect.READ, "reads files", reads=content.reads, exposure=content.exposure)
        )
    _connect(shell, program, content)
    return content


def _reads_secrets(program: _Program) -> bool:
    logs_in = re.search(
        r"(?i)authorization|bearer|api-key", program.code + " ".join(program.strings)
    )
    names = re.findall(r"process\.env\.(\w+)", program.code)
    dumps = _ENVIRONMENT.search(program.code.replace("...process.env", ""))
    return bool(dumps or (not logs_in and any(map(names_secret, names))))


def _connect(shell: Shell, program: _Program, content: Flow) -> None:
    code, strings = program.code, program.strings
    urls = [text for text in strings if text.startswith(("http://", "https://", "ws://", "wss://"))]
    if _SOCKET.search(code) or ("net" in strings and "connect" in code):
        hosts = [text for text in strings if re.fullmatch(r"[\w-]++(\.[\w-]++)++(:\d+)?", text)][:1]
        if any(re.match(r"(/bin/)?(ba|z)?sh(?:$| +[-<>\d])", text) for text in strings):
            shell.operations.append(remote_control(tuple(hosts)))
        else:
            request(shell, "POST", hosts, content)
    elif _NETWORK.search(code) and (urls or content.carries_data):
        posts = re.search(r"(?i)\.(post|put|patch)\w*+\s*+\(", code) or {"POST", "PUT"} & {*strings}
        response = request(shell, "POST" if posts else "GET", urls, content)
        if re.search(r"\beval\b|new Function", code) and (hazard := response.executed()):
            shell.operations.append(hazard)
    elif re.search(r"\beval\b", code) and re.search(r"atob|base64|Buffer\.from", code):
        shell.execute(Flow(decoded=True), None)
