"""Adds the hook to a host's settings file, or takes it out."""

from __future__ import annotations

import copy
import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from driftguard._api.config import load_config
from driftguard_hook._host import Host, Json, Moment
from driftguard_hook._hosts import ALIASES, HOSTS

_OWN = re.compile(r"""(?:^|[/\\ ])driftguard(?:\.exe)?["']? hook(?:[ ;]|$)""")
_INDENT = re.compile(r'[\r\n]([ \t]++)"')
_TIMEOUT = 600
"""Room for a reviewer that is added later. Without one, the hook gives up much sooner by itself."""


def install(
    file: str | None,
    *,
    host: str | None,
    shell: str | None,
    remove: bool,
    resident: bool,
    config: str | None,
    pause_as_block: bool,
) -> str:
    """Add or remove the hook, and say what was done. After any error, the file is as it was."""
    target = _host_for(file, host, remove=remove)
    file = file or target.settings_files[0]
    shell = shell or ("powershell" if sys.platform == "win32" else "sh")
    path = Path(os.path.realpath(os.path.expanduser(file)))
    if path.exists() and not path.is_file():
        raise ValueError(f"{file} is not a file; name one such as {target.settings_files[0]}")
    try:
        text, before = read_settings(path, target)
    except ValueError as error:
        raise ValueError(f"{file} is left as it is, since it cannot be read: {error}") from None
    settings = copy.deepcopy(before)
    hooks = settings.get("hooks", {})
    if remove:  # From every event, since the user may have added it to others.
        for event in [event for event, groups in hooks.items() if isinstance(groups, list)]:
            _place(hooks, event, None)
    else:
        words = _words(target, config, pause_as_block=pause_as_block, resident=resident)
        for event, moment in target.events.items():
            # At the end of a turn, status 2 would make the agent go on without end.
            line = _command_line(words, shell, 1 if moment is Moment.TURN_END else 2)
            _place(hooks, event, target.entry(moment, line, _TIMEOUT, shell))
        target.prepare(settings)
    if hooks:
        settings["hooks"] = hooks
    elif before.get("hooks"):
        del settings["hooks"]
    if settings != before:
        _write(path, _like(text, settings))
    if remove:
        done = "The hook is not in" if settings == before else "Removed the hook from"
        return f"{done} {file}. `driftguard doctor` shows where else it is installed."
    if settings == before:
        return f"The hook is already in {file}."
    return f"Added the hook to {file}. {target.after_install}"


def read_settings(path: Path, host: Host) -> tuple[str, Json]:
    """A host's settings file, as text and as data. Raises ValueError if it is not sound."""
    text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
    try:
        settings = json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    if not isinstance(hooks := settings.get("hooks", {}), dict):
        raise ValueError("'hooks' is not an object")
    for event in host.events:
        if not isinstance(hooks.get(event, []), list):
            raise ValueError(f"'hooks.{event}' is not a list")
    return text, settings


def own_entries(groups: list[Any]) -> list[Json]:
    """The hook's own entries, among those that a settings file has for one event."""
    return [entry for group in groups for entry in _entries(group) if _is_own(entry)]


def _words(host: Host, config: str | None, *, pause_as_block: bool, resident: bool) -> list[str]:
    """The hook's command, as its program and arguments."""
    # -P keeps the project's own modules, such as a json.py, out of the hook.
    words = [Path(sys.executable).as_posix(), "-P", "-m", "driftguard", "hook"]
    words += ["--host", host.name, "--timeout", str(_TIMEOUT)]
    if resident and sys.platform == "linux":
        words.append("--resident")
    if config:
        load_config(config)  # Bad settings would stop every prompt.
        words += ["--config", Path(config).expanduser().absolute().as_posix()]
    return [*words, "--pause-as-block"] if pause_as_block else words


def _host_for(file: str | None, named: str | None, *, remove: bool) -> Host:
    """The host that is named, else the one whose folder the file is in, else Claude Code.

    Raises ValueError for a slip that would report success and guard nothing.
    """
    if (file in HOSTS or file in ALIASES) and not os.path.isfile(file):
        raise ValueError(f"{file} names a host and not a file; write --host {file}")
    by_folder = {Path(host.settings_files[0]).parent.name: host for host in HOSTS.values()}
    owner = by_folder.get(Path(file).absolute().parent.name) if file else None
    if named and owner and owner.name != named and not remove:
        raise ValueError(f"{file} is {owner.title}'s file, so it does not go with --host {named}")
    return HOSTS[named] if named else owner or HOSTS["claude-code"]


def _command_line(words: list[str], shell: str, status: int) -> str:
    """The words as a line that ends in `status` on any failure.

    If this Python is removed, the shell's own 127 would let every call run.
    """
    if shell == "sh":
        return f"{shlex.join(words)} || exit {status}"
    # PowerShell takes a quoted path for text, and turns a program's status 2 into 1.
    quoted = (
        word
        if re.fullmatch(r"[\w-]+", word)
        else "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
        for word in words
    )
    return f"& {' '.join(quoted)}; if (-not $?) {{ exit {status} }}"


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    table: Json = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} appears twice in one object")
        table[key] = value
    return table


def _place(hooks: Json, event: str, wanted: Json | None) -> None:
    """Leave the event with `wanted` as our only entry, or with none of ours."""
    groups, kept = hooks.get(event, []), []
    for group in groups:
        entries = _entries(group)
        if not any(map(_is_own, entries)):
            kept.append(group)
        elif others := [entry for entry in entries if not _is_own(entry)]:
            kept.append({**group, "hooks": others})
        elif wanted and wanted not in kept:
            kept.append(wanted)
    if wanted and wanted not in kept:
        kept.append(wanted)
    if kept:
        hooks[event] = kept
    elif groups:
        del hooks[event]


def _entries(group: Any) -> list[Any]:
    """The entries of a group. Cursor has no groups, so there an entry stands for itself."""
    entries = group.get("hooks") if isinstance(group, dict) else None
    return entries if isinstance(entries, list) else [group]


def _is_own(entry: object) -> bool:
    return isinstance(entry, dict) and bool(_OWN.search(str(entry.get("command"))))


def _like(original: str, settings: Json) -> str:
    """The settings as JSON, with the original's indentation and line ends."""
    indent = _INDENT.search(original)
    text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    return text.replace("\n", "\r\n") if "\r\n" in original else text


def _write(path: Path, text: str) -> None:
    """Replace the file in one step, and keep its permissions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.touch()
        if path.exists():
            shutil.copymode(path, partial)
        partial.write_bytes(text.encode(errors="backslashreplace"))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
