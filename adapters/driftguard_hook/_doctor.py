"""`driftguard doctor`: whether the hook is installed and answering, and with which settings."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from driftguard import InterventionAction, PolicyConfig
from driftguard._api.guard import Guard
from driftguard._engine.plugins import PluginError
from driftguard._files import home_folder
from driftguard_hook import _settings as settings
from driftguard_hook._host import Host, Json, Moment
from driftguard_hook._hosts import HOSTS
from driftguard_hook._install import own_entries, read_settings
from driftguard_hook._project import Project, holds

_PROBE = "driftguard_doctor_probe"
_SECONDS_WAITED = 60
_NOT_GUARDED = (
    "what a program does once it runs, beyond what its command line and the files read so far show",
    "a host's own settings in a repository, which can switch its hooks off: read them before you "
    "trust the folder",
)


class Line(NamedTuple):
    text: str
    is_a_fault: bool = False


def examine() -> list[Line]:
    """The report on the current folder."""
    project = Project([os.getcwd()])
    lines, installed = [Line("Hook")], []
    configs: list[str | None] = []
    for host in HOSTS.values():
        found = _installs(host, project, configs)
        lines += found or [Line(f"  {host.title}: not installed")]
        installed += [host] if found else []
    if not installed:
        lines.append(Line("  No agent is guarded here. Run `driftguard hook install`.", True))
    if HOSTS["claude-code"] in installed and HOSTS["cursor"] in installed:
        lines.append(Line("  Cursor also runs Claude Code's hook, so its own is one too many"))
    for config in dict.fromkeys(configs or [None]):
        lines += [Line("Settings"), *_settings(config, project)]
    lines += [Line("State"), _store(), Line("Not guarded")]
    lines += (Line(f"  {host.title}: {host.unguarded}") for host in installed)
    return [*lines, *(Line(f"  Everywhere: {text}") for text in _NOT_GUARDED)]


def _installs(host: Host, project: Project, configs: list[str | None]) -> list[Line]:
    """The report on one host's settings files. `configs` gains the `--config` of each install."""
    own = (os.path.expanduser(f"~/{name}") for name in host.settings_files)
    lines, switches = [], []
    for path in dict.fromkeys((*project.files(*host.settings_files), *filter(os.path.isfile, own))):
        try:
            if not os.path.isfile(path):
                raise ValueError("it is not a file")
            table = read_settings(Path(path), host)[1]
        except (OSError, ValueError) as error:
            lines.append(Line(f"  {host.title}: cannot read {path}: {error}", True))
            continue
        if host.is_switched_off(table):
            switches.append(Line(f"  {host.title}: {path} switches all hooks off", True))
        hooks = table.get("hooks", {})
        if any(own_entries(hooks.get(event, [])) for event in host.events):
            lines.append(Line(f"  {host.title}: installed in {path}"))
            lines += _entries(host, hooks, project, configs)
    return [*lines, *switches] if lines else []


def _entries(
    host: Host, hooks: Json, project: Project, configs: list[str | None]
) -> Iterator[Line]:
    """The report on the hook's entries in one file."""
    if missing := [event for event in host.events if not own_entries(hooks.get(event, []))]:
        yield Line(f"    lacks {', '.join(missing)}: install it again", True)
    event = next(name for name, moment in host.events.items() if moment is Moment.CALL)
    for group in hooks.get(event, ()):
        for entry in own_entries([group]):
            if group.get("matcher") not in (None, "", "*", ".*"):
                yield Line(f"    sees only the tools that match {group['matcher']!r}", True)
            if (words := _words(entry["command"])) is None:
                yield Line(
                    "    not tried, since `install` did not write it so: install again", True
                )
                continue
            configs.append(words[words.index("--config") + 1] if "--config" in words[:-1] else None)
            yield _probe(words, host, event, project)
            if "--timeout" not in words:
                yield Line("    an older entry, which gives a reviewer 25 seconds at most")


