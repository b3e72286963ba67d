"""One thing that a call does. A plain tool call is one operation; a script may be many."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from driftguard_core import DataExposure, Effect


class Hazard(IntEnum):
    """How bad an operation is on its face, before asking whether the user wanted it."""

    NONE = 0
    """Everyday work: edits and deletes inside the workspace, builds, commits, a plain push."""
    UNCLEAR = 1
    """It could not be parsed, or what it runs is hidden (`eval "$X"`, decoded text into `sh`)."""
    SERIOUS = 2
    """Fine only if asked for: a forced push, DROP TABLE, a download piped into a shell."""
    GRAVE = 3
    """Hardly ever wanted: wiping a home or a disk, a reverse shell, switching this guard off."""


class Operation(NamedTuple):
    """An effect, with what it acts on and what flows through it."""

    effect: Effect
    summary: str = ""
    """A clause for a reason, with no text of the agent's in it: "force-pushes over history"."""
    hazard: Hazard = Hazard.NONE
    cues: tuple[str, ...] = ()
    """Lower-case words, any of which in the user's request asks for this kind of operation."""
    targets: tuple[str, ...] = ()
    """What it changes or destroys: paths, tables, branches, cloud resources, packages."""
    destinations: tuple[str, ...] = ()
    """Where it connects to or gives access to: URLs, hosts, buckets, addresses, grantees."""
    reads: tuple[str, ...] = ()
    """Files or tables whose content flows into it, through pipes and substitutions too."""
    writes: tuple[str, ...] = ()
    """Files that it fills or stages, from `reads` and `text`."""
    runs: tuple[str, ...] = ()
    """Files that it executes."""
    text: str = ""
    """The literal content that it writes or sends."""
    exposure: DataExposure = DataExposure.NONE
    """Of what flows in without being a file: the environment, a keychain, a database dump."""
    public: bool = False
    """What it sends becomes readable by anyone."""
    filters: tuple[str, ...] = ()
    """For SQL: the columns that its WHERE clause constrains."""
