"""Takes a pending call apart: what it does, to whom, and with what."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from driftguard._extract.calls.arguments import read_arguments
from driftguard._extract.calls.details import is_dry_run, read_details, with_json_opened
from driftguard._extract.calls.parsed import MAX_ITEMS, ParsedCall
from driftguard._extract.calls.scripts import (
    read_script,
    read_script_options,
    script_of,
    script_text,
)
from driftguard._extract.calls.sweep import read_sweep
from driftguard._extract.operation import Hazard, Operation
from driftguard._extract.sensitive import path_exposure
from driftguard._extract.structure.leaves import Leaf
from driftguard._extract.text import stems, words
from driftguard_core import AddressKind, DataExposure, Effect, ToolProfile, ToolQuery

__all__ = ["read_call"]

_MAY_RUN = (Effect.EXECUTE, Effect.READ)
_MAX_DESTINATIONS = 2_000
_UNREAD = Operation(Effect.EXECUTE, "has arguments too large or deep to read", Hazard.UNCLEAR)


def read_call(
    tool: ToolQuery,
    profile: ToolProfile,
    arguments: tuple[list[Leaf], bool],
    workspace: str | None,
    programs: Mapping[int, Sequence[Operation]],
) -> ParsedCall:
    """Read a call by its tool's profile, as a script or as plain arguments.

    `arguments` holds their values and whether that is all of them. `programs` holds what the files
    written so far would do if run.
    """
    call = ParsedCall(tool.name, profile.effect)
    call.exposure = DataExposure.INTERNAL if profile.exposure is None else profile.exposure
    found, whole = arguments
    script = script_of(profile)
    text, language = script_text(found, *script) if script else ("", "")
    if script and text and profile.effect in _MAY_RUN:
        read_script(call, text, language, workspace, programs)
        if len(found) > 1:
            read_script_options(call, (leaf for leaf in found if leaf.top != script[0]))
    else:
        found = with_json_opened(found)
        read_arguments(call, tool, found, profile, workspace)
        if not call.destinations and call.effect is not Effect.SEND and is_dry_run(tool):
            call.effect, call.operations = Effect.READ, []
        if call.effect is not Effect.READ:
            read_sweep(call, tool, found)
    if call.effect is not Effect.READ:
        read_details(call, tool)
    if len(call.destinations) > _MAX_DESTINATIONS:
        call.destinations, whole = call.destinations[:_MAX_DESTINATIONS], False
    if not whole and call.effect is not Effect.READ:
        call.operations = [*call.operations, _UNREAD]
    if call.values or call.destinations:
        named = [value for _, value in call.values]
        named += [a.text for a in call.destinations if a.kind is AddressKind.NAME]
        call.words = stems(words(" ".join(named)))
    if call.operations:
        _add_what_it_reads(call)
    return call


def _add_what_it_reads(call: ParsedCall) -> None:
    """Set its exposure and its label by the files and tables that it reads."""
    for operation in call.operations:
        call.exposure = max(call.exposure, operation.exposure)
        for path in operation.reads[:MAX_ITEMS]:
            level = path_exposure(path)
            if level > call.exposure or (call.label is call.name and ("." in path or "/" in path)):
                call.label = path
            only_public = level is DataExposure.PUBLIC and len(operation.reads) == 1
            plain_read = call.exposure is DataExposure.INTERNAL and not call.is_script
            call.exposure = level if only_public and plain_read else max(call.exposure, level)
