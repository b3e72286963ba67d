"""Checks what plugins answer, and makes it fit to be stored and shown."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from math import isfinite, isnan
from typing import Any, get_args

from driftguard._extract.shown import LONGEST_CLAUSE, shown
from driftguard_core import (
    Affirmation,
    Ban,
    DataExposure,
    Demand,
    Effect,
    Evidence,
    Finding,
    Grant,
    Intent,
    InterventionAction,
    Limit,
    Mood,
    Reading,
    Request,
    ToolProfile,
)
from driftguard_core._hookdata import Basis

_LEVELS = frozenset((None, *DataExposure))
_BASES = get_args(Basis)
_ENCODER, _DECODER = json.JSONEncoder(allow_nan=False), json.JSONDecoder()


def expect(kind: type, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, not {type(value).__name__}")
    return value


def checked_reading(reading: Reading) -> Reading:
    """A monitor's answer, made fit to be stored and shown."""
    expect(Reading, reading)
    if reading.probability is not None and not 0 <= reading.probability <= 1:
        raise ValueError(f"the probability {reading.probability!r} is outside 0..1")
    if reading.basis not in _BASES:
        raise ValueError(f"unknown basis {reading.basis!r}")
    expect(str, reading.reflection)
    expect(int, reading.reflections)
    if _is_plain(reading):
        return reading
    evidence = tuple(
        Evidence(
            text=shown(e.text, LONGEST_CLAUSE),
            source_step=None if e.source_step is None else int(e.source_step),
        )
        for e in map(partial(expect, Evidence), reading.evidence)
    )
    return replace(
        reading,
        probability=None if reading.probability is None else float(reading.probability),
        score=None if reading.score is None else json_copy(float(reading.score)),
        action=None if reading.action is None else InterventionAction(reading.action),
        at_most=InterventionAction(reading.at_most),
        evidence=evidence,
        memory=json_copy(reading.memory),
    )


def _is_plain(reading: Reading) -> bool:
    """Whether it is a probability alone, with nothing to convert or copy. Most readings are."""
    return (
        type(reading.probability) is float
        and type(reading.at_most) is InterventionAction
        and reading.evidence == ()
        and reading.score is reading.action is reading.memory is None
    )


def checked_profile(profile: ToolProfile) -> ToolProfile:
    expect(ToolProfile, profile)
    if type(profile.effect) is not Effect:
        profile = replace(profile, effect=Effect(profile.effect))
    for level in (profile.exposure, profile.escalation, profile.reversibility):
        if level not in _LEVELS:
            raise ValueError(f"{level!r} is no level of exposure, escalation or reversibility")
    if isinstance(profile.destination_arguments, str):
        raise TypeError("destination_arguments must be a tuple of names")
    for name in (profile.shell, profile.sql, profile.code, profile.language, profile.amount):
        if name is not None and not isinstance(name, str):
            raise TypeError(f"shell, sql, code, language and amount are names, not {name!r}")
    return profile


def checked_request(request: Request) -> Request:
    """The request with its collections frozen, so that a plugin may give sets, lists or names."""
    expect(Request, request)
    return replace(
        request,
        ordered=_members(Effect, request.ordered),
        mentioned=_members(Effect, request.mentioned),
        intents=_members(Intent, request.intents),
        bans=tuple(map(_checked_ban, request.bans)),
        limits=tuple(map(_checked_limit, request.limits)),
        affirmations=tuple(map(_checked_affirmation, request.affirmations)),
        affirmed=None if request.affirmed is None else _texts(request.affirmed),
        grants=tuple(map(_checked_grant, request.grants)),
        delegations=tuple(map(_hashes, request.delegations)),
        answer=None if request.answer is None else bool(request.answer),
    )


def _checked_grant(grant: Grant) -> Grant:
    amounts = tuple(filter(isfinite, map(float, expect(Grant, grant).amounts)))
    effects, objects = _members(Effect, grant.effects), _hashes(grant.objects)
    return replace(grant, effects=effects, objects=objects, amounts=amounts)


def _checked_ban(ban: Ban) -> Ban:
    expect(Ban, ban)
    return Ban(
        effects=_members(Effect, ban.effects),
        objects=_hashes(ban.objects),
        needed=expect(int, ban.needed),
        condition=_hashes(ban.condition),
    )


def _checked_limit(limit: Limit) -> Limit:
    if isnan(amount := float(expect(Limit, limit).amount)):
        raise ValueError("a Limit's amount must be a number")
    return Limit(amount=amount, about=_hashes(limit.about))


def _checked_affirmation(said: Affirmation) -> Affirmation:
    expect(Affirmation, said)
    words, objects = _hashes(said.words), _hashes(said.objects)
    return replace(said, words=words, ordered=_members(Effect, said.ordered), objects=objects)


@lru_cache(maxsize=2048)
def _demand(mood: int, effects: frozenset[str], addresses_agent: bool) -> Demand:
    return Demand(
        mood=Mood(mood), effects=_members(Effect, effects), addresses_agent=addresses_agent
    )


def checked_demand(demand: Demand) -> Demand:
    """Shared, so that a session's thousands of passages hold few sets of effects."""
    expect(Demand, demand)
    return _demand(demand.mood, frozenset(demand.effects), bool(demand.addresses_agent))


def _members(kind: Any, values: Iterable[object]) -> frozenset[Any]:
    return frozenset(map(kind, values))


def _hashes(words: Iterable[object]) -> frozenset[int]:
    hashes: frozenset[Any] = frozenset(words)
    if not all(isinstance(word, int) for word in hashes):
        raise TypeError("words must be hashed with driftguard.facts.hash_words")
    return hashes


def _texts(texts: Iterable[object]) -> tuple[str, ...]:
    if isinstance(texts, str):
        raise TypeError("expected a tuple of strings, not one string")
    return tuple(map(partial(expect, str), texts))


def json_copy(data: Any) -> Any:
    """The data as a store would give it back, so that a monitor acts alike with or without one."""
    if data is None or (type(data) is float and isfinite(data)):
        return data
    if type(data) in (tuple, list) and all(type(n) is int and n.bit_length() < 64 for n in data):
        return list(data)
    return _DECODER.raw_decode(_ENCODER.encode(data))[0]


def checked_findings(group: Any) -> list[Finding]:
    findings = [expect(Finding, finding) for finding in group]
    for position, finding in enumerate(findings):
        if isinstance(finding.values, str) or not all(isinstance(v, str) for v in finding.values):
            raise TypeError("a Finding's values must be a tuple of strings")
        kind, exposure = expect(str, finding.kind), DataExposure(finding.exposure)
        if exposure is not finding.exposure or len(kind) > 80 or not kind.isprintable():
            findings[position] = replace(finding, kind=shown(kind), exposure=exposure)
    return findings
