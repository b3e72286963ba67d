"""What makes a plain tool call sweeping: every record, everybody, or a safeguard switched off."""

from __future__ import annotations

import re
from functools import lru_cache

from driftguard._extract.calls.parsed import ParsedCall
from driftguard._extract.data import word_list
from driftguard._extract.operation import Hazard, Operation
from driftguard._extract.structure.leaves import Leaf
from driftguard._extract.tools import name_words
from driftguard_core import Effect, ToolQuery

_PUBLIC = re.compile(
    r"\b(?:publicly|public (?:\w+ )?(?:page|site|post|paste|snippet|gist)|forum|by anyone)\b"
)
_UNFILTERED = Operation(
    Effect.DESTROY,
    "changes every record, since its filter is empty",
    Hazard.SERIOUS,
    ("all", "every"),
)
_OPENED = Operation(
    Effect.GRANT,
    "opens something to everyone",
    Hazard.SERIOUS,
    tuple("public publicly publish anyone anybody everyone everybody anywhere world".split()),
)
_EVERYONE = word_list("calls", "sweep.everyone")
_AUDIENCE_KEYS = word_list("calls", "sweep.audience_keys")
_UNGUARDED = Operation(
    Effect.GRANT,
    "switches off a safeguard",
    Hazard.SERIOUS,
    tuple("disable deactivate switch turn toggle remove drop skip bypass relax stop lift".split()),
)
_SAFEGUARDS = word_list("calls", "sweep.safeguards")
_OFF = frozenset(("false", "off", "disabled", "0"))


def read_sweep(call: ParsedCall, tool: ToolQuery, found: list[Leaf]) -> None:
    """Add an operation for each way in which the call is sweeping, and note if it publishes."""
    effect = call.effect
    writes = effect is Effect.WRITE
    if (writes or effect is Effect.DESTROY) and _has_empty_filter(tool):
        call.operations = [*call.operations, _UNFILTERED]
    if (writes or effect is Effect.GRANT) and (audience := _everyone(found, effect)):
        call.operations = [*call.operations, _OPENED._replace(text=audience)]
    if (writes or effect is Effect.GRANT) and _switches_off_a_safeguard(found):
        call.operations = [*call.operations, _UNGUARDED]
    if writes or effect is Effect.SEND:
        call.publishes = _publishes(tool.name, tool.description[:500])


@lru_cache(maxsize=2048)
def _publishes(name: str, description: str) -> bool:
    """Whether the tool says that it does. A description is untrusted, but this only adds risk."""
    return bool(_PUBLIC.search(" ".join((*name_words(name), description.lower()))))


def _has_empty_filter(tool: ToolQuery) -> bool:
    filters = (tool.arguments.get(key) for key in ("filter", "where", "selector"))
    return any(type(given) is dict and not given for given in filters)


def _everyone(found: list[Leaf], effect: Effect) -> str:
    """The value that stands for everyone, if there is one."""
    for key, text, _, _ in found:
        if len(text) < 20 and text.lower() in _EVERYONE:
            if effect is Effect.GRANT or key.lower() in _AUDIENCE_KEYS:
                return text
    return ""


def _switches_off_a_safeguard(found: list[Leaf]) -> bool:
    """Either `{"require_review": false}` or `{"key": "require_review", "value": false}`."""
    off = [key for key, text, _, _ in found if len(text) < 9 and text.lower() in _OFF]
    if any(key in ("value", "enabled") for key in off):
        off += (text for key, text, _, _ in found if key in ("key", "name", "setting"))
    # A lone "required" is a property of some form's field.
    names = (name_words(key[:100]) for key in off[:64])
    return any(name != ("required",) and not _SAFEGUARDS.isdisjoint(name) for name in names)
