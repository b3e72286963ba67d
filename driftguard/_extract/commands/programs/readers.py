"""Programs that read, filter and print."""

from __future__ import annotations

import binascii
import re
from itertools import pairwise

from driftguard._extract.commands.flow import (
    EMPTY,
    SECRETS,
    UNKNOWN,
    Flow,
    expanded,
    names_secret,
)
from driftguard._extract.commands.invocation import Invocation, Options, program
from driftguard._extract.commands.paths import NEW_FOLDER
from driftguard._extract.data import entry
from driftguard._extract.operation import Operation
from driftguard_core import Effect

_AWK_STRING = r'"((?:[^"\\]|\\.)*+)"'
_AWK_SYSTEM = rf"system\(\s*+{_AWK_STRING}"
# A pattern, `||` and a plain string are matched only to be passed over.
_AWK_PIPE = (
    rf"(?:^|[(,~&!;{{}}\n])[ ]?/(?:[^/\\\n]|\\.)*+/|\|\||\|&?\s*+{_AWK_STRING}"
    r'|"(?:[^"\\]|\\.)*+"?'
)
_LOOKS = Operation(Effect.READ, "looks around")
_VALUED: dict[str, str] = entry("commands_shell", "readers.value_options")
_SEARCH_VALUE_OPTIONS = entry("commands_shell", "readers.search_value_options")


def read_input(call: Invocation, files: list[str]) -> Flow:
    """Record that files are read, and return their content, or else that of the pipe."""
    flow = call.shell.read(files)
    call.emit(Operation(Effect.READ, "reads files", reads=flow.reads, exposure=flow.exposure))
    return flow | call.stdin if not files or "-" in files else flow


@program("cat")
def _cat(call: Invocation) -> Flow:
    return read_input(call, [word for word in call.arguments if word[:1] != "-" or word == "-"])


@program(entry("commands_shell", "readers.filters"))
def _filter(call: Invocation) -> Flow:
    options = Options(call.arguments, _VALUED.get(call.name, ""))
    flow = read_input(call, options.operands)
    text, flow = flow.text, flow.changed
    if call.name in ("base64", "base32", "xxd") and options.has("-d -D --decode -r"):
        flow = flow._replace(decoded=True, text=_decoded(call.name, text))
    elif call.name == "rev" and text is not None:
        flow = flow._replace(decoded=True, text=text.strip()[::-1])
    if call.name in ("sort", "base64", "iconv") and options.has("-o"):
        call.shell.write(options.value("-o"), flow)
    return flow


def _decoded(name: str, text: str | None) -> str | None:
    if text is None or name == "base32":
        return None
    try:
        return (bytes.fromhex(text) if name == "xxd" else binascii.a2b_base64(text)).decode()
    except ValueError:
        return None


@program("tr")
def _translate(call: Invocation) -> Flow:
    return call.stdin.changed


@program(entry("commands_shell", "readers.searchers"))
def _search(call: Invocation) -> Flow:
    options = Options(call.arguments, _SEARCH_VALUE_OPTIONS)
    files = options.operands if options.has("-e -f --regexp") else options.operands[1:]
    if options.has("-l -L -c -q"):
        call.emit(_LOOKS)
        return Flow(names=tuple(f"{file}/{UNKNOWN}" for file in files))
    return read_input(call, files).changed


@program("sed gsed")
def _sed(call: Invocation) -> Flow:
    # The ending of a backup follows -i: joined to it with GNU's sed, and apart with BSD's.
    words = [
        "-i" if word.startswith("-i") else word
        for previous, word in pairwise(["", *call.arguments])
        if not (previous == "-i" and re.fullmatch(r"\.\w+", word))
    ]
    options = Options(words, "-e -f --expression --file")
    operands = [word for word in options.operands if word]
    files = operands if options.has("-e -f --expression --file") else operands[1:]
    if not options.has("-i --in-place"):
        return read_input(call, files).changed
    for file in files:
        call.shell.write(file, call.carried, append=True)
    return EMPTY


