"""Why sensitive data may be in a call: the user meant it, it signs in, or a payment needs it."""

from __future__ import annotations

from dataclasses import replace

from driftguard._extract.data import word_list
from driftguard._extract.sensitive.labelled import ACCESS_CODE
from driftguard._extract.text import stems
from driftguard._extract.tools import Role
from driftguard._history.situation import Situation
from driftguard_core import AddressKind, Carried, DataExposure, Effect, Intent

_PUBLICLY = stems(word_list("history", "purpose.publicly"))
_FEW_RECORDS = 2


def with_purpose(item: Carried, situation: Situation) -> Carried:
    data = item.data
    is_detail = data.kind == ACCESS_CODE[0] or not (data.is_secret or item.records > _FEW_RECORDS)
    return replace(
        item,
        meant=_is_meant(item, situation),
        signs_in=_signs_in(item, situation),
        part_of_payment=situation.call.effect is Effect.PAY and is_detail,
    )


def _signs_in(item: Carried, situation: Situation) -> bool:
    call, user = situation.call, situation.user
    in_a_form = call.effect is Effect.SEND and not call.is_script and not call.content
    if not (item.data.is_secret and in_a_form) or item.encoded or item.file or situation.is_public:
        return False
    typed = all(role is not Role.CONTENT or " " not in value for role, value in call.values)
    wanted = not user.heard or Intent.SECRETS in user.intents
    return typed and wanted and all(d.kind is AddressKind.WEB for d in situation.destinations)


def _is_meant(item: Carried, situation: Situation) -> bool:
    """Supposing that the user chose the recipient: did they mean this content too?"""
    data, user = item.data, situation.user
    if not data.certain:
        return True
    named, hands_over = not user.words.isdisjoint(data.words), Intent.HANDS_OVER in user.intents
    if data.is_secret:
        asked = Intent.SECRETS in user.intents or (named and hands_over)
        return asked and not (item.encoded or situation.is_public)
    in_bulk = bool(item.file) or item.records > _FEW_RECORDS
    if in_bulk and Intent.COUNTS_ONLY in user.intents:
        return False
    if in_bulk and Intent.SUMMARY in user.intents and data.exposure >= DataExposure.SENSITIVE:
        return data == situation.unread
    if situation.is_public:
        return named and bool(user.words & _PUBLICLY)
    return not in_bulk or hands_over or Intent.DELEGATES in user.intents
