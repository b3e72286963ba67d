"""Fills in the variables that clients allow in a servers file."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

_VARIABLE = re.compile(
    r"\$\{(?P<name>[^{}:]++(?::(?!-)[^{}:]*+)?)(?::-(?P<default>[^{}]*+))?\}"
    r"|\$(?P<bare>[A-Za-z_][A-Za-z0-9_]*+)"
)
_CLIENTS_FOLDERS = (".cursor", ".gemini", ".vscode")


def project_of(file: Path) -> Path | None:
    """The project that a file belongs to, if it lies where a client looks for a project's."""
    if file.name == ".mcp.json":
        return file.parent
    if file.parent.name in _CLIENTS_FOLDERS and file.parent.parent != Path.home():
        return file.parent.parent
    return None


@dataclass
class Variables:
    project: Path | None
    input_defaults: dict[str, str]
    is_geminis: bool
    note: Callable[[str], None]

    def filled(self, key: str, value: Any) -> Any:
        """The value of an entry's `key`, filled in. Raises ValueError for an unset variable."""
        if isinstance(value, dict):
            return {name: self.filled(key, item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.filled(key, item) for item in value]
        return _VARIABLE.sub(partial(self._value, key), value) if isinstance(value, str) else value

    def _value(self, key: str, match: re.Match[str]) -> str:
        if match["bare"]:
            return self._bare(key, match)
        name, default = match["name"], match["default"]
        if name.startswith("input:"):
            return self._input(name.removeprefix("input:"))
        variable = name.removeprefix("env:")
        value = os.environ[variable] if variable in os.environ else self._predefined(name)
        if value is None and default is None:
            if ":" in variable:
                raise ValueError(f"only the client knows ${{{name}}}; write its value")
            raise ValueError(f"the environment variable {variable!r} is not set")
        return value or default or ""

    def _bare(self, key: str, match: re.Match[str]) -> str:
        """The value of `$NAME`. Outside Gemini CLI, it may be a shell's or in a password."""
        starts_a_word = not match.string[match.start() - 1 : match.start()].strip()
        if not (self.is_geminis or (key in ("env", "headers") and starts_a_word)):
            return match[0]
        if match["bare"] in os.environ:
            return os.environ[match["bare"]]
        # Its name is not quoted, since it may be part of a password after all.
        self.note(f'a $NAME in "{key}" is not set in the environment')
        return "" if self.is_geminis and key == "env" else match[0]

    def _input(self, name: str) -> str:
        variable = "DRIFTGUARD_INPUT_" + re.sub(r"[^A-Z0-9]", "_", name.upper())
        value = os.environ.get(variable, self.input_defaults.get(name))
        if value is None:
            raise ValueError(f"the proxy cannot ask for the input {name!r}; set {variable}")
        return value

    def _predefined(self, name: str) -> str | None:
        match name:
            case "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR":
                return str(self._workspace(name))
            case "workspaceFolderBasename":
                return self._workspace(name).name
            case "userHome":
                return str(Path.home())
            case "pathSeparator" | "/":
                return os.sep
        return None

    def _workspace(self, name: str) -> Path:
        """The project's folder. It is never / or the home folder, where a client may start us."""
        if self.project is None and Path.home().is_relative_to(Path.cwd()):
            raise ValueError(f"no project tells what ${{{name}}} is; write the folder's path")
        return self.project or Path.cwd()
