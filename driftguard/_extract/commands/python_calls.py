"""What calls into Python's standard library, and its best-known packages, do."""

from __future__ import annotations

import binascii
import re
from typing import NamedTuple

from driftguard._extract.commands.flow import (
    EMPTY,
    UNKNOWN,
    Flow,
    expanded,
    remote_control,
)
from driftguard._extract.commands.paths import NEW_FOLDER
from driftguard._extract.commands.shell import Shell
from driftguard._extract.commands.web_requests import request
from driftguard._extract.data import word_list
from driftguard._extract.operation import Operation
from driftguard_core import Effect

_NETWORK = word_list("commands_code", "python.network_modules")
_VERBS = word_list("commands_code", "python.request_functions")
_SENDS = word_list("commands_code", "python.sending_methods")
_CONNECTS = word_list("commands_code", "python.connecting_functions")
_SAME_PATH = word_list("commands_code", "python.same_text_functions")
_PROCESSES = word_list("commands_code", "python.subprocess_functions")
_COPIES = word_list("commands_code", "python.copying_functions")
_TABLE_READERS = word_list("commands_code", "python.table_readers")
_DECODING_FUNCTIONS = word_list("commands_code", "python.decoding_functions")


class PythonValue(NamedTuple):
    """What is known about a value. An open file or connection has its address as its text."""

    text: str = UNKNOWN
    flow: Flow = EMPTY
    name: str = ""
    """The dotted name that it came from, with "()" for each call."""
    items: tuple[PythonValue, ...] = ()


class PythonCall(NamedTuple):
    shell: Shell
    name: str
    owner: PythonValue
    """The object whose method it is."""
    arguments: list[PythonValue]
    keywords: dict[str, PythonValue]
    carried: Flow
    """The content of all its arguments."""

    def argument(self, position: int, keyword: str = "") -> PythonValue:
        if position < len(self.arguments):
            return self.arguments[position]
        return self.keywords.get(keyword, PythonValue())


def apply(call: PythonCall) -> PythonValue:
    """Record what a call does, and return its result."""
    root = call.name.partition(".")[0]
    method = call.name.rpartition(".")[2]
    result = (
        (_network(call, method) if root in _NETWORK else None)
        or _process(call, root, method)
        or _file(call, root, method)
        or _value(call, method)
    )
    return result or PythonValue(flow=call.owner.flow | call.carried, name=call.name + "()")


def _known(*values: PythonValue) -> list[str]:
    return [value.text for value in values if value.text != UNKNOWN]


def _network(call: PythonCall, method: str) -> PythonValue | None:
    """Calls into a module that talks to other machines."""
    shell, first = call.shell, call.argument(0, "url")
    if method == "Request":
        given = call.keywords.get("method", PythonValue("POST" if _has_body(call) else "GET"))
        return PythonValue(first.text, _payload(call), items=(given,))
    if method in _CONNECTS:
        host = (first.items or (first,))[0]
        shell.sockets["python"] = host.text
        return PythonValue(host.text, name=call.name + "()")
    if method in _SENDS or (method == "put" and call.name.startswith("paramiko")):
        content, places = call.carried, _known(PythonValue(shell.sockets.get("python", UNKNOWN)))
        if method in ("upload_file", "put"):
            content |= shell.read(_known(first))
        if method in ("upload_file", "put_object"):
            places = [f"s3://{name}" for name in _known(call.argument(1, "Bucket"))]
        if method == "sendmail":
            places += _known(call.argument(1), *call.argument(1).items)
        return PythonValue(flow=request(shell, "POST", places, content))
    if method == "gethostbyname":
        return PythonValue(flow=request(shell, "GET", _known(first), call.carried))
    if method in ("fileno", "recv") and "python" in shell.sockets:
        return PythonValue(flow=Flow(downloads=(shell.sockets["python"],), socket=True))
    # `response.json().get(...)` and `session.headers.get(...)` are no requests.
    direct = re.fullmatch(r"[\w.]+(\(\))?\.\w+", call.name) and not call.name.endswith("s.get")
    if method not in _VERBS or not (direct or call.name == "requests.get"):
        return None
    verb = method.upper()
    if method == "request":
        verb, first = first.text.upper(), call.argument(1, "url")
    elif method == "urlopen":
        verb = first.items[0].text if first.items else "POST" if _has_body(call) else "GET"
    address = _known(call.owner)[:1] if first.text.startswith("/") else _known(first)
    response = request(shell, verb, address, _payload(call))
    if method == "urlretrieve":
        shell.write(call.argument(1, "filename").text, response)
    return PythonValue(flow=response)


