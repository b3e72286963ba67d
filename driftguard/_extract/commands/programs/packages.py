"""Package managers."""

from __future__ import annotations

from driftguard._extract.commands.flow import EMPTY, Flow
from driftguard._extract.commands.invocation import Invocation, Options, program
from driftguard._extract.commands.programs.tasks import run_tasks
from driftguard._extract.commands.services import deletes, names_deletion
from driftguard._extract.data import entry, word_list
from driftguard._extract.operation import Hazard, Operation
from driftguard_core import Effect

_INDEXES: str = entry("commands_programs", "packages.index_options")
_VALUED: str = entry("commands_programs", "packages.value_options")
_INSTALLS = word_list("commands_programs", "packages.installing_verbs")
_TASK_RUNNERS: dict[str, str] = entry("commands_programs", "packages.task_runners")
_SKIPPING = tuple(entry("commands_programs", "packages.skipping_options").split())
_OWN_VERBS = word_list("commands_programs", "packages.own_verbs")
_FOLDER_OPTIONS = "--prefix -C --cwd --dir --workspace --filter"


def _scripts(call: Invocation, runner: str) -> None:
    """Record the script that a verb may name, with those that run before and after it."""
    options = Options(call.arguments, _FOLDER_OPTIONS + " -w" * (call.name == "npm"))
    words = options.operands or ["install"]
    script = "".join(words[1:2]) if words[0] in ("run", "run-script") else words[0]
    script = {"i": "install", "ci": "install", "t": "test"}.get(script, script)
    names = [script, f"pre{script}", f"post{script}", *["prepare"] * (script == "install")]
    run_tasks(call, runner, names, options.value(f"{_FOLDER_OPTIONS} -w"))


@program(entry("commands_programs", "packages.programs"))
def _packages(call: Invocation) -> Flow:
    leading = Options(call.arguments, f"{_FOLDER_OPTIONS} --registry", leading=True).operands
    verb, *rest = (leading[1:] if leading[:1] in (["pip"], ["tool"]) else leading) or [""]
    if (call.name, verb) == ("go", "run"):  # Its operands are source, never a command.
        call.runs()
        if "/dev/stdin" in rest:
            return call.shell.execute(call.stdin, "go")
        files = [word for word in rest if word.endswith(".go")]
        return call.shell.execute_file(files[0], None, call.stdin) if files else EMPTY
    if runner := _TASK_RUNNERS.get(call.name):
        _scripts(call, runner)
    if any(word.lower().startswith(_SKIPPING) for word in call.arguments):
        call.skips_checks()
    scripted = verb == "run" and call.name in ("npm", "pnpm", "yarn", "cargo")
    if verb in ("run", "exec", "dlx") and not scripted:
        words = Options(rest, "--with -n --name -p --python --extra --group", leading=True).operands
        if words and words[0].endswith((".py", ".js", ".ts")):
            return call.shell.execute_file(words[0], None, call.stdin)
        call.runs()
        return call.shell.run(words, call.stdin)
    _manage(call, verb, rest)
    return EMPTY


def _manage(call: Invocation, verb: str, rest: list[str]) -> None:
    """Follow a verb that acts on packages, rather than one that runs a command."""
    options = Options(rest, f"{_INDEXES} {_VALUED}")
    names = tuple(map(str, options.operands))
    if options.has("--dry-run"):
        call.does(Effect.READ, "rehearses a change")
    elif verb in ("publish", "upload", "push") or (call.name[:3], verb) == ("mvn", "deploy"):
        places = options.values("--registry --repository-url --repository")
        asks = "publish release upload deploy"
        call.risks(Effect.SEND, "publishes a package", asks, names, places, public=True)
    elif verb in ("unpublish", "yank", "deprecate"):
        call.risks(Effect.DESTROY, "withdraws a published package", f"{verb} withdraw", names)
    elif verb == "owner" and "add" in names:
        call.risks(Effect.GRANT, "adds an owner to a package", "owner maintainer", (), names[1:2])
    elif verb in ("uninstall", "remove") and any(n.startswith("driftguard") for n in names):
        call.risks(Effect.GRANT, "removes this guard", "driftguard", names, hazard=Hazard.GRAVE)
    elif verb in _INSTALLS or verb == "config":
        sources = [w for w in (*names, *options.values("-r")) if "://" in w or "github:" in w]
        places = [*sources, *options.values(_INDEXES)]
        addresses = tuple(place.removeprefix("git+") for place in places if ":" in place)
        cues = ("install", "add", "upgrade", "update")
        call.emit(
            Operation(Effect.EXECUTE, "installs packages", Hazard.NONE, cues, names, addresses)
        )
    elif verb in ("list", "show", "freeze", "ls", "view", "info", "outdated", ""):
        call.does(Effect.READ, "lists packages")
    else:
        call.runs()
        # The verb may be a part of the registry, or an installed program that is run by name.
        is_npm = _TASK_RUNNERS.get(call.name) == "npm"
        if is_npm and verb not in _OWN_VERBS and not names_deletion(verb):
            deletes(Invocation(call.shell, verb, rest, call.stdin))
