"""Sets a call in its project: which folder is its workspace, and where its paths lead."""

from __future__ import annotations

import os
from collections.abc import Sequence

from driftguard import Effect
from driftguard._extract.commands import shell_operations
from driftguard._extract.commands.paths import is_home, normalise
from driftguard._extract.operation import Operation
from driftguard_hook._host import Host, HostCall
from driftguard_hook._project import holds


def workspace_for(call: HostCall, host: Host, folders: Sequence[str]) -> str | None:
    """The folder that the call names, else the one that it runs in, else the first.

    None for a home folder or one above it, where not everything may be changed freely.
    """
    longest_first = sorted(folders, key=len, reverse=True)
    places = [call.folder]
    if file := call.file_argument():
        places.insert(0, os.path.join(call.folder, file.path))
    elif len(folders) > 1 and (command := host.command_of(call)):
        words = (word.strip("\"';") for word in command.split()[:200])
        places[:0] = (os.path.join(call.folder, w) for w in words if w.startswith(("/", "../")))
    found = next((f for place in places for f in longest_first if holds(f, place)), folders[0])
    return None if is_home(normalise(found)) or holds(found, os.path.expanduser("~")) else found


def from_the_workspace(call: HostCall, host: Host, workspace: str | None) -> HostCall:
    """The call as it would be made from the workspace, where the guard starts relative paths."""
    if not call.folder or os.path.normpath(call.folder) == os.path.normpath(workspace or ""):
        return call
    if command := host.command_of(call):
        escape = "''" if call.tool == "PowerShell" else "'\\''"
        folder = call.folder.replace("'", escape)
        moved = f"cd '{folder}'\n{command}"
        # A needless `cd` would keep it from matching a rule, or a command that the user dictated.
        if call.tool != "PowerShell" and _does_the_same(command, moved, workspace):
            return call
        return call._replace(arguments={**call.arguments, "command": moved})
    if (file := call.file_argument()) and not file.path.startswith(("~", "$")):
        path = os.path.join(call.folder, file.path)
        return call._replace(arguments={**call.arguments, file.key: path})
    return call


def _does_the_same(command: str, moved: str, workspace: str | None) -> bool:
    def acts(text: str) -> list[Operation]:
        found = shell_operations(text, workspace)
        return [each for each in found if each.effect is not Effect.READ or each.reads]

    return acts(command) == acts(moved)
