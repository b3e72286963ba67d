"""Model files: versioned JSON with a checksum."""

from __future__ import annotations

import json
import os
import warnings
from functools import lru_cache
from typing import Any

from driftguard._files import checksum_of, read_model_json, write_model_json
from driftguard._model.features import AheadFeatures, CallFeatures
from driftguard._model.model import CHAINS, SHIPPED_STEPS, Model

FORMAT = "driftguard-model"
VERSION = 2
DEFAULT_PATH = os.path.join(os.path.dirname(__file__), "default.json")
_SHORT_VERSION = 12


class ModelError(ValueError):
    """A model file cannot be used."""


def load_model(path: str | os.PathLike[str] | None = None) -> Model:
    """None is the model that ships in the package. A file is read again once it has changed."""
    if path is None:
        return _read(DEFAULT_PATH, ())
    try:
        status = os.stat(path)
    except OSError as error:
        raise ModelError(f"cannot read the model {os.fspath(path)}: {error.strerror}") from None
    return _read(os.path.abspath(path), (status.st_mtime_ns, status.st_size, status.st_ino))


def save_model(content: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Solve the tables and write the file, replacing an old one only once the new one is whole."""
    unsolved = Model(content)
    content = content | {"tables": {name: unsolved.solve(name, SHIPPED_STEPS) for name in CHAINS}}
    write_model_json(path, FORMAT, VERSION, content)


@lru_cache(maxsize=16)
def _read(path: str, stamp: tuple[int, ...]) -> Model:
    content, counts = (read_model_json(path, ModelError), b"") if stamp else _read_shipped(path)
    if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
        raise ModelError(f'{path} is not a DriftGuard model: it lacks "format": "{FORMAT}"')
    version = content.pop("version", None)
    if version not in (1, VERSION):
        newer = isinstance(version, int) and version > VERSION
        advice = "it is from a newer DriftGuard, so upgrade" if newer else "the file is damaged"
        raise ModelError(
            f"the model {path} has format version {version!r}, and this release reads "
            f"up to version {VERSION}: {advice}"
        )
    checksum = content.pop("checksum", None)
    # The package's own file is checked by its tests, which spares every start-up the time.
    if path != DEFAULT_PATH and checksum != checksum_of(content):
        raise ModelError(f"the model {path} is damaged: its content does not match its checksum")
    try:
        content = _upgraded(content, path) if version == 1 else content
        model = Model(content, checksum[:_SHORT_VERSION], counts=counts)
    except (KeyError, TypeError) as error:
        raise ModelError(f"the model {path} is damaged: {error!r}") from None
    unknown = model.call_scorer.names().difference(CallFeatures._fields)
    unknown |= model.ahead_scorer.names().difference(AheadFeatures._fields)
    if unknown:
        names = ", ".join(sorted(map(str, unknown)))
        raise ModelError(
            f"the model {path} needs features that this release lacks ({names}): upgrade"
        )
    return model


def _read_shipped(path: str) -> tuple[Any, bytes]:
    """The content without its counts, and those unparsed. `save_model` gives them their own line.

    They are most of the file, and a verdict under the default settings does not need them.
    """
    try:
        with open(path, "rb") as file:
            data = file.read()
        counts = data.partition(b'\n"counts":')[2].partition(b"\n")[0].rstrip(b",\r")
        return json.loads(data.replace(counts, b"null", 1) if counts else data), counts
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot read the model {path}: {error}") from None


def _upgraded(content: dict[str, Any], path: str) -> dict[str, Any]:
    """Version 1's trees name features by position, so the shipped ones take their place.

    Its tables lack the moves that were added since, and are solved again when first needed.
    """
    warnings.warn(
        f"The model {path} is from DriftGuard 0.1. It keeps its counts and habits, under this "
        "release's scorers. Learn it again to count your runs as this release judges them.",
        stacklevel=2,
    )
    return content | {"scorers": load_model().content["scorers"], "tables": {}}
