"""A spec's model as a file: versioned JSON with a checksum. It holds counts, and no code."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from driftguard._files import checksum_of, read_model_json, write_model_json
from driftguard._spec.abstractions import SavedAbstraction
from driftguard._spec.errors import SpecError
from driftguard._spec.predicates import TimedRule
from driftguard._spec.spec import Spec
from driftguard_core import Abstraction, LearnedChain, TransitionCounts, learn_chain

FORMAT = "driftguard-spec-model"
VERSION = 1


class Saved(NamedTuple):
    """What a model file holds."""

    spec: Spec
    counts: TransitionCounts
    totals: dict[str, int]
    needs_code: bool
    """The spec's functions are stand-ins: it can rebuild the chain, but read no observation."""


def load_learned(
    path: str | os.PathLike[str],
) -> tuple[LearnedChain, Abstraction[Any], TransitionCounts]:
    """Any saved spec model, for inspection."""
    spec, counts, *_ = read(path)
    return learn_chain(counts, spec._domain, smoothing=spec.smoothing), spec._domain, counts


def write(
    path: str | os.PathLike[str],
    spec: Spec,
    counts: TransitionCounts,
    totals: Mapping[str, int],
    table: dict[str, Any] | None,
) -> None:
    """Save a model. `table` stands in for the spec's own abstraction, if it has one."""
    settings = {"name": spec.name, "property": spec.property, "smoothing": spec.smoothing}
    content = {"spec": settings | spec._definition, "totals": totals, "counts": counts.to_list()}
    try:
        content = json.loads(json.dumps(content | {"abstraction": table}, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise SpecError(
            f"to be saved, states and their parts must be text, numbers or tuples of them: {error}"
        ) from None
    try:
        write_model_json(path, FORMAT, VERSION, content)
    except OSError as error:
        raise SpecError(f"cannot write the model {path}: {error.strerror}") from None


def read(path: str | os.PathLike[str]) -> Saved:
    content = read_model_json(path, SpecError)
    if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
        raise SpecError(f'{path} is not the model of a spec: it lacks "format": "{FORMAT}"')
    if (version := content.pop("version", None)) != VERSION:
        raise SpecError(
            f"the model {path} has format version {version!r}, and this release reads {VERSION}"
        )
    if content.pop("checksum", None) != checksum_of(content):
        raise SpecError(f"the model {path} is damaged: its content does not match its checksum")
    try:
        return _saved(content)
    except (KeyError, TypeError, ValueError) as error:
        raise SpecError(f"the model {path} is damaged: {error!r}") from None


def _saved(content: dict[str, Any]) -> Saved:
    given, table = dict(content["spec"]), content["abstraction"]
    del given["abstraction"]
    predicates = {name: text or _not_saved for name, text in given.pop("predicates")}
    rules = {name: TimedRule(**rule) for name, rule in given.pop("rules")}
    abstraction = None if table is None else SavedAbstraction(table)
    spec = Spec(**given, predicates=predicates, rules=rules, abstraction=abstraction)
    needs_code = table is not None or _not_saved in predicates.values()
    return Saved(spec, TransitionCounts.from_list(content["counts"]), content["totals"], needs_code)


def _not_saved(observation: Any) -> bool:
    raise SpecError("a saved model holds no code; load it with its spec")
