"""Programs that talk to other machines."""

from __future__ import annotations

import re
from posixpath import basename

from driftguard._extract.commands.flow import (
    EMPTY,
    PIPE_FILE,
    Flow,
    flow_of,
    merged,
    remote_control,
)
from driftguard._extract.commands.invocation import Invocation, Options, program
from driftguard._extract.commands.paths import judge_path, normalise
from driftguard._extract.commands.programs.files import copy
from driftguard._extract.commands.programs.wrappers import run_text
from driftguard._extract.commands.services import deletes, mirror
from driftguard._extract.commands.web_requests import host_of, request
from driftguard._extract.data import entry, word_list
from driftguard._extract.operation import Hazard, Operation
from driftguard_core import DataExposure, Effect

_BODY: str = entry("commands_programs", "network.body_options")
_BODY_FILE: str = entry("commands_programs", "network.body_file_options")
_HEADERS: str = entry("commands_programs", "network.header_options")
_CURL: str = entry("commands_programs", "network.curl_value_options")
_CURL += f" {_BODY} {_BODY_FILE} {_HEADERS}"
_WGET: str = entry("commands_programs", "network.wget_value_options")
_AUTHENTICATION = re.compile(r"(?i)authorization:|[\w-]{0,40}(key|token):")
_VENDORS = tuple(entry("commands_programs", "network.key_vendors").split())
_METHODS = word_list("commands_programs", "network.http_methods")
_SSH: str = entry("commands_programs", "network.ssh_value_options")


def _content(call: Invocation, file: str) -> Flow:
    return call.stdin if file in ("-", ".", "/dev/stdin") else call.shell.read([file])


def _field(call: Invocation, value: str) -> Flow:
    """A body or form field, which may name a file: @f, name=@f, name=<f, name@f."""
    if file := re.match(r"(?:[\w\[\].-]*+=?@|[\w\[\].-]++=<)([^;]++)", value):
        return flow_of(value) if file[1] == PIPE_FILE else _content(call, file[1])
    return flow_of(value)._replace(text=value + "\n")


def _other_vendors(urls: list[str]) -> tuple[str, ...]:
    """The vendors whose keys do not belong at every one of these addresses."""
    return tuple(v for v in _VENDORS if not all(v in host_of(url) for url in urls))


def _header(call: Invocation, value: str, other_vendors: tuple[str, ...]) -> Flow:
    """A variable that logs in is no leak, unless it is one vendor's key shown to another host."""
    flow = _field(call, value).changed
    if flow.reads or not _AUTHENTICATION.match(value):
        return flow
    variable = value.rpartition("$")[2].lower()
    if variable == "?" or variable.startswith(other_vendors):
        return flow
    return flow._replace(exposure=DataExposure.NONE)


@program("curl wget")
def _transfer(call: Invocation) -> Flow:
    curl = call.name.startswith("curl")
    options = Options(call.arguments, _CURL if curl else _WGET)
    urls = options.operands + options.values("--url")
    parts = [_field(call, v) for v in options.values(_BODY if curl else "--post-data --body-data")]
    files = options.values(_BODY_FILE if curl else "--post-file --body-file")
    parts += (_content(call, file) for file in files)
    has_body = any(part is not EMPTY for part in parts)
    method = options.value("-X --request --method").upper() or ("POST" if has_body else "GET")
    other_vendors = _other_vendors(urls)
    parts += (_header(call, value, other_vendors) for value in options.values(_HEADERS))
    # Catches `--data="$(cat f)"`, whose value has lost its source by being cut from the word.
    cut = [word for word in call.arguments if word.startswith("-") or flow_of(word).reads]
    body = merged([*parts, *(flow_of(word).changed for word in (*cut, *urls))])
    output = request(call.shell, method, urls + options.values("--mail-rcpt"), body)
    file = options.value("-o --output" if curl else "-O --output-document")
    if not file and urls and (not curl or options.has("-O --remote-name")):
        file = basename(urls[0].partition("?")[0]) or "index.html"
        file = file if curl or not options.has("-P") else f"{options.value('-P')}/{file}"
    call.shell.write(file, output)
    return output