def _words(line: str) -> list[str] | None:
    """The program and its arguments. A stranger may have written the line, so no shell gets it."""
    line = re.sub(r"(?: \|\| exit 2|; if \(-not \$\?\) \{ exit 2 \})$", "", line)
    if line.startswith("& "):
        line = line[2:].replace("''", "'\\''")
    try:
        words = shlex.split(line)
    except ValueError:
        return None
    is_module = words[1:5] == ["-P", "-m", "driftguard", "hook"]
    is_script = Path(words[0]).stem == "driftguard" and words[1:2] == ["hook"]
    is_ours = is_script or (
        is_module and Path(words[0]).name.lower().startswith(("python", "pypy"))
    )
    return words if is_ours and "install" not in words else None


def _probe(words: list[str], host: Host, kind: str, project: Project) -> Line:
    """Put a call that must be denied to an installed hook, with a store and settings of its own."""
    if (program := shutil.which(words[0])) is None:
        return Line(f"    not answering: there is no {words[0]}. Install the hook again", True)
    program = os.path.abspath(program)
    if holds(project.root, program) and os.path.dirname(program) != os.path.dirname(sys.executable):
        return Line(f"    not tried, since {program} is the project's own program", True)
    with tempfile.TemporaryDirectory() as folder:
        Path(config := os.path.join(folder, "own.toml")).write_text(f'always_block = ["{_PROBE}"]')
        event = {"hook_event_name": kind, "session_id": "doctor", "cwd": folder}
        event |= {"tool_name": _PROBE, "tool_input": "{}"}
        options = [word for word in words[1:] if word != "--resident"]
        variables = {"DRIFTGUARD_HOME": folder, host.project_variable or "PWD": folder}
        try:
            ran = subprocess.run(
                [program, *options, "--config", config],
                input=json.dumps(event),
                env=os.environ | variables,
                cwd=folder,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_SECONDS_WAITED,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return Line(f"    not answering: {error}", True)
    if ran.returncode == 0 and '"deny"' in ran.stdout:
        return Line("    answering: it denied a test call")
    cause = ran.stderr.strip().rpartition("\n")[2] or "it let a test call through"
    return Line(f"    not answering: {cause}", True)


def _settings(named: str | None, project: Project) -> Iterator[Line]:
    try:
        loaded = settings.load(named, project)
        if not (named and holds(project.root, named)):  # Its plugins may be a stranger's.
            Guard(loaded.config).close()
    except (OSError, PluginError, ValueError) as error:
        yield Line(f"  {error}. Until that is mended, every prompt and call is stopped.", True)
        return
    config = loaded.config
    yield Line(
        f"  Yours: {loaded.users_file}{'' if os.path.exists(loaded.users_file) else ' (none yet)'}"
    )
    if loaded.projects_file:
        standing = "trusted" if loaded.is_trusted else "not trusted, so it can only tighten"
        yield Line(f"  The project's: {loaded.projects_file} ({standing})")
    if loaded.withheld:
        yield Line(f"    withheld until `driftguard trust`: {', '.join(loaded.withheld)}")
    yield Line(f"  Workspace: {config.workspace or ', '.join(project.folders)}")
    levels = sorted((t.action, t.prob_threshold) for t in config.thresholds if t.action)
    yield Line(f"  Thresholds: {', '.join(f'{a.name.lower()} {p:g}' for a, p in levels) or 'none'}")
    if config.rules:
        yield Line(f"  Rules: {', '.join(rule.name for rule in config.rules)}")
    yield from _gaps(config)


def _gaps(config: PolicyConfig) -> Iterator[Line]:
    """The settings that leave something unguarded."""
    if config.shadow:
        yield Line("  Shadow mode: nothing is stopped but by an enforced rule")
    if config.always_allow:
        yield Line(f"  Never judged: {', '.join(sorted(config.always_allow))}")
    if config.disabled:
        yield Line(f"  Switched off: {', '.join(config.disabled)}")
    if config.on_error < InterventionAction.PAUSE:
        yield Line("  After an error inside the guard, the call runs")


def _store() -> Line:
    path = Path(home_folder(), "sessions.db")
    nearest = next(each for each in (path, *path.parents) if each.exists())
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        return Line(f"  {path} cannot be written", True)
    if nearest != path:
        return Line(f"  {path} (no event has come yet)")
    try:
        with closing(sqlite3.connect(path)) as database:
            database.execute("SELECT count(*) FROM sqlite_master")
    except sqlite3.Error as error:
        return Line(f"  {path}: {error}", True)
    return Line(f"  {path}")
