"""Options that several commands share."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from driftguard._api.config import load_config
from driftguard._api.context import checked_context
from driftguard._extract.shown import shown
from driftguard_core import PolicyConfig

Files = Annotated[
    list[str],
    typer.Argument(metavar="FILE...", help="Logs, folders of logs, or - for standard input."),
]
Config = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Settings, in place of driftguard.toml."),
]
ModelFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A model from `learn`, in place of the one in the settings."),
]
Context = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=VALUE", help="Whom a run is for, to rules. Repeat it, or give a JSON object."
    ),
]
MarkSources = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FILE|URL",
        help="Which stops were right: marks from the report, an audit file, or a store.",
    ),
]
Chain = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Only hijack, drift, or one such as drift/technical."),
]
Detail = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", help="List built-in states of up to N parts (default: 1; 5 is all)."
    ),
]


def settings(config: Path | None, model: Path | None = None) -> PolicyConfig:
    loaded = load_config(config)
    return loaded if model is None else replace(loaded, model=model)


def read_context(given: list[str] | None) -> dict[str, Any] | None:
    """The entries of every `--context`, joined. None if there is none."""
    if not given:
        return None
    context: dict[str, Any] = {}
    try:
        for item in given:
            name, equals, value = item.partition("=")
            is_pair = name and equals and not item.lstrip().startswith("{")
            context |= {name: value} if is_pair else checked_context(json.loads(item))
        return checked_context(context)
    except (RecursionError, TypeError, ValueError) as error:
        raise ValueError(
            f"--context takes NAME=VALUE or a JSON object, not {shown(item)!r}: {error}"
        ) from None


def check_output(path: Path, inputs: Iterable[str]) -> None:
    """Refuse a path that cannot be written or is one of the inputs, before the work is done."""
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if path.is_file() and any(os.path.isfile(log) and path.samefile(log) for log in inputs):
        raise ValueError(f"{path} is one of the logs to read; write to another file")