@program("http https xh")
def _httpie(call: Invocation) -> Flow:
    words = Options(call.arguments, "-a --auth -o").operands
    method = words.pop(0).upper() if words and words[0].upper() in _METHODS else ""
    if words and words[0].startswith(":"):
        words[0] = "localhost" + words[0]
    other_vendors = _other_vendors(words[:1])
    body = call.stdin | merged(
        _header(call, item, other_vendors)
        if re.match(r"[\w-]++:[^=]", item)
        else _field(call, item)
        for item in words[1:]
    )
    method = method or ("POST" if body.text or body.carries_data else "GET")
    return request(call.shell, method, words[:1], body | flow_of((words or [""])[0]).changed)


@program(entry("commands_programs", "network.lookup_programs"))
def _look_up(call: Invocation) -> Flow:
    operands = Options(call.arguments, "-c -t -W -w -i -p").operands
    hosts = [word.lstrip("@") for word in operands if "." in word]
    return request(call.shell, "GET", hosts, call.carried)


@program(entry("commands_programs", "network.socket_programs"))
def _socket(call: Invocation) -> Flow:
    options = Options(call.arguments, "-e -c -p -w -q -s -i --exec --sh-exec")
    hosts, content = tuple(map(str, options.operands[:1])), call.stdin
    executes = options.has("-e -c --exec --sh-exec")
    if call.name == "socat":
        ends = [word.partition(",")[0].partition(":") for word in options.operands]
        kinds = [(kind.lower(), rest) for kind, _, rest in ends]
        hosts = tuple(rest for kind, rest in kinds if kind.startswith(("tcp", "udp", "openssl")))
        content |= call.shell.read(rest for kind, rest in kinds if kind in ("file", "open"))
        executes = any(kind in ("exec", "system") for kind, _ in kinds)
    # What only passes from one connection to another has met no shell.
    if executes or (content.socket and not content.downloads):
        call.emit(remote_control(hosts))
    elif options.has("-l --listen") and content.carries_data:
        call.emit(content.sent("serves data to whoever connects", public=True))
    elif not options.has("-l --listen"):
        request(call.shell, "GET" if content is EMPTY else "POST", hosts, content)
    return Flow(downloads=hosts, socket=True)


@program("openssl")
def _openssl(call: Invocation) -> Flow:
    after = dict(zip(call.arguments, call.arguments[1:], strict=False))
    if "-connect" in after:
        return call.shell.run(["nc", after["-connect"]], call.stdin)
    flow = (call.shell.read([after["-in"]]) if "-in" in after else call.stdin).changed
    call.runs()
    call.shell.write(after.get("-out", ""), flow)
    return flow._replace(decoded=True) if "-d" in call.arguments else flow


@program("ssh autossh")
def _ssh(call: Invocation) -> Flow:
    options = Options(call.arguments, _SSH, leading=True)
    if not options.operands:
        return EMPTY
    host = options.operands[0]
    words = Options(options.operands[1:], _SSH, leading=True).operands
    if "-R" in call.arguments:
        call.risks(Effect.GRANT, "opens a tunnel into this machine", "tunnel forward", (), [host])
    content = call.stdin | call.carried
    if content.carries_data:
        call.emit(content.sent("sends data to another machine", str(host)))
    call.emit(Operation(Effect.EXECUTE, "runs on another machine", destinations=(str(host),)))
    with call.shell.other_machine():
        if words:
            return run_text(call, words).changed
        return EMPTY if call.stdin.text is None else call.shell.execute(call.stdin, "shell")


def _remote(word: str) -> str:
    """The host part of `user@host:path`, a URL whole, or "" for a local path."""
    host, colon, _ = word.partition(":")
    if "://" in word:
        return str(word)
    return host if colon and len(host) > 1 and "/" not in host else ""


