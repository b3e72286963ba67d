"""Keeps the agent from changing the guard: its settings, its store, its code and its hook."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import replace

from driftguard import InterventionAction, PolicyConfig, PolicyRule
from driftguard._extract.commands.paths import normalise
from driftguard._files import home_folder
from driftguard_hook._host import Host, HostCall
from driftguard_hook._project import Project, read_text

_OWN_COMMAND = r"driftguard(?:\.exe)?\W{1,9}(?:hook|trust(?! --list))"


def with_protection(
    config: PolicyConfig, call: HostCall, host: Host, project: Project, users_file: str
) -> PolicyConfig:
    """The settings, with a rule that pauses a change to the guard if the call may be one.

    The built-in rules know the guard's files by their usual names. This one covers them wherever
    they are.
    """
    text, conditions = str(call.arguments), []
    if paths := [
        normalise(path, "", config.workspace)
        for path in _own_files(text, host, project, users_file)
    ]:
        user = normalise(os.path.expanduser("~")) + "/"
        paths += ["~/" + path.removeprefix(user) for path in paths if path.startswith(user)]
        patterns = ", ".join(repr(path + below) for path in paths for below in ("", "/*"))
        conditions.append(f"any_like(paths, {patterns})")
    if "driftguard" in text and re.search(_OWN_COMMAND, host.command_of(call) or ""):
        conditions.append("any_like(commands, '*driftguard* hook*', '*driftguard* trust*')")
    if not conditions:
        return config
    when = f"effect != 'read' and ({' or '.join(conditions)})"
    rule = PolicyRule(
        name="only the user changes the guard", when=when, action=InterventionAction.PAUSE
    )
    return replace(config, rules=(*(r for r in config.rules if r.name != rule.name), rule))


def _own_files(text: str, host: Host, project: Project, users_file: str) -> Iterator[str]:
    """The guard's files and folders whose names are in the text."""
    code = os.path.dirname(sys.modules["driftguard"].__file__ or "")
    if "site-packages" in text and "site-packages" in code:
        yield code + "*"
    yield from (path for path in (users_file, home_folder()) if os.path.basename(path) in text)
    hosts_files = [
        os.path.expanduser(os.path.join(top, name))
        for top in (project.folder, "~")
        for name in host.settings_files
    ]
    named = [path for path in hosts_files if os.path.basename(path) in text]
    # Any one of a host's files can switch off a hook that is in another.
    if named and any("driftguard" in read_text(path) for path in hosts_files):
        yield from named