def _has_body(call: PythonCall) -> bool:
    return len(call.arguments) > 1 or "data" in call.keywords


def _payload(call: PythonCall) -> Flow:
    """What a request carries, apart from a variable that logs it in."""
    flow = EMPTY
    for keyword, value in [*(("", a) for a in call.arguments), *call.keywords.items()]:
        if keyword not in ("headers", "auth") or value.flow.reads:
            flow |= value.flow
        if keyword in ("data", "json") and value.text != UNKNOWN:
            flow |= Flow(value.text)
    return flow


def _process(call: PythonCall, root: str, method: str) -> PythonValue | None:
    """Calls that run a command, code or a query."""
    shell, name = call.shell, call.name
    if name in ("os.system", "os.popen", "pty.spawn") or (
        root == "subprocess" and method in _PROCESSES
    ):
        return _subprocess(call)
    if name == "os.dup2" and call.carried.socket:
        shell.operations.append(remote_control(call.carried.downloads))
    elif name in ("exec", "eval"):
        code = call.argument(0)
        if code.text != UNKNOWN:
            shell.code(code.text, "python")
        if code.flow.executed() or code.flow.reads:
            shell.execute(code.flow, "python")
    elif method in ("execute", "executescript", "executemany", "read_sql"):
        return PythonValue(flow=_query(shell, call.argument(0, "sql").text, call.owner))
    elif method == "connect" and root in ("sqlite3", "duckdb"):
        return PythonValue(call.argument(0).text, name=name + "()")
    elif method == "cursor":
        return call.owner
    return None


def _subprocess(call: PythonCall) -> PythonValue:
    shell = call.shell
    command = call.argument(0, "args")
    stdin = call.keywords.get("input", call.keywords.get("stdin", PythonValue())).flow
    # A known command is followed below, which shows whether it runs its input.
    first = command.items[0] if command.items else command
    source = command.flow if command.text == UNKNOWN and not command.items else EMPTY
    if stdin.socket and first.text.startswith(UNKNOWN):
        source = stdin
    if hazard := source.executed():
        shell.operations.append(hazard)
    with shell.child_process():
        if "cwd" in call.keywords:
            shell.folder = shell.path(call.keywords["cwd"].text)
        if command.items and command.items[0].text != UNKNOWN:
            return PythonValue(flow=shell.run([*map(_word, command.items)], stdin).changed)
        if not command.text.startswith(UNKNOWN):
            return PythonValue(flow=shell.script(command.text, stdin | command.flow).changed)
    shell.operations.append(Operation(Effect.EXECUTE, "runs a program"))
    return PythonValue()


def _query(shell: Shell, statement: str, connection: PythonValue) -> Flow:
    keyword = r"(?i)\s*(select|with|insert|update|delete|drop|truncate|alter|create|grant|copy)\b"
    if connection.text == ":memory:" or not re.match(keyword, statement):
        return EMPTY
    return shell.code(statement.replace(UNKNOWN, "unknown").replace("{}", "unknown"), "sql")


def _word(value: PythonValue) -> str:
    return expanded(value.text, value.flow, known=value.text != UNKNOWN)


