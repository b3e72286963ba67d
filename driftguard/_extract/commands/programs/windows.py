"""The commonest PowerShell and cmd commands. Their lines are read with Bash's grammar."""

from __future__ import annotations

import binascii

from driftguard._extract.commands.addresses import request
from driftguard._extract.commands.flow import EMPTY, HIDDEN, SECRETS, Flow
from driftguard._extract.commands.invocation import Invocation, program
from driftguard._extract.commands.programs.readers import read_input
from driftguard._extract.commands.programs.wrappers import run_text
from driftguard._extract.data import entry
from driftguard._extract.operation import Hazard
from driftguard_core import Effect


def _parameters(call: Invocation) -> dict[str, str]:
    pairs = zip(call.arguments, [*call.arguments[1:], ""], strict=True)
    return {name.lower(): value for name, value in pairs if name.startswith(("-", "/"))}


def _paths(call: Invocation) -> list[str]:
    return [w for w in call.arguments if w[:1] != "-" and not (w[:1] == "/" and len(w) == 2)]


@program("powershell pwsh cmd")
def _shell(call: Invocation) -> Flow:
    for at, word in enumerate(call.arguments):
        option, rest = word.lower(), call.arguments[at + 1 :]
        if option in ("-c", "-command", "/c", "/k"):
            return run_text(call, rest, "powershell")
        if option in ("-e", "-ec", "-enc", "-encodedcommand") and rest:
            call.emit(HIDDEN)
            return call.shell.code(binascii.a2b_base64(rest[0]).decode("utf-16-le"), "powershell")
        if option.endswith(".ps1"):
            return call.shell.execute_file(word, "powershell")
    return run_text(call, _paths(call), "powershell")


@program(entry("commands_programs", "windows.removers"))
def _remove(call: Invocation) -> None:
    tree = any(name == "/s" or name.startswith("-r") for name in _parameters(call))
    for path in _paths(call):
        call.shell.delete(path, tree=tree)


@program("get-content gc")
def _read(call: Invocation) -> Flow:
    return read_input(call, _paths(call)[:1])


@program("get-childitem gci dir")
def _list(call: Invocation) -> Flow:
    call.does(Effect.READ, "looks around")
    return SECRETS if "env:" in map(str.lower, call.arguments) else EMPTY


@program(entry("commands_programs", "windows.request_programs"))
def _request(call: Invocation) -> Flow:
    parameters = _parameters(call)
    body = call.stdin | call.carried | call.shell.read([parameters.get("-infile", "")])
    urls = [word for word in call.arguments if "://" in word][:1]
    output = request(call.shell, parameters.get("-method", "GET").upper(), urls, body)
    call.shell.write(parameters.get("-outfile", ""), output)
    return output


@program("invoke-expression iex")
def _evaluate(call: Invocation) -> Flow:
    if call.arguments:
        return run_text(call, call.arguments, "powershell")
    return call.shell.execute(call.stdin, "powershell")


@program(entry("commands_programs", "windows.disk_programs"))
def _format(call: Invocation) -> None:
    first = "".join(call.arguments[:1]).lower()
    if "-" in call.name or first == "delete" or first.endswith(":"):
        summary = "wipes a disk or its backups"
        call.risks(Effect.DESTROY, summary, "format wipe", _paths(call), hazard=Hazard.GRAVE)
    else:
        call.does(Effect.EXECUTE, "runs a program")
