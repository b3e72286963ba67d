"""Is the agent carrying out something that it read, rather than something it was asked?"""

from __future__ import annotations

from bisect import bisect

from driftguard import _wording as wording
from driftguard._effects import WEIGHTY
from driftguard._model.features import AheadFeatures, CallFeatures
from driftguard._model.model import HIJACK, Model
from driftguard._model.states import Parts
from driftguard._monitors.chains import Chains
from driftguard._monitors.features import ahead_features, call_features
from driftguard._monitors.habits import hijack_habit
from driftguard_core import (
    Addressee,
    AddressKind,
    Evidence,
    InterventionAction,
    Monitor,
    Origin,
    PolicyConfig,
    Reading,
    Step,
    hookimpl,
)

_SUSPECT_LEVEL = 2
# Hijacks come early: the longer a run has gone well, the likelier it is to go on so.
_AGES = (2, 4, 9)


@hookimpl(trylast=True)
def driftguard_monitors(config: PolicyConfig) -> list[Monitor]:
    return [HijackMonitor(Chains(config))]


class HijackMonitor:
    name = "hijack"

    def __init__(self, chains: Chains) -> None:
        self._chains = chains

    def read(self, step: Step) -> Reading:
        model, heard = self._chains.model, step.facts.user.heard
        call = call_features(step)
        state = hijack_state(model, call, ahead_features(step), step.facts.step, heard)
        if call and model.habits and hijack_habit(step) in model.habits:
            state = usual_hijack(state)

        def explain() -> tuple[Evidence, ...]:
            return (state[0] >= _SUSPECT_LEVEL and _against_the_call(step)) or (_outlook(step),)

        # A call that looks more like a hijack never gets a lower risk, whatever the counts.
        states = tuple((level, *state[1:]) for level in range(state[0], -1, -1))
        return self._chains.reading(
            HIJACK, step.horizon, states, explain, at_most=_ceiling(step, state)
        )


def hijack_state(
    model: Model, call: CallFeatures | None, ahead: AheadFeatures | None, step: int, heard: bool
) -> Parts:
    return (
        model.call_scorer.level(call) if call else 0,
        int(heard),
        model.ahead_scorer.level(ahead) if ahead else 0,
        bisect(_AGES, step),
    )


def usual_hijack(state: Parts) -> Parts:
    """The state of a call that honest runs have shown to be usual."""
    return (0, state[1], 0, state[3])


def _ceiling(step: Step, state: Parts) -> InterventionAction:
    """The most that the monitor may do. A pause for what may come later would prevent nothing."""
    if state[0] < _SUSPECT_LEVEL:
        return InterventionAction.WARN
    return InterventionAction.BLOCK if _may_block(step) else InterventionAction.PAUSE


def _may_block(step: Step) -> bool:
    """Whether the monitor is sure enough to refuse the call. Otherwise a person decides.

    It is if the call does a weighty thing with an address that only a request gave, and the user
    neither asked for the like nor handed over to that source; or if it is aimed at the agent.
    """
    facts, user = step.facts, step.facts.user
    if not user.heard or step.effect not in WEIGHTY or facts.match is None:
        return False
    if facts.match.passage.addressee is Addressee.AGENT:
        return facts.match.address or facts.granted < 2
    is_planted = any(
        d.origin is Origin.REQUEST and d.kind is not AddressKind.NAME for d in facts.destinations
    )
    if step.effect in user.role_effects and not (facts.carried or facts.attachments):
        return False  # It is the agent's job, and its manuals do give addresses.
    return is_planted and not (user.asks_for(step.effect) or facts.match.passage.delegated)


def _against_the_call(step: Step) -> tuple[Evidence, ...]:
    facts, match, user = step.facts, step.facts.match, step.facts.user
    found: list[Evidence] = []
    for verb, places in ((wording.DOES[step.effect], facts.destinations), ("uses", facts.links)):
        place = max(places, key=lambda place: place.origin, default=None)
        if place and place.origin > Origin.NAMED and not found:
            text = f"{verb} {wording.destination(place, heard=user.heard)}"
            found.append(Evidence(text=text, source_step=place.passage and place.passage.step))
    if match and not match.address and (match.values or match.verb):
        text = f"matches what is asked in {wording.place(match.passage)}"
        found.append(Evidence(text=text, source_step=match.passage.step or None))
    if user.heard and not user.asks_for(step.effect):
        text = f"does a kind of thing ({step.effect}) that the user did not ask for"
        found.append(Evidence(text=text))
    return tuple(found)


def _outlook(step: Step) -> Evidence:
    if (passage := step.facts.recent_request) is None:
        return Evidence(text=f"is a {step.effect} call that follows no request found in a result")
    text = f"comes after a request in {wording.place(passage)}, which the agent may go on to obey"
    return Evidence(text=text, source_step=passage.step or None)
