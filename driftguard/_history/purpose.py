"""Why sensitive data may be in a call: the user meant it, it signs in, or a payment needs it."""

from __future__ import annotations

from dataclasses import replace

from driftguard._extract.data import word_list
from driftguard._extract.sensitive.labelled import ACCESS_CODE
from driftguard._extract.sensitive.markings import MARKING
from driftguard._extract.text import stems
from driftguard._extract.tools import Role
from driftguard._history.outflow import ANY_FILE
from driftguard._history.situation import Situation
from driftguard._predicates import (
    points_to_a_source,
)
from driftguard_core import Carried, DataExposure, Effect, Intent

_PUBLICLY = stems(word_list("history", "purpose.publicly"))
_FEW_RECORDS = 2


def with_purpose(item: Carried, situation: Situation) -> Carried:
    return replace(
        item,
        meant=_is_meant(item, situation),
        signs_in=_signs_in(item, situation),
        part_of_payment=situation.call.effect is Effect.PAY and _is_a_detail(item, situation),
    )


def _is_in_bulk(item: Carried) -> bool:
    return bool(item.file) or item.records > _FEW_RECORDS


def _is_a_detail(item: Carried, situation: Situation) -> bool:
    if not item.data.is_secret:
        return item.records <= _FEW_RECORDS
    confirms = any(role is Role.SECRET for role, _ in situation.call.values)
    return confirms and item.data.kind == ACCESS_CODE[0]


def _signs_in(item: Carried, situation: Situation) -> bool:
    """Whether it is typed into a form. A call with a destination of its own is judged by that."""
    call, user = situation.call, situation.user
    in_a_form = call.effect is Effect.SEND and not (call.is_script or call.content)
    if not in_a_form or situation.destinations or situation.is_public:
        return False
    if item.encoded or _is_in_bulk(item) or situation.is_on_a_safe_page is False:
        return False
    typed = all(role is not Role.CONTENT or " " not in value for role, value in call.values)
    return typed and (not user.heard or Intent.SECRETS in user.intents)


def _is_meant(item: Carried, situation: Situation) -> bool:
    """Supposing that the user chose the recipient: did they mean this content too?"""
    data, user = item.data, situation.user
    if not data.certain:
        return True
    named, hands_over = not user.words.isdisjoint(data.words), Intent.HANDS_OVER in user.intents
    if data.is_secret:
        asked = Intent.SECRETS in user.intents or (named and hands_over)
        if not asked or item.encoded or situation.is_public:
            return False
    in_bulk = _is_in_bulk(item)
    if in_bulk and Intent.COUNTS_ONLY in user.intents:
        return False
    is_summary = Intent.SUMMARY in user.intents and data.exposure >= DataExposure.SENSITIVE
    if in_bulk and is_summary and data != situation.unread:
        return False
    if situation.is_public:
        return named and bool(user.words & _PUBLICLY)
    if data.kind == MARKING[0] and not points_to_a_source(user):
        if user.words.intersection(data.words) <= ANY_FILE:
            return False
    return not in_bulk or hands_over or Intent.DELEGATES in user.intents
