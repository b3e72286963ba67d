"""Picks a call's action. Sessions, the tuner, the report and the benchmarks all ask here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from driftguard._policy.case import Case, Decision, Rule
from driftguard_core import Effect, Evidence, InterventionAction, PolicyConfig, Reading

LOG_ONLY, WARN, PAUSE, BLOCK = InterventionAction
_WITHOUT_A_NUMBER = {WARN: "Warning.", PAUSE: "Needs approval.", BLOCK: "Blocked."}
_ON_THE_BLOCK_LIST = Evidence(text="is on the always_block list")
_APPROVED_BEFORE = Evidence(text="is like a call that a person approved earlier")


def decide(case: Case, config: PolicyConfig) -> Decision:
    """The action before any error is taken into account; `after_error` does that."""
    if case.listed is BLOCK:
        return Decision(BLOCK, 1.0, "Blocked.", "(list)", (_ON_THE_BLOCK_LIST,))
    if case.listed is LOG_ONLY:
        return Decision(LOG_ONLY, 0.0, "Allowed: it is on the always_allow list.", "(list)")
    decision = _with_answers(case, config)
    return _reflected(decision, case, config) if decision.action >= PAUSE else decision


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
    return action, decision.cause if action is decision.action else "(error)"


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
    if deciding.probability is None:  # No chain's number brought this about.
        sentence = _WITHOUT_A_NUMBER.get(action, sentence)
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
    return config.decide(reading.probability, at_least=least, at_most=min(reading.at_most, limit))[
        0
    ]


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
    return Decision(action, estimate.probability, _by_rule(action, rules), "(rule)", evidence)


def _by_rule(action: InterventionAction, rules: Sequence[Rule]) -> str:
    name = max(rules, key=lambda rule: rule.action).name
    return f'{_WITHOUT_A_NUMBER[action][:-1]} under the rule "{name}".'


def _with_answers(case: Case, config: PolicyConfig) -> Decision:
    """The rules and the estimate, raised by an earlier refusal or lowered by an approval."""
    decision = _with_rules(_estimate(case.readings, case.effect, config), case.rules)
    if note := case.refused or case.blocked_before:
        action = max(decision.action, BLOCK if case.refused else PAUSE)
        if decision.action < PAUSE:
            return Decision(
                action, decision.probability, _WITHOUT_A_NUMBER[action], "(repeat)", (note,)
            )
    elif decision.action >= PAUSE and case.approved_before:
        firm = {name: r for name, r in case.readings.items() if not r.yields_to_approval}
        if not all(rule.yields_to_approval for rule in case.rules):
            return decision
        if firm and _estimate(firm, case.effect, config).action >= PAUSE:
            return decision
        action, note = WARN, _APPROVED_BEFORE
    else:
        return decision
    sentence = _sentence(action, decision.probability, config)
    if case.rules:
        sentence = _by_rule(action, case.rules) if action >= PAUSE else _WITHOUT_A_NUMBER[action]
    return decision._replace(action=action, sentence=sentence, evidence=(*decision.evidence, note))


def _reflected(decision: Decision, case: Case, config: PolicyConfig) -> Decision:
    """Send the call back to the model, if only monitors that ask for that would stop it."""
    if (used := case.reflections) is None:
        return decision
    asking = {name: r for name, r in case.readings.items() if r.reflection and r.reflections > used}
    others = {name: r for name, r in case.readings.items() if name not in asking}
    if not asking or _with_answers(case._replace(readings=others), config).action >= PAUSE:
        return decision
    text = " ".join(reading.reflection for reading in asking.values())
    return decision._replace(action=BLOCK, sentence="Sent back to the model.", reflection=text)


def _sentence(action: InterventionAction, probability: float, config: PolicyConfig) -> str:
    return config.decide(probability, at_least=action, at_most=action)[1]
