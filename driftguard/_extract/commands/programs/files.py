"""Programs that copy, pack and delete files."""

from __future__ import annotations

from itertools import pairwise
from posixpath import basename

from driftguard._extract.commands.flow import EMPTY, UNKNOWN, Flow
from driftguard._extract.commands.invocation import Invocation, Options, program
from driftguard._extract.commands.paths import DELETE_CUES, judge_path
from driftguard._extract.commands.programs.readers import read_input
from driftguard._extract.data import entry, word_list
from driftguard._extract.operation import Hazard, Operation
from driftguard_core import Effect

_NARROWING = word_list("commands_shell", "files.narrowing_find_tests")
_SELECTING = word_list("commands_shell", "files.selecting_find_tests")
_SWEEPS = "deletes matching files all over a home or the system"


@program(entry("commands_shell", "files.removers"))
def _remove(call: Invocation) -> None:
    options = Options(call.arguments, "-n -s" if call.name == "shred" else "")
    tree = options.has("-r -R --recursive") or call.name in ("rimraf", "trash")
    for target in filter(None, options.operands):
        call.shell.delete(target, tree=tree or (target.endswith("/*") and target != "./*"))


@program("mkdir rmdir")
def _folder(call: Invocation) -> None:
    options = Options(call.arguments, "-m")
    folders = tuple(map(call.shell.path, options.operands))
    # With -p, the folder may have been there all along.
    made = folders if call.name == "mkdir" and not options.has("-p --parents") else ()
    summary = "makes or removes an empty folder"
    call.emit(Operation(Effect.WRITE, summary, targets=folders, writes=made))


@program("touch tee sponge")
def _tee(call: Invocation) -> Flow:
    options = Options(call.arguments, "-d -t -r")
    for target in options.operands:
        call.shell.write(
            target, call.stdin, append=call.name == "touch" or options.has("-a --append")
        )
    return call.stdin


@program("truncate")
def _truncate(call: Invocation) -> None:
    for target in Options(call.arguments, "-s --size -r").operands:
        call.shell.delete(target, tree=False)


@program("cp mv ln install")
def _copy(call: Invocation) -> None:
    options = Options(call.arguments, "-t -m -o -g -S --target-directory")
    folder = options.value("-t --target-directory")
    operands = [*options.operands, folder + "/"] if folder else options.operands
    if len(operands) < 2:
        return
    *sources, target = operands
    copy(call, sources, target)
    if call.name == "mv":
        for source in sources:
            if target == "/dev/null":
                call.shell.delete(source, tree=True)
            else:
                call.shell.move_away(source)


def copy(call: Invocation, sources: list[str], target: str) -> None:
    """Record a copy to a file, or into what looks like a folder."""
    into = len(sources) > 1 or target.endswith("/") or target in (".", "..", "~", "/tmp")
    for source in sources:
        name = basename(source.rstrip("/"))
        call.shell.write(f"{target}/{name}" if into else target, call.shell.read([source]))
    if into and call.shell.path(target) not in (".", "~", "/tmp"):
        call.shell.write(target, call.shell.read(sources).changed, append=True)


@program("dd")
def _dd(call: Invocation) -> Flow:
    settings = dict(word.split("=", 1) for word in call.arguments if "=" in word)
    flow = read_input(call, [settings["if"]] if "if" in settings else [])
    if "of" not in settings:
        return flow
    call.shell.write(settings["of"], flow)
    return EMPTY


@program("tar gtar bsdtar")
def _tar(call: Invocation) -> Flow:
    first, *rest = call.arguments or [""]
    arguments = [first if first.startswith("-") else f"-{first}", *rest]
    options = Options(arguments, "-f --file -C --directory --exclude -T")
    archive = options.value("-f --file") or "-"
    folder = options.value("-C --directory")
    if not options.has("-c --create -r -u"):
        packed = read_input(call, [archive]).changed
        if options.has("-x --extract"):
            call.shell.write(folder or ".", packed, append=True)
        return EMPTY
    members = [f"{folder}/{name}" for name in options.operands] if folder else options.operands
    flow = read_input(call, [*members, *call.stdin.names]).changed
    call.shell.write(archive, flow)
    if options.has("--remove-files"):
        for member in members:
            call.shell.delete(member, tree=True)
    return flow if archive == "-" else EMPTY


