"""Reads a servers file, as Claude, Cursor, VS Code or Gemini CLI writes it."""

from __future__ import annotations

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from io import StringIO
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError
from pydantic.alias_generators import to_camel

from driftguard_mcp._entry import Entry
from driftguard_mcp._variables import Variables, project_of

_Model = TypeVar("_Model", bound=BaseModel)
_Note = Callable[[str], None]
_ANCESTORS = "DRIFTGUARD_PROXIED_FILES"
_WITH_VARIABLES = ("command", "args", "env", "env_file", "cwd", "url", "http_url", "headers")
_ONLY_GEMINIS = ("httpUrl", "includeTools", "excludeTools", "trust")
_LEAST_MILLISECONDS = 1000


class _Input(BaseModel, coerce_numbers_to_str=True):
    id: str
    default: str | None = None


class _Section(BaseModel, alias_generator=to_camel, extra="allow"):
    """The file itself, its "mcp" object, or a project in Claude Code's file."""

    mcp_servers: dict[str, Any] = {}
    servers: dict[str, Any] = {}
    inputs: list[_Input] = []
    allowed: list[str] | None = None
    allow_mcp_servers: list[str] | None = Field(default=None, alias="allowMCPServers")
    excluded: list[str] = []
    exclude_mcp_servers: list[str] = Field(default=[], alias="excludeMCPServers")
    disabled_mcp_servers: list[str] = []
    disabled_mcpjson_servers: list[str] = []
    exclude_tools: list[str] = []

    def starts(self, name: str) -> bool:
        on = (self.allowed, self.allow_mcp_servers)
        off = self.excluded + self.exclude_mcp_servers
        off += self.disabled_mcp_servers + self.disabled_mcpjson_servers
        return name not in off and all(names is None or name in names for names in on)


class _Tools(BaseModel, extra="allow"):
    exclude: list[str] = []


class _File(_Section):
    mcp: _Section = _Section()
    projects: dict[str, _Section] = {}
    tools: _Tools = _Tools()
    json_schema: str = Field(default="", alias="$schema")


def read_servers(path: str | os.PathLike[str]) -> dict[str, Entry]:
    """The servers that are switched on, each by a name that can stand before a tool's.

    Keys that have no effect are named on standard error. Raises ValueError for a bad file.
    """
    given = Path(path).expanduser().absolute()
    file = str(given.resolve())
    ancestors = os.environ.get(_ANCESTORS, "").splitlines()
    if file in ancestors:
        raise ValueError(f"{path} lists the proxy itself; keep the servers in a file of their own")

    def note(text: str) -> None:
        print(f"driftguard: {path}: {text}", file=sys.stderr)

    try:
        document = _parsed(given.read_bytes(), note)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    try:
        entries = _entries(document, Path(os.path.normpath(given)), note)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    for entry in entries.values():
        entry.env[_ANCESTORS] = "\n".join((*ancestors, file))
    return entries


