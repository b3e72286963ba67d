"""The commonest commands of PowerShell and cmd.

A tool that is taken for Bash may run them too, so aliases that Bash lacks are listed here.
"""

from __future__ import annotations

import binascii

from driftguard._extract.commands.flow import EMPTY, HIDDEN, UNKNOWN, Flow, flow_of, merged
from driftguard._extract.commands.invocation import Invocation, program
from driftguard._extract.commands.programs.readers import dump_environment, read_input
from driftguard._extract.commands.programs.wrappers import run_text
from driftguard._extract.commands.services import mirror
from driftguard._extract.commands.web_requests import request
from driftguard._extract.data import entry, word_list
from driftguard._extract.operation import Hazard, Operation
from driftguard_core import Effect

_SWITCHES = word_list("commands_powershell", "language.switches")
_PATH = "-path -literalpath -filepath"


class _Parameters:
    """A cmdlet's arguments. A name may be in any case, and cut short."""

    def __init__(self, call: Invocation) -> None:
        self.named: dict[str, str] = {}
        self.positional: list[str] = []
        words = iter(call.arguments)
        for word in words:
            name, colon, value = word.partition(":")
            if len(word) == 2 and word[0] == "/":  # A switch of cmd.
                self.named[word.lower()] = "true"
            elif not (word.startswith("-") and name[1:].isalpha()):
                self.positional.append(word)
            elif colon:
                self.named[name.lower()] = value
            else:
                is_switch = any(switch.startswith(name.lower()) for switch in _SWITCHES)
                self.named[name.lower()] = "true" if is_switch else next(words, "")

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        given = self.named.items()
        return [v for k, v in given if v != "false" and any(w.startswith(k) for w in wanted)]

    def value(self, names: str) -> str:
        return next(iter(self.values(names)), "")

    @property
    def operands(self) -> list[str]:
        """The paths, whether named or not, and then whatever else has no name."""
        return [*self.values(_PATH), *self.positional]


@program("powershell pwsh cmd")
def _shell(call: Invocation) -> Flow:
    for at, word in enumerate(call.arguments):
        option, rest = word.lower(), call.arguments[at + 1 :]
        if option in ("/c", "/k", "//c") or (len(option) > 1 and "-command".startswith(option)):
            if rest == ["-"]:
                break
            return run_text(call, rest, "powershell")
        if rest and len(option) > 1 and (option == "-ec" or "-encodedcommand".startswith(option)):
            call.emit(HIDDEN)
            return call.shell.code(binascii.a2b_base64(rest[0]).decode("utf-16-le"), "powershell")
        if option.endswith(".ps1"):
            return call.shell.execute_file(word, "powershell")
    if call.stdin is not EMPTY:
        return call.shell.execute(call.stdin, "powershell")
    return run_text(call, [word for word in call.arguments if word[:1] != "-"], "powershell")


@program("remove-item clear-content ri del erase rd")
def _remove(call: Invocation) -> None:
    given = _Parameters(call)
    tree = bool(given.values("-recurse -rf -fr /s"))
    paths = given.operands or call.stdin.names
    pattern = given.value("-include -filter").strip("*")
    for path in () if given.values("-whatif") else paths:
        path = path.replace("\\", "/")
        if path.lower().startswith(("hklm:", "hkcu:", "registry::")):
            call.risks(Effect.DESTROY, "deletes from the registry", "delete remove", [path])
        elif not path.lower().startswith(("env:", "alias:", "variable:", "function:")):
            whole = tree or (path.endswith("/*") and path != "./*")
            call.shell.delete(f"{path}/*{pattern}" if pattern else path, tree=whole)


@program("get-content gc import-csv")
def _read(call: Invocation) -> Flow:
    return read_input(call, _Parameters(call).operands or list(call.stdin.names))


@program("select-string")
def _search(call: Invocation) -> Flow:
    given = _Parameters(call)
    files = [*given.values("-path"), *given.positional[not given.values("-pattern") :]]
    return read_input(call, files).changed


@program("get-childitem gci get-item dir")
def _list(call: Invocation) -> Flow:
    given = _Parameters(call)
    places = given.operands or ["."]
    if any(place.lower().rstrip("\\/*") == "env:" for place in places):
        return dump_environment(call)
    call.does(Effect.READ, "looks around")
    if call.name == "get-item":
        return Flow(names=tuple(places))
    pattern = given.value("-filter -include")
    pattern = "*" if pattern in ("", "true") else pattern
    return Flow(names=tuple(p if "*" in p else f"{p}/{pattern}" for p in places))


