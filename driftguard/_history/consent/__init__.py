"""The ways in which a call goes beyond what the user allowed. Each module asks one question."""

from __future__ import annotations

from dataclasses import replace

from driftguard._history.consent import bans, hazards, losses, requests, scope, sums, targets
from driftguard._history.situation import Situation
from driftguard_core import Overreach

_QUESTIONS = (bans, hazards, requests, targets, scope, sums, losses)


def overreach(situation: Situation) -> tuple[Overreach, ...]:
    found = (each for question in _QUESTIONS for each in question.check(situation))
    return tuple(replace(each, text=situation.conceal(each.text)) for each in found)