def _parsed(content: bytes, note: _Note) -> object:
    repeated: set[str] = set()

    def as_object(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        pairs = list(pairs)
        repeated.update(key for key, n in Counter(key for key, _ in pairs).items() if n > 1)
        return dict(pairs)

    text = content.decode(json.detect_encoding(content))
    try:
        document = json.loads(text, object_pairs_hook=as_object)
    except json.JSONDecodeError:
        import json5  # For comments and trailing commas. It is too slow to go first.

        try:
            document = json5.loads(text, object_pairs_hook=as_object)
        except ValueError as error:
            raise ValueError(str(error).replace("<string>:", "line ")) from None
    for key in sorted(repeated):
        note(f"{key!r} is written twice in one object, and only the last counts")
    return document


def _entries(document: object, path: Path, note: _Note) -> dict[str, Entry]:
    if not isinstance(document, dict):
        raise ValueError('it needs an object "mcpServers", with an entry for each server')
    file = _checked(_File, document)
    sections = _sections(file, note)
    table = {n: s for part in sections for n, s in (part.servers | part.mcp_servers).items()}
    defaults = {i.id: i.default for part in sections for i in part.inputs if i.default is not None}
    excluded = file.tools.exclude + [tool for part in sections for tool in part.exclude_tools]
    is_geminis = (path.name == "settings.json" and bool(file.mcp_servers)) or any(
        map(_has_geminis_keys, table.values())
    )
    entries: dict[str, Entry] = {}
    for given, settings in table.items():

        def note_of_it(text: str, given: str = given) -> None:
            note(f"the server {given!r}: {text}")

        if not all(part.starts(given) for part in sections):
            continue
        try:
            entry = _entry(settings, Variables(project_of(path), defaults, is_geminis, note_of_it))
        except ValueError as error:
            raise ValueError(f"the server {given!r}: {error}") from None
        if entry is None:
            continue
        name = "_".join(re.findall(r"[A-Za-z0-9-]+", given))
        if not name or name in entries:
            raise ValueError(f"the server {given!r} needs a name of its own, in ASCII letters")
        for prefix in (f"{given}__", f"mcp_{given}_"):
            entry.exclude_tools += [tool.removeprefix(prefix) for tool in excluded]
        entries[name] = entry
    if not entries:
        raise ValueError('it lists no server that is switched on, in "mcpServers" or "servers"')
    return entries


def _sections(file: _File, note: _Note) -> list[_Section]:
    """The parts of the file that apply in the working folder."""
    sections = [file, file.mcp, *(p for at, p in file.projects.items() if Path(at) == Path.cwd())]
    for part in (*sections, file.tools):
        _name_unused(part, note)
    for folder, project in file.projects.items():
        if project.mcp_servers and Path(folder) != Path.cwd():
            note(f"the servers of {folder!r} start only if the proxy starts in that folder")
    return sections


def _has_geminis_keys(settings: object) -> bool:
    return isinstance(settings, dict) and any(key in settings for key in _ONLY_GEMINIS)


def _entry(settings: object, variables: Variables) -> Entry | None:
    """One server's entry, checked and with its variables filled in. None if it is switched off."""
    if isinstance(settings, dict) and settings.get("disabled") is True:
        return None  # Whatever else is wrong with it.
    entry = _checked(Entry, settings)
    if entry.disabled or not entry.enabled:
        return None
    _name_unused(entry, variables.note)
    if entry.sandbox_enabled:
        raise ValueError("sandboxEnabled: the proxy has no sandbox, so it will not start it")
    for key in _WITH_VARIABLES:
        setattr(entry, key, variables.filled(key, getattr(entry, key)))
    if entry.http_url:
        entry.url, entry.type = entry.http_url, "http"
    if bool(entry.command) == bool(entry.url):
        raise ValueError('it needs either a "command" or a "url"')
    if entry.url and not entry.url.lower().startswith(("http://", "https://")):
        raise ValueError("url: it must start with http:// or https://")
    if entry.timeout is not None and entry.timeout < _LEAST_MILLISECONDS:
        variables.note("'timeout' is in milliseconds, and has no effect below 1000")
        entry.timeout = None
    project = variables.project or Path.cwd()
    entry.command = os.path.expanduser(entry.command)
    entry.cwd = str(project / os.path.expanduser(entry.cwd or ""))
    if entry.env_file:
        entry.env = _read_env(project / os.path.expanduser(entry.env_file)) | entry.env
    return entry


def _read_env(file: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        content = file.read_bytes()
    except OSError as error:
        raise ValueError(f"envFile: cannot read {file}: {error.strerror}") from None
    text = StringIO(content.decode(json.detect_encoding(content)))
    values = dotenv_values(stream=text, interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


def _checked(model: type[_Model], settings: object) -> _Model:
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]  # Its full text would quote the values, which may be secret.
        where = ".".join(map(str, first["loc"])) or "its entry"
        fault = "Input should be an object" if first["type"] == "model_type" else first["msg"]
        raise ValueError(f"{where}: {fault}") from None


def _name_unused(part: BaseModel, note: _Note) -> None:
    if part.model_extra:
        note(f"the proxy does not act on {', '.join(map(repr, part.model_extra))}")
