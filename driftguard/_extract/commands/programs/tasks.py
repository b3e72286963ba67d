"""Programs that run a task which a file of the project defines."""

from __future__ import annotations

from collections.abc import Sequence

from driftguard._extract.commands.invocation import Invocation, Options, program
from driftguard._extract.commands.languages import TASK_FILES
from driftguard._extract.commands.stand_ins import task_name
from driftguard._extract.data import entry
from driftguard._extract.operation import Operation
from driftguard_core import Effect

_FOLDER_OPTIONS = "-C --directory -d --dir --cd --working-directory --working-dir"
_VALUED = f"{_FOLDER_OPTIONS} -f --file --justfile -t --taskfile"
_RUNNERS: dict[str, str] = entry("commands_programs", "tasks.runners")


def run_tasks(call: Invocation, runner: str, tasks: Sequence[str], folder: str = "") -> None:
    """Record that tasks run. What they do is known here only if this script wrote their file."""
    shell = call.shell
    folder = shell.path(folder or ".")
    # An absolute path may well be that of the working folder.
    places = (folder, "") if folder.startswith(("/", "~", "$")) else (folder,)
    names = tuple(task_name(runner, place, task) for place in places for task in tasks)
    call.emit(Operation(Effect.EXECUTE, "runs a program", runs=names))
    shell.spend_text(20 * len(shell.files))
    for path, content in list(shell.files.items()):
        name = path.rpartition("/")[2].lower()
        if content.text and TASK_FILES.get(name) == runner:
            from driftguard._extract.commands.task_files import read_tasks

            shell.spend(4 * len(content.text))
            scripts = read_tasks(runner, name, content.text)
            for task in filter(scripts.__contains__, tasks):
                shell.code(scripts[task], "shell")


@program(" ".join(_RUNNERS))
def _runner(call: Invocation) -> None:
    options = Options(call.arguments, _VALUED)
    tasks = [word for word in options.operands if "=" not in word and not word.isdigit()]
    if options.has("-n --dry-run --just-print --dry --list --help"):
        call.does(Effect.READ, "rehearses a task")
    elif call.name == "mise" and tasks[:1] in (["exec"], ["x"]) and "--" in call.arguments:
        call.shell.run(call.arguments[call.arguments.index("--") + 1 :], call.stdin)
    else:
        runner = _RUNNERS.get(call.name, "make")
        run_tasks(call, runner, tasks or ["", "default"], options.value(_FOLDER_OPTIONS))