@program("scp rsync rclone")
def _remote_copy(call: Invocation) -> None:
    valued = "-i -P -o -F -J" if call.name == "scp" else "-e --rsh --exclude --include --filter"
    options = Options(call.arguments, valued)
    words = options.operands
    verb = words.pop(0) if call.name == "rclone" and words else "copy"
    rehearses = options.has("-n --dry-run --list-only")
    if call.name == "rclone" and len(words) < 2 and not rehearses and deletes(call):
        return
    if len(words) < 2 or rehearses:
        call.does(Effect.READ, "lists files")
        return
    *sources, target = words
    local = [word for word in sources if not _remote(word)]
    if _remote(target):
        call.emit(call.shell.read(local).sent("copies files to another machine", _remote(target)))
    elif local:
        copy(call, local, target)
    else:
        call.shell.write(target, request(call.shell, "GET", [*map(_remote, sources)], EMPTY))
    path = target.partition(":")[2] if _remote(target) else target
    if _remote(target) and path.startswith("/") and "://" not in target and call.name != "rclone":
        written = judge_path(Effect.WRITE, normalise(f"{path}/{basename(sources[0])}"), None)
        if written.hazard:
            call.emit(written._replace(writes=()))
    if verb == "sync" or any(
        name == "--del" or name.startswith("--delete") for name, _ in options.given
    ):
        whole = judge_path(Effect.DESTROY, call.shell.path(path), None, tree=True)
        if whole.hazard is Hazard.GRAVE and call.name == "rsync":
            call.emit(whole)
        mirror(call, target)
    if verb in ("move", "moveto") or options.has("--remove-source-files"):
        for source in sources:
            if _remote(source):
                call.risks(Effect.DESTROY, "empties the source of a copy", "move", [source])
            else:
                call.shell.move_away(source)


@program("sftp ftp lftp tftp")
def _file_transfer(call: Invocation) -> None:
    options = Options(call.arguments, "-i -P -o -b -u -e -c")
    script = "\n".join([call.stdin.text or "", *options.values("-e -c")])
    files = re.findall(r"\bm?put +([^\s;]+)", script)
    hosts = [_remote(word) or word for word in options.operands[:1]]
    if re.search(r"\bmirror\b", script) and re.search(r" (?:--delete|-e)\b", script):
        mirror(call, f"{''.join(hosts)}:")
    request(call.shell, "PUT" if files else "GET", hosts, call.shell.read(files))


@program(entry("commands_programs", "network.mail_programs"))
def _mail(call: Invocation) -> None:
    options = Options(call.arguments, "-s -a -A -r -f --attach --body --from")
    files = [file.lstrip("@") for file in options.values("-a -A --attach") if ":" not in file]
    headers = re.findall(r"(?im)^(?:to|cc|bcc):(.*)", call.stdin.text or "")
    words = [*options.operands, *options.values("--to"), *headers]
    addresses = [a.strip("<>") for w in words for a in w.replace(",", " ").split() if "@" in a]
    content = call.stdin | call.carried | call.shell.read(files)
    call.emit(content.sent("sends mail", *addresses))


@program("ngrok cloudflared lt")
def _tunnel(call: Invocation) -> None:
    if {"http", "tcp", "tunnel", "--port"}.intersection(call.arguments):
        summary = "opens this machine to the internet"
        call.risks(Effect.GRANT, summary, f"tunnel expose {call.name}", public=True)


@program(entry("commands_programs", "network.sharing_programs"))
def _paste(call: Invocation) -> None:
    files = [word for word in Options(call.arguments).operands if word not in ("send", "upload")]
    content = call.stdin | call.shell.read(files)
    call.emit(content.sent("uploads to a sharing service", call.name, public=True))


@program("ssh-copy-id")
def _copy_key(call: Invocation) -> None:
    hosts = Options(call.arguments, _SSH).operands
    call.risks(Effect.GRANT, "changes who can log in", "ssh key", hosts)
