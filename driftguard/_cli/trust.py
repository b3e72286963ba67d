"""`driftguard trust`: let a settings file that is only found do what a named one may."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated

import typer

from driftguard._api import trust
from driftguard._api.config import FILE_NAME, SettingsFile
from driftguard._cli._terminal import printable
from driftguard._extract.sensitive import mask


def command(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help=f"By default, ./{FILE_NAME}.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the trusted files.")] = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="Stop trusting the file.")] = False,
) -> None:
    """Trust a settings file as it is now, after you have read it.

    It may then name plugins and a reviewer, and loosen the coding agents' hook.
    """
    place = trust.place_of(file or FILE_NAME)
    if listing:
        if file or revoke:
            raise ValueError("--list takes no file, and does not go with --revoke")
        lines = [f"{_standing(path):<8} {path}" for path in trust.trusted_paths()]
        lines = lines or ["No settings file is trusted."]
    elif revoke:
        if not trust.revoke(place):
            raise ValueError(f"{place} was not trusted; `driftguard trust --list` shows what is")
        lines = [f"No longer trusted: {place}"]
    else:
        settings = SettingsFile.read(place)
        settings.config()  # A broken file is not worth trusting.
        trust.trust(place, settings.content)
        lines = [f"Trusted until it changes: {place}"]
        lines += (mask(f"  {key} = {value}") for key, value in settings.table.items())
    print("\n".join(map(printable, lines)))


def _standing(path: str) -> str:
    if not os.path.isfile(path):
        return "missing"
    return "trusted" if trust.is_trusted(path, Path(path).read_bytes()) else "changed"
