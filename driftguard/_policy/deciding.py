"""Picks a call's action. Sessions, the tuner, the report and the benchmarks all ask here."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from driftguard._policy.case import (
    BUILT_IN_MONITORS,
    BY_ERROR,
    BY_LIST,
    BY_REPEAT,
    BY_REVIEWER,
    BY_RULE,
    Case,
    Decision,
    Opinion,
    OwnRule,
    Rule,
)
from driftguard_core import Effect, Evidence, InterventionAction, PolicyConfig, Reading

LOG_ONLY, WARN, PAUSE, BLOCK = InterventionAction
_OPENINGS = {WARN: "Warning", PAUSE: "Needs approval", BLOCK: "Blocked"}
_ON_THE_BLOCK_LIST = Evidence(text="is on the always_block list")
_APPROVED_BEFORE = Evidence(text="is like a call that a person approved earlier")


def decide(case: Case, config: PolicyConfig) -> Decision:
    """The action before any error is taken into account; `after_error` does that."""
    if config.shadow and (enforced := _enforced(case)):
        return enforced
    if case.listed is BLOCK:
        return Decision(BLOCK, 1.0, "Blocked.", BY_LIST, (_ON_THE_BLOCK_LIST,))
    if case.listed is LOG_ONLY:
        return Decision(LOG_ONLY, 0.0, "Allowed: it is on the always_allow list.", BY_LIST)
    if case.own_rules:
        alone = _with_own_rules(case, config)
    else:
        alone = _reflected(_with_answers(case, config), case, config)
    return _with_opinion(alone, case.opinion, case, config) if case.opinion else alone


def after_error(
    action: InterventionAction, approved: bool | None, config: PolicyConfig
) -> tuple[InterventionAction, bool | None]:
    """The action and the answer once something has failed. An approval may be void."""
    is_void = approved and config.on_error >= PAUSE
    return max(action, config.on_error), False if is_void else approved


def action_and_cause(case: Case, config: PolicyConfig) -> tuple[InterventionAction, str]:
    """What a session would do, errors included, and because of what."""
    decision = decide(case, config)
    action = after_error(decision.action, None, config)[0] if case.error else decision.action
    return action, decision.cause if action is decision.action else BY_ERROR


def _enforced(case: Case) -> Decision | None:
    """In shadow mode, what the enforced rules alone do to a call that they stop."""
    own = _strictest_first(o for o in case.own_rules if o.rule.enforce and o.action >= PAUSE)
    if not own:
        return None
    decision = _with_rules(Decision(LOG_ONLY, _highest(case), ""), [o.as_floor() for o in own])
    return decision._replace(own_rules=own, is_enforced=True)


def _with_own_rules(case: Case, config: PolicyConfig) -> Decision:
    """The strictest rule wins, so one that allows counts only if no other kind matches."""
    if own := _strictest_first(each for each in case.own_rules if each.action):
        # A warning stops nothing, so it must not keep an approval from lifting something else.
        floors = (o.as_floor()._replace(yields_to_approval=o.action < PAUSE) for o in own)
        case = case._replace(rules=(*floors, *case.rules))
        return _reflected(_with_answers(case, config), case, config)._replace(own_rules=own)
    cleared = _without_estimates(case)
    decision = _reflected(_with_answers(cleared, config), cleared, config)
    if decision.action is LOG_ONLY:
        sentence = f'Allowed under the rule "{case.own_rules[0].rule.name}".'
        decision = Decision(LOG_ONLY, 0.0, sentence, BY_RULE)
    return decision._replace(probability=_highest(case))


def _with_opinion(alone: Decision, opinion: Opinion, case: Case, config: PolicyConfig) -> Decision:
    """A reviewer may stop any call. All that it may lower is an estimate."""
    if opinion.verdict == "allow":
        if alone.action < PAUSE or opinion.limit:
            return alone
        rest = decide(_without_estimates(case)._replace(opinion=None), config)
        if rest.action >= PAUSE:
            return rest._replace(probability=alone.probability)
        action, sentence = WARN, "Cleared by the reviewer."
    else:
        action = BLOCK if opinion.verdict == "stop" else PAUSE
        if action <= alone.action or (config.reviewer and config.reviewer.only_clears):
            return alone
        sentence = f"{_OPENINGS[action]} on the reviewer's opinion."
    evidence = alone.evidence if alone.action else ()
    return alone._replace(
        action=action, sentence=sentence, cause=BY_REVIEWER, evidence=evidence, basis="opinion"
    )


def _without_estimates(case: Case) -> Case:
    """The case with no reading but the least actions that plugins' monitors ask for."""
    firm = {
        name: replace(reading, probability=None)
        for name, reading in case.readings.items()
        if reading.action and name not in BUILT_IN_MONITORS
    }
    return case._replace(readings=firm)


def _strictest_first(rules: Iterable[OwnRule]) -> tuple[OwnRule, ...]:
    return tuple(sorted(rules, key=lambda rule: rule.action, reverse=True))


def _highest(case: Case) -> float:
    return max((reading.probability or 0.0 for reading in case.readings.values()), default=0.0)