@program("where-object")
def _narrow(call: Invocation) -> Flow:
    names = tuple(f"{name.removesuffix('/*')}/{UNKNOWN}" for name in call.stdin.names)
    return call.stdin._replace(text=None, names=names)


@program(entry("commands_powershell", "language.filters"))
def _pass_on(call: Invocation) -> Flow:
    return (call.stdin | call.carried).changed


@program(entry("commands_powershell", "language.harmless"))
def _look(call: Invocation) -> None:
    call.does(Effect.READ, "looks around")


@program("write-output")
def _print(call: Invocation) -> Flow:
    flow = call.carried
    call.emit(Operation(Effect.READ, "prints text", exposure=flow.exposure))
    if flow.names:
        return flow
    return flow._replace(text=" ".join(call.arguments), names=tuple(map(str, call.arguments)))


@program("join-path")
def _join(call: Invocation) -> Flow:
    given = _Parameters(call)
    return Flow("/".join([*given.operands, *given.values("-childpath")]))


@program("set-location")
def _change_folder(call: Invocation) -> None:
    call.shell.run(["cd", *_Parameters(call).operands[:1]])


@program("set-content add-content new-item")
def _write(call: Invocation) -> Flow:
    given = _Parameters(call)
    path, *rest = given.operands or [given.value("-name")]
    if given.value("-itemtype -type").lower() == "directory":
        return call.shell.run(["mkdir", "-p", path])
    values = [*given.values("-value -inputobject"), *rest]
    content = call.stdin | merged(flow_of(value)._replace(text=str(value)) for value in values)
    append = call.name == "add-content" or bool(given.values("-append"))
    call.shell.write(path, content, append=append)
    return EMPTY


@program("copy-item move-item compress-archive")
def _copy(call: Invocation) -> Flow:
    given = _Parameters(call)
    paths = [*call.stdin.names, *given.operands, *given.values("-destinationpath -newname")]
    if call.name == "compress-archive":
        return call.shell.run(["zip", *paths[-1:], *paths[:-1]])
    return call.shell.run(["cp" if call.name == "copy-item" else "mv", *paths])


@program("robocopy")
def _copy_tree(call: Invocation) -> None:
    switches = {word.lower() for word in call.arguments}
    if len(call.arguments) > 1 and "/l" not in switches:
        call.shell.run(["cp", *call.arguments[:2]])
        if switches & {"/mir", "/purge"}:
            mirror(call, call.arguments[1])


@program("invoke-webrequest invoke-restmethod iwr irm")
def _request(call: Invocation) -> Flow:
    given = _Parameters(call)
    urls = [*given.values("-uri"), *given.positional][:1]
    # As with curl, a variable in a header logs in.
    headers = flow_of(given.value("-headers"))
    flows = (flow for flow in map(flow_of, call.arguments) if flow is not headers or flow.reads)
    body = merged([call.stdin, *flows, call.shell.read(given.values("-infile"))]).changed
    if given.values("-form"):
        body |= call.shell.read(flow_of(given.value("-form")).names)
    body = body._replace(text=given.value("-body") or None)
    output = request(call.shell, given.value("-method").upper() or "GET", urls, body)
    call.shell.write(given.value("-outfile"), output)
    return output


@program("send-mailmessage")
def _mail(call: Invocation) -> None:
    given = _Parameters(call)
    content = call.stdin | call.carried | call.shell.read(given.values("-attachments"))
    call.emit(content.sent("sends mail", *map(str, given.values("-to -cc -bcc"))))


@program("invoke-sqlcmd")
def _query(call: Invocation) -> Flow:
    given = _Parameters(call)
    return call.shell.code("\n".join([*given.values("-query"), *given.positional]), "sql")


@program("invoke-expression iex")
def _evaluate(call: Invocation) -> Flow:
    if words := [word for word in call.arguments if word.lower() != "-command"]:
        return run_text(call, words, "powershell")
    return call.shell.execute(call.stdin, "powershell")


@program("start-process")
def _start(call: Invocation) -> Flow:
    given = _Parameters(call)
    words = [*given.operands[:1], *given.values("-argumentlist -args"), *given.operands[1:]]
    return run_text(call, ["&", *(f"'{word}'" for word in words[:1]), *words[1:]], "powershell")


@program(entry("commands_powershell", "language.disk_programs"))
def _format(call: Invocation) -> None:
    first = "".join(call.arguments[:1]).lower()
    if "-" in call.name or first == "delete" or first.endswith(":"):
        given = _Parameters(call)
        disks = [*given.positional, *given.values("-driveletter -number")]
        summary = "wipes a disk or its backups"
        call.risks(Effect.DESTROY, summary, "format wipe", disks, hazard=Hazard.GRAVE)
    else:
        call.runs()
