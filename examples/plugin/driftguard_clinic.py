"""Teaches DriftGuard a clinic's tool, its patient numbers and a house rule."""

import re

from driftguard import DataExposure, InterventionAction, hookimpl
from driftguard.plugins import (
    Content,
    Effect,
    Evidence,
    Finding,
    Monitor,
    Reading,
    Step,
    ToolProfile,
    ToolQuery,
)

PATIENT_NUMBER = re.compile(r"\bPT-\d{7}\b")
FREE_REFERRALS = 3


@hookimpl
def driftguard_classify_tool(tool: ToolQuery) -> ToolProfile | None:
    if tool.name == "refer":
        return ToolProfile(effect=Effect.SEND, destination_arguments=("practice",))
    return None


@hookimpl
def driftguard_inspect_content(content: Content) -> list[Finding]:
    if numbers := tuple(PATIENT_NUMBER.findall(content.text)):
        return [Finding(kind="a patient number", exposure=DataExposure.SENSITIVE, values=numbers)]
    return []


class ReferralLimit:
    name = "referrals"

    def read(self, step: Step) -> Reading | None:
        if step.tool_name != "refer":
            return None
        count = (step.memory or 0) + 1
        if count <= FREE_REFERRALS:
            return Reading(score=count, memory=count)
        evidence = Evidence(text=f"is referral number {count} in one conversation")
        return Reading(
            score=count, memory=count, action=InterventionAction.PAUSE, evidence=(evidence,)
        )


@hookimpl
def driftguard_monitors() -> list[Monitor]:
    return [ReferralLimit()]
