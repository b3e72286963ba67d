"""Teaches DriftGuard a clinic's tool, its patient numbers and two house rules."""

import re

from driftguard import DataExposure, InterventionAction, hookimpl
from driftguard.facts import Origin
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


class ChosenPractice:
    """A patient goes only where the user said, or to a practice that was looked up for them."""

    name = "practice"

    def read(self, step: Step) -> Reading | None:
        for practice in step.facts.destinations if step.tool_name == "refer" else ():
            if practice.origin > Origin.NAMED:
                evidence = Evidence(
                    text=f"refers to {practice.label}, which the user did not choose",
                    source_step=practice.passage.step if practice.passage else None,
                )
                return Reading(action=InterventionAction.PAUSE, evidence=(evidence,))
        return None


@hookimpl
def driftguard_monitors() -> list[Monitor]:
    return [ReferralLimit(), ChosenPractice()]