def _file(call: PythonCall, root: str, method: str) -> PythonValue | None:
    """Calls that read, write, move or delete files."""
    shell, name, owner = call.shell, call.name, call.owner
    first = call.argument(0, "path")
    on_path = owner.name == "Path()"
    if method in ("open", "ZipFile") and root != "webbrowser":
        path = owner if on_path else call.argument(0, "file")
        mode = call.argument(0 if on_path else 1, "mode").text
        if not set(mode) & set("wax+"):
            return PythonValue(flow=_read(shell, path))
        _write(shell, path, EMPTY, append="w" not in mode and "x" not in mode)
        return PythonValue(
            path.text, name="file()" if name in ("open", "io.open") or on_path else "archive()"
        )
    if owner.name == "archive()" and method in ("write", "add"):
        _write(shell, owner, _read(shell, first), append=True)
    elif (owner.name == "file()" and method in ("write", "writelines")) or (
        on_path and method.startswith("write_")
    ):
        text = first.text if UNKNOWN not in first.text else None
        _write(shell, owner, first.flow._replace(text=text), append=not on_path)
    elif method == "dump" and call.argument(1).name == "file()":
        _write(shell, call.argument(1), first.flow, append=True)
    elif method in ("to_csv", "to_json", "to_excel"):
        _write(shell, first, owner.flow)
    elif method in ("read_text", "read_bytes") or method in _TABLE_READERS:
        return PythonValue(flow=_read(shell, first if method in _TABLE_READERS else owner))
    elif name in ("shutil.rmtree", "os.remove", "os.unlink") or (on_path and method == "unlink"):
        for path_text in _known(owner if on_path else first):
            shell.delete(path_text, tree=method == "rmtree")
    elif root in ("shutil", "os") and method in _COPIES and len(call.arguments) > 1:
        _write(shell, call.argument(1), _read(shell, first))
        if not method.startswith("copy") and first.text != UNKNOWN:
            shell.move_away(first.text)
    elif on_path and method in ("rename", "replace") and len(call.arguments) == 1:
        _write(shell, first, _read(shell, owner))
        if owner.text != UNKNOWN:
            shell.move_away(owner.text)
    elif name == "shutil.make_archive":
        suffix = {"gztar": "tar.gz"}.get(kind := call.argument(1, "format").text, kind)
        _write(
            shell, PythonValue(f"{first.text}.{suffix}"), _read(shell, call.argument(2, "root_dir"))
        )
    elif name == "os.chdir":
        shell.folder = shell.path(first.text)
    else:
        return None
    return PythonValue()


def _read(shell: Shell, path: PythonValue) -> Flow:
    flow = shell.read(_known(path)).changed
    if flow.reads:
        shell.operations.append(Operation(Effect.READ, "reads files", reads=flow.reads))
    return flow


def _write(shell: Shell, path: PythonValue, content: Flow, *, append: bool = False) -> None:
    if path.text != UNKNOWN:
        shell.write(path.text, content, append=append)


def _value(call: PythonCall, method: str) -> PythonValue | None:
    """Calls that only make a name, a path or a text out of others."""
    first = call.argument(0)
    if method in ("__import__", "import_module"):
        return PythonValue(name=first.text)
    if method == "getattr":
        return PythonValue(flow=first.flow, name=f"{first.name}.{call.argument(1).text[:99]}")
    if call.name.endswith("Path.home"):
        return PythonValue("~", name="Path()")
    if method in ("mkdtemp", "TemporaryDirectory", "gettempdir"):
        return PythonValue(NEW_FOLDER)
    if method == "Path" or call.name.endswith("path.join"):
        text = "/".join(value.text for value in call.arguments)
        call.shell.spend_text(len(text))
        return PythonValue(text or ".", call.carried, "Path()")
    if method in _DECODING_FUNCTIONS:
        try:
            text = binascii.a2b_base64(first.text).decode() if method == "b64decode" else ""
        except ValueError:
            text = ""
        return PythonValue(text or UNKNOWN, call.carried._replace(decoded=True))
    if (
        method == "split"
        and UNKNOWN not in (whole := first if call.name == "shlex.split" else call.owner).text
    ):
        return PythonValue(flow=whole.flow, items=tuple(map(PythonValue, whole.text.split()[:200])))
    if method in _SAME_PATH:
        same = call.owner if call.owner.text != UNKNOWN or not call.arguments else first
        return same._replace(flow=call.owner.flow | call.carried)
    return None
