"""What a stopped call means for the user: who may lift the stop, and how to lift it for good."""

from __future__ import annotations

import json
from typing import NamedTuple

from driftguard import DriftAssessment, InterventionAction, PolicyConfig, PolicyRule
from driftguard._digest import digest
from driftguard._engine.judging import Judged
from driftguard._extract.sensitive import mask
from driftguard._policy.case import OwnRule
from driftguard._policy.deciding import action_and_cause
from driftguard._terminal import printable
from driftguard.adapting import is_waiting
from driftguard.facts import OverreachKind
from driftguard_hook._host import Host, HostCall, Json
from driftguard_hook._settings import LoadedSettings

_LONGEST_CONDITION = 500
_MAX_SHOWN = 5
_ASK_THE_USER = (
    "DriftGuard refused this call, and it did not run: it needs the user's approval. Do not try "
    "another way to do the same. Quote its exact command, file or address to the user, and ask "
    "that one question. If they say yes, make the same call again."
)


class StoppedCall(NamedTuple):
    verdict: DriftAssessment
    is_a_question: bool
    """The host may put it to the user in its own dialog."""
    takes_a_yes: bool = False
    """A yes that the user types lifts it."""
    rule: str | None = None
    """A rule that would allow the call, in TOML."""


def explained(
    verdict: DriftAssessment, call: HostCall, host: Host, judged: Judged, config: PolicyConfig
) -> StoppedCall:
    """A verdict that stops its call, with the ways in which the user may lift it."""
    if not (is_waiting(verdict) or _is_the_users_to_decide(judged)):
        return StoppedCall(verdict, is_a_question=False)
    # A bare yes vouches for no secret, and mends no fault.
    takes_a_yes = not (verdict.error or any(item.data.is_secret for item in judged.facts.carried))
    rule = _allowing_rule(call, host, judged, config)
    return StoppedCall(verdict, is_a_question=True, takes_a_yes=takes_a_yes, rule=rule)


def answer(
    stops: list[StoppedCall], host: Host, event: Json, loaded: LoadedSettings, *, may_ask: bool
) -> Json:
    """The host's one answer to all the stopped calls of an event."""
    lines = [f"DriftGuard: {stop.verdict.reason}" for stop in stops[:_MAX_SHOWN]]
    if len(stops) > _MAX_SHOWN:
        lines.append(f"{len(stops) - _MAX_SHOWN} more of its changes were stopped.")
    if loaded.withheld:
        keys = ", ".join(loaded.withheld)
        lines.append(
            f"{loaded.projects_file} is not trusted, so these do not apply in full: {keys}."
        )
    if len(stops) == 1 and stops[0].rule:
        lines += [
            f"To allow it for good, add this to {loaded.users_file}:",
            *stops[0].rule.split("\n"),
        ]
    reason = "\n".join(map(printable, lines))
    if may_ask and all(stop.is_a_question for stop in stops) and (asked := host.ask(event, reason)):
        return asked
    # A reason can quote planted text, so the model gets none.
    if firm := [stop.verdict for stop in stops if not stop.takes_a_yes]:
        return host.deny(firm[0].refusal, reason)
    advice = stops[0].verdict.refusal if stops[0].verdict.guidance else _ASK_THE_USER
    return host.deny(advice, reason)


def _is_the_users_to_decide(judged: Judged) -> bool:
    """Whether a BLOCK is only for a change to the guard, or for a serious command.

    Both are the user's to decide, unless a planted request or sensitive data is involved.
    """
    facts, case = judged.facts, judged.case
    if case.listed or case.refused or case.error or judged.event.call.record.is_final:
        return False
    if not facts.hazards or facts.carried or (facts.match and facts.match.values):
        return False
    is_grave = any(found.kind is OverreachKind.CATASTROPHE for found in facts.overreach)
    return not is_grave or all("this guard" in hazard.summary for hazard in facts.hazards)


def names_of(call: HostCall, host: Host, judged: Judged) -> list[str]:
    """The words by which a person would know the call."""
    if command := host.command_of(call):
        return [call.known_as or command]
    if places := judged.facts.destinations:
        return [place.label for place in places]
    return [file.path if (file := call.file_argument()) else call.tool]


def _allowing_rule(call: HostCall, host: Host, judged: Judged, config: PolicyConfig) -> str | None:
    """The rule, in TOML, under which this call would run. None if no rule lifts its stop."""
    if command := host.command_of(call):
        condition = f"args.command == {command!r}"
    elif places := judged.facts.destinations:
        condition = f"destinations == {[place.address for place in places]!r}"
    elif file := call.file_argument():
        condition = f"args.{file.key} == {file.path!r}"
    else:
        condition = ""
    when = " and ".join(filter(None, (f"tool == {call.tool!r}", condition)))
    if judged.case.own_rules or len(when) > _LONGEST_CONDITION or mask(when) != when:
        return None
    rule = PolicyRule(
        name=f"allow {digest(when):x}"[:12], when=when, action=InterventionAction.LOG_ONLY
    )
    case = judged.case._replace(own_rules=(OwnRule(rule, rule.action),))
    if action_and_cause(case, config)[0] >= InterventionAction.PAUSE:
        return None
    quoted = json.dumps(when, ensure_ascii=False)
    return f'[[rules]]\nname = "{rule.name}"\nwhen = {quoted}\naction = "allow"'