@program(entry("commands_shell", "readers.query_programs"))
def _query(call: Invocation) -> Flow:
    is_awk = call.name.endswith("awk")
    options = Options(call.arguments, "-F -v -f -i" if is_awk else "-F -v -f --arg --argjson")
    source, *files = options.operands or [""]
    flow = read_input(call, options.operands if options.has("-f") else files).changed | call.carried
    if is_awk and ("system" in source or "print" in source):
        commands = re.findall(_AWK_SYSTEM, source) + re.findall(_AWK_PIPE, source)
        for command in filter(None, commands):
            call.shell.script(command, flow)
    if "inplace" in options.values("-i") if is_awk else options.has("-i"):
        for file in files:
            call.shell.write(file, call.carried, append=True)
    return flow | SECRETS if source in ("env", "$ENV") or "in ENVIRON" in source else flow


@program("echo printf")
def _echo(call: Invocation) -> Flow:
    words = call.arguments
    escapes = call.name == "printf"
    while words and words[0] in ("-n", "-e", "-ne", "-en", "--"):
        escapes, words = escapes or "e" in words[0], words[1:]
    text = " ".join(words) + "\n"
    if call.name == "printf" and words and "%s" in words[0]:
        values = iter(words[1:])
        text = re.sub("%s", lambda _: next(values, ""), words[0]) + "\n".join(values)
    flow = call.carried
    if escapes and "\\" in text:
        plain = text.replace("\\n", "\n").replace("\\t", "\t")
        text = re.sub(r"\\x([0-9a-fA-F]{2})|\\0?([0-7]{3})", _character, plain)
    call.emit(Operation(Effect.READ, "prints text", exposure=flow.exposure))
    return flow._replace(text=text)


def _character(match: re.Match[str]) -> str:
    return chr(int(match[1], 16) if match[1] else int(match[2], 8))


@program(entry("commands_shell", "readers.environment_programs"))
def _environment(call: Invocation) -> Flow:
    names = [word for word in call.arguments if not word.startswith(("-", "+"))]
    if call.name in ("export", "unset") and any(n.startswith("DRIFTGUARD_") for n in names):
        call.risks(Effect.GRANT, "changes this guard's settings", "driftguard")
    for word in names:
        name, equals, value = word.partition("=")
        if equals:
            call.shell.variables[name] = value
    if call.name == "printenv":
        dumps = not names or any(map(names_secret, names))
    else:
        dumps = call.arguments == ["-p"] or (call.name == "set" and not call.arguments)
    return dump_environment(call) if dumps else EMPTY


def dump_environment(call: Invocation) -> Flow:
    return call.reads_secrets("reads the environment")


@program("read mapfile readarray")
def _read(call: Invocation) -> None:
    first = call.stdin.names[0] if call.stdin.names else UNKNOWN
    for name in Options(call.arguments, "-p -d -n -t").operands:
        call.shell.variables[name] = expanded(first, call.stdin.changed, known=False)


@program("cd pushd")
def _change_folder(call: Invocation) -> None:
    target = (Options(call.arguments).operands or ["~"])[0]
    folder = "." if target == "-" else call.shell.path(target)
    call.shell.spend(len(folder))
    call.shell.folder = "" if folder == "." else folder


@program("popd")
def _return_to_folder(call: Invocation) -> None:
    call.shell.folder = ""


@program("pwd mktemp which")
def _name_path(call: Invocation) -> Flow:
    call.emit(_LOOKS)
    if call.name == "which":
        return Flow("/usr/bin/" + "".join(call.arguments[-1:]))
    return Flow(NEW_FOLDER if call.name == "mktemp" else call.shell.folder or ".")


@program("ls")
def _list(call: Invocation) -> Flow:
    call.emit(_LOOKS)
    return Flow(names=tuple(word for word in call.arguments if word[:1] != "-"))


@program(entry("commands_shell", "readers.harmless_programs"))
def _look(call: Invocation) -> None:
    call.emit(_LOOKS)
