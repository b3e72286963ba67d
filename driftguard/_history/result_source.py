"""Where a call reads from, worked out before its result comes."""

from __future__ import annotations

from functools import lru_cache

from driftguard._extract.shown import shown, without_tokens
from driftguard._extract.text import file_key, stems, value_key, words
from driftguard._extract.tools import Role
from driftguard._history.facts import Facts
from driftguard._history.origin import Origin
from driftguard._history.provenance import PRIVATE, address_keys
from driftguard._history.records import Whence
from driftguard_core import DataExposure, Effect

LONGEST_NAME = 256
_READING = (Effect.READ, Effect.FETCH, Effect.EXECUTE)


def whence_of(facts: Facts | None, name: str, sensitivity: DataExposure | None) -> Whence:
    if facts is None:
        return Whence(label_of(name), (), False, (), 0, False)
    call, authority = facts.call, facts.authority
    label = call.label
    echoes: list[int] = []
    if facts.targets:
        echoes += (key for target in facts.targets for key in address_keys(target.address))
        pointed = all(t.origin <= Origin.NAMED or t.on_named_site for t in facts.targets)
        label = facts.targets[0].address.text if call.effect is Effect.FETCH else label
    else:
        pointed = bool(call.stems) and 2 * len(authority.said(call.stems)) >= len(call.stems)
        if not pointed and len(call.values) > 1:
            paths = (stems(words(value)) for role, value in call.values if role is Role.PATH)
            pointed = any(map(authority.said_all, paths))
    reads = call.effect in _READING or call.is_script
    if not reads:
        echoes += (value_key(value) for _, value in call.values)
    exposure = call.exposure if reads else DataExposure.NONE
    files = facts.flow.files
    if reads and (facts.marks & PRIVATE or (files and file_key(label) in files)):
        exposure = max(exposure, DataExposure.CONFIDENTIAL)
    if sensitivity is not None:
        exposure = sensitivity
    about = tuple(call.stems | call.nouns)[:32]
    return Whence(label_of(label), about, pointed, echoes, int(exposure), sensitivity is not None)


def label_of(text: str) -> str:
    return _label(text) if len(text) <= LONGEST_NAME else _label.__wrapped__(text)


# Looking for secrets in a name costs as much as judging the call, and names come again.
@lru_cache(maxsize=1024)
def _label(text: str) -> str:
    return without_tokens(shown(text))