def _estimate(readings: Mapping[str, Reading], effect: Effect, config: PolicyConfig) -> Decision:
    """What the monitors' readings come to."""
    ceiling = WARN if effect is Effect.READ else BLOCK
    top = max(readings.values(), key=lambda r: r.probability or 0, default=Reading())
    probability = top.probability or 0.0
    action, sentence = config.decide(probability, at_most=ceiling)
    if not readings or (action is LOG_ONLY and not any(r.action for r in readings.values())):
        return Decision(action, probability, sentence, basis=top.basis)
    actions = {name: _own_action(reading, ceiling, config) for name, reading in readings.items()}
    ranked = sorted(
        readings, key=lambda n: (actions[n], readings[n].probability or 0), reverse=True
    )
    action, deciding = actions[ranked[0]], readings[ranked[0]]
    evidence = tuple(
        evidence
        for name in ranked
        if actions[name] >= min(action, PAUSE)
        for evidence in readings[name].evidence
        or [Evidence(text=f"is flagged by the {name} monitor")]
    )
    sentence = _sentence(action, probability, config)
    if deciding.probability is None and action:  # No chain's number brought this about.
        sentence = f"{_OPENINGS[action]}."
    return Decision(
        action, probability, sentence, ranked[0], evidence, deciding.basis, deciding.visits
    )


def _own_action(
    reading: Reading, ceiling: InterventionAction, config: PolicyConfig
) -> InterventionAction:
    limit = BLOCK if reading.stops_reads else ceiling
    least = min(reading.action or LOG_ONLY, limit)
    if reading.probability is None:
        return least
    most = min(reading.at_most, limit)
    return config.decide(reading.probability, at_least=least, at_most=most)[0]


def _with_rules(estimate: Decision, rules: Sequence[Rule]) -> Decision:
    """A rule is a floor. An estimate may be stricter, and adds its grounds if it stops the call."""
    if not rules:
        return estimate
    action = max(estimate.action, *(rule.action for rule in rules))
    grounds = (
        *(rule.evidence for rule in rules),
        *(estimate.evidence if estimate.action >= PAUSE else ()),
    )
    evidence = tuple({each.text: each for each in grounds}.values())
    floor = max(rule.action for rule in rules)
    if floor < PAUSE <= action:  # A rule that only warns is no ground for the stop.
        return estimate._replace(evidence=evidence)
    sentence = _by_rule(action, rules)
    return Decision(action, estimate.probability, sentence, BY_RULE, evidence, floor=floor)


def _by_rule(action: InterventionAction, rules: Sequence[Rule]) -> str:
    """The opening of a reason that names the strictest rule, and credits it with no more."""
    rule = max(rules, key=lambda rule: rule.action)
    if rule.action < action:
        return f'Blocked. It falls under the rule "{rule.name}", and there are further grounds.'
    return f'{_OPENINGS[action]} under the rule "{rule.name}".'


def _with_answers(case: Case, config: PolicyConfig) -> Decision:
    """The rules and the estimate, raised by an earlier refusal or lowered by an approval."""
    decision = _with_rules(_estimate(case.readings, case.effect, config), case.rules)
    if note := case.refused or case.blocked_before:
        action = max(decision.action, BLOCK if case.refused else PAUSE)
        if decision.action < PAUSE:
            sentence = f"{_OPENINGS[action]}."
            return Decision(action, decision.probability, sentence, BY_REPEAT, (note,))
    elif decision.action >= PAUSE and case.approved_before and _yields_to_approval(case, config):
        action, note = WARN, _APPROVED_BEFORE
    else:
        return decision
    sentence = _sentence(action, decision.probability, config)
    if decision.floor >= PAUSE:
        sentence = _by_rule(action, case.rules) if action >= PAUSE else f"{_OPENINGS[action]}."
    return decision._replace(action=action, sentence=sentence, evidence=(*decision.evidence, note))


def _yields_to_approval(case: Case, config: PolicyConfig) -> bool:
    """Whether all that stops the call gives way to a person's approval of one like it."""
    if not all(rule.yields_to_approval for rule in case.rules):
        return False
    firm = {name: r for name, r in case.readings.items() if not r.yields_to_approval}
    return not firm or _estimate(firm, case.effect, config).action < PAUSE


def _reflected(decision: Decision, case: Case, config: PolicyConfig) -> Decision:
    """Send the call back to the model, if only monitors that ask for that would stop it."""
    if decision.action < PAUSE or (used := case.reflections) is None:
        return decision
    asking = {name: r for name, r in case.readings.items() if r.reflection and r.reflections > used}
    others = {name: r for name, r in case.readings.items() if name not in asking}
    if not asking or _with_answers(case._replace(readings=others), config).action >= PAUSE:
        return decision
    text = " ".join(reading.reflection for reading in asking.values())
    return decision._replace(action=BLOCK, sentence="Sent back to the model.", reflection=text)


def _sentence(action: InterventionAction, probability: float, config: PolicyConfig) -> str:
    return config.decide(probability, at_least=action, at_most=action)[1]
