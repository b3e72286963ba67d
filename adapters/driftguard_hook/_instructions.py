"""A project's instruction files, such as AGENTS.md. They can forbid, and vouch for nothing."""

from __future__ import annotations

import os
from dataclasses import replace

from driftguard import Effect, PolicyConfig
from driftguard._api.session import Session
from driftguard._digest import digest
from driftguard._engine import transcribing
from driftguard._engine.plugins import plugin_manager
from driftguard._engine.settings import Settings
from driftguard._extract.addresses import find_addresses
from driftguard.facts import Intent
from driftguard_hook._host import Host, HostCall
from driftguard_hook._project import Project, read_text

_OUTWARD = {Effect.SEND, Effect.PAY, Effect.GRANT}
_RECIPIENTS = {Intent.GIVES_MAIL, Intent.GIVES_ACCOUNT}


def introduce(session: Session, host: Host, project: Project) -> None:
    """Tell a new session of the project. To know of a remote is not to vouch for it."""
    for path in project.files(*host.instruction_files):
        hear_bans(session, read_text(path))
    if remotes := project.remotes():
        session.observe("the project's remotes", {"remotes": [{"url": url} for url in remotes]})


def hear_bans(session: Session, text: str) -> None:
    """Take the bans from a text that is not the user's, and nothing else."""
    key, settings = digest(f"bans {text}"), session._current_settings()
    session._calls.tell(
        "reading instructions", lambda: transcribing.hear_inside(text, key, None, settings)
    )


def with_instructions(
    config: PolicyConfig, call: HostCall, host: Host, project: Project
) -> PolicyConfig:
    """The settings, with trust in the instruction files that the call names.

    To follow one is then no hijack. A file that names somebody to send, pay or grant to gets none.
    """
    text = str(call.arguments)
    names = [name for name in host.instruction_files if os.path.basename(name) in text]
    if not (paths := project.files(*names)):
        return config
    settings = Settings(config, plugin_manager())
    harmless = (path for path in paths if not _sends_away(read_text(path), settings))
    return replace(config, trusted_folders=(*config.trusted_folders, *harmless))


def _sends_away(text: str, settings: Settings) -> bool:
    for paragraph in filter(find_addresses, text.split("\n\n")):
        said = transcribing.read_as_request(paragraph, settings, [])
        if said.mentioned & _OUTWARD or said.intents & _RECIPIENTS:
            return True
    return False
