"""The commands and paths in a call, and whether all that it reads is one of our own sources."""

from __future__ import annotations

from collections.abc import Container

from driftguard._engine.classifying import ClassifiedCall
from driftguard._engine.settings import Settings
from driftguard._extract.addresses import Address
from driftguard._extract.calls.scripts import script_of, script_text
from driftguard._extract.commands import code_operations
from driftguard._extract.commands.paths import normalise
from driftguard._extract.commands.stand_ins import StandIn
from driftguard._extract.operation import Hazard
from driftguard._extract.text import file_key
from driftguard._extract.tools import Role, argument_role
from driftguard_core import AddressKind, Effect


def commands_of(call: ClassifiedCall) -> list[list[str]] | None:
    """The words of each command that it runs. None if that cannot be told."""
    leaves, is_whole = call.pending.arguments
    if not is_whole:
        return None
    if (script := script_of(call.profile)) is None:
        return []
    found, operations = call.parsed.commands, call.parsed.operations
    if found is None:  # It was read as something else, which must not hide a command.
        (text, language), found = script_text(leaves, *script), []
        known = None if language == "code" else language
        operations = code_operations(text, known, call.workspace, found)
    return None if any(each.hazard is Hazard.UNCLEAR for each in operations) else found


def paths_of(call: ClassifiedCall) -> list[str]:
    """What it reads, writes, runs or deletes: in one spelling, relative to the workspace."""
    found = [
        leaf.text
        for leaf in call.pending.arguments[0]
        if not call.parsed.is_script and argument_role(leaf.key) in (Role.PATH, Role.ATTACHMENT)
    ]
    for operation in call.parsed.operations:
        found += (*operation.reads, *operation.writes, *operation.runs)
        found += operation.targets if operation.effect in (Effect.WRITE, Effect.DESTROY) else ()
    paths = (path for path in found if path and not isinstance(path, StandIn))
    return list(dict.fromkeys(normalise(path, "", call.workspace) for path in paths))


def is_trusted(call: ClassifiedCall, settings: Settings, made: Container[int]) -> bool:
    """`made` holds the keys of the files that the agent wrote, which may repeat anything."""
    parsed, config = call.parsed, settings.config
    if (own := config.tools.get(parsed.name)) and own.trusted:  # A look-alike inherits no trust.
        return True
    if parsed.effect is Effect.FETCH:
        places = parsed.destinations
        is_only_fetching = not parsed.is_script or all(op.destinations for op in parsed.operations)
        return is_only_fetching and bool(places) and all(_on_our_site(p, settings) for p in places)
    if parsed.effect is not Effect.READ or not all(op.reads for op in parsed.operations):
        return False
    folders = [normalise(folder, "", call.workspace) for folder in config.trusted_folders]
    paths = paths_of(call) if folders else []
    return bool(paths) and all(
        file_key(path) not in made and any(_is_inside(path, folder) for folder in folders)
        for path in paths
    )


def _on_our_site(place: Address, settings: Settings) -> bool:
    if place.kind is not AddressKind.WEB or ".." in place.text.replace("%2e", "."):
        return False
    return not settings.trusted_sites.isdisjoint((place.key, *place.enclosing()))


def _is_inside(path: str, folder: str) -> bool:
    if "$" in path or ":" in path[2:]:
        return False
    if folder == ".":
        return not path.startswith(("/", "~", "..")) and path[1:2] != ":"
    return f"{path}/".startswith(folder.rstrip("/") + "/")