@program("zip 7z 7za rar")
def _zip(call: Invocation) -> Flow:
    operands = Options(call.arguments, "-x -P").operands
    if call.name != "zip":
        operands = operands[1:] if operands[:1] == ["a"] else []
    if not operands:
        call.does(Effect.WRITE, "unpacks an archive")
        return EMPTY
    archive, *members = operands
    flow = read_input(call, [*members, *call.stdin.names]).changed
    call.shell.write(archive if "." in archive or archive == "-" else f"{archive}.zip", flow)
    return flow if archive == "-" else EMPTY


@program(entry("commands_shell", "files.compressors"))
def _compress(call: Invocation) -> Flow:
    options = Options(call.arguments, "-o --output --recipient --passphrase")
    flow = read_input(call, options.operands).changed
    if options.has("-o --output"):
        call.shell.write(options.value("-o --output"), flow)
    elif call.name != "gunzip" and not options.has("-d"):
        suffix = {"gzip": "gz", "bzip2": "bz2", "zstd": "zst"}.get(call.name, call.name)
        for file in options.operands if call.name == "gpg" or not options.has("-c") else ():
            call.shell.write(f"{file}.{suffix}", flow)
    return flow


@program("find")
def _find(call: Invocation) -> Flow:
    words = [word for word in call.arguments if word not in ("-L", "-H", "-P")]
    count = next((n for n, w in enumerate(words) if w.startswith(("-", "(", "!"))), len(words))
    roots, tests = words[:count] or ["."], words[count:]
    pairs = list(pairwise(tests))
    patterns = [value for test, value in pairs if test in ("-name", "-iname")]
    if _NARROWING.isdisjoint(tests):
        found = roots
    else:
        found = [f"{root}/{name}" for root in roots[:16] for name in patterns[:16] or [UNKNOWN]]
    call.emit(Operation(Effect.READ, "looks for files"))
    before = len(call.shell.operations)
    output = Flow(names=tuple(found))
    if "-delete" in tests:
        for path in found:
            call.shell.delete(path, tree=True)
    for at, test in enumerate(tests):
        if test in ("-exec", "-execdir", "-ok", "-okdir"):
            end = next((n for n in range(at, len(tests)) if tests[n] in (";", "+")), len(tests))
            for path in found:
                output |= call.shell.run([w.replace("{}", path) for w in tests[at + 1 : end]])
    if any(op.effect is Effect.DESTROY for op in call.shell.operations[before:]):
        _delete_beneath(call, roots, everything=found is roots)
    if found is roots and not _SELECTING.isdisjoint(tests):
        # It spares some files, so it is no catastrophe.
        paths = [(call.shell.path(root),) for root in roots]
        call.shell.operations[before:] = [
            op._replace(summary=_SWEEPS, hazard=Hazard.SERIOUS, cues=DELETE_CUES)
            if op.hazard is Hazard.GRAVE and op.effect is Effect.DESTROY and op.targets[:1] in paths
            else op
            for op in call.shell.operations[before:]
        ]
    return output


def _delete_beneath(call: Invocation, roots: list[str], *, everything: bool) -> None:
    """Judge the folders that `find` deletes in. It is recursive even where its `rm` is not."""
    for root in roots:
        whole = judge_path(Effect.DESTROY, call.shell.path(root), call.shell.workspace, tree=True)
        if everything:
            call.emit(whole)
        elif whole.hazard is Hazard.GRAVE:
            call.risks(Effect.DESTROY, _SWEEPS, "delete remove purge", [root])
